// Package start holds the commands that a new user begins with.
package start

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/demo"
	"github.com/muster/muster/cmd/internal/host"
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
scripted agents: one mends its change, one asks a question, and three compete. Nothing is left
behind, unless --data names a new folder to keep it in.`,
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
