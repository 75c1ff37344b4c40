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
	fleet *connect.Fleet
}

// Discard returns `muster discard`.
func Discard(fleet *connect.Fleet) *cobra.Command {
	o := &discardOptions{fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:     "discard ID",
		Short:   "Close a task that is ready or failed, without taking its change",
		Example: "  muster discard 42",
		Args:    cli.Arguments("ID"),
	}, o.run)
}

func (o *discardOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.Discard, Task: args[0]},
		"Task "+args[0]+" is discarded.")
}
