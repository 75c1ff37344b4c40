package state

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// updates turns what workers say of their steps into events, whatever the kind of step.
type updates struct {
	*state
	readings *Readings
}

// take takes one update. A repeat, and one about a step that the worker does not hold, change nothing but the money spent.
func (x *updates) take(w *Worker, u *messages.Update) {
	l, held := x.leaseOf(w.Name, u.StepID)
	if !held {
		x.out.Fence = true
		x.chargeLate(w, u)
		return
	}
	switch step := l.step(); {
	case u.Kind != step.Kind:
	case u.Checkpoint != nil:
		if step.Kind == messages.StepRun && l.task.Newer(step, u.Checkpoint) {
			x.emitStep(l, messages.Event{Type: messages.RunCheckpointed, Checkpoint: u.Checkpoint})
		}
	case u.Phase == messages.Finished && u.Result != nil:
		x.finish(l, u)
	case u.Phase > step.Phase && u.Phase < messages.Finished:
		var e messages.Event
		e.SetPhase(step.Kind, u.Phase)
		if e.Type == messages.VerifyStarted {
			e.Check = &messages.Check{Command: messages.Head(cmp.Or(u.Check, &messages.Check{}).Command, messages.MaxOutput+len("…"))}
		}
		x.emitStep(l, e)
	case u.Phase == messages.Working: // a repeat, whose answer lets an agent start
		x.out.Fence = true
	}
}

// lose closes a step that its worker will never report on.
func (x *updates) lose(l lease, outcome messages.Outcome, reason string) {
	step, result := l.step(), &messages.Result{Outcome: outcome}
	if unspent := step.Phase < messages.Working && (step.Reserved > 0 || !l.begun()); step.Kind.HasAgent() && unspent {
		result.CostUSD = new(0.0)
	}
	x.finish(l, &messages.Update{Result: result, Reason: reason, Check: step.Check})
}

func (x *updates) finish(l lease, u *messages.Update) {
	step, t := *l.step(), l.task
	tidy(l, u)
	if step.Kind == messages.StepRun && u.Result.Fault == "" && x.lacksAgent(step.Worker, step.Agent, u.Result.Outcome) {
		u.Result.Fault = messages.FaultSure
	}
	e := messages.Event{Result: u.Result, Reason: u.Reason, Check: u.Check, Push: u.Push, Published: u.Published}
	e.SetPhase(step.Kind, messages.Finished)
	switch step.Kind {
	case messages.StepCheck:
		e.Lost = u.Result.Outcome == messages.OutcomeLost
	case messages.StepComments:
		e.Decision = &messages.Decision{Feedback: messages.Head(cmp.Or(u.Reading, &messages.Reading{}).Comments, messages.MaxComments)}
	}
	x.emitStep(l, e)
	if t == nil {
		x.readings.finish(&l.reading.Request, u)
		return
	}
	if step.Kind == messages.StepPrepare || step.Kind == messages.StepPush {
		x.arrive(t, &step, u)
	}
	if u.Result.Checking {
		follows := messages.Event{Worker: step.Worker, Step: step.Number, Run: step.Run, Candidate: step.Candidate}
		follows.SetPhase(messages.StepCheck, messages.Assigned)
		x.emitFor(t, follows)
	}
	if to := u.Result.Delegate; to != "" && step.Candidate == 0 && u.Result.Outcome == messages.OutcomeOK && !t.Withdrawn(&step) {
		if err := x.delegate(step.Worker, t, to); err != nil {
			reason := "it stayed here, though the agent asked to delegate: " + err.Error()
			x.emitFor(t, messages.Event{Type: messages.DelegationRefused, Worker: step.Worker, Run: step.Run, Reason: reason})
		}
	}
	x.advance(t)
}

// lacksAgent reports whether a run failed for want of its agent, which its worker has stopped offering.
func (x *updates) lacksAgent(worker, agent string, outcome messages.Outcome) bool {
	return outcome.LacksAgent() && !slices.Contains(x.fleet.Workers[worker].offer.Agents, agent)
}

// chargeLate takes the true cost of a run that was given up for lost.
func (x *updates) chargeLate(w *Worker, u *messages.Update) {
	t := x.tasks.get(u.Task)
	if t == nil || !u.Kind.HasAgent() || u.Result == nil || knownCost(u.Result) == nil {
		return
	}
	if run := t.Step(u.Step); run != nil && run.Kind == u.Kind && run.Worker == w.Name {
		if _, guessed := t.Guesses[run.Number]; guessed {
			result := &messages.Result{Outcome: u.Result.Outcome, CostUSD: u.Result.CostUSD}
			x.emitFor(t, messages.Event{Type: messages.RunCharged, Worker: w.Name, Step: run.Number, Run: run.Run, Result: result})
		}
	}
}

// resume lets a step that was given up for lost carry on, if nothing has happened to its task since.
func (x *updates) resume(w *Worker, id messages.StepID) {
	t := x.tasks.get(id.Task)
	if t == nil || w.outdated || w.busy >= w.Hello.Slots || !t.waitsForSlot() {
		return
	}
	step := t.Step(id.Step)
	if step == nil || step.Worker != w.Name || !t.MayResume(step) || !x.settings.Within(t.routing(), &w.offer) {
		return
	}
	e := messages.Event{
		Type: messages.StepResumed, Kind: step.Kind, Worker: w.Name, Step: step.Number, Run: step.Run,
		Reason: "its worker came back before another took it",
	}
	var reserve policy.Money
	if step.Kind == messages.StepRun {
		guess, guessed := t.Guesses[step.Number]
		if !guessed { // it has reported its end since
			return
		}
		e.Type, e.Kind, reserve = messages.RunResumed, "", step.Reserved
		if guess.Day == x.money.Today.on(x.now).Number {
			reserve -= guess.Amount
		}
	}
	if (gates{x.state}).stopAt(t, reserve) == "" {
		x.emitFor(t, e)
	}
}
