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
	a.Candidate = cmp.Or(s.Candidate, t.Race.Winner)
	c := t.subject(s)
	if c != nil {
		a.From = new(c.Change)
	}
	if t.Pull() != nil {
		a.PullBranch, a.Merge = t.Published.Branch, cmp.Or(s.Merge, cmp.Or(c, &Change{}).Merge)
	}
	if s.Merge != nil {
		a.Tick = t.tick()
	}
	switch s.Kind {
	case messages.StepRun:
		a.Brief, a.Move = t.brief(s, c), c != nil && (c.Stale || t.Pull() != nil || t.reworked() || t.outgrown(c))
		if c == nil && t.Request.From != nil && t.Current == 0 && (s.Candidate > 0 || len(t.Changes) == 0) {
			a.From, a.Move = t.Request.From, true
		}
	case messages.StepReview:
		a.Brief, a.Verify = t.brief(s, c), new(c.verify())
		a.Earlier, a.Notes, a.Session, a.ThenCheck = append(a.Earlier, a.Notes...), nil, "", false
	case messages.StepCompare:
		for _, other := range t.contenders() {
			if other.change != nil && other.change != c {
				a.Others = append(a.Others, other.change.Change)
			}
		}
	case messages.StepCheck:
		a.Move, a.Secrets = t.Goal.Move || t.outgrown(c), t.Goal.Secrets
	case messages.StepComments:
		a.From, a.Pulls = nil, []messages.PullRequest{*t.Pull()}
	case messages.StepPrepare, messages.StepPush:
		a.Publication = t.publication(s, c)
	}
	return a
}

// reworked reports whether a person has asked for rework that no run has finished. That starts from the branch as it is now.
func (t *Task) reworked() bool {
	last := t.lastNote(messages.NoteRework)
	return last >= 0 && !t.Notes[last].Done
}

func (t *Task) brief(run *Step, from *Change) messages.Brief {
	r := t.Request
	b := messages.Brief{Text: r.Text, TextBlob: r.TextBlob, TextSum: r.TextSum, ThenCheck: t.Choice.Project != ""}
	b.LeftOut = t.leftOut(run)
	if len(t.Changes) == 0 {
		b.Item = r.Item
	}
	session, heard := t.session(run, from)
	b.Session = session
	size, actedOn := 0, 0
	if run.Candidate > 0 { // notes are closed only once one is chosen
		finished := func(s *Step) bool {
			return s.Kind == messages.StepRun && s.Candidate == run.Candidate && s.Outcome == messages.OutcomeOK
		}
		actedOn = cmp.Or(t.latest(finished), &Step{}).Notes
	}
	for i, note := range slices.Backward(t.Notes) {
		switch size += len(note.Text); {
		case size > maxNotes, note.Text == "" && note.Kind == messages.NoteComments:
		case note.Done, i < actedOn:
			b.Earlier = slices.Insert(b.Earlier, 0, note.Note)
		default:
			b.Notes, b.Heard = slices.Insert(b.Notes, 0, note.Note), b.Heard+one(i < heard)
		}
	}
	b.Attachments = t.attachments()
	if from != nil {
		made := t.RunStep(from.Run)
		b.Interrupted = made != nil && made.cutShort()
	}
	return b
}

// session returns the one that a run may resume, and how many of the task's notes it has been told.
// A session is of use only if it is the latest, and nobody has picked other work than its own.
func (t *Task) session(run *Step, from *Change) (name string, heard int) {
	before := t.latest(func(s *Step) bool {
		mine := s.Candidate == run.Candidate || run.Candidate == 0 && !t.Race.lost(s)
		idle := s.Outcome == messages.OutcomeNotStarted || s.cutShort() && s.Session == "" && t.changeOf(s.Run) == nil
		return s.Kind == messages.StepRun && s != run && mine && !idle
	})
	if before == nil || before.Worker != run.Worker || before.Agent != run.Agent {
		return "", 0
	} else if before.Session == "" || cmp.Or(t.changeOf(before.Run), from) != from {
		return "", 0
	}
	told := t.latest(func(s *Step) bool { return s.Session == before.Session && s.Heard })
	return before.Session, cmp.Or(told, &Step{}).Notes
}

func (t *Task) publication(s *Step, c *Change) *messages.Publication {
	made := cmp.Or(t.RunStep(c.Run), &Step{Agent: t.Choice.Agent, Model: t.Choice.Model})
	p := &messages.Publication{
		Created: t.Created, Text: t.Request.Text, Item: t.Request.Item, Branch: t.Choice.Branch,
		Agent: cmp.Or(made.Agent, "amended by "+made.By), Model: made.Model, Answer: t.Answer, Changelog: c.Changelog,
		Verify: c.verify(), Flags: c.AllFlags(), Published: t.Published, CommitMessage: c.CommitMessage,
	}
	if issue := t.Request.Issue; issue != nil {
		p.Issue = issue.Number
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
