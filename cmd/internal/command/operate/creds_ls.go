package operate

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
)

type credsLsOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

func credsLs(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &credsLsOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List who holds a credential",
		Example: "  muster creds ls",
		Args:    cli.Arguments(),
		RunE:    o.run,
	}
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *credsLsOptions) run(cmd *cobra.Command, _ []string) error {
	effect, err := keyring{o.Streams, o.fleet}.do(cmd.Context(), messages.Command{Verb: messages.Holders})
	if err != nil {
		return err
	}
	o.Print(append([]messages.Holder{}, effect.Holders...), func() {
		table := display.NewTable("ROLE", "NAME", "ISSUED", "ENROLLED WITH")
		for _, h := range effect.Holders {
			table.Row(h.Role, h.Name, h.Issued.Local().Format(time.DateTime), h.Join)
		}
		o.Out.Table(table)
	})
	return nil
}
