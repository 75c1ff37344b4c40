package watch

import (
	"cmp"
	"context"
	"io"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// CopyPatch writes the exact patch of a change, which may be nil. It writes nothing
// of one that is damaged: `git apply` would take the files before the damage.
func CopyPatch(ctx context.Context, c *client.Client, change *messages.RunChange, w io.Writer) error {
	if change == nil {
		return nil
	}
	if err := c.ReadBlob(ctx, change.Patch, change.PatchSum, io.Discard); err != nil {
		return err
	}
	return c.ReadBlob(ctx, change.Patch, change.PatchSum, w)
}

// ShowPatch is CopyPatch for people to read.
func ShowPatch(
	ctx context.Context, c *client.Client, change *messages.RunChange, p *display.Printer, indent string,
) error {
	lines := p.Stream(indent, display.DiffLine)
	return cmp.Or(CopyPatch(ctx, c, change, lines), lines.Close())
}
