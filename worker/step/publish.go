package step

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/publish"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/transcript"
)

// withClone calls use with a temporary slot that has the project's clone.
func withClone[T any](ctx context.Context, s step, use func(*slot.Slot) (T, error)) (result T, err error) {
	taken, err := s.worker.Folder.Temporary(s.Plan.Project)
	if err != nil {
		return result, err
	}
	defer s.release(taken)
	result, err = mending(s, taken, func() (none T, _ error) {
		if err := taken.Clone.Guard(ctx, "", s.Kept); err != nil {
			return none, err
		}
		return use(taken)
	})
	if trouble := git.TroubleOf(err); trouble != git.NoTrouble && trouble != git.Unexplained {
		s.restFor(ctx, err)
	}
	return result, err
}

// withChecker calls use with a checker on a base, in a slot that no run uses. Nobody reads its log.
// An unreviewed base is no commit of the project's branch.
func (s step) withChecker(
	ctx context.Context, base git.Base, unreviewed bool, use func(check.Checker) (messages.Check, error),
) (messages.Check, error) {
	taken, err := s.worker.Folder.Take(s.Plan.Project, slot.Extras, slot.User{Task: s.Task})
	if err != nil {
		return messages.Check{}, err
	}
	defer s.release(taken)
	at, err := s.open(ctx, s.placeIn(taken, transcript.Discard()), base)
	if err != nil {
		return messages.Check{}, err
	}
	at.Unreviewed = at.Unreviewed || unreviewed
	checker, err := s.checker(ctx, at)
	if err != nil {
		return messages.Check{}, err
	}
	return use(checker)
}

func (s step) remote() publish.Remote {
	return publish.Remote{Project: s.Plan.Project, Worker: s.worker.Name, Env: s.worker.Env}
}

func (s step) job(taken *slot.Slot) publish.Job {
	return publish.Job{Assignment: s.Assignment, Remote: s.remote(), Store: s.lease, Clone: taken.Clone, Dir: taken.Dir}
}

// prepare builds the commit that publishes a change, and stores it.
func (s step) prepare(ctx context.Context) messages.Update {
	prepared, err := withClone(ctx, s, func(taken *slot.Slot) (publish.Prepared, error) {
		p, err := s.job(taken).Prepare(ctx, s.try)
		if err != nil || p.Bundle == nil {
			return p, err
		}
		p.Push.Bundle = s.Blobs() + string(messages.BlobBundle)
		p.Push.BundleSum, err = s.put(p.Push.Bundle, filepath.Join(taken.Scratch, "commit"), func(out io.Writer) error {
			return p.Bundle(ctx, out)
		})
		return p, err
	})
	last := s.ended(ctx, err)
	last.Check, last.Result.Stale = prepared.Check, errors.Is(err, publish.ErrStale)
	last.Result.Misfits, last.Result.Settings = prepared.Misfits, s.Plan.Project.Digest()
	if s.Publication != nil && s.Publication.Train != nil {
		last.Result.Settings = messages.DigestOf(s.Publication.Train.Projects)
	}
	if err == nil {
		last.Push = &prepared.Push
		last.Push.Repo = s.remote().Address()
	}
	return last
}

// try checks a commit that is to be published. The project may be another than the step's, with other secrets.
func (s step) try(ctx context.Context, trial publish.Trial) (messages.Check, error) {
	s.Assignment = new(*s.Assignment)
	s.Plan = &messages.Plan{Project: trial.Project, Limits: s.Plan.Limits}
	result, err := s.withChecker(ctx, trial.Base, trial.Unreviewed, func(c check.Checker) (messages.Check, error) {
		return s.verifier(c).Recheck(ctx, trial.Commit, trial.Broken, trial.Decides)
	})
	hide(s.secrets(), &messages.Update{Check: &result})
	if err != nil {
		err = fault.Mark(fault.Of(err), errors.New(s.secrets().Hide(err.Error())))
	}
	return result, err
}

// push sends the prepared commit.
func (s step) push(ctx context.Context) messages.Update {
	asked := false
	published, err := withClone(ctx, s, func(taken *slot.Slot) (messages.Published, error) {
		asked = true
		return s.job(taken).Push(ctx, s.lease.Confirm)
	})
	if !asked { // so an earlier try may have landed
		err = fault.Mark(messages.FaultSure, err)
	}
	last := s.ended(ctx, err)
	switch {
	case err == nil:
		last.Published = &published
	case errors.Is(err, publish.ErrMoved) && last.Result.Outcome == messages.OutcomeFailed:
		last.Result.Outcome = messages.OutcomeMoved
	}
	return last
}
