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

// check judges a stored change, which it may first move onto the branch. It stores
// one anew that it has moved, or that is foreign.
func (s step) check(ctx context.Context) messages.Update {
	if s.From == nil {
		return s.ended(ctx, errors.New("there is no change to check"))
	}
	return s.inSlot(ctx,
		func(at side.Place) messages.Update { return s.checkAt(ctx, at) },
		func(err error) messages.Update { return s.unjudged(ctx, err) })
}

func (s step) checkAt(ctx context.Context, at side.Place) messages.Update {
	ready, err := mending(s, at.Slot, func() (readyCheck, error) { return s.makeReadyToCheck(ctx, at) })
	defer s.blame(at.Slot, err)
	if err != nil {
		s.restFor(ctx, err)
		last := s.unjudged(ctx, err)
		at.Log.Note("%s", last.Reason)
		return last
	}
	var moved *messages.Change
	if ready.change, moved, err = s.storeAnew(ctx, ready); err != nil {
		return s.unjudged(ctx, err)
	}
	last := s.judged(ctx, messages.Check{Status: messages.NoCheck}, nil)
	if ready.Recipe.Check != "" {
		last = s.verify(ctx, s.verifier(ready.Checker), ready.change)
	}
	if last.Result.Outcome == messages.OutcomeOK {
		last.Result.Change = moved
	}
	return last
}

// storeAnew returns the change to judge, and its record unless that is the assignment's.
func (s step) storeAnew(ctx context.Context, ready readyCheck) (_ check.Inspected, _ *messages.Change, err error) {
	change, leak := ready.change, carriedLeak(s.From)
	if base := ready.Place.Base(); base != s.From.Base {
		ready.Place.Log.Note("moved the change onto %.12s", base)
	} else if s.From.Foreign == "" && s.From.On == s.Ground.Version {
		return change, nil, nil
	}
	k := keeper{step: s, at: ready.Place, start: ready.head}
	if s.From.Foreign != "" {
		if change, leak, err = k.mask(ctx); err != nil {
			return change, nil, err
		}
	}
	record := &messages.Change{Run: s.From.Run, MovedBy: s.Step}
	return change, record, k.store(ctx, change, record, leak)
}

// A readyCheck has its change in a workspace.
type readyCheck struct {
	source
	change check.Inspected
}

func (s step) makeReadyToCheck(ctx context.Context, at side.Place) (readyCheck, error) {
	src, err := s.fetch(ctx, at)
	switch {
	case err != nil:
		return readyCheck{}, err
	case len(src.conflicts) > 0 && src.Place.Base() != src.Place.Space.Base().Root():
		return readyCheck{}, fmt.Errorf("move the change onto the tasks that it builds on: %w", src.conflicts)
	case len(src.conflicts) > 0:
		return readyCheck{}, fmt.Errorf("move the change onto the branch at %.10s: %w", src.Place.Base(), src.conflicts)
	case src.head.Tree == "":
		return readyCheck{}, fmt.Errorf("the branch, at %.10s, already has all of the change", src.Place.Base())
	}
	change, err := check.Inspect(ctx, src.Place.Space, src.head)
	return readyCheck{src, change}, err
}

// unjudged returns the last update of a check that err kept from starting.
func (s step) unjudged(ctx context.Context, err error) messages.Update {
	if fault.Of(err) != "" && ctx.Err() == nil {
		output := messages.Head("the check cannot run: "+s.secrets().Hide(err.Error()), messages.MaxReason)
		return s.judged(ctx, messages.Check{Status: messages.Unable, Output: output}, err)
	}
	last := s.ended(ctx, err)
	last.Result.Stale = errors.As(err, new(git.Conflict))
	return last
}

func (s step) verifier(c check.Checker) *check.Verifier {
	return check.NewVerifier(c, s.lease, s.worker.Pace.Base)
}

// verify gives a change its verdict. The earlier updates are posted along with the news that it has begun.
func (s step) verify(
	ctx context.Context, v *check.Verifier, change check.Inspected, earlier ...messages.Update,
) messages.Update {
	s.post(v.Place.Log, append(earlier, messages.Update{
		StepID: s.StepID, Kind: messages.StepCheck, Phase: messages.Working,
		Check: &messages.Check{Command: v.Recipe.Command()},
	})...)
	result, err := v.Verify(ctx, change)
	s.discardIfDamaged(v.Place.Slot, err)
	s.logger.Info().Str("status", string(result.Status)).Msg("check finished")
	last := s.judged(ctx, result, err)
	if result.Status == messages.CheckFailed || result.Status == messages.Unable || result.ChecksChanged != "" {
		s.blameDisk(&last)
	}
	return last
}

// judged returns the last update of a check, given what its checker returned.
func (s step) judged(ctx context.Context, result messages.Check, err error) messages.Update {
	if result.Status != "" {
		ctx = context.WithoutCancel(ctx) // a verdict counts even if a stop has come since
	}
	last := s.ended(ctx, err)
	last.Kind, last.Check = messages.StepCheck, &result
	if result.Status != "" {
		last.Result.Outcome, last.Result.Settings = messages.OutcomeOK, s.Plan.Project.CheckDigest()
	}
	return last
}
