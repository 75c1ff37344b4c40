// Package rest keeps track of the agents and the projects that a worker cannot
// use just now, so that the lead takes their work elsewhere.
package rest

import (
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent"
)

const (
	firstRest   = 10 * time.Second
	longestRest = 15 * time.Minute
	// latestReset covers a weekly quota. A later time is taken to be misread.
	latestReset = 8 * 24 * time.Hour
	// maxWhy is the most bytes of a reason, which each heartbeat repeats.
	maxWhy = 512
)

// Agents holds each agent's troubles since its last success. Its zero value is
// ready for use, and it is safe for concurrent use.
type Agents struct {
	mu     sync.Mutex
	byName map[string]*agentRest
}

type agentRest struct {
	why   string
	until time.Time
	pause backoff.BackOff
}

// Needed reports whether another run of the agent here would end the same way.
func Needed(outcome messages.Outcome) bool {
	return outcome == messages.OutcomeRateLimited || outcome == messages.OutcomeLoggedOut ||
		outcome == messages.OutcomeUnavailable
}

// Note takes a run's result, and returns until when its agent rests for it: the zero time if it need not.
func (a *Agents) Note(name string, result agent.Result, now time.Time) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.byName[name]
	if r != nil && result.Outcome == messages.OutcomeOK {
		r.pause.Reset()
	}
	if !Needed(result.Outcome) {
		return time.Time{}
	}
	if r == nil {
		r = a.add(name)
	}
	// Runs that were in flight together meet one trouble, and lengthen the rest once.
	if !r.until.After(now) {
		r.until = now.Add(r.pause.NextBackOff())
	}
	if reset := now.Add(min(result.RetryAt.Sub(now), latestReset)); reset.After(r.until) {
		r.until = reset
	}
	until := r.until.UTC().Format("Jan 2 15:04:05 MST")
	r.why = fmt.Sprintf("%s until %s: %s", result.Outcome, until, messages.Head(result.Reason, maxWhy))
	return r.until
}

func (a *Agents) add(name string) *agentRest {
	if a.byName == nil {
		a.byName = map[string]*agentRest{}
	}
	a.byName[name] = &agentRest{pause: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRest), backoff.WithMultiplier(2), backoff.WithRandomizationFactor(0.2),
		backoff.WithMaxInterval(longestRest), backoff.WithMaxElapsedTime(0),
	)}
	return a.byName[name]
}

// Resting says, by agent, why it cannot be used now.
func (a *Agents) Resting(now time.Time) map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	why := map[string]string{}
	for name, r := range a.byName {
		if r.until.After(now) {
			why[name] = r.why
		}
	}
	return why
}
