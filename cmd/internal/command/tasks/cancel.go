package tasks

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type cancelOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

// Cancel returns `muster cancel`.
func Cancel(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &cancelOptions{Streams: streams, fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a task that waits, runs or is about to be published; its work so far is kept",
		Example: "  muster cancel 42",
		Args:    cli.Arguments("ID"),
	}, o.run)
}

func (o *cancelOptions) run(ctx context.Context, c *client.Client, args []string) error {
	if _, err := c.Do(ctx, messages.Command{Verb: messages.Cancel, Task: args[0]}); err != nil {
		return err
	}
	done := o.Err.Busy("Waiting for the worker to stop and store its work")
	task, err := c.Watch(ctx, args[0], watch.UntilStopped())
	done()
	if err != nil {
		return err
	}
	o.Print(task, func() {
		o.Out.Printf("Task %s is cancelled.\n", task.ID)
		if task.Patch != "" {
			o.Out.Printf("`%s` prints its work so far.\n", o.fleet.Hint("diff "+task.ID))
		}
	})
	return nil
}
