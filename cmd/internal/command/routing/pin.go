package routing

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type pinOptions struct {
	fleet *connect.Fleet

	pin messages.Pin
}

// Pin returns `muster pin`.
func Pin(fleet *connect.Fleet) *cobra.Command {
	o := &pinOptions{fleet: fleet}
	cmd := &cobra.Command{
		Use:   "pin CHANNEL WORKER...",
		Short: "Send a channel's tasks to these workers",
		Long: `Send a channel's tasks to the least loaded of these workers, under the affinity-first policy.
Put -- before a channel whose id starts with a dash.`,
		Example: `  muster pin C024BE91L w1 w2
  muster pin --dedicated -- -1001234567890 gpu-1`,
		Args: cli.Arguments("CHANNEL", "WORKER..."),
	}
	cmd.Flags().BoolVar(&o.pin.Dedicated, "dedicated", false, "also keep other channels off these workers")
	return o.fleet.Command(cmd, o.run)
}

func (o *pinOptions) run(ctx context.Context, c *client.Client, args []string) error {
	o.pin.Channel, o.pin.Workers = args[0], args[1:]
	return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.SetPin, Pin: &o.pin},
		"Channel "+o.pin.Channel+" is pinned to "+strings.Join(o.pin.Workers, ", ")+".")
}
