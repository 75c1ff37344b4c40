package review

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type approveOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	command messages.Command
}

// Approve returns `muster approve`.
func Approve(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &approveOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	o.command.Verb = messages.Approve
	cmd := &cobra.Command{
		Use:   "approve ID...",
		Short: "Approve a task's change, exactly as it is now",
		Long: `Approve a task's change. The approval is of one tree, and a later run voids it. With --tree it
is refused unless that is still the task's tree, so you approve only what you have read.
If some of several tasks are refused, the others are approved, and this exits 1.`,
		Example: `  muster approve 42
  muster approve 42 --tree 4b825dc642 --publish
  muster approve 42 --force
  muster approve 42 43 47 --publish
  muster approve --batch nightly --publish`,
	}
	batchFlag(cmd, &o.command.Batch, "approve each task of the batch of this `NAME` whose check passed, with no flag")
	cmd.Flags().BoolVar(&o.command.Force, "force", false,
		"approve despite a check that did not pass or could not judge, or one of the flags "+
			strings.Join(messages.ForceFlags, ", "))
	cmd.Flags().BoolVar(&o.command.Publish, "publish", false, "publish it too, and wait until that is done")
	treeFlag(cmd, &o.command.Tree)
	return o.fleet.Command(o.workers.SandboxFlag(cmd), o.run)
}

func (o *approveOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return publisher{o.Streams, o.fleet, o.workers, o.watcher}.approve(ctx, c, about(o.command, args))
}

var treeID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// treeFlag adds --tree. An empty value, as from an unset variable, would match any tree.
func treeFlag(cmd *cobra.Command, tree *string) {
	usage := "refuse unless the task's tree still has this `ID`, or this start of one"
	cmd.Flags().Func("tree", usage, func(text string) error {
		*tree = strings.ToLower(strings.TrimSpace(text))
		if !treeID.MatchString(*tree) {
			return errors.New("give at least 7 hexadecimal digits of the tree that `muster show` prints")
		}
		return nil
	})
}
