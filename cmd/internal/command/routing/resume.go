package routing

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type resumeOptions struct {
	fleet *connect.Fleet
}

// Resume returns `muster resume`.
func Resume(fleet *connect.Fleet) *cobra.Command {
	o := &resumeOptions{fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:     "resume WORKER",
		Short:   "Let a paused worker take tasks again",
		Example: "  muster resume w1",
		Args:    cli.Arguments("WORKER"),
	}, o.run)
}

func (o *resumeOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.Resume, Worker: args[0]},
		"Worker "+args[0]+" is no longer paused.")
}
