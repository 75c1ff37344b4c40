package proxy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/messages"
)

const (
	// bytesPerToken turns a size into tokens, erring towards too many.
	bytesPerToken = 3
	// usualOutput is the longest answer that is expected of a call that sets no limit.
	usualOutput = 64_000
	// maxUnpriced bounds the models that a Status names.
	maxUnpriced = 8
)

// A Status is what has passed through a proxy.
type Status struct {
	Calls     int      // to a model, whatever the answer
	USD       float64  // what the calls cost
	Estimated bool     // some call's figures never came, so it counts by its size
	Unpriced  []string // models that have no price, and count as their provider's dearest
	Spent     bool     // the budget is used up

	LastSign time.Time // when a call last came in, or a good answer moved
	Waiting  bool      // a call is in flight, or the last one failed
	RetryAt  time.Time // the reset time that the last answer gave, if any
	// Refusal, once set, is why the proxy takes no more calls.
	Refusal *Refusal
	// Quota is set while the last call met a spent quota. That may be one model's alone.
	Quota *Refusal
}

// Refused returns the refusal that explains a run that did not succeed, or nil.
func (s Status) Refused() *Refusal { return cmp.Or(s.Refusal, s.Quota) }

// A ledger admits calls to a budget. A call's cost is known only at its end, so
// each holds what it could cost at worst, and one that does not fit beside the
// others waits for them. A call that is alone goes ahead while any budget is
// left, so a run overspends by about one call at most.
type ledger struct {
	prices Prices
	budget float64

	mu      sync.Mutex
	state   Status
	held    float64
	open    int
	failed  bool
	settled chan struct{} // closed and replaced whenever a call ends
}

func newLedger(prices Prices, budget float64) *ledger {
	return &ledger{prices: prices, budget: budget, settled: make(chan struct{})}
}

// A claim is what a call asks of a model.
type claim struct {
	api       *API
	search    bool    // of the web, with no model
	factor    float64 // of its tier of service
	model     string
	size      int // of the request, in bytes
	maxOutput int64
	held      float64
}

// A receipt is how a call ended.
type receipt struct {
	billed   bool   // the service took the call, or may have
	answered bool   // it began a good answer
	model    string // that answered
	used     Usage
	final    bool // used is complete
	said     int  // bytes of the model's words
	retryAt  time.Time
	refusal  *Refusal
}

func (l *ledger) status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.state
	s.Unpriced, s.Spent, s.Waiting = slices.Clone(s.Unpriced), l.spent(), l.open > 0 || l.failed
	if l.open > 0 {
		s.Quota = nil
	}
	return s
}

func (l *ledger) spent() bool { return l.budget > 0 && l.state.USD >= l.budget }

func (l *ledger) touch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.LastSign = time.Now()
}

// admit waits until the call may go ahead, and then the caller must settle it.
// The error is a *Refusal or the context's.
func (l *ledger) admit(ctx context.Context, c *claim) error {
	for {
		wait, err := l.try(c)
		if wait == nil {
			return err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// try admits the call, refuses it, or returns what to wait for.
func (l *ledger) try(c *claim) (wait <-chan struct{}, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.Refusal == nil && l.spent() {
		l.state.Refusal = OverBudget(l.budget)
	}
	if l.state.Refusal != nil {
		return nil, l.state.Refusal
	}
	rate := l.prices.Rate(c.api, c.model)
	rate.Input = max(rate.Input, rate.CacheWrite)
	c.held = c.cost(rate, Usage{Input: int64(c.size / bytesPerToken), Output: c.maxOutput})
	if l.budget > 0 && l.open > 0 && l.state.USD+l.held+c.held > l.budget {
		return l.settled, nil
	}
	l.held += c.held
	l.open++
	l.state.Calls++
	if !l.failed { // Trying again and again is no sign of life.
		l.state.LastSign = time.Now()
	}
	return nil, nil
}

func (l *ledger) settle(c *claim, r receipt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held -= c.held
	l.open--
	l.failed, l.state.RetryAt = !r.answered, r.retryAt
	switch {
	case r.answered:
		l.state.Quota = nil
	case r.refusal != nil && r.refusal.Outcome == messages.OutcomeRateLimited:
		l.state.Quota = r.refusal
	case l.state.Refusal == nil:
		l.state.Refusal = r.refusal
	}
	close(l.settled)
	l.settled = make(chan struct{})
	if r.billed {
		l.charge(c, r)
	}
}

func (l *ledger) charge(c *claim, r receipt) {
	rate := l.rate(c, r.model)
	unpriced := &l.state.Unpriced
	if rate.Guessed && !c.search && len(*unpriced) < maxUnpriced && !slices.Contains(*unpriced, c.model) {
		*unpriced = append(*unpriced, c.model)
	}
	if !r.final && !c.search {
		// Otherwise, hanging up early would be a way around the budget.
		l.state.Estimated = true
		if r.used.prompt() == 0 {
			r.used.Input = int64(c.size / bytesPerToken)
		}
		r.used.Output = max(r.used.Output, min(c.maxOutput, int64(r.said/bytesPerToken)))
	}
	l.state.USD += c.cost(rate, r.used)
}

// rate prices a call by the model that answered, since the request may have named an alias.
// A price that the configuration has for either name wins.
func (l *ledger) rate(c *claim, answered string) Rate {
	rate := l.prices.Rate(c.api, answered)
	_, ownAnswered := l.prices.Of(answered)
	_, ownAsked := l.prices.Of(c.model)
	if rate.Guessed || ownAsked && !ownAnswered {
		return l.prices.Rate(c.api, c.model)
	}
	return rate
}

func (c *claim) cost(rate Rate, used Usage) float64 {
	if c.search {
		return searchCost
	}
	return c.factor * rate.OfCall(used)
}
