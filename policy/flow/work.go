package flow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// work leads to an agent's finished run, then to a verdict on its change, and then to review.
func work(t *Task, s *policy.Settings) Plan {
	run := t.workRun()
	switch {
	case run == nil || run.Outcome != messages.OutcomeOK:
		return towardRun(t, s)
	case run.Question != "" && t.Goal.Ran == 0:
		return record(ending(t, messages.TaskAsked, ""))
	case t.unpublished() != nil:
		return judge(t, s)
	case t.Climb.Best > 0:
		return backToBest(t, fmt.Sprintf("run %d undid all earlier work", run.Run))
	case t.endsOutrun():
		return record(messages.Event{Type: messages.PullMerged})
	case t.Pull() == nil && len(t.Notes) > 0 && len(t.Changes) > 0:
		earlier := t.Changes[len(t.Changes)-1].Run
		reason := fmt.Sprintf("run %d undid all earlier work; `muster pick %s --run %d` brings it back", t.Runs, t.ID, earlier)
		return record(ending(t, messages.TaskReady, reason))
	default:
		return record(ending(t, messages.TaskDone, ""))
	}
}

// workRun returns the goal's latest run, or nil.
func (t *Task) workRun() *Step {
	if t.Goal.Ran > 0 {
		return t.RunStep(t.Goal.Ran)
	}
	return t.lastTryOf(messages.StepRun)
}

func towardRun(t *Task, s *policy.Settings) Plan {
	switch last := t.lastTry(); {
	case last == nil || last.Outcome == messages.OutcomeOK:
	case last.cutShort():
		if why := t.hopeless(); why != "" {
			return runFailed(t, s, why)
		} else if last.Kind == messages.StepRun && !last.Requeued {
			return requeue(last)
		}
	case last.Kind == messages.StepComments: // an agent would be paid to act on a review that it cannot see
		return record(ending(t, messages.TaskFailed, "the rework did not start: "+last.Reason))
	case last.Outcome == messages.OutcomeRefused:
		return record(ending(t, messages.TaskRefused, last.Reason))
	default:
		return runFailed(t, s, cmp.Or(last.Reason, "the run ended as "+string(last.Outcome)))
	}
	left := t.budgetLeft(t.Goal.Budget)
	if t.Goal.Budget > 0 && left < leastBudget {
		return backToBest(t, "the run budget is spent")
	}
	if p := reconsider(t, s); p.Record != nil {
		return p
	}
	asked := max(t.lastNote(messages.NoteRework), t.lastNote(messages.NotePull))
	if t.Pull() != nil && asked > t.lastNote(messages.NoteComments) {
		return t.due(messages.StepComments)
	}
	p := t.due(messages.StepRun)
	if t.Goal.Budget > 0 {
		p.Due.Budget = left
	}
	return p
}

// runFailed goes on from a run that gets no other try.
func runFailed(t *Task, s *policy.Settings, why string) Plan {
	last := t.lastTry()
	choice, has := s.Fallback(t.Choice)
	if has && last.Outcome.LacksAgent() && !slices.Contains(t.Climb.Presets, choice.Preset) {
		return record(Switch(choice, why))
	}
	if t.Climb.Best > 0 && !last.abandoned() {
		return backToBest(t, fmt.Sprintf("run %d failed: %s", last.Run, why))
	}
	return record(ending(t, messages.TaskFailed, why))
}

// Switch returns the event by which a fallback takes over.
func Switch(to messages.Choice, why string) messages.Event {
	reason := messages.Head("preset "+to.Preset+" takes over: "+why, messages.MaxReason)
	return messages.Event{Type: messages.TaskSwitched, Choice: &to, Reason: reason}
}

// Switch returns the event by which a fallback takes over the step that is due.
func (d *Due) Switch(to messages.Choice, why string) messages.Event {
	e := Switch(to, why)
	if e.Candidate = d.Candidate; d.Kind == messages.StepReview {
		e.Kind, e.Run = d.Kind, d.Run
	}
	return e
}

// reconsider applies settings that were edited since the task was accepted, before a run starts.
func reconsider(t *Task, s *policy.Settings) Plan {
	if s.Digest == "" || s.Digest == t.Chosen {
		return Plan{}
	}
	if err := s.StillAdmits(t.Source, t.Choice.Project, t.Request.Tier); err != nil && !t.begun() {
		return record(ending(t, messages.TaskRefused, err.Error()))
	}
	if choice := s.ChooseAgain(t.Source, t.Request.Submission, t.Choice, t.MovedOn); choice != t.Choice {
		return record(messages.Event{Type: messages.TaskChanged, Choice: &choice, Reason: Edited})
	}
	return Plan{}
}

// begun reports whether anyone has worked on the task. A run that ended before its agent does not count.
func (t *Task) begun() bool {
	return len(t.Changes) > 0 || slices.ContainsFunc(t.Steps, func(s Step) bool {
		unspent := s.cutShort() && s.Phase < messages.Working && s.CostUSD != nil && *s.CostUSD == 0
		return s.Kind == messages.StepRun && s.Outcome != messages.OutcomeNotStarted && !unspent
	})
}

// Edited is the reason of a task.changed event.
const Edited = "the configuration was edited"
