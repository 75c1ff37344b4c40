package flow

import (
	"cmp"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// judge leads to a verdict of today's check on the current change, and then to review.
func judge(t *Task, s *policy.Settings) Plan {
	if t.unpublished() == nil { // a person has picked what the pull request holds
		return record(ending(t, messages.TaskReady, ""))
	}
	p, why := towardVerdict(t, s)
	switch {
	case why != "" && t.Goal.Aim == Work && t.lastTry().abandoned():
		return record(ending(t, messages.TaskFailed, why))
	case why != "":
		return record(unjudged(t, s, why))
	case p.exists():
		return p
	}
	ready := ending(t, messages.TaskReady, "")
	if t.Goal.Aim == Work {
		if p := climb(t, s); p.exists() {
			return p
		}
		ready.Reason = whyUnmended(t, s)
	}
	if t.Approval == nil && t.mayDraft(s) {
		return record(ready, messages.Event{Type: messages.PublishStarted, Decision: &messages.Decision{Draft: true}})
	}
	return record(ready)
}

// towardVerdict returns no plan once the change has the verdict that the goal asks for, or says why it will get none.
func towardVerdict(t *Task, s *policy.Settings) (p Plan, never string) {
	switch last := t.lastTry(); {
	case last == nil && t.Goal.Move:
		return t.due(messages.StepCheck), ""
	case last == nil || last.Kind != messages.StepCheck:
	case last.cutShort():
		if why := t.hopeless(); why != "" {
			return Plan{}, why
		} else if !last.Requeued {
			return requeue(last), ""
		}
		return t.due(messages.StepCheck), ""
	case last.Outcome != messages.OutcomeOK:
		return Plan{}, cmp.Or(last.Reason, "the check ended as "+string(last.Outcome))
	}
	if !t.judged(s) {
		return t.due(messages.StepCheck), ""
	}
	return Plan{}, ""
}

// unjudged sends a change to review though its check came to no end. A verdict that still counts is kept.
func unjudged(t *Task, s *policy.Settings, why string) messages.Event {
	e := ending(t, messages.TaskReady, why)
	if t.judged(s) {
		return e
	}
	project := s.Projects[t.Choice.Project]
	e.Check, e.Digest = &messages.Check{Command: project.Verify, Status: messages.Unable, Output: e.Reason}, project.CheckDigest()
	if last := t.lastTry(); last != nil && last.Check != nil && last.Check.Status != "" {
		e.Check = last.Check
	}
	return e
}
