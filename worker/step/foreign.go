package step

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/side"
)

// fetchBase returns the commit of the repository that the step works on, and whether that is the branch
// as it is now. Else it is the one under the earlier work, if that is not to be moved and the commit is not lost.
//
// A base chooses the check, and its setup gets the project's secrets. Whoever sent a
// foreign change chose its base, so the change is also moved if the branch does not have that.
func (s step) fetchBase(ctx context.Context, at side.Place, branch git.Source) (_ git.Base, now bool, _ error) {
	clone := at.Slot.Clone
	fetchHead := func() (git.Base, bool, error) {
		if s.From != nil && branch.Branch != "" {
			branch.Commit = "" // that is only where a task of `muster run` began
		}
		head, err := clone.Fetch(ctx, branch)
		return head, true, err
	}
	if s.From == nil || s.Move || s.From.Foreign != "" && s.From.Root != "" {
		return fetchHead()
	}
	own, foreign := branch, s.From.Foreign != ""
	own.Commit = s.From.Needs()
	base, err := clone.Fetch(ctx, own)
	switch {
	case err != nil && foreign && fault.Of(err) == "" && ctx.Err() == nil:
		return base, false, fmt.Errorf("the change's base, %.12s, is not in the project's repository; "+
			"push that commit, or rebase the change onto the project's branch: %w", s.From.Base, err)
	case errors.Is(err, git.ErrNoCommit):
		at.Log.Note("the repository no longer has the change's base, %.12s", own.Commit)
		return fetchHead()
	case err != nil, !foreign || base.Commit == branch.Commit:
		return base, false, err
	}
	head, _, err := fetchHead()
	if err != nil {
		return head, true, err
	}
	if trusted, err := clone.Reaches(ctx, head.Commit, base.Commit); err != nil || trusted {
		return base, false, err
	}
	at.Log.Note("the change's base, %.12s, is not on the project's branch", base.Commit)
	return head, true, nil
}

// mask rids a foreign change of secrets. It returns the flag for those that it had, or has masks of.
func (k keeper) mask(ctx context.Context) (check.Inspected, []messages.Flag, error) {
	change, leaked, err := k.redact(ctx, k.start)
	if err != nil {
		return check.Inspected{}, nil, err
	}
	if change.Tree == "" {
		return check.Inspected{}, nil, errors.New("without its secrets, the change is empty")
	}
	seen, err := check.Inspect(ctx, k.at.Space, change)
	if err != nil {
		return check.Inspected{}, nil, err
	}
	leak, err := k.leak(ctx, seen, leaked)
	return seen, leak, err
}
