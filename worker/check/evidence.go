package check

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/fault"
)

// A gathering is the evidence for one change: the checks of two trees that mix it with its base.
type gathering struct {
	suspects  []string
	successor string // the check of later changes, if this one makes it another
	oldTests  bool   // the base has files of tests
	err       error  // why there is no guard
	guard     *mix   // the base's tests and check, on the new code; nil if it is not needed
	proof     *mix   // the new tests, on the base's code; likewise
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
	p, _, err := c.planner(ctx, change)
	if err != nil {
		return &gathering{err: err}
	}
	plan := p.evidence()
	g := &gathering{suspects: plan.Suspects, successor: c.successor(p)}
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
	if err == nil && finding == "" {
		finding = t.judgeSuccessor(ctx, g.successor)
	}
	if err == nil && g.proof != nil {
		result.Proof = proofOf(g.proof.attempt(t.Checker), result.Status, t)
		t.Place.Log.Note("evidence: %s", cmp.Or(result.Proof, "no verdict"))
	}
	switch {
	case ctx.Err() != nil && (err != nil || len(g.parts()) > 0 || g.successor != ""):
		return messages.Check{Command: result.Command}, context.Cause(ctx)
	case fault.Of(err) == messages.FaultSure:
		// Nothing speaks against the change, but without the evidence it is not green.
		result.Status, result.Output = messages.Unable, messages.Head("the evidence: "+err.Error(), messages.MaxOutput)
	default:
		finding = strings.Join(strings.Fields(strings.Trim(result.ChecksChanged+"; "+finding, "; ")), " ")
		result.ChecksChanged = messages.Head(finding, messages.MaxReason)
	}
	if err != nil {
		err = fault.Mark(cmp.Or(fault.Of(err), messages.FaultUnsure), fmt.Errorf("gather the evidence: %w", err))
	}
	return result, err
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
