package operate

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type drainOptions struct {
	fleet *connect.Fleet
}

// Drain returns `muster drain`.
func Drain(fleet *connect.Fleet) *cobra.Command {
	o := &drainOptions{fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:   "drain WORKER",
		Short: "Have a worker finish or hand on its runs, and stop",
		Long: `Stop a worker from afar, as SIGTERM would. It takes no new task, and its runs get its --grace to
finish. Any that are left are stored and go on elsewhere.`,
		Example: "  muster drain w1",
		Args:    cli.Arguments("WORKER"),
	}, o.run)
}

func (o *drainOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.Drain, Worker: args[0]},
		"Worker "+args[0]+" is draining. `"+o.fleet.Hint("workers")+"` shows when it has left.")
}
