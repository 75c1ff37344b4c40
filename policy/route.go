package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
)

// A Decision says where a task goes, and why.
type Decision struct {
	Worker string // "": the task waits
	Reason string // one line: why there, or why it waits and what would help
	messages.Placement
}

// fellBack notes that what was asked for could not be had.
func (d Decision) fellBack(why string) Decision {
	d.Fallback, d.Reason = true, why+"; "+d.Reason
	return d
}

// placement returns what every decision under the rule has in common.
func (s *Settings) placement(r *Rule, basis messages.Basis) messages.Placement {
	if r == noRule {
		return messages.Placement{Policy: s.Routing.Policy, Basis: basis}
	}
	return messages.Placement{Policy: r.Policy, Rule: &r.Index, Basis: basis}
}

// Route decides where one task goes. The workers are in name order, and may
// include some that are not claiming. It changes none of its arguments: the
// caller records the placement and adds to the worker's load.
func (s *Settings) Route(t Task, workers []*Worker, m *Memory) Decision {
	r := s.rule(&t)
	wanted, basis := t.wanted()
	if wanted == "" {
		return s.place(&t, r, workers, m)
	}
	w := named(workers, wanted)
	if w != nil && r.offers(&t, w) {
		return Decision{wanted, wantedReasons[basis], s.placement(r, basis)}
	}
	d := s.place(&t, r, workers, m)
	if d.Worker == "" {
		return d
	}
	d.Binds = "" // Asking for a worker never changes a binding, even in vain.
	if w == nil {
		return d.fellBack(fmt.Sprintf("it asked for %.64q, which is not in the fleet", wanted))
	}
	return d.fellBack("it asked for " + wanted + ", but " + r.refusal(&t, w).Error())
}

var wantedReasons = map[messages.Basis]string{
	messages.ByTarget:     "the task names it as its target",
	messages.ByFanOut:     "its copy of a fan-out",
	messages.ByLoad:       "it has the change warm",
	messages.ByRework:     "it has the task's last run",
	messages.ByDelegation: "the task was delegated to it",
}

// place decides by the rule's preference and its policy.
func (s *Settings) place(t *Task, r *Rule, workers []*Worker, m *Memory) Decision {
	c := chooser{task: t, fleet: workers, memory: m}
	var room [32]*Worker // Spares most fleets an allocation.
	empty := slices.Grow(room[:0], len(workers))
	if r.To != nil {
		if d := c.among(empty, r, r.To).choose(s, r); d.Worker != "" {
			d.Basis, d.Reason = messages.ByRule, "among the rule's `to`: "+d.Reason
			return d
		}
	}
	d := c.among(empty, r, nil).choose(s, r)
	switch {
	case d.Worker == "":
		d.Reason = r.whyNobody(t, workers)
	case r.To != nil:
		d = d.fellBack(fmt.Sprintf("no worker of rule %d's `to` (%s) can take it", r.Index, r.To))
	}
	return d
}

// offers reports whether the task may go to the worker now.
func (r *Rule) offers(t *Task, w *Worker) bool {
	return w.Claiming && r.permits(w) && w.hasAgent(t) && !w.rests(t)
}

// refusal says why the rule does not offer the worker, or is nil if it does.
func (r *Rule) refusal(t *Task, w *Worker) error {
	switch {
	case r.offers(t, w):
		return nil
	case !r.permits(w):
		return fmt.Errorf("%s is outside the boundaries of %s", w.Name, r.boundaries())
	case !w.Claiming:
		return fmt.Errorf("%s is not taking tasks", w.Name)
	case w.rests(t):
		return fmt.Errorf("%s cannot use project %s just now: %s", w.Name, t.Choice.Project, w.Resting[t.Choice.Project])
	default:
		return fmt.Errorf("%s does not have %s", w.Name, needed(t))
	}
}

// whyNobody says why the task waits, and what would help.
func (r *Rule) whyNobody(t *Task, workers []*Worker) string {
	permitted := func(w *Worker) bool { return w.Claiming && r.permits(w) }
	scope := ""
	if r.Only != nil || r.Exclude != nil {
		scope = " inside the boundaries of " + r.boundaries()
	}
	resting := slices.IndexFunc(workers, func(w *Worker) bool { return permitted(w) && w.hasAgent(t) && w.rests(t) })
	switch {
	case !slices.ContainsFunc(workers, permitted):
		return "no worker" + scope + " is taking tasks: start or resume one"
	case resting >= 0:
		return r.refusal(t, workers[resting]).Error() + "; it starts once a worker can"
	case !slices.ContainsFunc(workers, func(w *Worker) bool { return r.offers(t, w) }):
		return "no worker" + scope + " can use " + needed(t) +
			": install it on one, or name another agent; `muster workers` says if it is logged out or out of quota"
	default:
		return "every worker" + scope + " that could take it is dedicated to other channels: start another, or unpin one"
	}
}

func (r *Rule) boundaries() string {
	switch {
	case r.Exclude == nil:
		return fmt.Sprintf("rule %d (only %s)", r.Index, r.Only)
	case r.Only == nil:
		return fmt.Sprintf("rule %d (exclude %s)", r.Index, r.Exclude)
	default:
		return fmt.Sprintf("rule %d (only %s; exclude %s)", r.Index, r.Only, r.Exclude)
	}
}

func needed(t *Task) string {
	if t.Choice.Agent == "" {
		return "a built-in agent (" + list(messages.BuiltinAgents) + ")"
	}
	return "the agent " + t.Choice.Agent
}

// FanOut returns a decision for each worker that Permits the task and is not
// dedicated to other channels. If there is none, Route says why the task waits.
func (s *Settings) FanOut(t Task, workers []*Worker, m *Memory) []Decision {
	r := s.rule(&t)
	var copies []Decision
	for _, w := range workers {
		if r.offers(&t, w) && !m.reserved(w.Name, t.Channel) {
			copies = append(copies, Decision{w.Name, wantedReasons[messages.ByFanOut], s.placement(r, messages.ByFanOut)})
		}
	}
	return copies
}

// Permits returns nil if the worker claims, has the task's agent and is inside
// its boundaries, and otherwise the reason.
func (s *Settings) Permits(t Task, w *Worker) error { return s.rule(&t).refusal(&t, w) }

// Within reports whether the worker is inside the task's boundaries.
func (s *Settings) Within(t Task, w *Worker) bool { return s.rule(&t).permits(w) }

// Move reports whether an idle worker may take a task that has not started from
// another worker's queue. The caller judges, by the Basis of the task's
// placement, whether the task may move at all. A move binds nothing.
func (s *Settings) Move(t Task, w *Worker, m *Memory) (Decision, bool) {
	r := s.rule(&t)
	if !r.offers(&t, w) || m.reserved(w.Name, t.Channel) {
		return Decision{}, false
	}
	return Decision{w.Name, "moved to a worker with a free slot", s.placement(r, messages.ByLoad)}, true
}

// A Class groups tasks. For any fleet, Route makes all or none of one class
// wait, and Move lets a worker take all or none of them. A change of the
// settings or the pins changes the classes.
type Class struct {
	rule    int
	project string // a worker may rest for one
	agent   string
	noAgent bool
	// What becomes of a task whose agent no worker has.
	optional bool
	fallback string
	channel  string // if it is pinned: its tasks may use dedicated workers
	wanted   string // if it is dedicated: a task that names it may use it
}

// Class returns the class of a task.
func (s *Settings) Class(t Task, m *Memory) Class {
	c := Class{rule: s.rule(&t).Index, project: t.Choice.Project, agent: t.Choice.Agent, noAgent: t.NoAgent}
	c.optional, c.fallback = t.Optional, s.Presets[t.Choice.Preset].Fallback
	if len(m.Dedicated) == 0 {
		return c
	}
	if m.Pinned(t.Channel) {
		c.channel = t.Channel
	}
	if wanted := cmp.Or(t.Prefer, t.Target); m.Dedicated[wanted] > 0 {
		c.wanted = wanted
	}
	return c
}
