package check

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// An Inspected change is one with what it edits, and what a reviewer should see in it.
type Inspected struct {
	git.Change
	Edits []git.Edit
	Files []git.FileStat
	Flags []messages.Flag
}

// Inspect reads a change.
func Inspect(ctx context.Context, space *git.Workspace, change git.Change) (Inspected, error) {
	seen := Inspected{Change: change}
	var group errgroup.Group
	patch, out := io.Pipe()
	group.Go(func() error { return out.CloseWithError(space.Added(ctx, change, out)) })
	group.Go(func() (err error) {
		seen.Edits, err = space.Edits(ctx, change)
		return err
	})
	group.Go(func() (err error) {
		seen.Files, err = space.Stat(ctx, change)
		return err
	})
	var found Findings
	if err := errors.Join(found.Patch(patch), group.Wait()); err != nil {
		return Inspected{}, fmt.Errorf("inspect the change: %w", err)
	}
	binary := map[string]bool{}
	for _, file := range seen.Files {
		binary[file.Path] = file.Binary
	}
	for _, e := range seen.Edits {
		found.File(File{
			Path: e.Path, Added: e.Old.Mode == "", Binary: binary[e.Path] && e.New.Mode != "",
			OldSize: e.Old.Size, Size: e.New.Size,
		})
	}
	seen.Flags = found.Flags()
	return seen, nil
}
