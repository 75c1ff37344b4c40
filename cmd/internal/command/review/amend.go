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
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type amendOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	repo, base, tree string
	wait             bool
}

// Amend returns `muster amend`.
func Amend(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &amendOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "amend ID",
		Short: "Make your commit a task's change, checked like any other",
		Long: `Make the commit that you have checked out the task's change, and have it checked. Any approval
is void, and muster pick can bring an earlier change back. Uncommitted edits, commit messages
and the contents of new LFS files are not sent.

If you have rebased or merged, the change starts where you left the project's branch, so it
holds nobody else's commits. That branch is taken to be the one of the task's pull request, the
one that muster run began on, or else origin's default. --base names another.

This returns at once, unless you give --wait or the task came from muster run.`,
		Example: `  muster checkout 42 && $EDITOR main.go && git commit -a && muster amend 42 --wait
  muster amend 42 --repo ~/src/api --base origin/develop`,
		Args: cli.Arguments("ID"),
	}
	repoFlag(cmd, &o.repo)
	cmd.Flags().StringVar(&o.base, "base", "",
		"start the change where you left this `BRANCH` or commit, which the project's repository must have")
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait for the result, print it, and exit as run does")
	treeFlag(cmd, &o.tree)
	return o.fleet.Command(o.workers.SandboxFlag(cmd), o.run)
}

func (o *amendOptions) run(ctx context.Context, c *client.Client, args []string) error {
	before, err := c.Show(ctx, args[0])
	if err != nil {
		return err
	}
	repo, err := openRepo(ctx, c, o.repo, before)
	if err != nil {
		return err
	}
	if repo.Dirty {
		o.Err.Printf("%s You have uncommitted changes, which are left out: the task gets commit %.10s.\n",
			display.Yellow.Of("Note:"), repo.Commit)
	}
	change, err := o.upload(ctx, c, repo, before)
	if err != nil {
		return err
	}
	command := messages.Command{Verb: messages.Amend, Task: before.ID, Tree: o.tree, Change: change}
	task, ended, err := attendant{o.Streams, o.workers, o.watcher}.check(ctx, c, command, o.wait)
	switch {
	case err != nil:
		return err
	case ended:
		if err := o.watcher.Report(ctx, c, task); err != nil {
			return err
		}
		return watch.Verdict(task)
	}
	o.Print(task, func() {
		o.Out.Printf("Task %s has your commit as its change, on %.10s: %s.\n", task.ID, change.Base, &change.Stat)
		if task.State.Active() {
			o.Out.Printf("It is being checked. `%s` watches it.\n", o.fleet.Hint("logs -f "+task.ID))
		}
	})
	o.watcher.NoteWaiting()(task)
	return nil
}

// upload stores the checked-out commit as a change.
func (o *amendOptions) upload(
	ctx context.Context, c *client.Client, repo *git.Personal, task *messages.Task,
) (*messages.Change, error) {
	known, branches := string(task.Base), projectBranches(repo, task)
	if o.base != "" {
		known, branches = "", []string{o.base}
	}
	base, err := repo.ForkPoint(ctx, known, branches)
	if errors.Is(err, git.ErrUnrelated) {
		return nil, cli.Usage(cli.WithAdvice(err, fmt.Sprintf(
			"Start from `%s`, or name the project's branch with --base.", o.fleet.Hint("checkout "+task.ID))))
	} else if err != nil {
		return nil, err
	}
	var patch, bundle bytes.Buffer
	tree, files, err := repo.Pack(ctx, base, &patch, &bundle)
	if err != nil {
		return nil, err
	} else if tree == "" {
		return nil, fmt.Errorf("commit %.10s changes nothing of its base, %.10s; "+
			"commit your edits, on the branch that `%s` makes", repo.Commit, base, o.fleet.Hint("checkout "+task.ID))
	}
	change := &messages.Change{Base: base, Tree: tree, Stat: sumUp(files)}
	return change, c.UploadChange(ctx, change, &patch, &bundle)
}

// projectBranches returns what may stand for the project's branch in a checkout, the likeliest first.
func projectBranches(repo *git.Personal, task *messages.Task) (refs []string) {
	if task.Published != nil && task.Published.Pull != nil {
		return []string{"refs/remotes/origin/" + task.Published.Branch}
	}
	if own := task.Own; own != nil && own.Plan.Project != nil {
		switch p := own.Plan.Project; {
		case p.Repo == repo.Root && p.Branch == repo.Branch: // the person's own commits are on it
			return nil
		case p.Repo == repo.Root:
			return []string{"refs/heads/" + p.Branch}
		case p.Branch != "":
			return []string{"refs/remotes/origin/" + p.Branch}
		}
	}
	return []string{"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"}
}

func sumUp(files []git.FileStat) messages.Stat {
	stat := messages.Stat{Files: len(files)}
	for _, file := range files {
		stat.Added, stat.Removed = stat.Added+file.Added, stat.Removed+file.Removed
		if len(stat.Paths) < messages.MaxStatFiles {
			file.Path = messages.Head(file.Path, messages.MaxField)
			stat.Paths = append(stat.Paths, messages.FileStat(file))
		}
	}
	return stat
}
