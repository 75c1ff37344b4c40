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

// fetchBase returns the commit that the step works on. That is the base of the earlier
// work, unless there is none or it is to be moved.
//
// A base chooses the check, and its setup gets the project's secrets. Whoever sent a
// foreign change chose its base, so the change is also moved if the branch does not have that.
func (s step) fetchBase(ctx context.Context, at side.Place, branch git.Source) (git.Base, error) {
	clone := at.Slot.Clone
	if s.From == nil {
		return clone.Fetch(ctx, branch)
	}
	own, foreign := branch, s.From.Foreign != ""
	own.Commit = s.From.Base
	base, err := clone.Fetch(ctx, own)
	switch {
	case err != nil && foreign && fault.Of(err) == "" && ctx.Err() == nil:
		return base, fmt.Errorf("the change's base, %.12s, is not in the project's repository; "+
			"push that commit, or rebase the change onto the project's branch: %w", s.From.Base, err)
	case err != nil, !s.Move && (!foreign || base.Commit == branch.Commit):
		return base, err
	}
	if branch.Branch != "" {
		branch.Commit = "" // that is only where a task of `muster run` began
	}
	head, err := clone.Fetch(ctx, branch)
	if err != nil || s.Move {
		return head, err
	}
	if trusted, err := clone.Reaches(ctx, head.Commit, base.Commit); err != nil || trusted {
		return base, err
	}
	at.Log.Note("the change's base, %.12s, is not on the project's branch", base.Commit)
	return head, nil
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
