package review

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type reworkOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	wait bool
}

// Rework returns `muster rework`.
func Rework(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &reworkOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "rework ID FEEDBACK|-",
		Short: "Send a task back to the agent, which goes on from its change",
		Long: `Send a task back to the agent with your feedback. It goes on from the task's change, and any
approval is void. On an open pull request it is also given the review comments and failing CI logs.

A task of muster run is reworked here, as you watch, and the exit code is that of run.
For a task of the fleet this returns at once, unless you give --wait.`,
		Example: `  muster rework 42 "also handle the empty list"
  muster rework 42 - --wait < notes.md`,
		Args: cli.Arguments("ID", "FEEDBACK"),
		RunE: o.run,
	}
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait for the result, print it, and exit as run does")
	o.fleet.Flags(cmd)
	o.workers.SandboxFlag(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *reworkOptions) run(cmd *cobra.Command, args []string) error {
	feedback, err := o.TaskText(args[1])
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(feedback) == "":
		return cli.Usagef("the feedback is empty; say what the agent should change")
	case len(feedback) > messages.MaxFeedback:
		return cli.Usagef("the feedback is %d bytes, and the limit is %d; shorten it",
			len(feedback), messages.MaxFeedback)
	}
	return o.fleet.Use(cmd.Context(), func(c *client.Client) error {
		return o.rework(cmd.Context(), c, args[0], feedback)
	})
}

func (o *reworkOptions) rework(ctx context.Context, c *client.Client, id, feedback string) error {
	command := messages.Command{Verb: messages.Rework, Task: id, Feedback: feedback}
	task, attended, err := attendant{o.Streams, o.workers, o.watcher}.start(ctx, c, command)
	switch {
	case err != nil:
		return err
	case attended:
		return o.watcher.Conclude(c, task)
	case o.wait:
		return o.watcher.Await(ctx, c, []string{id}, false)
	}
	o.Print(task, func() {
		o.Out.Printf("Task %s is back with the agent. `%s` watches it.\n", id, o.fleet.Hint("logs -f "+id))
	})
	o.watcher.NoteWaiting()(task)
	return nil
}
