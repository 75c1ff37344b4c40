package check

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// A Verifier gives a change its whole verdict: its check, its base's, what became of each
// test, and the evidence. It is for one change, and not safe for concurrent use.
type Verifier struct {
	Checker
	Fleet Fleet
	// Patience is the least that the change waits for each part of its base's check.
	Patience time.Duration

	early    *earlyBase  // nil unless StartBase was called
	measured atomic.Bool // it has begun a check of the base
}

// NewVerifier returns one whose checks may run side by side.
func NewVerifier(c Checker, fleet Fleet, patience time.Duration) *Verifier {
	c.lanes = &lanes{}
	return &Verifier{Checker: c, Fleet: fleet, Patience: patience}
}

// Verify checks a change. Its results are those of a Checker's methods.
func (v *Verifier) Verify(ctx context.Context, change Inspected) (messages.Check, error) {
	base, beside := v.firstBase(ctx)
	var parts []interface{ start() }
	if beside == nil && !base.known() {
		beside = newPart(ctx, v.findBase)
		parts = append(parts, beside)
	}
	defer beside.stop()
	evidence := v.planParts(ctx, change)
	defer evidence.stop()

	began, enough := time.Now(), v.startWhenIdle(ctx, append(parts, evidence.parts()...))
	own := v.try(ctx, change.Commit)
	took := time.Since(began)
	enough()
	if own.status != messages.Passed && own.tests.Count(results.Failed) == 0 {
		evidence.stop()
	}
	own.doubted = base.status == messages.Passed && own.unexplained(change.Edits)
	result, rechecked, err := v.weigh(ctx, own, base.status)
	if result.Status == "" {
		return result, err
	}
	switch {
	case result.BaseStatus != "" && !base.known():
		beside.stop()
		base = baseline{status: result.BaseStatus, tests: rechecked}
		v.record(ctx, base)
	case !base.known() && err == nil:
		base = v.lateBase(ctx, base, beside, max(v.Patience, 2*took))
	}
	result.BaseStatus = cmp.Or(result.BaseStatus, base.status)
	v.Place.Log.Note("the check on the base: %s", cmp.Or(result.BaseStatus, "no result"))

	t := v.newTally(ctx, change.Commit, base)
	if result, err = t.judge(ctx, result, own, err); err != nil {
		return result, err
	}
	if t.needsEvidence(result) {
		return evidence.add(ctx, result, t)
	}
	return result, nil
}

// maxEdits is the most bytes of edited files that are searched for the text of tests.
const maxEdits = 32 << 20

// editsOf returns what reads the text of a change's files, once. If git fails, no
// test is taken for renamed because of its text.
func (c Checker) editsOf(ctx context.Context, commit string) func() []results.Edit {
	return sync.OnceValue(func() []results.Edit {
		changed, _ := c.Place.Space.Edits(ctx, git.Change{Tree: commit})
		var ids []string
		for _, e := range changed {
			for _, id := range []string{e.Old.ID, e.New.ID} {
				if id != "" {
					ids = append(ids, id)
				}
			}
		}
		texts, _ := c.Place.Space.ReadSmall(ctx, ids, maxReadFile, maxEdits)
		edits := make([]results.Edit, len(changed))
		for i, e := range changed {
			edits[i] = results.Edit{Path: e.Path, Old: texts[e.Old.ID], New: texts[e.New.ID]}
		}
		return edits
	})
}
