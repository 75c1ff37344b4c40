package flow

import (
	"fmt"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Plan is what comes next for a task: events to record, after which the lead
// asks again, or else a step that is due, or nothing.
type Plan struct {
	State  messages.State
	Record []messages.Event
	Due    Due
}

// A Due is a step that waits for a worker.
type Due struct {
	Kind messages.StepKind // empty: none
	// Choice is the agent of a step that is not the task's own: a candidate's run, or a review.
	Choice    *messages.Choice
	Candidate int
	Run       int          // whose change the step is about
	Budget    policy.Money // what is left for a mend; 0: a whole run budget
	// Train says that NextTrain decides when the step is taken, or whether another task's does its work.
	Train bool
	// Optional says that the task goes on without the step, rather than wait for its agent or its money.
	Optional bool
	// Prefer is the worker that has the task warm, and Basis says how long to wait for it.
	Prefer string
	Basis  messages.Basis
	// Trouble is the fault that the last try met. The next waits until NotBefore.
	Trouble   string
	NotBefore time.Time
}

// Next says what follows from a task's history under today's settings.
func Next(t *Task, s *policy.Settings) Plan {
	var p Plan
	switch {
	case t.racing():
		p = race(t, s)
	case t.Busy(): // a worker is at it, or has yet to stop
	case t.Copies.Fanned:
		p = gather(t)
	case t.Goal.Aim == Work:
		p = work(t, s)
	case t.Goal.Aim == Judge:
		p = judge(t, s)
	case t.Goal.Aim == Publish:
		p = publish(t, s)
	default:
		p = rest(t, s)
	}
	if p.Due.Kind.TakesSlot() && !t.Ground.firm() {
		p.Due = Due{}
	}
	p.State = t.State()
	return p
}

func (p *Plan) exists() bool { return p.Record != nil || p.Due.Kind != "" }

func record(events ...messages.Event) Plan { return Plan{Record: events} }

// ending is the event that ends a goal.
func ending(t *Task, how messages.EventType, reason string) messages.Event {
	return messages.Event{
		Type: how, Worker: t.LastWorker(), Reason: messages.Head(reason, messages.MaxReason), Again: t.Goal.Aim == Judge,
	}
}

// rest keeps a change that awaits review on what it builds on, and its verdict current,
// unless only a command can bring a worker for that.
func rest(t *Task, s *policy.Settings) Plan {
	if p := follow(t, s); p.exists() {
		return p
	}
	if t.Ending.State != messages.Ready || t.Local() || t.unpublished() == nil || !t.Ground.firm() {
		return Plan{}
	}
	again := messages.Event{Type: messages.VerifyRequested, Decision: &messages.Decision{}}
	switch {
	case t.adrift() && !t.Ground.Tried:
		again.Reason, again.Decision.Move = "a task that it builds on has changed", true
	case !t.judged(s):
		again.Reason = "the project's check has changed"
	default:
		return Plan{}
	}
	return record(again)
}

// gather ends a fan-out with its last copy.
func gather(t *Task) Plan {
	switch c := t.Copies; {
	case t.Goal.Aim == "" || c.Open > 0:
		return Plan{}
	case c.Failed > 0:
		return record(ending(t, messages.TaskFailed, fmt.Sprintf("%d of its %d copies did not succeed", c.Failed, len(c.IDs))))
	default:
		return record(ending(t, messages.TaskDone, ""))
	}
}

// GiveUp returns the event that ends a goal whose due step can have no worker or no money.
func GiveUp(t *Task, s *policy.Settings, reason string) messages.Event {
	switch due := Next(t, s).Due; {
	case due.Optional:
		return messages.Event{Type: messages.StepSkipped, Kind: due.Kind, Candidate: due.Candidate, Run: due.Run, Reason: reason}
	case t.Goal.Aim == Work && t.Climb.Best > 0 && due.Kind == messages.StepRun && t.Climb.Best == t.Current:
		return unjudged(t, s, reason)
	case t.Goal.Aim == Publish:
		return notPublished(t, reason)
	case t.Goal.Aim == Judge:
		return unjudged(t, s, reason)
	default:
		return ending(t, messages.TaskFailed, reason)
	}
}
