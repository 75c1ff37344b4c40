package operate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
)

type credsOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	id messages.Identity
	ca bool
}

// Creds returns `muster creds`.
func Creds(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &credsOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "creds ROLE NAME",
		Short: "Make, list and revoke the URLs with which workers, bridges and people connect",
		Long: `Print a nats://user:password@host:port URL that works at once in any NATS client.
It is the same each time, until it is revoked.

Roles:
  operator  may do anything
  member    a named person who submits tasks, looks at them and reviews them
  worker    the worker of that name
  join      enrols any number of workers, each named NAME-something
  bridge    submits as the source NAME, and reads that source's replies
  observer  reads events

Beyond loopback the server uses TLS. The URL holds what muster needs to trust it;
any other client also needs the certificate from --ca.`,
		Example: `  (umask 077; muster creds worker w1 > w1.url)
  muster creds --ca > ca.pem
  nats --server "$(muster creds observer me)" --tlsca ca.pem sub 'muster.event.>'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if o.ca {
				return cli.Arguments()(cmd, args)
			}
			return identityArguments(&o.id)(cmd, args)
		},
		RunE: o.run,
	}
	cmd.Flags().BoolVar(&o.ca, "ca", false, "print the certificate that a stock NATS client must trust")
	cmd.AddCommand(credsLs(streams, fleet), credsRevoke(streams, fleet), credsAccounts(streams, fleet))
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *credsOptions) run(cmd *cobra.Command, _ []string) error {
	if o.ca {
		return o.printCA(cmd.Context())
	}
	return o.printURL(cmd.Context(), o.id)
}

// identityArguments reads ROLE NAME into id.
func identityArguments(id *messages.Identity) cobra.PositionalArgs {
	return cobra.MatchAll(cli.Arguments("ROLE", "NAME"), func(_ *cobra.Command, args []string) error {
		*id = messages.Identity{Role: messages.Role(strings.ToLower(args[0])), Name: args[1]}
		if !slices.Contains(messages.Roles, id.Role) {
			return fmt.Errorf("%.40q is not a role: use one of %s",
				args[0], strings.Join(cli.AsStrings(messages.Roles), ", "))
		}
		return id.Check()
	})
}

func (o *credsOptions) printCA(ctx context.Context) error {
	effect, err := keyring{o.Streams, o.fleet}.do(ctx, messages.Command{Verb: messages.Authority})
	if err == nil {
		o.Print(map[string]string{"ca": effect.CA}, func() { o.Out.Block("", strings.TrimSpace(effect.CA)) })
	}
	return err
}

func (o *credsOptions) printURL(ctx context.Context, id messages.Identity) error {
	effect, err := keyring{o.Streams, o.fleet}.do(ctx, messages.Command{Verb: messages.Issue, Identity: &id})
	if err != nil {
		return err
	}
	o.Print(map[string]any{"role": id.Role, "name": id.Name, "url": messages.Nullable(effect.URL)}, func() {
		if effect.URL != "" {
			o.Out.Printf("%s\n", effect.URL)
			return
		}
		o.Err.Printf("Replies to %s are now kept, on the consumer of that name in the stream %s.\n",
			id.Name, messages.RepliesStream)
		o.Err.Printf("There is no URL to give: the users of an outside NATS server are not the lead's.\n")
	})
	return nil
}
