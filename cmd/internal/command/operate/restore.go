package operate

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/lead"
	"github.com/muster/muster/messages/client"
)

type restoreOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

// Restore returns `muster restore`.
func Restore(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &restoreOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new fleet from a backup",
		Long: `Fill a fleet that has never had a task from a backup. Its lead may be running. A data directory
that no command has used yet also gets the backup's credentials, so the old URLs work again.`,
		Example: `  muster restore fleet.backup --data /var/lib/muster`,
		Args:    cli.Arguments("FILE"),
		RunE:    o.run,
	}
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *restoreOptions) run(cmd *cobra.Command, args []string) error {
	ctx, path := cmd.Context(), args[0]
	file, err := os.Open(path)
	if err != nil {
		return cli.Usage(err)
	}
	defer file.Close()
	done := o.Err.Busy("Restoring")
	defer done()
	// All of it is read first: a damaged backup must change nothing.
	credentials, err := lead.CheckBackup(file)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return cli.Usagef("%s: %w", path, err)
	}
	withCredentials := false
	if url, _ := o.fleet.URL(); url == "" && len(credentials) > 0 {
		dir, err := o.fleet.Dir()
		if err != nil {
			return err
		}
		if err = dir.ImportCredentials(credentials); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
		withCredentials = err == nil
	}
	return o.fleet.Use(ctx, func(c *client.Client) error {
		if err := needOperator(c, "restore"); err != nil {
			return err
		}
		if err := lead.Restore(ctx, c.Conn(), file); err != nil {
			return err
		}
		done()
		o.Print(map[string]string{"file": path}, func() {
			o.Out.Printf("Restored. The tasks go on once a lead runs.\n")
			if !withCredentials {
				o.Out.Printf("This fleet keeps its own credentials; `muster creds` gives workers and bridges theirs.\n")
			}
		})
		return nil
	})
}
