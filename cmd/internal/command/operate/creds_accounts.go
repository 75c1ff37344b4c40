package operate

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
)

type credsAccountsOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

func credsAccounts(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &credsAccountsOptions{Streams: streams, fleet: fleet}
	return &cobra.Command{
		Use:   "accounts SERVERS FILE",
		Short: "Write the accounts and permissions of an outside NATS server",
		Long: `Write the accounts and permissions of an outside NATS server to FILE, for its configuration
to include. SERVERS is the URL of each node, with commas between them.

From then on this data directory stands for that fleet: its commands use those servers, and
creds prints URLs for them and writes FILE again at each change.`,
		Example: `  muster creds accounts tls://n1:4222,tls://n2:4222,tls://n3:4222 accounts.conf
  (umask 077; muster creds operator lead > lead.url)`,
		Args: cli.Arguments("SERVERS", "FILE"),
		RunE: o.run,
	}
}

func (o *credsAccountsOptions) run(_ *cobra.Command, args []string) error {
	dir, err := o.fleet.Dir()
	if err != nil {
		return err
	}
	if err := dir.KeepAccounts(args[0], args[1]); err != nil {
		return cli.Usage(err)
	}
	o.Err.Printf("Wrote %s. Include it in each server's configuration, beside `jetstream { sync_interval: always }`.\n",
		args[1])
	return nil
}
