package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/lead"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type backupOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

// Backup returns `muster backup`.
func Backup(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &backupOptions{Streams: streams, fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write every task, log and change to a file, while the fleet goes on working",
		Long: `Write the fleet as it is at this moment to FILE: tasks, events, logs, changes, budgets and
waiting replies. On the lead's own data directory that includes the secret behind the fleet's
credentials, so keep the file as you would keep a password. muster.yaml is not included.`,
		Example: `  muster backup fleet.backup`,
		Args:    cli.Arguments("FILE"),
	}, o.run)
}

func (o *backupOptions) run(ctx context.Context, c *client.Client, args []string) error {
	if err := needOperator(c, "back up"); err != nil {
		return err
	}
	var credentials []byte
	if url, _ := o.fleet.URL(); url == "" {
		dir, err := o.fleet.Dir()
		if err != nil {
			return err
		}
		if credentials, err = dir.ExportCredentials(); err != nil {
			return err
		}
	}
	file, err := renameio.NewPendingFile(args[0], renameio.WithStaticPermissions(0o600))
	if err != nil { // it names a temporary file
		return cli.Usagef("cannot write %s: %v; name a file in a folder that you may write to",
			args[0], cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = file.Cleanup() }() // does nothing once the file is in place
	done := o.Err.Busy("Backing up")
	err = lead.Backup(ctx, c, credentials, file)
	done()
	if err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	o.Print(map[string]string{"file": args[0]}, func() { o.Out.Printf("The backup is in %s.\n", args[0]) })
	return nil
}

func needOperator(c *client.Client, to string) error {
	if c.Identity().Role != messages.RoleOperator {
		return fmt.Errorf("only an operator may %s; use a URL from `muster creds operator NAME`", to)
	}
	return nil
}
