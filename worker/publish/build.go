package publish

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
	"github.com/muster/muster/worker/changelog"
)

// MaxEdited is the most bytes of a TODO.md or a CHANGELOG.md that are read.
const MaxEdited = 16 << 20

// A builder makes the commit of a change, in a workspace that holds it.
type builder struct {
	*messages.Assignment
	git    *git.Publisher
	author *git.Author
	judge  Judge
}

func (j Job) newBuilder(ctx context.Context, judge Judge) (builder, error) {
	publisher, err := j.open(ctx, "", j.From.Base)
	if err != nil {
		return builder{}, err
	}
	author, err := publisher.Author(ctx)
	if err != nil {
		return builder{}, fmt.Errorf("worker %s: %w", j.Remote.Worker, err)
	}
	bundle, err := j.download(ctx, j.From.Blob(j.Task, messages.BlobBundle), j.From.BundleSum)
	if err == nil {
		_, err = publisher.Restore(ctx, bundle, j.From.Tree)
	}
	if err != nil {
		return builder{}, fmt.Errorf("restore the change of run %d: %w", j.From.Run, err)
	}
	return builder{j.Assignment, publisher, author, judge}, nil
}

// build plans a commit of the change on parent, which is on that branch. With
// recheck, a change that had to move must pass the check there.
func (b builder) build(ctx context.Context, branch, parent string, recheck bool) (Prepared, error) {
	content, err := b.content(ctx, branch, parent)
	if err != nil {
		return Prepared{}, err
	}
	// The branch may have gained the attribute since the change was captured.
	if filtered, err := b.git.Filtered(ctx, parent, content); err != nil {
		return Prepared{}, err
	} else if len(filtered) > 0 {
		return Prepared{}, staleError{fmt.Errorf("%s is under the git filter %s, which muster does not run",
			filtered[0].Path, filtered[0].Filter)}
	}
	tree, err := b.git.PointLFS(ctx, parent, content)
	if err != nil {
		return Prepared{}, err
	}
	built := there(branch, parent)
	built.Push.Parent, built.Push.ParentBranch = parent, branch
	if old, err := b.git.TreeOf(ctx, parent); err != nil || old == tree {
		return built, err
	}
	commit, err := b.author.Commit(ctx, tree, commitMessage(b.Assignment, b.signer(b.Assignment)), parent)
	if err != nil {
		return Prepared{}, err
	}
	built.Push.Commit = commit
	built.Bundle = func(ctx context.Context, out io.Writer) error {
		return b.git.Pack(ctx, parent, commit, content, out)
	}
	if !recheck || parent == b.From.Base {
		return built, nil
	}
	checked := commit
	if tree != content { // the check needs the LFS files, which no remote has yet
		if checked, err = b.author.Commit(ctx, content, commitMessage(b.Assignment, b.signer(b.Assignment)), parent); err != nil {
			return Prepared{}, err
		}
	}
	built.Check, err = b.recheck(ctx, branch, parent, checked)
	return built, err
}

// signer returns who signs a change off, or "" if its project does not ask for that.
func (b builder) signer(a *messages.Assignment) string {
	if !a.Plan.Project.SignOff {
		return ""
	}
	return b.author.Committer
}

// content returns the tree of parent with the change, its tick and its changelog entries.
func (b builder) content(ctx context.Context, branch, parent string) (string, error) {
	if parent == b.From.Base {
		return b.withRecords(ctx, b.From.Tree)
	}
	tree, err := b.git.Carry(ctx, b.From.Base, b.From.Tree, parent)
	if errors.As(err, new(git.Conflict)) {
		err = staleError{err}
	}
	if err != nil {
		return "", fmt.Errorf("move the change onto %s at %.10s: %w", branch, parent, err)
	}
	return b.withRecords(ctx, tree)
}

// withRecords adds the tick and the changelog entries to a tree.
func (b builder) withRecords(ctx context.Context, tree string) (string, error) {
	task, edits := b.Publication, map[string]func([]byte) []byte{}
	if task.Item != nil && task.Published == nil {
		edits[todo.File] = func(file []byte) []byte {
			ticked, _ := todo.Tick(file, task.Item.Title) // somebody may have ticked or removed it
			return ticked
		}
	}
	if task.Changelog != "" {
		edits[changelog.File] = func(file []byte) []byte { return changelog.Merge(file, task.Changelog) }
	}
	for name, edit := range edits {
		file, err := b.git.TopFile(ctx, tree, name, MaxEdited)
		if file != nil && err == nil {
			tree, err = b.git.Rewrite(ctx, tree, name, edit(file))
		}
		if err != nil {
			return "", fmt.Errorf("edit %s: %w", name, err)
		}
	}
	return tree, nil
}

// recheck fails unless a commit on parent passes the check, or is as little to be judged as when it was approved.
func (b builder) recheck(ctx context.Context, branch, parent, commit string) (*messages.Check, error) {
	base := b.git.Base()
	base.Commit = parent
	check, err := b.judge(ctx, base, commit)
	moved := fmt.Sprintf("%s has moved to %.10s", branch, parent)
	excused := b.Publication.Verify.NoWorse() && check.Tests.Excuse(check.Status)
	red := check.Status == messages.CheckFailed && !excused || check.Status == messages.TimedOut
	switch {
	case err != nil && check.Status == "":
		return nil, fmt.Errorf("check the change on %s at %.10s: %w", branch, parent, err)
	case err != nil && red:
		return &check, staleError{fmt.Errorf("%s, where the change does not pass the check: %w", moved, err)}
	case err != nil:
		return &check, fmt.Errorf("%s, where the check cannot judge the change: %w", moved, err)
	case red:
		return &check, staleError{fmt.Errorf("%s, where the change does not pass the check", moved)}
	case check.Status == messages.Unable && b.Publication.Verify.Status != messages.Unable:
		return &check, fmt.Errorf("%s, where the check cannot judge the change: %s", moved, check.Output)
	default:
		return &check, nil
	}
}
