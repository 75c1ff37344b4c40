package check

import (
	"cmp"
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// askLimit is how long the lead has to answer about a base.
const askLimit = 3 * time.Second

// A Fleet shares the results of bases among workers.
type Fleet interface {
	// Base asks for a base's result, or records it.
	Base(context.Context, messages.BaseQuery) (messages.BaseAnswer, error)
}

// A Verifier gives a change its whole verdict: its check, its base's, and the evidence.
// It is for one change, and not safe for concurrent use.
type Verifier struct {
	Checker
	Fleet Fleet
	// Patience is the least that the change waits for each part of its base's check.
	Patience time.Duration

	early *earlyBase // nil unless StartBase was called
}

// An earlyBase is the base's check while the agent works.
type earlyBase struct {
	cancel context.CancelFunc
	due    context.CancelFunc // ends the wait for the lead or another step
	done   chan struct{}
	status messages.Status // once done; empty if it was stopped
}

// StartBase begins to find out how the check does on the base: from the lead or,
// if no other step is measuring that, by running it. The caller then calls Stop.
func (v *Verifier) StartBase(ctx context.Context) {
	b := &earlyBase{done: make(chan struct{})}
	ctx, b.cancel = context.WithCancel(ctx)
	var asking context.Context
	asking, b.due = context.WithCancel(ctx)
	v.early = b
	go func() {
		defer close(b.done)
		b.status = v.awaitBase(asking, true)
		if b.status == "" && asking.Err() == nil {
			b.status = v.measureBase(ctx)
		}
	}()
}

// Stop ends what StartBase began, and waits for it.
func (v *Verifier) Stop() {
	if v.early != nil {
		v.early.cancel()
		<-v.early.done
	}
}

// Verify checks a change. Its results are those of a Checker's methods.
func (v *Verifier) Verify(ctx context.Context, change Inspected) (messages.Check, error) {
	known := v.knownBase(ctx)
	began := time.Now()
	result, err := v.Judge(ctx, change.Commit, known)
	took := time.Since(began)
	if result.Status == messages.Passed && !v.Place.Plan.Project.NoEvidence {
		result, err = v.withEvidence(ctx, result, change, known)
	}
	if result.Status == "" {
		return result, err
	}
	if known == "" {
		v.record(ctx, result.BaseStatus)
	}
	result.BaseStatus = cmp.Or(result.BaseStatus, known)
	if result.BaseStatus == "" && err == nil {
		result.BaseStatus = v.lateBase(ctx, max(v.Patience, 2*took))
	}
	v.Place.Log.Note("the check on the base: %s", cmp.Or(result.BaseStatus, "no result"))
	return result, err
}

// knownBase frees the check worktree, and returns the base's status if that is known by then.
func (v *Verifier) knownBase(ctx context.Context) messages.Status {
	b := v.early
	if b == nil {
		answer, _ := v.ask(ctx, "") // lateBase asks again
		return answer.Status
	}
	b.due()
	defer time.AfterFunc(v.Patience, b.cancel).Stop()
	<-b.done
	return b.status
}

// lateBase is the base's check once the change has its verdict, which a base that
// hangs must not hold up. It returns no status if it runs out of patience.
func (v *Verifier) lateBase(ctx context.Context, patience time.Duration) messages.Status {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if status := v.awaitBase(asking, false); status != "" || ctx.Err() != nil {
		return status
	}
	measuring, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return v.measureBase(measuring)
}

// awaitBase returns no status if this step is told to measure, if ctx ends, or if
// the lead is away and not to be waited for.
func (v *Verifier) awaitBase(ctx context.Context, waitForLead bool) messages.Status {
	ticker := backoff.NewTicker(backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond),
		backoff.WithMaxInterval(time.Second),
		backoff.WithMaxElapsedTime(0),
	), ctx))
	defer ticker.Stop()
	for range ticker.C {
		answer, err := v.ask(ctx, "")
		if answer.Status != "" || answer.Measure || err != nil && (!waitForLead || !client.Temporary(err)) {
			return answer.Status
		}
	}
	return ""
}

// measureBase keeps its output out of the log, where it would cut into the agent's.
func (v *Verifier) measureBase(ctx context.Context) messages.Status {
	a := v.quiet().try(ctx, v.Place.Base())
	if a.fault != "" { // which says nothing about the base
		return ""
	}
	v.record(ctx, a.status)
	return a.status
}

// record shares a base's status. What this worker lacks says nothing about the base on another.
func (v *Verifier) record(ctx context.Context, status messages.Status) {
	if status != "" && status != messages.Unable {
		_, _ = v.ask(context.WithoutCancel(ctx), status) // the next step measures it again
	}
}

func (v *Verifier) ask(ctx context.Context, status messages.Status) (messages.BaseAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	return v.Fleet.Base(ctx, messages.BaseQuery{
		Commit: v.Place.Base(), Command: v.Recipe.Command(),
		Settings: v.Place.Plan.Project.CheckDigest(), Status: status,
	})
}
