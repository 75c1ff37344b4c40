package routing

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type delegateOptions struct {
	fleet *connect.Fleet
}

// Delegate returns `muster delegate`.
func Delegate(fleet *connect.Fleet) *cobra.Command {
	o := &delegateOptions{fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:     "delegate ID WORKER",
		Short:   "Hand a task, with its work so far, to another worker (needs allow_delegation)",
		Example: "  muster delegate 42 gpu-1",
		Args:    cli.Arguments("ID", "WORKER"),
	}, o.run)
}

func (o *delegateOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.Delegate, Task: args[0], Worker: args[1]},
		"Task "+args[0]+" goes to "+args[1]+".")
}
