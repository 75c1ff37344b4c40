// Package stored brings stored changes into a workspace, and onto other commits than their base.
package stored

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// A Store holds the blobs of tasks.
type Store interface {
	// Get writes a whole blob, and checks it.
	Get(ctx context.Context, blob string, sum messages.Sum, out io.Writer) error
}

// Changes are those of one repository, as one workspace gets at them.
type Changes struct {
	Store   Store
	Repo    string
	Clone   *git.Clone
	Space   *git.Workspace
	Scratch string // a folder for downloads
}

// Restore takes in a task's change, and fails unless its bundle holds its tree. The
// error is git.ErrNoCommit if neither the clone nor the repository has what that needs.
func (c Changes) Restore(ctx context.Context, task string, change *messages.Change) (git.Change, error) {
	file, err := os.CreateTemp(c.Scratch, "bundle")
	if err != nil {
		return git.Change{}, err
	}
	defer os.Remove(file.Name())
	err = c.Store.Get(ctx, change.Blob(task, messages.BlobBundle), change.BundleSum, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return git.Change{}, err
	}
	restored, err := c.Space.Restore(ctx, file.Name(), change.Tree)
	if !errors.Is(err, git.ErrNoCommit) {
		return restored, err
	}
	if _, err := c.Clone.Fetch(ctx, git.Source{Repo: c.Repo, Commit: change.Needs()}); err != nil {
		return git.Change{}, err
	}
	return c.Space.Restore(ctx, file.Name(), change.Tree)
}

// Carry returns the tree of a commit with a task's own change added, as git.Workspace.Carry does.
// If a force-push has taken the change's base away, it goes by the patch.
func (c Changes) Carry(ctx context.Context, task string, change *messages.Change, onto string) (string, error) {
	switch _, err := c.Restore(ctx, task, change); {
	case errors.Is(err, git.ErrNoCommit):
		var patch bytes.Buffer
		if err := c.Store.Get(ctx, change.Blob(task, messages.BlobPatch), change.PatchSum, &patch); err != nil {
			return "", err
		}
		return c.Space.Apply(ctx, patch.Bytes(), onto)
	case err != nil:
		return "", err
	case onto == change.Base:
		return change.Tree, nil
	case change.OnPull && change.Root == "":
		fork, err := c.Space.ForkPoint(ctx, onto, change.Base)
		if err != nil {
			return "", err
		}
		return c.Space.Carry(ctx, fork, change.Tree, onto)
	default:
		return c.Space.Carry(ctx, change.Base, change.Tree, onto)
	}
}
