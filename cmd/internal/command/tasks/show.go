package tasks

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages/client"
)

type showOptions struct {
	fleet   *connect.Fleet
	watcher *watch.Watcher
}

// Show returns `muster show`.
func Show(fleet *connect.Fleet, watcher *watch.Watcher) *cobra.Command {
	o := &showOptions{fleet: fleet, watcher: watcher}
	return o.fleet.Command(&cobra.Command{
		Use:   "show ID",
		Short: "Show all that a reviewer needs of a task, on one screen",
		Long: `Show a task's conversation, its change and verdict, what each run cost, and the commands that
you can give next. For a task that waits, it says why. For a fan-out, it lists the copies.`,
		Example: `  muster show 42
  muster show 42 --json`,
		Args: cli.Arguments("ID"),
	}, o.run)
}

func (o *showOptions) run(ctx context.Context, c *client.Client, args []string) error {
	task, err := c.Show(ctx, args[0])
	if err != nil {
		return err
	}
	return o.watcher.Report(ctx, c, task)
}
