package state

import (
	"slices"

	"github.com/muster/muster/messages"
)

// resultsKept is how many bytes of the bases' tests the lead has in memory.
const resultsKept = 16 << 20

// Base records the check of a step's base, or says who is to measure it.
func (l *Leases) Base(worker string, q *messages.BaseQuery) (messages.BaseAnswer, error) {
	held, ok := l.leaseOf(worker, q.StepID)
	if !ok {
		return messages.BaseAnswer{}, messages.ErrRefused.Errorf("worker %s does not hold that step", worker)
	}
	e := baseChecked(held.project(), q.Commit, q.Settings, &messages.Check{Command: q.Command, Status: q.Status})
	key := baseKey(&e)
	if judges(q.Status) {
		e.Named = len(q.Tests) > 0 || q.Large
		l.emit(e)
		l.results.keep(key, q.Tests)
		delete(l.measuring, key)
		return messages.BaseAnswer{Status: q.Status}, nil
	}
	base := l.projects.base(key)
	if tests, kept := l.results.get(key); base.Status != "" && (kept || !base.Named) {
		delete(l.measuring, key)
		// Results that were too large to share are measured by each worker that lacks them.
		return messages.BaseAnswer{Status: base.Status, Tests: tests, Measure: base.Named && len(tests) == 0}, nil
	}
	for key, by := range l.measuring {
		if _, open := l.leaseOf(by.worker, by.StepID); !open {
			delete(l.measuring, key)
		}
	}
	if by, taken := l.measuring[key]; taken && by.StepID != q.StepID {
		return messages.BaseAnswer{}, nil
	}
	l.measuring[key] = measurer{q.StepID, worker}
	return messages.BaseAnswer{Status: base.Status, Measure: true}, nil
}

// A measurer is the step that checks a base for the fleet.
type measurer struct {
	messages.StepID
	worker string
}

// baseResults are the latest bases' tests, as workers pack them. They are in no log and no snapshot.
type baseResults struct {
	kept []baseResult // oldest first
}

type baseResult struct {
	key   string
	tests []byte
}

func (r *baseResults) get(key string) ([]byte, bool) {
	if i := slices.IndexFunc(r.kept, func(b baseResult) bool { return b.key == key }); i >= 0 {
		return r.kept[i].tests, true
	}
	return nil, false
}

func (r *baseResults) keep(key string, tests []byte) {
	if len(tests) > messages.MaxBaseTests {
		tests = nil
	}
	r.kept = append(slices.DeleteFunc(r.kept, func(b baseResult) bool { return b.key == key }), baseResult{key, tests})
	first, size := len(r.kept), 0
	for first > 0 && size+len(r.kept[first-1].tests) <= resultsKept && len(r.kept)-first < basesKept {
		first--
		size += len(r.kept[first].tests)
	}
	r.kept = slices.Delete(r.kept, 0, first)
}
