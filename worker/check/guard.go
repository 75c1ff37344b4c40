package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
	"github.com/muster/muster/worker/fault"
)

// checkGuard returns the guard's check. It is lenient if old failures could hide a part of it.
func (g *gathering) checkGuard(ctx context.Context, own messages.Status, t *tally) (_ attempt, lenient bool) {
	if own == messages.Passed || !t.excused && t.oneStage(ctx, g.guard.commit) {
		return t.steady(ctx, g.guard.commit, g.guard.attempt(t.Checker)), false
	}
	g.guard.stop()
	t.Place.Log.Note("evidence: the base's tests and check on the new code, with the failed tests let through")
	return t.lenient().try(ctx, g.guard.commit), true
}

// judgeGuard says what is wrong, if the base's tests and check do worse on the new code than the change's own.
func (g *gathering) judgeGuard(
	ctx context.Context, a attempt, lenient bool, own messages.Status, t *tally,
) (string, error) {
	failing, gone := t.objections(a.tests)
	if len(g.suspects) == 0 { // the change only adds tests, which the old ones may need in order to build
		const without = "without the tests that the change adds, "
		switch {
		case failing != "":
			return without + "old tests fail: " + failing, nil
		case g.oldTests && own == messages.Passed && t.base.status == messages.CheckFailed && a.failsUnheard():
			return without + "the check fails as on the base" + quote(a.output), nil
		default:
			return "", nil
		}
	}
	result, _, err := t.weigh(ctx, a, t.base.status)
	// A base that has never passed may always need what is out of reach, and the change may have cured that.
	if err != nil && t.base.status != messages.Passed && git.TroubleOf(err) == git.NoTrouble {
		err = fault.Mark(messages.FaultUnsure, err)
	}
	// Where the change's own check fails by old failures alone, so may this one.
	asOwn := own != messages.Passed && !lenient && result.Status == messages.CheckFailed &&
		a.tests != nil && t.compare(t.base.tests, a.tests).Excusable()
	finding := "the base's checks fail on the new code"
	switch {
	case failing != "":
		finding = "old tests fail on the new code: " + failing
	case result.Status == messages.TimedOut:
		finding = "the base's checks time out on the new code"
	case result.Status == messages.Unable:
		finding = "the base's checks cannot run on the new code"
	case result.Status != messages.Passed && !asOwn && !a.lacksCoverage(g.suspects):
		if a.tests != nil && a.tests.Trouble != "" {
			finding += ": " + a.tests.Trouble
		}
		finding += quote(a.output)
	case gone != "":
		finding = "old tests do not run on the new code: " + gone
	default:
		return "", nil
	}
	return fmt.Sprintf("%s; the change touches %s", finding, Some(g.suspects, 8)), err
}

// failsUnheard reports whether the check failed, and no runner said what became of its tests.
func (a attempt) failsUnheard() bool {
	return a.status == messages.CheckFailed && a.judged() && a.tests != nil && a.tests.Runs == 0
}

var lowCoverage = regexp.MustCompile(`(?i)coverage\b.*(not reached|not met|not meet|is less than)`)

// lacksCoverage reports whether the guard failed only since old tests cannot cover new code. No
// later stage then matters, since each of the files that it took back has had its tests run.
func (a attempt) lacksCoverage(files []string) bool {
	if a.tests == nil || a.tests.Unfinished || a.tests.Partial || !lowCoverage.MatchString(a.output) {
		return false
	}
	return !slices.ContainsFunc(files, func(file string) bool {
		return !slices.ContainsFunc(a.tests.Tests, func(t results.Test) bool { return t.File == file })
	})
}

var (
	complaint = regexp.MustCompile(`(?i)\b(fail(ed|ure|ing)?|error|not ok)\b|\.\w+:\d+:\d+: `)
	// allWell matches a summary that counts no failure.
	allWell = regexp.MustCompile(`(?i)\b(fail|error)\w*[:=]? *0\b|\b0 (fail|error)`)
)

// quote returns the first line of an output that speaks of a failure, or else its last, to follow a finding.
func quote(output string) string {
	var line string
	for line = range strings.Lines(strings.TrimSpace(output)) {
		if complaint.MatchString(line) && !allWell.MatchString(line) {
			break
		}
	}
	if line == "" {
		return ""
	}
	return `; it says "` + messages.Head(strings.TrimSpace(line), messages.MaxTestName) + `"`
}

// withGone adds the tests that the guard ran and the change lacks, where the base's check failed before them.
func (t *tally) withGone(tests *messages.Tests, guard *results.Set) *messages.Tests {
	if tests == nil || guard == nil || t.base.status == messages.Passed {
		return tests
	}
	c := t.compare(guard, t.own)
	gone := c.Lacking(t.base.tests)
	tests.Gone = append(tests.Gone, c.Names(gone, messages.MaxTestNames)...)
	tests.Counts.Gone += len(gone)
	return tests.Bounded()
}

// objections names the old tests that fail in the guard's results and not in the change's, and those that are gone.
func (t *tally) objections(guard *results.Set) (failing, gone string) {
	if guard == nil || t.own == nil {
		return "", ""
	}
	// The change is the one before, here, so the edits are read backwards.
	backwards := func() []results.Edit {
		var edits []results.Edit
		for _, e := range t.edits() {
			edits = append(edits, results.Edit{Path: e.Path, Old: e.New, New: e.Old})
		}
		return edits
	}
	c := results.Compare(t.own, guard, backwards, t.Place.Plan.Project.IgnoreTests)
	old := t.compare(t.base.tests, guard)
	return someTests(c, c.Broken), someTests(old, old.Gone)
}

// someTests names the first few of a comparison's tests.
func someTests(c *results.Comparison, tests []*results.Test) string {
	const most = 8
	names := strings.Join(c.Names(tests, most), ", ")
	if len(tests) > most {
		names += fmt.Sprintf(" and %d more", len(tests)-most)
	}
	return names
}
