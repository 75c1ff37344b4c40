package flow

import (
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// Command returns the events that carry out a command about a task that is not
// final, or why May refuses it. One whose effect holds already has none.
func Command(t *Task, s *policy.Settings, who Caller, c *messages.Command) ([]messages.Event, error) {
	if err := May(t, s, who, c); err != nil {
		return nil, err
	}
	var events []messages.Event
	if !t.repeats(who, c) {
		events = append(events, t.decision(who, c))
	}
	if then := (&messages.Command{Verb: messages.Publish, Own: c.Own}); c.Verb == messages.Approve && c.Publish && !t.repeats(who, then) {
		events = append(events, t.decision(who, then))
	}
	return events, nil
}

func (t *Task) decision(who Caller, c *messages.Command) messages.Event {
	d := &messages.Decision{}
	if change := t.Change(); change != nil {
		d.Tree = change.Tree
	}
	e := messages.Event{By: who.Name, Decision: d}
	if t.LetGo() && (c.Verb == messages.Reject || c.Verb == messages.Discard) {
		e.Reason = "it may have landed: its push had begun, and the remote did not answer"
	}
	switch c.Verb {
	case messages.Cancel:
		e.Type, e.Worker, e.Decision = messages.TaskCancelled, t.LastWorker(), nil
	case messages.Discard:
		e.Type = messages.ReviewDiscarded
	case messages.Reject:
		e.Type, d.Infra = messages.ReviewRejected, c.Infra
	case messages.Approve:
		e.Type, d.Forced, d.Tier = messages.ReviewApproved, c.Force, who.Tier
	case messages.Rework:
		e.Type, d.Feedback, d.Key, d.Own = messages.ReviewRework, c.Feedback, c.Key, c.Own
		d.Note, d.Attachments = messages.NoteRework, c.Attachments
		if t.Goal.Aim == Work {
			d.Note, d.Own = messages.NoteAddition, t.Goal.Own
		} else if t.State() == messages.Asked {
			d.Note = messages.NoteAnswer
		}
	case messages.Amend:
		change := messages.Change{
			Base: c.Change.Base, Tree: c.Change.Tree, Stat: c.Change.Stat,
			Foreign: c.Change.Foreign, PatchSum: c.Change.PatchSum, BundleSum: c.Change.BundleSum,
		}
		e.Type, d.Change, d.Tree, d.Own = messages.ReviewAmended, &change, change.Tree, c.Own
	case messages.Pick:
		e.Type, e.Run, d.Tree, d.Own = messages.ReviewPicked, c.Run, t.changeOf(c.Run).Tree, c.Own
	case messages.CheckAgain:
		e.Type, d.Move, d.Own = messages.VerifyRequested, true, c.Own
		d.Secrets = c.Secrets
	case messages.Publish:
		e.Type, d.Own = messages.PublishStarted, c.Own
	}
	return e
}

// FirstStep returns the kind of step that one of Command's events calls for, or "" if it needs no worker.
func FirstStep(t *Task, s *policy.Settings, e *messages.Event) messages.StepKind {
	switch e.Type {
	case messages.ReviewRework:
		return messages.StepRun
	case messages.VerifyRequested, messages.ReviewAmended:
		return messages.StepCheck
	case messages.PublishStarted:
		return messages.StepPrepare
	case messages.ReviewPicked:
		picked := *t
		picked.Current = e.Run
		if picked.unpublished() != nil && !picked.judged(s) {
			return messages.StepCheck
		}
	}
	return ""
}
