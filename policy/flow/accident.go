package flow

import (
	"cmp"
	"fmt"
	"time"

	"github.com/muster/muster/messages"
)

// An accident is a lost worker or a fault of the surroundings. The step that it
// cut short is tried again. It uses no attempt and buys no escalation.
const (
	// maxLosses is how many workers a goal may take down with it.
	maxLosses = 3
	// unsureTries is how often a step is tried whose fault may be a mistake in the settings.
	unsureTries = 4
	// optionalTries is how often a step is tried that a task can go on without: a review, or a candidate's check.
	optionalTries = 3
	// The pause after a fault doubles with each one in a row.
	firstPause   = time.Second
	LongestPause = 30 * time.Second
)

// OwnWorkerGone is why a goal ends whose command has.
const OwnWorkerGone = "the command that brought its worker ended before the task did"

// hopeless says why the last try, which was cut short, gets no other. It is empty if it gets one.
func (t *Task) hopeless() string {
	switch last := t.lastTry(); {
	case t.Goal.Own != "" && last.Fault == "":
		return OwnWorkerGone
	case t.Goal.Own != "", t.countTries(func(s *Step) bool { return s.Fault == messages.FaultUnsure }) >= unsureTries:
		return cmp.Or(last.Reason, "its surroundings failed")
	case t.Losses() >= maxLosses:
		return fmt.Sprintf("its worker vanished %d times while running it; last: %s", t.Losses(), last.Reason)
	}
	return ""
}

// Losses returns how many workers have vanished while they ran the project's code for this goal.
func (t *Task) Losses() int {
	return t.countTries(func(s *Step) bool {
		runsCode := s.Kind.TakesSlot() && s.Candidate == 0 || s.Kind == messages.StepPrepare
		return runsCode && s.Outcome == messages.OutcomeLost && (s.Phase > messages.Assigned || s.Follows)
	})
}

// requeue tells people that a step which needs a slot waits for one again.
func requeue(last *Step) Plan {
	return record(messages.Event{Type: messages.TaskRequeued, Reason: cmp.Or(last.Reason, "worker "+last.Worker+" shut down")})
}

// due returns the plan of a step, with where it would best go and the pause that its faults call for.
func (t *Task) due(kind messages.StepKind) Plan {
	d := Due{Kind: kind, Run: t.Current, Prefer: t.Prefer, Basis: t.PreferBasis}
	if kind != messages.StepRun {
		d.Prefer, d.Basis = t.LastWorker(), messages.ByRework
	}
	last := t.lastTry()
	if last == nil {
		return Plan{Due: d}
	}
	if last.Kind == messages.StepPrepare {
		d.Prefer = last.Worker
	}
	d.pauseAfter(t.tries(), 0)
	return Plan{Due: d}
}

// dueAbout returns the plan of a step that looks at a run's change, best where that is warm.
func (t *Task) dueAbout(kind messages.StepKind, run *Step, candidate int) Plan {
	d := Due{Kind: kind, Run: run.Run, Candidate: candidate, Prefer: run.Worker, Basis: messages.ByLoad}
	d.pauseAfter(t.tries(), candidate)
	return Plan{Due: d}
}

// getsAnotherTry reports whether an accident has ended a review or a comparison that is worth trying again.
func (t *Task) getsAnotherTry(step *Step) bool {
	tries := t.countTries(func(s *Step) bool { return s.Kind == step.Kind && s.Run == step.Run })
	return step.cutShort() && t.Goal.Own == "" && tries < optionalTries
}

// pauseAfter has the step wait if the last tries, or a candidate's, met faults.
func (d *Due) pauseAfter(tries []Step, candidate int) {
	var last *Step
	pause := firstPause / 2
	for i := len(tries) - 1; i >= 0; i-- {
		if s := &tries[i]; s.Candidate == candidate && s.Fault == "" {
			break
		} else if s.Candidate == candidate {
			last, pause = cmp.Or(last, s), min(2*pause, LongestPause)
		}
	}
	if last != nil {
		d.Trouble, d.NotBefore = cmp.Or(last.Reason, "its surroundings failed"), last.Ended.Add(pause)
	}
}

// MayResume reports whether a step that was given up for lost may carry on: nothing has happened to the task since.
func (t *Task) MayResume(s *Step) bool {
	return s == t.lastTry() && s.Outcome == messages.OutcomeLost && s.Candidate == 0 &&
		(s.Kind == messages.StepRun || s.Kind == messages.StepCheck)
}

// Trouble says which fault the open step of a publication is another try after, if any.
func (t *Task) Trouble() string {
	if tries := t.tries(); t.Goal.Aim == Publish && len(tries) > 1 && tries[len(tries)-2].Fault != "" {
		return "trying again after a fault: " + tries[len(tries)-2].Reason
	}
	return ""
}
