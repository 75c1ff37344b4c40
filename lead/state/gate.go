package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A gate keeps tasks back for something other than a worker. They wait in its
// queue, on no worker, so that they block no task behind them.
const (
	gateDay      = "day"
	gateBatch    = "budget:"   // and the batch's name
	gateParallel = "parallel:" // and the batch's name
	gateApart    = "apart:"    // and the task's id
)

// gates reads the state to say which gate a task is at, and why.
type gates struct{ *state }

// stopAt returns the gate, if any, that keeps a step from starting now. This is the
// one check that a run must pass; opens only decides when to try again.
func (g gates) stopAt(t *Task, reserve policy.Money) string {
	limits, b, today := g.settingsOf(t).Limits, t.batch, g.money.Today.on(g.now)
	// A task that waits at a gate keeps its turn there.
	behind := func(gate string) bool {
		q := g.queues.gates[gate]
		return q != nil && !t.attended() && byPriority(head(q), t)
	}
	switch {
	case b.MaxParallel > 0 && (b.running >= b.MaxParallel || behind(gateParallel+t.batchName())):
		return gateParallel + t.batchName()
	case reserve == 0:
	case !b.Fits(reserve, limits.BatchBudget) || behind(gateBatch+t.batchName()):
		return gateBatch + t.batchName()
	case !today.Fits(reserve, limits.DailyBudget) || behind(gateDay):
		return gateDay
	}
	return ""
}

// why says in today's figures what a gate keeps a task for.
func (g gates) why(gate string, t *Task) string {
	limits, today := g.settingsOf(t).Limits, g.money.Today.on(g.now)
	overBudget := func(what string, a *policy.Account, configured float64) string {
		return fmt.Sprintf("%s ($%.2f) has no room for a run of up to $%.2f: $%.2f is spent and $%.2f reserved; `muster budget` can raise it",
			what, a.Bound(configured).USD(), limits.RunBudget, a.Spent.USD(), a.Reserved.USD())
	}
	switch {
	case gate == gateDay:
		return overBudget("the daily budget", &today.Account, limits.DailyBudget)
	case strings.HasPrefix(gate, gateBatch):
		return overBudget("the budget of batch "+t.batchName(), &t.batch.Account, limits.BatchBudget)
	case strings.HasPrefix(gate, gateParallel):
		return fmt.Sprintf("batch %s runs at most %d at once", t.batchName(), t.batch.MaxParallel)
	default:
		return "its workers keep vanishing, so it waits for one that has no other such task"
	}
}

// opens reports whether the first task at a gate should be routed again. The
// tasks that are already placed count as running, or one free dollar would let
// the whole queue through, only to be kept back again.
func (g gates) opens(gate string, t *Task) bool {
	limits, b, today := g.settings.Limits, t.batch, g.money.Today.on(g.now)
	run := policy.FromUSD(limits.RunBudget)
	switch {
	case gate == gateDay:
		return today.Fits(run*policy.Money(g.queues.placedPaid+1), limits.DailyBudget)
	case strings.HasPrefix(gate, gateBatch):
		return b.Fits(run*policy.Money(b.placed+1), limits.BatchBudget)
	case strings.HasPrefix(gate, gateParallel):
		return b.running+b.placed < b.MaxParallel
	default:
		return g.routeApart(t).Worker != ""
	}
}

// suspectAfter is how many workers must vanish under a task before it is kept
// apart from others like it. One host's failure is no reason to run its tasks in turn.
const suspectAfter = 2

func (t *Task) suspect() bool { return len(t.Steps) >= suspectAfter && t.Losses() >= suspectAfter }

// routeApart routes a suspect among the workers that have no other, so that the
// next loss shows which task is the cause.
func (g gates) routeApart(t *Task) policy.Decision {
	unsuspected := slices.DeleteFunc(slices.Clone(g.fleet.offered()), func(w *policy.Worker) bool { return g.fleet.Workers[w.Name].suspects > 0 })
	d := g.settings.Route(t.routing(), unsuspected, g.memory)
	d.Basis, d.Binds, d.Reason = messages.ByApart, "", "apart from other tasks whose workers keep vanishing; "+d.Reason
	return d
}
