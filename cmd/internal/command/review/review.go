// Package review holds the commands that decide what becomes of a change.
package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// reviewKeys lists the keys in the order of the prompt. One with a verb is offered if the task has that action.
var reviewKeys = []struct {
	key, label string
	verb       messages.Verb
}{
	{"d", "[d]iff", ""},
	{"l", "[l]ogs", ""},
	{"a", "[a]pprove", messages.Approve},
	{"p", "[p]ublish", messages.Approve},
	{"w", "re[w]ork", messages.Rework},
	{"c", "re[c]heck", messages.CheckAgain},
	{"r", "[r]eject", messages.Reject},
	{"s", "[s]kip", ""},
	{"q", "[q]uit", ""},
}

// offer returns the prompt for a task, and the keys that it names.
func offer(task *messages.Task) (prompt, keys string) {
	for _, k := range reviewKeys {
		if k.verb == "" || task.May(k.verb) {
			prompt, keys = prompt+" "+k.label, keys+k.key
		}
	}
	return strings.TrimSpace(prompt), keys
}

type reviewOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	project string
	client  *client.Client
	keys    *cli.Keyboard
}

// Review returns `muster review`.
func Review(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &reviewOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Go through the changes that are ready, one key for each action",
		Long: `Go through the changes that are ready, oldest first. Each decision holds only for the
tree on your screen.

  d  read the diff       a  approve                w  rework, with feedback    s  skip
  l  read the logs       p  approve and publish    r  reject                   q  quit
                                                   c  check again

A key is offered only if you may do that with the task.`,
		Example: `  muster review
  muster review --project api`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	cmd.Flags().StringVar(&o.project, "project", "", "only the tasks of the project with this `NAME`")
	o.fleet.Flags(cmd)
	o.workers.SandboxFlag(cmd)
	return cmd
}

func (o *reviewOptions) run(cmd *cobra.Command, _ []string) error {
	keys, ok := o.Keyboard(cmd.Context())
	if !ok {
		return cli.Usagef("review needs a terminal; " +
			"in a script, use `muster ls --state ready --json` with approve, reject and rework")
	}
	return o.fleet.Use(cmd.Context(), func(c *client.Client) error {
		o.client, o.keys = c, keys
		return o.walk(cmd.Context())
	})
}

// walk shows each task that is ready when it starts.
func (o *reviewOptions) walk(ctx context.Context) error {
	query := messages.ListQuery{States: []messages.State{messages.Ready}, Project: o.project}
	tasks, err := o.client.ListAll(ctx, query)
	if err != nil {
		return err
	}
	slices.Reverse(tasks)
	for i, listed := range tasks {
		o.Out.Printf("%s\n", display.Dim.Of(fmt.Sprintf("──── %d of %d ────", i+1, len(tasks))))
		if err := o.review(ctx, listed.ID); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		o.Out.Printf("\n")
	}
	if len(tasks) == 0 {
		o.Out.Printf("Nothing is ready for review. `%s` lists what is under way.\n", o.fleet.Hint("ls"))
	} else {
		o.Out.Printf("That was the last one.\n")
	}
	return nil
}

// review asks about one task until it is skipped or no longer ready. It returns io.EOF to quit.
func (o *reviewOptions) review(ctx context.Context, id string) error {
	var shown *messages.Task
	for {
		task, err := o.client.Show(ctx, id)
		switch {
		case err != nil:
			return err
		case task.State != messages.Ready:
			if shown == nil {
				o.Out.Printf("Task %s is %s by now.\n", id, task.State)
			}
			return nil
		case shown == nil || task.Runs != shown.Runs || !task.Updated.Equal(shown.Updated):
			o.Out.Task(task)
			shown = task
		}
		o.Out.Printf("\n")
		key, err := o.keys.Key(offer(task))
		switch {
		case err != nil || key == 's':
			return err
		case key == 'q':
			return io.EOF
		}
		if err := o.act(ctx, key, shown); ctx.Err() != nil || errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			o.Err.Block("", err.Error())
		}
	}
}

func (o *reviewOptions) act(ctx context.Context, key byte, shown *messages.Task) error {
	command := messages.Command{Task: shown.ID, Tree: string(shown.Tree)}
	switch key {
	case 'd':
		return o.Page(func(p *display.Printer) error {
			return watch.ShowPatch(ctx, o.client, shown.ChangeOf(0), p, "")
		})
	case 'l':
		return o.Page(func(p *display.Printer) error {
			log := watch.NewLogCopier(o.client, watch.PrintTo(p, ""))
			return errors.Join(log.CatchUp(ctx, shown), log.Close())
		})
	case 'w':
		feedback, err := o.keys.Lines("What should the agent change? An empty line sends it; " +
			"with no text, nothing is sent.")
		if err != nil || strings.TrimSpace(feedback) == "" {
			return err
		}
		command.Verb, command.Feedback = messages.Rework, feedback
		_, attended, err := attendant{o.Streams, o.workers, o.watcher}.start(ctx, o.client, command)
		if err == nil && !attended {
			o.Out.Printf("Task %s is back with the agent.\n", shown.ID)
		}
		return err
	case 'c':
		_, _, err := attendant{o.Streams, o.workers, o.watcher}.recheck(ctx, o.client, command, true)
		return err
	case 'r':
		command.Verb = messages.Reject
		return closeTasks(ctx, o.client, o.Streams, command)
	default:
		command.Verb, command.Publish = messages.Approve, key == 'p'
		if why := shown.NeedsForce; why != "" {
			if key, err := o.keys.Key("Approve it although "+why+"? [y]es [n]o", "yn"); key != 'y' {
				return err
			}
			command.Force = true
		}
		return publisher{o.Streams, o.fleet, o.workers, o.watcher}.approve(ctx, o.client, command)
	}
}
