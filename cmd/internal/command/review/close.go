package review

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// forceCloseFlag adds --force to reject or discard.
func forceCloseFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false,
		"as an owner, close a task whose push may have landed on a remote that no longer answers")
}

// closeTasks rejects or discards tasks.
func closeTasks(ctx context.Context, c *client.Client, streams *cli.Streams, command messages.Command) error {
	closed, err := decide(ctx, c, streams, command)
	if err != nil {
		return err
	}
	return closed.report(streams, func(task *messages.Task) {
		streams.Out.Printf("Task %s is %s.\n", task.ID, task.State)
		if task.MayHaveLanded {
			streams.Out.Printf("Its push may have landed: look at the remote once it is back.\n")
		}
	})
}
