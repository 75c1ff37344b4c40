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
	case own != nil:
		return new(max(*own, calls.USD))
	case calls.Calls > 0 && !calls.Unknown:
		return &calls.USD
	case calls.Calls > 0 || s.worked:
		return nil
	case l.proxy != nil, outcome == messages.OutcomeLoggedOut,
		outcome == messages.OutcomeRateLimited, outcome == messages.OutcomeUnavailable:
		return new(0.0) // No call succeeded.
	}
	return nil
}

// cost returns what the agent's own figures come to, or nil if that is unknown.
func (s *stream) cost(prices proxy.Prices) *float64 {
	if s.costPending {
		return nil
	}
	if s.usd != nil || len(s.tokens) == 0 {
		return s.usd
	}
	usd := 0.0
	for model, used := range s.tokens {
		price, known := prices.Of(model)
		if !known && used != (proxy.Usage{}) {
			return nil
		}
		usd += used.Cost(price)
	}
	return &usd
}

// explainCost tells the reader of the log how to make an unknown cost known.
func (l *launch) explainCost(s *stream) {
	if models := l.status().Unpriced; len(models) > 0 {
		s.print("muster: the cost is unknown, and run_budget was no limit: add `prices` for " +
			strings.Join(models, ", "))
	}
}
