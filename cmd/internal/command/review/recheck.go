package review

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type recheckOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	tree    string
	wait    bool
	secrets bool
}

// Recheck returns `muster recheck`.
func Recheck(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &recheckOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "recheck ID",
		Short: "Move a change onto the branch as it is now, and check it again",
		Long: `Move a task's change onto the branch as it is now, and run the check that the project has now.
No agent runs, and it costs nothing. After a conflict the change stays as it was.

This returns at once, unless you give --wait or the check runs here, as it does for a task of
muster run. The exit code is then that of run, and 1 after a conflict.`,
		Example: `  muster recheck 42
  muster recheck 42 --wait && muster approve 42 --publish`,
		Args: cli.Arguments("ID"),
	}
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait for the result, print it, and exit as run does")
	cmd.Flags().BoolVar(&o.secrets, "secrets", false,
		"give setup the project's setup_env and setup_files, though the change alters what it runs; read the diff first")
	treeFlag(cmd, &o.tree)
	return o.fleet.Command(o.workers.SandboxFlag(cmd), o.run)
}

func (o *recheckOptions) run(ctx context.Context, c *client.Client, args []string) error {
	command := messages.Command{Task: args[0], Tree: o.tree, Secrets: o.secrets}
	task, ended, err := attendant{o.Streams, o.workers, o.watcher}.recheck(ctx, c, command, o.wait)
	if err != nil {
		return err
	}
	if !ended {
		o.Print(task, func() {
			o.Out.Printf("Task %s is being checked again. `%s` watches it.\n",
				task.ID, o.fleet.Hint("logs -f "+task.ID))
		})
		o.watcher.NoteWaiting()(task)
		return nil
	}
	if err := o.watcher.Report(ctx, c, task); err != nil {
		return err
	}
	if task.Reason != "" && !task.Waits() { // the verdict is still the earlier one
		return cli.ErrFailed
	}
	return watch.Verdict(task)
}
