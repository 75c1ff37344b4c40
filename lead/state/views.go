package state

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// Views answers questions about the state, and changes nothing.
type Views struct{ *state }

// Caller returns who holds a credential that may ask: a member, if one has that name, or else an operator.
func (v *Views) Caller(name string) flow.Caller {
	if v.sources.Members[name] {
		return v.Member(name)
	}
	return flow.Operator(name)
}

// Show returns a task that is in memory as that caller sees it, or nil.
func (v *Views) Show(who flow.Caller, id string) *messages.Task {
	if t := v.tasks.get(id); t != nil {
		return new(v.show(who, t))
	}
	return nil
}

// show adds what changes without an event of the task's.
func (v *Views) show(who flow.Caller, t *Task) messages.Task {
	view := t.view()
	if view.State.Final() {
		return view
	}
	settings := v.settingsOf(t)
	view.Actions, view.Verify.Outdated = flow.Actions(&t.Task, settings, who), t.Outdated(settings)
	if who.Sender != "" {
		view.Actions = inChat(view.Actions)
	}
	if why := cmp.Or(v.whyWaiting(t), string(view.Reason), v.follower.trouble(t)); why != "" {
		view.Reason = messages.Nullable(why)
	}
	return view
}

// List returns up to limit of the matching tasks in memory with numbers below
// before (0: any), newest first. match sees only the fields that a ListQuery names.
func (v *Views) List(who flow.Caller, before uint64, match func(*messages.Task) bool, limit int) []messages.Task {
	var tasks []messages.Task
	var header messages.Task
	v.tasks.byNumber.Descend(cmp.Or(before, math.MaxUint64)-1, func(_ uint64, t *Task) bool {
		if header = t.header(); match(&header) {
			tasks = append(tasks, v.show(who, t))
		}
		return len(tasks) < limit
	})
	return tasks
}

// Fleet returns the workers in name order.
func (v *Views) Fleet() []messages.Worker {
	fleet := make([]messages.Worker, len(v.fleet.list))
	for i, w := range v.fleet.list {
		fleet[i] = w.view()
		fleet[i].Pins = v.memory.PinsOf(w.Name)
	}
	return fleet
}

// Present returns the names of the workers that are in the fleet.
func (v *Views) Present() map[string]bool {
	names := make(map[string]bool, len(v.fleet.list))
	for _, w := range v.fleet.list {
		names[w.Name] = w.present()
	}
	return names
}

// Bridges returns the sources that get replies, sorted.
func (v *Views) Bridges() []string { return slices.Sorted(maps.Keys(v.sources.Bridges)) }

// Status counts the tasks.
func (v *Views) Status() messages.FleetStatus {
	status := messages.FleetStatus{Tasks: map[messages.State]int{}, Finished: int(v.tasks.lastID)}
	for state, n := range v.tasks.counts {
		if n > 0 && !state.Final() {
			status.Tasks[state] = n
			status.Finished -= n
		}
	}
	status.Forges = v.follower.troubles()
	if status.Tasks[messages.Queued] > 0 {
		v.tasks.byNumber.Scan(func(_ uint64, t *Task) bool {
			if t.next.State == messages.Queued {
				status.OldestQueued = t.Created
				if t.Runs > 0 {
					status.OldestQueued = t.Updated
				}
			}
			return status.OldestQueued.IsZero()
		})
	}
	return status
}

// Routing returns what the next routing decision depends on. It shares memory
// with the Machine, so encode it before the next input.
func (v *Views) Routing() policy.View {
	view := v.settings.View(v.fleet.offered(), v.memory)
	view.Sources = maps.Clone(view.Sources)
	for name := range v.sources.Members {
		view.Sources[name] = v.settings.Member(name)
	}
	return view
}

// Projects answers a messages.ProjectsQuery from a source.
func (v *Views) Projects(source string, s *messages.Submission) messages.Projects {
	projects := messages.Projects{Names: append([]string{}, slices.Sorted(maps.Keys(v.settings.Projects))...), Default: v.settings.DefaultProject}
	if s != nil {
		projects.Choices = v.settings.Choices(source, *s)
	}
	return projects
}

// listedBatches is the most that Budgets returns.
const listedBatches = 100

// Budgets returns today's figures, those of the latest batches, and those of
// each task in no batch that waits for money.
func (v *Views) Budgets() messages.Budgets {
	limits, today, batches := v.settings.Limits, v.money.Today.on(v.now), v.money.Batches
	date := time.UnixMilli(today.Number * dayMillis).UTC().Format(time.DateOnly)
	view := messages.Budgets{
		RunBudget: limits.RunBudget, Batches: []messages.Budget{}, Today: v.budget(date, &today.Account, limits.DailyBudget, gateDay),
	}
	for _, w := range v.fleet.list {
		view.Today.Running += w.busy
	}
	names := slices.SortedFunc(maps.Keys(batches), func(a, b string) int {
		return cmp.Or(cmp.Compare(batches[b].Used, batches[a].Used), cmp.Compare(a, b))
	})
	for _, gate := range slices.Sorted(maps.Keys(v.queues.gates)) {
		if name, _ := strings.CutPrefix(gate, gateBatch); strings.HasPrefix(name, soloPrefix) {
			names = slices.Insert(names, 0, name)
		}
	}
	for _, name := range names[:min(len(names), listedBatches)] {
		b := v.findBatch(name)
		budget := v.budget(name, &b.Account, limits.BatchBudget, gateBatch+name, gateParallel+name)
		budget.Running, budget.MaxParallel = b.running, b.MaxParallel
		view.Batches = append(view.Batches, budget)
	}
	return view
}

func (v *Views) budget(name string, a *policy.Account, configured float64, gates ...string) messages.Budget {
	view := messages.Budget{Name: name, Spent: a.Spent.USD(), Unknown: a.Unknown.USD(), Reserved: a.Reserved.USD()}
	if bound := a.Bound(configured); bound > 0 {
		view.Limit = new(bound.USD())
	}
	for _, gate := range gates {
		if q := v.queues.gates[gate]; q != nil {
			view.Held += q.Len()
		}
	}
	return view
}
