package tasks

import (
	"bytes"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type diffOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	runNumber int // 0 for the current change
	leftOut   bool
}

// Diff returns `muster diff`.
func Diff(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &diffOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: "Print a task's change as a patch",
		Long: `Print a task's change as a patch against its base. In a pipe the patch is exact, for git apply.
On a terminal it is coloured and goes through $PAGER, else less; an empty PAGER turns that off.
With --json it is the field patch, or patch_base64 if it is not UTF-8.`,
		Example: `  muster diff 42
  muster diff 42 --run 1
  muster diff 42 | git apply`,
		Args: cli.Arguments("ID"),
	}
	cli.CountFlag(cmd, &o.runNumber, "run", "print the change that run `N` left, in place of the current one")
	cmd.Flags().BoolVar(&o.leftOut, "left-out", false, "print the agent's work that the change lacks")
	cmd.MarkFlagsMutuallyExclusive("run", "left-out")
	return o.fleet.Command(cmd, o.run)
}

func (o *diffOptions) run(ctx context.Context, c *client.Client, args []string) error {
	task, err := c.Show(ctx, args[0])
	if err != nil {
		return err
	}
	change := task.ChangeOf(o.runNumber)
	if left := task.LeftOut; o.leftOut && left == nil {
		return fmt.Errorf("no work of task %s is left out", task.ID)
	} else if o.leftOut {
		change = &messages.RunChange{
			Base: string(task.Base), Tree: string(task.Tree), Patch: left.Blob(task.ID), PatchSum: left.Sum,
		}
	}
	switch {
	case change == nil && o.runNumber > 0:
		return fmt.Errorf("task %s has no change from run %d; `%s` lists those that it has",
			task.ID, o.runNumber, o.fleet.Hint("show "+task.ID))
	case change == nil && task.State.Active():
		return fmt.Errorf("task %s is %s and has no change yet; wait for it with `%s`",
			task.ID, task.State, o.fleet.Hint("logs -f "+task.ID))
	case o.JSON:
		return o.patchJSON(ctx, c, task, change)
	case change == nil:
		o.Err.Printf("Task %s has no change. `%s` says what became of it.\n", task.ID, o.fleet.Hint("show "+task.ID))
		return nil
	case o.Out.Terminal:
		return o.Page(func(p *display.Printer) error { return watch.ShowPatch(ctx, c, change, p, "") })
	default:
		return watch.CopyPatch(ctx, c, change, o.Out.Raw())
	}
}

func (o *diffOptions) patchJSON(
	ctx context.Context, c *client.Client, task *messages.Task, change *messages.RunChange,
) error {
	var patch bytes.Buffer
	fields := map[string]any{"id": task.ID, "base": task.Base, "tree": task.Tree}
	if change != nil {
		if err := c.ReadBlob(ctx, change.Patch, change.PatchSum, &patch); err != nil {
			return err
		}
		fields["base"], fields["tree"] = change.Base, change.Tree
	}
	if o.runNumber > 0 {
		fields["run"] = o.runNumber
	}
	if utf8.Valid(patch.Bytes()) {
		fields["patch"] = patch.String()
	} else {
		fields["patch_base64"] = patch.Bytes()
	}
	o.Out.JSON(fields)
	return nil
}
