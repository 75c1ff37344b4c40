package check

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/fault"
)

// A gathering is the evidence for one change: the checks of two trees that mix it with its base.
type gathering struct {
	suspects []string
	oldTests bool  // the base has files of tests
	err      error // why there is no guard
	guard    *mix  // the base's tests and check, on the new code; nil if it is not needed
	proof    *mix  // the new tests, on the base's code; likewise
}

// A mix is one of those trees, and its check.
type mix struct {
	*part[attempt]
	commit string
}

// planParts makes the trees, and checks none yet. The caller calls stop.
func (c Checker) planParts(ctx context.Context, change Inspected) *gathering {
	if c.Place.Plan.Project.NoEvidence {
		return &gathering{}
	}
	plan, err := c.planEvidence(ctx, change)
	if err != nil {
		return &gathering{err: err}
	}
	g := &gathering{suspects: plan.Suspects}
	for name := range c.Recipe.files {
		if g.oldTests = roles.IsTestPath(name); g.oldTests {
			break
		}
	}
	g.guard, g.err = c.newMix(ctx, change, plan.Guard, "the base's tests and check, on the new code")
	g.proof, _ = c.newMix(ctx, change, plan.Proof, "the new tests, on the base's code") // which then proves nothing
	return g
}

func (c Checker) newMix(ctx context.Context, change Inspected, swaps []Swap, what string) (*mix, error) {
	if len(swaps) == 0 {
		return nil, nil
	}
	commit, err := c.compose(ctx, change, swaps)
	if err != nil {
		return nil, err
	}
	return &mix{commit: commit, part: newPart(ctx, func(ctx context.Context, beside bool) attempt {
		if !beside {
			c.Place.Log.Note("evidence: %s", what)
			return c.try(ctx, commit)
		}
		// Its output would cut into that of the change's own check.
		a := c.quiet().try(ctx, commit)
		a.note = strings.TrimSpace(fmt.Sprintf("evidence: %s: %s\n%s", what, a.status, a.output))
		return a
	})}, nil
}

func (g *gathering) parts() (parts []interface{ start() }) {
	for _, m := range []*mix{g.guard, g.proof} {
		if m != nil {
			parts = append(parts, m)
		}
	}
	return parts
}

func (g *gathering) stop() {
	for _, m := range []*mix{g.guard, g.proof} {
		if m != nil {
			m.stop()
		}
	}
}

// attempt waits for the tree's check.
func (m *mix) attempt(c Checker) attempt {
	a := m.wait()
	if heading, output, _ := strings.Cut(a.note, "\n"); heading != "" {
		c.Place.Log.Note("%s", heading)
		_, _ = fmt.Fprintln(c.Place.Log, output) // a log says itself what it has lost
	}
	return a
}

// add adds the evidence to a check that has passed, or is no worse. Its results are those of a Checker's methods.
func (g *gathering) add(ctx context.Context, result messages.Check, t *tally) (messages.Check, error) {
	finding, err := "", g.err
	if err != nil {
		finding = "the base's checks cannot be run on the change: " + err.Error()
	} else if g.guard != nil {
		guard, lenient := g.checkGuard(ctx, result.Status, t)
		finding, err = g.judgeGuard(ctx, guard, lenient, result.Status, t)
		result.Tests = t.withGone(result.Tests, guard.tests)
	}
	if err == nil && g.proof != nil {
		result.Proof = proofOf(g.proof.attempt(t.Checker), result.Status, t)
		t.Place.Log.Note("evidence: %s", cmp.Or(result.Proof, "no verdict"))
	}
	switch {
	case ctx.Err() != nil && (err != nil || len(g.parts()) > 0):
		return messages.Check{Command: result.Command}, context.Cause(ctx)
	case fault.Of(err) == messages.FaultSure:
		// Nothing speaks against the change, but without the evidence it is not green.
		result.Status, result.Output = messages.Unable, messages.Head("the evidence: "+err.Error(), messages.MaxOutput)
	default:
		finding = strings.Join(strings.Fields(cmp.Or(finding, result.ChecksChanged)), " ")
		result.ChecksChanged = messages.Head(finding, messages.MaxReason)
	}
	if err != nil {
		err = fault.Mark(cmp.Or(fault.Of(err), messages.FaultUnsure), fmt.Errorf("gather the evidence: %w", err))
	}
	return result, err
}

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
	case result.Status != messages.Passed && !asOwn:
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

var complaint = regexp.MustCompile(`(?im)^.*(\b(fail(ed|ure)?|error|not ok)\b|\.\w+:\d+:\d+: ).*`)

// quote returns the line of a failed check's output that best says what failed, to follow a finding.
func quote(output string) string {
	output = strings.TrimSpace(output)
	line := cmp.Or(complaint.FindString(output), output[strings.LastIndex(output, "\n")+1:])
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
	tests.Gone, tests.Counts.Gone = append(tests.Gone, c.Names(gone, messages.MaxTestNames)...), tests.Counts.Gone+len(gone)
	return tests.Bounded()
}

// objections names the old tests that fail in the guard's results and not in the change's, and those that are gone.
func (t *tally) objections(guard *results.Set) (failing, gone string) {
	if guard == nil || t.own == nil {
		return "", ""
	}
	const most = 8
	name := func(c *results.Comparison, tests []*results.Test) string {
		names := strings.Join(c.Names(tests, most), ", ")
		if len(tests) > most {
			names += fmt.Sprintf(" and %d more", len(tests)-most)
		}
		return names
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
	return name(c, c.Broken), name(old, old.Gone)
}

// proofOf reads the check of the new tests on the base's code. What may be a fault proves nothing.
func proofOf(a attempt, own messages.Status, t *tally) string {
	switch {
	case a.status == messages.Passed:
		return messages.PassesWithoutChange
	case !a.judged():
		return ""
	case own == messages.Passed || a.tests == nil || !a.tests.Clean() || len(t.compare(t.own, a.tests).Broken) > 0:
		return messages.FailsWithoutChange
	case t.excused: // an old failure may have kept the new tests from running
		return ""
	default:
		return messages.PassesWithoutChange
	}
}

// Some names the first few of a list.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
