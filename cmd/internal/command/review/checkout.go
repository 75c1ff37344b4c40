package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages/client"
)

type checkoutOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	repo string
}

// Checkout returns `muster checkout`.
func Checkout(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &checkoutOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "checkout ID",
		Short: "Put a task's change on a new branch in your checkout, and switch to it",
		Long: `Put a task's change on a new branch, task-ID, as one commit on its base, and switch to it. If
you lack the base, it is fetched from origin. This runs none of your hooks, and refuses if you
have uncommitted changes or a file would be overwritten. muster amend hands your commits back.

What you run in your checkout is outside the sandbox, so read the change first.`,
		Example: `  muster checkout 42
  muster checkout 42 --repo ~/src/api`,
		Args: cli.Arguments("ID"),
	}
	repoFlag(cmd, &o.repo)
	return o.fleet.Command(cmd, o.run)
}

func (o *checkoutOptions) run(ctx context.Context, c *client.Client, args []string) error {
	task, err := c.Show(ctx, args[0])
	if err != nil {
		return err
	}
	change := task.ChangeOf(0)
	if change == nil {
		return fmt.Errorf("task %s is %s, and has no change; `%s` says more",
			task.ID, task.State, o.fleet.Hint("show "+task.ID))
	}
	repo, err := openRepo(ctx, c, o.repo, task)
	if err != nil {
		return err
	}
	var patch bytes.Buffer
	if err := c.ReadBlob(ctx, change.Patch, change.PatchSum, &patch); err != nil {
		return err
	}
	message := fmt.Sprintf("%s\n\nThe change of muster's task %s.", display.Words{}.Headline(task.Text), task.ID)
	commit, err := repo.CommitPatch(ctx, change.Base, change.Tree, &patch, message)
	if err != nil {
		return err
	}
	// Not the name that publishing gives: a task of muster run is published into this repository.
	branch, err := repo.Switch(ctx, "task-"+task.ID, commit)
	if errors.Is(err, git.ErrUncommitted) {
		return cli.WithAdvice(err, "Nothing was touched. Commit your work or put it away with `git stash -u`, and try again.")
	} else if err != nil {
		return err
	}
	o.Print(map[string]string{
		"id": task.ID, "repo": repo.Root, "branch": branch, "commit": commit, "base": change.Base, "tree": change.Tree,
	}, func() {
		o.Out.Printf("%s is now on the new branch %s, with the change of task %s: %s.\n",
			repo.Root, display.Bold.Of(branch), task.ID, &change.Stat)
		if amend := "amend " + task.ID; !task.State.Final() {
			if o.repo != "" {
				amend += " --repo " + cli.Quote(o.repo)
			}
			o.Next(o.fleet.Suggest(amend+" --wait", "once you have committed, make that the task's change"))
		}
	})
	return nil
}
