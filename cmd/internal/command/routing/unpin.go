package routing

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type unpinOptions struct {
	fleet *connect.Fleet
}

// Unpin returns `muster unpin`.
func Unpin(fleet *connect.Fleet) *cobra.Command {
	o := &unpinOptions{fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:     "unpin CHANNEL",
		Short:   "Let a pinned channel's tasks go to any worker again",
		Example: "  muster unpin C024BE91L\n  muster unpin -- -1001234567890",
		Args:    cli.Arguments("CHANNEL"),
	}, o.run)
}

func (o *unpinOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.Unpin, Pin: &messages.Pin{Channel: args[0]}},
		"Channel "+args[0]+" is no longer pinned.")
}
