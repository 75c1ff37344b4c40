package check

import (
	"cmp"
	"context"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// A tally works out what one change did to each test.
type tally struct {
	Checker
	commit string
	edits  func() []results.Edit
	base   baseline

	own *results.Set // the change's, once it is judged
	// excused says that it took a lenient check to show that the change is no worse.
	excused bool
}

func (c Checker) newTally(ctx context.Context, commit string, base baseline) *tally {
	return &tally{Checker: c, commit: commit, edits: c.editsOf(ctx, commit), base: base}
}

func (t *tally) compare(before, after *results.Set) *results.Comparison {
	return results.Compare(before, after, t.edits, t.Place.Plan.Project.IgnoreTests)
}

// judge adds the tests to the result of the change's attempt, and passes on the error that came with it.
func (t *tally) judge(ctx context.Context, result messages.Check, own attempt, err error) (messages.Check, error) {
	if own.tests == nil {
		return result, err
	}
	failed := err == nil && result.Status == messages.CheckFailed
	if failed {
		own = t.steady(ctx, t.commit, own)
		if own.status == messages.Passed {
			result.Status, result.Output = messages.Passed, ""
		}
	}
	t.own = own.tests
	compared, doubt := t.compare(t.base.tests, t.own), ""
	noWorse := result.Status == messages.CheckFailed && failed && (compared.Excusable() || compared.Undecided())
	if noWorse && (!compared.Excusable() || !t.oneStage(ctx, t.commit)) {
		compared, doubt = t.excuse(ctx, compared)
		noWorse = doubt == "" && compared.Excusable()
	}
	if failed && ctx.Err() != nil {
		return messages.Check{Command: result.Command}, context.Cause(ctx)
	}
	result.Tests, result.ChecksChanged = compared.Summary(), compared.Hidden()
	result.Tests.NoWorse, result.Tests.Trouble = noWorse, cmp.Or(result.Tests.Trouble, doubt)
	if result.Tests.Told() {
		t.Place.Log.Note("tests: %s", result.Tests)
	}
	return result, err
}

// steady checks a commit once more if a few old tests broke in its attempt, and returns both as one.
func (t *tally) steady(ctx context.Context, commit string, first attempt) attempt {
	if first.status != messages.CheckFailed || first.tests == nil {
		return first
	}
	if !t.compare(t.base.tests, first.tests).WorthRetrying() {
		return first
	}
	t.Place.Log.Note("checking once more, in case a test is flaky")
	second := t.try(ctx, commit)
	if second.tests == nil || second.status != messages.Passed && second.status != messages.CheckFailed {
		return first
	}
	second.tests = results.Again(first.tests, second.tests)
	return second
}

// oneStage reports whether the runner that was heard is all of a commit's check, and ran all its tests.
func (t *tally) oneStage(ctx context.Context, commit string) bool {
	files, err := t.Place.Space.Files(ctx, commit)
	if err != nil || t.own.Partial {
		return false
	}
	r := newReader(t.Place.Space)
	found := stagesOf(t.Recipe.Check, t.Recipe.Dir, r.tree(ctx, files))
	return r.err == nil && (found == runnerAlone || found == oneProgram && t.own.Reported)
}

// excuse runs a lenient check, in which no failed test hides another stage or keeps it from
// running. It returns the comparison with all that this shows, and why the change may be worse.
func (t *tally) excuse(ctx context.Context, plain *results.Comparison) (_ *results.Comparison, doubt string) {
	t.Place.Log.Note("checking once more with the failed tests let through, to see what the rest of the check says")
	own := t.lenient().try(ctx, t.commit)
	switch {
	case own.tests == nil || own.tests.Reported && own.status != messages.Passed:
		return plain, "the rest of the check may not have run"
	case own.status != messages.Passed:
		return plain, "the check also fails outside those tests, or stops at them"
	case own.tests.Partial:
		return plain, "the runner stops at a failure, so some tests did not run"
	}
	before := t.base.tests
	if !before.Passed && (own.tests.Runs > before.Runs || before.Partial) {
		// The base's check, too, stopped short of some tests.
		base := t.lenient().quiet().try(ctx, t.Place.Base())
		if base.tests == nil {
			return plain, "the rest of the check did not run on the base"
		}
		before = base.tests
	}
	t.base.tests, t.own, t.excused = before, results.Again(t.own, own.tests), true
	return t.compare(before, t.own), ""
}

func (t *tally) needsEvidence(result messages.Check) bool {
	return !t.Place.Plan.Project.NoEvidence && (result.Status == messages.Passed || result.Tests.Excuse(result.Status))
}
