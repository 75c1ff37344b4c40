package review

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// repoFlag adds --repo, for openRepo.
func repoFlag(cmd *cobra.Command, repo *string) {
	cmd.Flags().StringVar(repo, "repo", "", "the `PATH` of your checkout (default: the one around this folder)")
	_ = cmd.MarkFlagDirname("repo") // fails only if there is no such flag
}

// openRepo opens the checkout that --repo names, and has it fetch the task's base if it lacks that.
func openRepo(ctx context.Context, c *client.Client, dir string, task *messages.Task) (*git.Personal, error) {
	const advice = "Run this in a checkout of the task's project, or name one with --repo PATH."
	if dir == "" {
		dir = "."
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, cli.Usage(err)
	}
	repo, err := git.OpenPersonal(ctx, dir, os.Environ())
	if errors.Is(err, git.ErrNotRepository) || errors.Is(err, git.ErrNoCommits) {
		return nil, cli.Usage(cli.WithAdvice(err, advice))
	} else if err != nil || task.Base == "" {
		return repo, err
	}
	if err := repo.Obtain(ctx, cmp.Or(task.Root, string(task.Base))); err != nil {
		return nil, cli.WithAdvice(err, advice)
	} else if task.Root == "" {
		return repo, nil
	}
	// The base is made of other tasks' changes, which only the bundle has.
	var bundle bytes.Buffer
	change := messages.Change{Foreign: task.Patch}
	if err := c.ReadBlob(ctx, change.Blob(task.ID, messages.BlobBundle), "", &bundle); err != nil {
		return nil, err
	}
	return repo, repo.Unbundle(ctx, &bundle)
}
