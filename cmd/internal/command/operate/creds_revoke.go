package operate

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
)

type credsRevokeOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	id messages.Identity
}

func credsRevoke(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &credsRevokeOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "revoke ROLE NAME",
		Short: "End a credential, and disconnect whoever uses it",
		Long: `End a credential, and disconnect whoever uses it. With a join credential go the workers
that it enrolled, and with a bridge's go the replies that it has not read.`,
		Example: "  muster creds revoke worker w1",
		Args:    identityArguments(&o.id),
		RunE:    o.run,
	}
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *credsRevokeOptions) run(cmd *cobra.Command, _ []string) error {
	command := messages.Command{Verb: messages.Revoke, Identity: &o.id}
	effect, err := keyring{o.Streams, o.fleet}.do(cmd.Context(), command)
	if err != nil {
		return err
	}
	o.Print(append([]messages.Holder{}, effect.Holders...), func() {
		for _, h := range effect.Holders {
			o.Out.Printf("Revoked %s %s.\n", h.Role, h.Name)
		}
	})
	return nil
}
