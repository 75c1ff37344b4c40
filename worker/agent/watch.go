package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
)

const (
	// linger is how long an agent has to exit after its final event, to finish
	// once the budget is spent, or to turn to another model once a quota is.
	linger = 3 * time.Second
	// watchEvery is the time between two looks at a running agent.
	watchEvery = 50 * time.Millisecond
	// pause is a gap between two looks so long that the worker must have been suspended.
	pause = time.Second
)

// A watch decides when to stop a built-in agent, from its events and its calls.
type watch struct {
	budget float64
	idle   time.Duration

	mu       sync.Mutex // also guards the stream
	stream   *stream
	lastSign time.Time
	overAt   time.Time // when the final event was first seen
	spentAt  time.Time
	quotaAt  time.Time // since when the agent has done nothing about a spent quota
}

// guard returns when ctx ends or the agent must be stopped. There is no
// refusal if the agent has given its own result.
func (w *watch) guard(ctx context.Context, status func() proxy.Status) *proxy.Refusal {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		now := time.Now()
		if now.Sub(last) > pause {
			w.resumed(now)
		}
		last = now
		if refusal, stop := w.look(now, status()); stop {
			return refusal
		}
	}
}

// resumed starts every wait again, since a suspended worker neither read the
// agent's events nor passed on its calls.
func (w *watch) resumed(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastSign, w.overAt, w.spentAt, w.quotaAt = now, time.Time{}, time.Time{}, time.Time{}
}

// take passes one line of the agent's output to the stream.
func (w *watch) take(a adapter, line []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastSign = time.Now()
	if a.read(line, w.stream); !w.stream.over() {
		w.overAt = time.Time{}
	}
}

func (w *watch) look(now time.Time, calls proxy.Status) (refusal *proxy.Refusal, stop bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.stream
	lingered := func(since *time.Time) bool {
		if since.IsZero() {
			*since = now
		}
		return now.Sub(*since) >= linger
	}
	// A tool may take any time, unless it is itself waiting for the model.
	if len(s.tools) > 0 && !calls.Waiting {
		w.lastSign = now
	}
	if calls.LastSign.After(w.lastSign) {
		w.lastSign = calls.LastSign
	}
	if calls.Quota == nil || len(s.tools) > 0 {
		w.quotaAt = now
	}
	switch {
	case s.over():
		return nil, lingered(&w.overAt)
	case calls.Refusal != nil:
		return calls.Refusal, true
	case calls.Spent || w.budget > 0 && s.usd != nil && *s.usd >= w.budget:
		// The answer that spent it may have been the last that the agent needed.
		return proxy.OverBudget(w.budget), lingered(&w.spentAt)
	case calls.Quota != nil && lingered(&w.quotaAt):
		return calls.Quota, true
	case w.idle > 0 && now.Sub(w.lastSign) >= w.idle:
		return &proxy.Refusal{
			Outcome: messages.OutcomeUnavailable, RetryAt: calls.RetryAt,
			Reason: fmt.Sprintf("the agent showed no sign of life for %s (the idle_timeout)", w.idle),
		}, true
	}
	return nil, false
}
