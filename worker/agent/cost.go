package agent

import (
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
)

// cost returns what a run cost, or nil if that is unknown. The agent knows its
// provider's surcharges and the proxy sees every call, so the higher figure holds.
func (l *launch) cost(s *stream, outcome messages.Outcome) *float64 {
	own, calls := s.cost(l.Prices), l.status()
	switch {
	case own != nil && (!s.costPending || outcome == messages.OutcomeCancelled):
		return new(max(*own, calls.USD))
	case calls.Calls > 0:
		return &calls.USD
	case s.worked:
		return nil
	case l.proxy != nil, outcome == messages.OutcomeLoggedOut, outcome == messages.OutcomeCancelled,
		outcome == messages.OutcomeRateLimited, outcome == messages.OutcomeUnavailable:
		return new(0.0) // No call succeeded.
	}
	return nil
}

// cost returns what the agent's own figures come to so far, or nil if that is unknown.
func (s *stream) cost(prices proxy.Prices) *float64 {
	if s.usd != nil || len(s.tokens) == 0 {
		return s.usd
	}
	usd := 0.0
	for model, used := range s.tokens {
		rate, known := prices.Known(model)
		if !known && used != (proxy.Usage{}) {
			return nil
		}
		usd += used.Cost(rate.Price)
	}
	return &usd
}

// explainCost tells the reader of the log where the cost is not exact.
func (l *launch) explainCost(s *stream) {
	calls := l.status()
	if len(calls.Unpriced) > 0 {
		s.print("muster: a model with no price counts as its provider's dearest: add `prices` for " +
			strings.Join(calls.Unpriced, ", "))
	}
	if calls.Estimated {
		s.print("muster: a call ended without its figures, so its cost is an estimate")
	}
}
