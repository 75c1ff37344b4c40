package flow

import (
	"cmp"
	"fmt"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// work leads to an agent's finished run, then to a verdict on its change, and then to review.
func work(t *Task, s *policy.Settings) Plan {
	if run := t.lastTryOf(messages.StepRun); run == nil || run.Outcome != messages.OutcomeOK {
		return towardRun(t, s)
	}
	switch {
	case t.unpublished() != nil:
		return judge(t, s)
	case t.Pull() == nil && len(t.Notes) > 0 && len(t.Changes) > 0:
		earlier := t.Changes[len(t.Changes)-1].Run
		reason := fmt.Sprintf("run %d undid all earlier work; `muster pick %s --run %d` brings it back", t.Runs, t.ID, earlier)
		return record(ending(t, messages.TaskReady, reason))
	default:
		return record(ending(t, messages.TaskDone, ""))
	}
}

func towardRun(t *Task, s *policy.Settings) Plan {
	switch last := t.lastTry(); {
	case last == nil || last.Outcome == messages.OutcomeOK:
	case last.cutShort():
		if why := t.hopeless(); why != "" {
			return record(ending(t, messages.TaskFailed, why))
		} else if last.Kind == messages.StepRun && !last.Requeued {
			return requeue(last)
		}
	case last.Kind == messages.StepComments: // an agent would be paid to act on a review that it cannot see
		return record(ending(t, messages.TaskFailed, "the rework did not start: "+last.Reason))
	case last.Outcome == messages.OutcomeRefused:
		return record(ending(t, messages.TaskRefused, last.Reason))
	default:
		return record(ending(t, messages.TaskFailed, cmp.Or(last.Reason, "the run ended as "+string(last.Outcome))))
	}
	if p := reconsider(t, s); p.Record != nil {
		return p
	}
	if t.Pull() != nil && t.lastNote(messages.NoteRework) > t.lastNote(messages.NoteComments) {
		return t.due(messages.StepComments)
	}
	return t.due(messages.StepRun)
}

// reconsider applies settings that were edited since the task was accepted, before a run starts.
func reconsider(t *Task, s *policy.Settings) Plan {
	if s.Digest == "" || s.Digest == t.Chosen {
		return Plan{}
	}
	if err := s.StillAdmits(t.Source, t.Choice.Project, t.Request.Tier); err != nil && t.Runs == 0 && len(t.Notes) == 0 {
		return record(ending(t, messages.TaskRefused, err.Error()))
	}
	if choice := s.ChooseAgain(t.Source, t.Request.Submission, t.Choice, t.escalated()); choice != t.Choice {
		return record(messages.Event{Type: messages.TaskChanged, Choice: &choice, Reason: "the configuration was edited"})
	}
	return Plan{}
}

// escalate gives a stronger preset one run at a change whose check failed.
func escalate(t *Task, s *policy.Settings) Plan {
	c := t.Change()
	choice, has := s.Escalation(t.Choice)
	if !has || t.escalated() || !c.failed() {
		return Plan{}
	}
	return record(messages.Event{
		Type: messages.TaskEscalated, Choice: &choice, Reason: "the check failed, so a stronger preset gets one run",
		Decision: &messages.Decision{Feedback: fmt.Sprintf("$ %s\n%s", c.Verdict.Command, c.Verdict.Output+brokenTests(c)), Own: t.Goal.Own},
	})
}

// brokenTests returns what follows the end of a check's output, for an agent that is to mend the change.
func brokenTests(c *Change) string {
	if broken := c.Verdict.Tests.BrokenOutput(); broken != "" {
		return fmt.Sprintf("\nTests: %s\n%s", c.Verdict.Tests, broken)
	}
	return ""
}
