package check

import (
	"context"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// Recheck checks a commit of changes that have had their evidence, and were moved since. Its results
// are those of a Checker's methods.
//
// broken are tests that pass on the base and that a commit with more changes has broken. If one fails
// again, that is the verdict. Else a failure has the base checked if that may excuse it, or if it decides.
func (v *Verifier) Recheck(ctx context.Context, commit string, broken []string, decides bool) (messages.Check, error) {
	if v.Recipe.Check == "" {
		return messages.Check{Status: messages.NoCheck}, nil
	}
	own := v.try(ctx, commit)
	result, tests, err := v.weigh(ctx, own, "")
	if err == nil && result.Status == messages.Passed {
		v.recordAsBase(ctx, commit, own)
	}
	if err != nil || result.Status != messages.CheckFailed && result.Status != messages.TimedOut {
		return result, err
	}
	told := result.Status == messages.CheckFailed && own.tests.Count(results.Failed) > 0
	if told && len(broken) > 0 {
		if result.Tests = v.brokenAgain(own, broken); result.Tests != nil {
			return result, nil
		}
	}
	base := baseline{status: result.BaseStatus, tests: tests}
	if !base.known() {
		answer, _ := v.ask(ctx, messages.BaseQuery{}) // then it is measured here
		base = v.baselineOf(answer)
	}
	if !base.known() && (told || decides) {
		base = v.measureBase(ctx, base)
	}
	if result.BaseStatus = base.status; ctx.Err() != nil {
		return messages.Check{Command: result.Command}, context.Cause(ctx)
	} else if !told {
		return result, nil
	}
	return v.newTally(ctx, commit, base).judge(ctx, result, own, nil)
}

// brokenAgain sums up those of the tests that fail in an attempt, or returns nil if none does.
func (v *Verifier) brokenAgain(own attempt, broken []string) *messages.Tests {
	t := results.Compare(nil, own.tests, nil, v.Place.Plan.Project.IgnoreTests).Summary()
	t.Broken = slices.DeleteFunc(t.Broken, func(name string) bool { return !slices.Contains(broken, name) })
	t.Failures = slices.DeleteFunc(t.Failures, func(f messages.Failure) bool { return !slices.Contains(broken, f.Name) })
	if t.Counts.Broken, t.Alone = len(t.Broken), false; len(t.Broken) == 0 {
		return nil
	}
	return t
}

// recordAsBase shares the result of a commit that has passed, since it is about to be the branch's head.
func (v *Verifier) recordAsBase(ctx context.Context, commit string, own attempt) {
	q := messages.BaseQuery{Status: messages.Passed}
	if own.tests != nil && (own.tests.Runs > 0 || own.tests.Unread != "") {
		q.Tests = own.tests.Pack()
	}
	if len(q.Tests) <= messages.MaxBaseTests {
		_, _ = v.askAbout(ctx, commit, q) // else a later step measures it
	}
}
