package check

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker/check/results"
)

// askLimit is how long the lead has to answer about a base.
const askLimit = 3 * time.Second

// A Fleet shares the results of bases among workers.
type Fleet interface {
	// Base asks for a base's result, or records it.
	Base(context.Context, messages.BaseQuery) (messages.BaseAnswer, error)
}

// A baseline is how the check does on the base. It is zero if nobody knows.
type baseline struct {
	status messages.Status
	tests  *results.Set // nil if only the status is known
	// wanting says that this worker must measure it all the same, to have its tests.
	wanting bool
}

func (b baseline) known() bool { return b.status != "" && !b.wanting }

// An earlyBase is the base's check while the agent works.
type earlyBase struct {
	*part[baseline]
	due context.CancelFunc // ends the wait for the lead or another step
}

// StartBase begins to find out how the check does on the base: from the lead or,
// if no other step is measuring that, by running it. The caller then calls Stop.
func (v *Verifier) StartBase(ctx context.Context) {
	asking, due := context.WithCancel(ctx)
	v.early = &earlyBase{due: due, part: newPart(ctx, func(ctx context.Context, _ bool) baseline {
		defer context.AfterFunc(ctx, due)()
		base := v.awaitBase(asking, true)
		if !base.known() && asking.Err() == nil {
			return v.measureBase(ctx, base)
		}
		return base
	})}
	v.early.start()
}

// Stop ends what StartBase began, and waits for it.
func (v *Verifier) Stop() {
	if v.early != nil {
		v.early.due()
		v.early.stop()
	}
}

// firstBase returns what is known of the base by the time that the change's check may start.
// If the base's check goes on beside that, it is returned too.
func (v *Verifier) firstBase(ctx context.Context) (baseline, *part[baseline]) {
	if v.early == nil {
		answer, _ := v.ask(ctx, messages.BaseQuery{}) // lateBase asks again
		return v.baselineOf(answer), nil
	}
	v.early.due()
	waiting, cancel := context.WithTimeout(ctx, v.Patience)
	defer cancel()
	defer context.AfterFunc(v.early.ended, cancel)()
	if v.awaitRoom(waiting) {
		return baseline{}, v.early.part
	}
	return v.early.stop(), nil
}

// findBase is the base's check beside the change's.
func (v *Verifier) findBase(ctx context.Context, _ bool) baseline {
	base := v.awaitBase(ctx, false)
	if base.known() || ctx.Err() != nil {
		return base
	}
	return v.measureBase(ctx, base)
}

// lateBase is the base's check once the change's has ended, whose verdict a base that
// hangs must not hold up. If it runs out of patience, it returns what was known before.
func (v *Verifier) lateBase(
	ctx context.Context, base baseline, beside *part[baseline], patience time.Duration,
) baseline {
	if beside != nil && beside.started() {
		defer time.AfterFunc(patience, beside.cancel).Stop()
		if found := beside.wait(); found.known() {
			return found
		} else if v.measured.Load() {
			return base
		}
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if found := v.awaitBase(asking, false); found.status != "" {
		base = found
	}
	if base.known() || ctx.Err() != nil {
		return base
	}
	measuring, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return v.measureBase(measuring, base)
}

// awaitBase returns a base that is not known if this step is told to measure, if
// ctx ends, or if the lead is away and not to be waited for.
func (v *Verifier) awaitBase(ctx context.Context, waitForLead bool) baseline {
	ticker := backoff.NewTicker(backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond),
		backoff.WithMaxInterval(time.Second),
		backoff.WithMaxElapsedTime(0),
	), ctx))
	defer ticker.Stop()
	for range ticker.C {
		answer, err := v.ask(ctx, messages.BaseQuery{})
		if answer.Status != "" || answer.Measure || err != nil && (!waitForLead || !client.Temporary(err)) {
			return v.baselineOf(answer)
		}
	}
	return baseline{}
}

func (v *Verifier) baselineOf(answer messages.BaseAnswer) baseline {
	base := baseline{status: answer.Status, wanting: answer.Measure}
	switch {
	case len(answer.Tests) > 0:
		var err error
		base.tests, err = results.Unpack(answer.Tests)
		base.wanting = err != nil
	case answer.Status != "" && !answer.Measure: // none of its tests was told apart
		base.tests = &results.Set{Passed: answer.Status == messages.Passed}
	}
	return base
}

// measureBase keeps its output out of the log, where it would cut into the agent's.
// If it comes to no result, it returns what was known before.
func (v *Verifier) measureBase(ctx context.Context, before baseline) baseline {
	if base := v.Recipe.memory.recall(v.Place.Plan.Project); base.known() && base.status == before.status {
		v.record(ctx, base)
		return base
	}
	v.measured.Store(true)
	a := v.quiet().try(ctx, v.Place.Base())
	if a.fault != "" || a.status == "" { // which says nothing about the base
		return before
	}
	base := baseline{status: a.status, tests: a.tests}
	v.record(ctx, base)
	return base
}

// record shares a base. What this worker lacks says nothing about the base on another.
func (v *Verifier) record(ctx context.Context, base baseline) {
	if base.status == "" || base.status == messages.Unable {
		return
	}
	q := messages.BaseQuery{Status: base.status, Tests: v.Recipe.memory.keep(v.Place.Plan.Project, base)}
	if len(q.Tests) > messages.MaxBaseTests {
		q.Tests, q.Large = nil, true
	}
	_, _ = v.ask(context.WithoutCancel(ctx), q) // the next step measures it again
}

func (v *Verifier) ask(ctx context.Context, q messages.BaseQuery) (messages.BaseAnswer, error) {
	return v.askAbout(ctx, v.Place.Base(), q)
}

func (v *Verifier) askAbout(ctx context.Context, commit string, q messages.BaseQuery) (messages.BaseAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	q.Commit, q.Command, q.Settings = commit, v.Recipe.Command(), v.Place.Plan.Project.CheckDigest()
	return v.Fleet.Base(ctx, q)
}

// A baseMemory has the tests of a recipe's base as this worker last measured them,
// for when the lead has not. It is safe for concurrent use.
type baseMemory struct {
	mu       sync.Mutex
	settings string
	status   messages.Status
	packed   []byte
}

// keep returns the base's tests packed, or nil if nothing was heard of any.
func (m *baseMemory) keep(p *messages.Project, base baseline) []byte {
	if base.tests == nil || base.tests.Runs == 0 && base.tests.Unread == "" {
		return nil
	}
	packed := base.tests.Pack()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings, m.status, m.packed = p.CheckDigest(), base.status, packed
	return packed
}

func (m *baseMemory) recall(p *messages.Project) baseline {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.settings != p.CheckDigest() {
		return baseline{}
	}
	tests, err := results.Unpack(m.packed)
	return baseline{status: m.status, tests: tests, wanting: err != nil}
}
