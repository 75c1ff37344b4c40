package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// CopyPatch writes the exact patch of a task's change, if it has one.
func CopyPatch(ctx context.Context, c *client.Client, task *messages.Task, w io.Writer) error {
	if task.Patch == "" {
		return nil
	}
	n, err := c.Blob(task.Patch).CopyTo(ctx, w)
	if err == nil && n == 0 {
		return fmt.Errorf("the change of task %s, which is %s, is no longer stored; submit the task again",
			task.ID, task.State)
	}
	return err
}

// ShowPatch prints a patch for people to read.
func ShowPatch(ctx context.Context, c *client.Client, task *messages.Task, p *display.Printer, indent string) error {
	lines := p.Stream(indent, display.DiffLine)
	return cmp.Or(CopyPatch(ctx, c, task, lines), lines.Close())
}
