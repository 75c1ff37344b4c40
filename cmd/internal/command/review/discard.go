package review

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type discardOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	force bool
}

// Discard returns `muster discard`.
func Discard(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &discardOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "discard ID...",
		Short: "Close a task without taking its change, and use no attempt",
		Long: `Close a task without taking its change. A publication is withdrawn, unless its push has begun:
the remote's answer then decides. If the remote is gone, an owner's --force closes the task as
one that may have landed.`,
		Example: `  muster discard 42 43
  muster discard 42 --force`,
		Args: cli.Arguments("ID..."),
	}
	forceCloseFlag(cmd, &o.force)
	return o.fleet.Command(cmd, o.run)
}

func (o *discardOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return closeTasks(ctx, c, o.Streams, about(messages.Command{Verb: messages.Discard, Force: o.force}, args))
}
