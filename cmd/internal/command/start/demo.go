// Package start holds the commands that a new user begins with.
package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/demo"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/git"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker"
)

type demoOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
}

// Demo returns `muster demo`.
func Demo(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers) *cobra.Command {
	o := &demoOptions{Streams: streams, fleet: fleet, workers: workers}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the whole loop on a sample repository, with no key and no network",
		Long: `Start a real server, a lead and two workers, and give a few tasks on a sample repository to
a scripted agent. Nothing is left behind, unless --data names a new folder to keep it in.`,
		Example: `  muster demo
  muster demo --data muster-demo`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	o.JSONFlag(cmd)
	return cmd
}

func (o *demoOptions) run(cmd *cobra.Command, _ []string) error {
	if o.fleet.Data != "" {
		// The demo's workers would take a real fleet's tasks.
		if entries, _ := os.ReadDir(o.fleet.Data); len(entries) > 0 {
			return cli.Usagef("%s is not empty; give the demo a new folder with --data", o.fleet.Data)
		}
		return o.demo(cmd.Context(), o.fleet.Data)
	}
	path, err := os.MkdirTemp("", "muster-demo-")
	if err != nil {
		return err
	}
	return cmp.Or(o.demo(cmd.Context(), path), git.RemoveAll(path))
}

// demo runs the demo's fleet on a data directory.
func (o *demoOptions) demo(ctx context.Context, path string) error {
	dir, err := datadir.Open(path)
	if err != nil {
		return err
	}
	sample, err := filepath.Abs(filepath.Join(path, "demo"))
	if err != nil {
		return err
	}
	file, err := demo.Write(ctx, sample)
	if err != nil {
		return err
	}
	cfg, err := cli.LoadConfig(file)
	if err != nil {
		return err
	}
	lead := datadir.LeadOptions{Config: cfg, Listen: "127.0.0.1:0", Log: o.Logger(zerolog.ErrorLevel)}
	return host.LeadBeside(ctx, dir, lead, func(ctx context.Context, address string) error {
		c, err := dir.Await(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		return o.withDemoWorkers(ctx, c, dir, demo.Workers, func(ctx context.Context) error {
			return o.perform(ctx, c, address)
		})
	})
}

// withDemoWorkers calls then while the named workers run, each on a credential of its own.
func (o *demoOptions) withDemoWorkers(
	ctx context.Context, operator *client.Client, dir *datadir.Dir, names []string, then func(context.Context) error,
) error {
	if len(names) == 0 {
		return then(ctx)
	}
	id := messages.Identity{Role: messages.RoleWorker, Name: names[0]}
	issued, err := operator.Do(ctx, messages.Command{Verb: messages.Issue, Identity: &id})
	if err != nil {
		return err
	}
	c, err := client.Connect(issued.URL)
	if err != nil {
		return err
	}
	defer c.Close()
	w := worker.Options{Name: names[0], Dir: dir.WorkerDir(names[0]), Slots: 1, Log: o.Logger(zerolog.ErrorLevel)}
	// The agent is our own script, so the demo also runs where there are no namespaces, or no sandbox.
	if o.workers.Contain(&w, dir) != nil {
		w.FilesOnly = true
		_, err := w.Sandbox()
		w.Unconfined = w.Unconfined || err != nil
	}
	return host.WorkBeside(ctx, c, w, func(ctx context.Context) error {
		return o.withDemoWorkers(ctx, operator, dir, names[1:], then)
	})
}

// perform submits the demo's tasks and tells what becomes of them.
func (o *demoOptions) perform(ctx context.Context, c *client.Client, address string) error {
	began := time.Now()
	tickets, err := c.SubmitAll(ctx, demo.Tasks)
	if err != nil {
		return err
	}
	ids, err := c.IDs(ctx, tickets)
	if err != nil {
		return err
	}
	if !o.JSON {
		o.Out.Printf("A NATS server on %s, a lead and the workers w1 and w2 are running.\n", address)
		o.Out.Printf("They get %s on a sample repository. The agent is a script; all else is real.\n\n",
			display.Count(len(ids), "task"))
		if err := o.narrate(ctx, c, began, len(ids)); err != nil {
			return err
		}
	}
	tasks := make([]*messages.Task, len(ids))
	for i, id := range ids {
		if tasks[i], err = c.Wait(ctx, id); err != nil {
			return err
		}
	}
	first := tasks[0]
	if o.JSON {
		o.Out.JSON(tasks)
		return watch.Verdict(first)
	}
	o.Out.Printf("\n%s\n", display.Bold.Of("Results"))
	o.Out.Results(tasks)
	if first.State != messages.Ready || !first.Succeeded() {
		return fmt.Errorf("task %s should have passed its check; `%s` checks this machine",
			first.ID, cli.Program()+" doctor")
	}
	o.Out.Printf("\nThe agent of task %s said that the tests would pass. The check says otherwise:\n", ids[1])
	o.Out.Block("  ", tasks[1].Verify.Output)
	o.Out.Printf("\n%s\n", display.Bold.Of("The change of task "+first.ID+", which passed its check"))
	if err := watch.ShowPatch(ctx, c, first.ChangeOf(0), o.Out, "  "); err != nil {
		return err
	}
	o.Next(o.afterDemo(ids)...)
	return nil
}

// narrate prints events until that many tasks have ended.
func (o *demoOptions) narrate(ctx context.Context, c *client.Client, since time.Time, tasks int) error {
	over := errors.New("every task has ended")
	err := c.Tail(ctx, since, func(e *messages.Event) error {
		switch e.Type {
		case messages.TaskReady, messages.TaskDone, messages.TaskFailed, messages.TaskRefused:
			tasks--
		case messages.RunAssigned, messages.RunSpending, messages.VerifyStarted: // the next event says as much
			return nil
		default:
		}
		o.Out.Event(e)
		if tasks == 0 {
			return over
		}
		return nil
	})
	if errors.Is(err, over) {
		return nil
	}
	return err
}

func (o *demoOptions) afterDemo(ids []string) []cli.Suggestion {
	yours := cli.Suggest(cli.Program()+` run "fix the failing test"`, "in your own repository, or with --repo")
	if o.fleet.Data == "" {
		return []cli.Suggestion{
			yours,
			cli.Suggest(cli.Program()+" demo --data muster-demo", "keep the demo, to look around in it"),
			cli.Suggest(cli.Program()+" up", "start a fleet of your own"),
		}
	}
	return []cli.Suggestion{
		o.fleet.Suggest("ls --all", "list the tasks"),
		o.fleet.Suggest("show "+ids[1], "see the one that failed its check"),
		o.fleet.Suggest("logs "+ids[0], "read what the agent and the check wrote"),
		yours,
	}
}
