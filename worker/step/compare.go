package step

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/side"
)

// compare runs each other candidate's new tests on a change.
func (s step) compare(ctx context.Context) messages.Update {
	if s.From == nil {
		return s.ended(ctx, errors.New("there is no change to compare"))
	}
	return s.inSlot(ctx,
		func(at side.Place) messages.Update { return s.compareAt(ctx, at) },
		func(err error) messages.Update { return s.ended(ctx, err) })
}

func (s step) compareAt(ctx context.Context, at side.Place) messages.Update {
	ready, err := mending(s, at.Slot, func() (readyCheck, error) { return s.makeReadyToCheck(ctx, at) })
	defer s.blame(at.Slot, err)
	var passes []int
	if err == nil {
		passes, err = s.votes(ctx, ready)
	} else {
		s.restFor(ctx, err)
	}
	last := s.ended(ctx, err)
	if err != nil {
		at.Log.Note("%s: %s", last.Result.Outcome, last.Reason)
		return last
	}
	last.Result.Passes = passes
	return last
}

// votes returns the runs whose new tests the change passes. A change that cannot be read has no vote.
func (s step) votes(ctx context.Context, ready readyCheck) ([]int, error) {
	var rivals []check.Rival
	for i := range s.Others {
		other := &s.Others[i]
		change, err := s.bring(ctx, ready.Place, other)
		switch {
		case err != nil && (ctx.Err() != nil || fault.Of(err) == messages.FaultSure):
			return nil, fmt.Errorf("restore the work of run %d: %w", other.Run, err)
		case err != nil:
			ready.Place.Log.Note("the work of run %d cannot be restored: %s", other.Run, err)
		case change.Tree != "":
			rivals = append(rivals, check.Rival{Run: other.Run, Change: change})
		}
	}
	return ready.Passes(ctx, ready.change, rivals)
}

// bring takes another candidate's change into the workspace, on its base. Where the two
// bases make a conflict, the file is that candidate's. It is the zero value if nothing is left of it.
func (s step) bring(ctx context.Context, at side.Place, other *messages.Change) (check.Inspected, error) {
	change, conflicts, err := s.carry(ctx, at, other)
	if err == nil && len(conflicts) > 0 {
		change, err = resolve(ctx, at.Space, change, conflicts, other.Tree)
	}
	if err != nil || change.Tree == "" {
		return check.Inspected{}, err
	}
	return check.Inspect(ctx, at.Space, change)
}

// resolve returns a change whose files with conflicts are those of a tree.
func resolve(
	ctx context.Context, space *git.Workspace, change git.Change, conflicts git.Conflict, tree string,
) (git.Change, error) {
	edits, err := space.Edits(ctx, git.Change{Tree: tree})
	if err != nil {
		return git.Change{}, err
	}
	var files []git.Substitute
	for _, e := range edits {
		if slices.Contains(conflicts, e.Path) {
			files = append(files, git.Substitute{Path: e.Path, Entry: e.New})
		}
	}
	commit, err := space.Compose(ctx, change, files)
	if err != nil {
		return git.Change{}, err
	}
	resolved, err := space.TreeOf(ctx, commit)
	return git.Change{Commit: commit, Tree: resolved}, err
}
