package flow

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
)

// maxNotes is about the most bytes of notes that one run is given. The newest are kept.
const maxNotes = 4 * messages.MaxFeedback

// Assignment returns what a worker needs for the task's open step, but for the settings.
func (t *Task) Assignment(s *Step) messages.Assignment {
	a := messages.Assignment{StepID: messages.StepID{Task: t.ID, Step: s.Number}, Kind: s.Kind, Run: s.Run}
	if t.Withdrawn(s) { // the worker only has to end it
		return a
	}
	c := t.unpublished()
	if c != nil {
		a.From = new(c.Change)
	}
	if t.Pull() != nil {
		a.PullBranch = t.Published.Branch
	}
	switch s.Kind {
	case messages.StepRun:
		a.Brief, a.Move = t.brief(s), c != nil && (c.Stale || t.Pull() != nil)
	case messages.StepCheck:
		a.Move, a.Secrets = t.Goal.Move, t.Goal.Secrets
	case messages.StepComments:
		a.From, a.Pulls = nil, []messages.PullRequest{*t.Pull()}
	case messages.StepPrepare, messages.StepPush:
		a.Publication = t.publication(s, c)
	}
	return a
}

func (t *Task) brief(run *Step) messages.Brief {
	r := t.Request
	b := messages.Brief{Text: r.Text, TextBlob: r.TextBlob, TextSum: r.TextSum, ThenCheck: t.Choice.Project != ""}
	b.LeftOut = t.LeftOut
	if len(t.Changes) == 0 {
		b.Item = r.Item
	}
	size := 0
	for _, note := range slices.Backward(t.Notes) {
		if size += len(note.Text); note.Done || size > maxNotes {
			break
		}
		if note.Text != "" || note.Kind != messages.NoteComments {
			b.Notes = slices.Insert(b.Notes, 0, note.Note)
		}
	}
	if made := t.RunStep(t.Current); made != nil && t.unpublished() != nil {
		b.Interrupted = made.cutShort()
	}
	// A session is of use only if it is the latest, and nobody has picked other work than its own.
	before := t.latest(func(s *Step) bool {
		return s.Kind == messages.StepRun && s != run && s.Outcome != messages.OutcomeNotStarted
	})
	if before != nil && before.Worker == run.Worker && before.Agent == run.Agent && (before.Run == t.Current || t.changeOf(before.Run) == nil) {
		b.Session = before.Session
	}
	return b
}

func (t *Task) publication(s *Step, c *Change) *messages.Publication {
	made := cmp.Or(t.RunStep(c.Run), &Step{Agent: t.Choice.Agent, Model: t.Choice.Model})
	p := &messages.Publication{
		Created: t.Created, Text: t.Request.Text, Item: t.Request.Item, Branch: t.Choice.Branch,
		Agent: made.Agent, Model: made.Model, Answer: t.Answer, Changelog: c.Changelog,
		Verify: c.verify(), Flags: c.AllFlags(), Published: t.Published,
	}
	if t.Approval != nil && !t.Goal.Draft {
		p.Approval = new(t.Approval.Approval)
	}
	if s.Kind == messages.StepPush {
		prepared := t.lastTryOf(messages.StepPrepare)
		p.Push, p.Recheck = prepared.Push, prepared.Check
	}
	return p
}
