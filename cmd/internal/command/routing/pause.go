package routing

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type pauseOptions struct {
	fleet *connect.Fleet
}

// Pause returns `muster pause`.
func Pause(fleet *connect.Fleet) *cobra.Command {
	o := &pauseOptions{fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:     "pause WORKER",
		Short:   "Give a worker no new tasks; its runs go on",
		Example: "  muster pause w1",
		Args:    cli.Arguments("WORKER"),
	}, o.run)
}

func (o *pauseOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.Pause, Worker: args[0]},
		"Worker "+args[0]+" is paused. Undo that with `"+o.fleet.Hint("resume "+args[0])+"`.")
}
