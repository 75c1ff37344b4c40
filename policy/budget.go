package policy

import (
	"math"

	"github.com/muster/muster/messages"
)

// Money is in millionths of a US dollar, so that sums are exact.
type Money int64

// FromUSD converts an amount, of which it takes no more than messages.MaxUSD.
func FromUSD(usd float64) Money { return Money(math.Round(min(usd, messages.MaxUSD) * 1e6)) }

// USD is the reverse of FromUSD.
func (m Money) USD() float64 { return float64(m) / 1e6 }

// An Account is the money of a batch or a day.
type Account struct {
	Limit   Money `json:"limit,omitempty"`   // 0: the configured one
	Spent   Money `json:"spent,omitempty"`   // by runs that have ended
	Unknown Money `json:"unknown,omitempty"` // the part of Spent that stands for costs that were not reported
	// Reserved is a full run budget for each run in flight.
	Reserved Money `json:"-"`
}

// Bound returns the limit in force, given the configured one in USD. 0 is none.
func (a *Account) Bound(configured float64) Money {
	if a.Limit > 0 {
		return a.Limit
	}
	return FromUSD(configured)
}

// Fits reports whether that much more can be reserved.
func (a *Account) Fits(more Money, configured float64) bool {
	bound := a.Bound(configured)
	return more == 0 || bound == 0 || a.Spent+a.Reserved+more <= bound
}

// Charge adds what a run cost. A negative amount takes a charge back.
func (a *Account) Charge(amount Money, known bool) {
	a.Spent += amount
	if !known {
		a.Unknown += amount
	}
}

// Reservation returns what a run of the plan holds until its cost is known.
func Reservation(plan *messages.Plan) Money {
	if plan.Agent.Free || plan.Agent.Unreserved {
		return 0
	}
	return FromUSD(plan.Limits.RunBudget)
}

// BatchName returns the fleet's name for a source's batch, which keeps one source from spending another's.
func BatchName(source, name string) string {
	if name == "" || source == messages.SourceCLI {
		return name
	}
	return source + "/" + name
}
