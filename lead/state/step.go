package state

import (
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// leaseOf returns the lease on a step, if that worker holds it.
func (s *state) leaseOf(worker string, id messages.StepID) (lease, bool) {
	l := lease{task: s.tasks.get(id.Task), number: id.Step}
	if id.Task == "" {
		l = lease{reading: s.projects.Readings[id.Step]}
	}
	if l.task == nil && l.reading == nil || l.step() == nil {
		return lease{}, false
	}
	return l, l.step().Outcome == "" && l.step().Worker == worker
}

// emitStep emits an event of a step that is held.
func (s *state) emitStep(l lease, e messages.Event) {
	step := l.step()
	e.Worker, e.Step, e.Run, e.Candidate = step.Worker, step.Number, step.Run, step.Candidate
	if l.task == nil {
		s.emit(e)
	} else {
		s.emitFor(l.task, e)
	}
}

// planOf returns today's settings for a kind of step of a task. If budget is set, its agent may spend no more.
func (s *state) planOf(t *Task, kind messages.StepKind, choice messages.Choice, budget policy.Money) (*messages.Plan, error) {
	if !kind.HasAgent() {
		return s.settingsOf(t).ProjectPlan(t.Choice.Project)
	}
	plan, err := s.settingsOf(t).Plan(choice)
	if err == nil && budget > 0 {
		plan.Limits.RunBudget = min(plan.Limits.RunBudget, budget.USD())
	}
	return plan, err
}

// assignment returns what tells a worker of a step that it holds.
func (s *state) assignment(l lease, plan *messages.Plan) *messages.Assignment {
	var a messages.Assignment
	if l.task == nil {
		a = messages.Assignment{StepID: l.id(), Kind: l.reading.Kind, Issue: l.reading.Request.Issue}
		if a.Kind == messages.StepFollow {
			a.Follow = s.follower.follow(l.project())
		}
	} else {
		a = l.task.Assignment(l.step())
	}
	a.Plan = plan
	if t := l.task; t != nil && !l.withdrawn() {
		if a.Ground = t.Under(s.settings); a.Kind == messages.StepPrepare {
			s.addTrain(&a, t, l.step().Train)
		}
	}
	if l.project() != "" {
		a.Kept = s.projects.Kept
	}
	return &a
}

// reassignment repeats an assignment that may not have arrived. It has no plan
// if the settings have dropped what it names, or would let it spend more than it has reserved.
func (s *state) reassignment(l lease) *messages.Assignment {
	if l.task == nil {
		plan, _ := s.settings.ProjectPlan(l.project())
		return s.assignment(l, plan)
	}
	step := l.step()
	choice := messages.Choice{Project: l.project(), Agent: step.Agent, Model: step.Model, Preset: step.Preset}
	plan, _ := s.planOf(l.task, step.Kind, choice, step.Reserved)
	if plan != nil && step.Kind.HasAgent() && policy.Reservation(plan) > step.Reserved {
		plan = nil
	}
	return s.assignment(l, plan)
}

// send orders a worker to take a step that has just been assigned to it.
func (s *state) send(w *Worker, l lease, plan *messages.Plan) {
	orders := s.orders(w)
	orders.Assign = append(orders.Assign, s.assignment(l, plan))
}
