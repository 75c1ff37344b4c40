package flow

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// NewStep returns the step that an assignment's event opens.
func NewStep(e *messages.Event) Step {
	kind, _ := e.Phase()
	return Step{
		Number: e.Step, Kind: kind, Worker: e.Worker, Run: e.Run, Phase: messages.Assigned,
		Reserved: policy.FromUSD(e.Reserved), Unreserved: e.Unreserved,
	}
}

func (t *Task) applyStep(e *messages.Event) {
	_, phase := e.Phase()
	if phase == messages.Assigned {
		t.open(e)
		return
	}
	s := t.Step(e.Step)
	switch {
	case phase == messages.Finished:
		t.finish(s, e)
	case phase != 0:
		s.Phase = phase
		if e.Check != nil {
			s.Check = e.Check
		}
	case e.Type == messages.RunCheckpointed:
		t.keep(t.successor(e.Checkpoint))
	case e.Type == messages.RunResumed, e.Type == messages.StepResumed:
		s.Outcome, s.Reason, s.Requeued, s.CostUSD = "", "", false, nil
	case e.Type == messages.RunCharged:
		s.CostUSD = e.CostUSD
	}
}

func (t *Task) open(e *messages.Event) {
	s := NewStep(e)
	s.Follows = s.Number == t.LastStep
	if s.Kind == messages.StepRun {
		choice := cmp.Or(e.Choice, &t.Choice)
		s.Agent, s.Model, t.Runs = choice.Agent, choice.Model, s.Run
	}
	t.dropOldFaults()
	t.Steps, t.LastStep = append(t.Steps, s), s.Number
}

func (t *Task) finish(s *Step, e *messages.Event) {
	r := e.Result
	s.Outcome, s.Fault, s.Reason, s.Seconds, s.LogSum = r.Outcome, r.Fault, e.Reason, r.Seconds, r.LogSum
	t.Blocked, t.Sandbox = messages.AddBlocked(t.Blocked, r.Blocked...), cmp.Or(r.Sandbox, t.Sandbox)
	if s.Fault != "" {
		s.Ended = e.Time
	}
	switch {
	case s.Kind == messages.StepRun:
		t.finishRun(s, r)
	case s.Kind == messages.StepPush:
		t.finishPush(s, e)
	case t.Withdrawn(s):
	case s.Kind == messages.StepComments:
		if r.Outcome == messages.OutcomeOK {
			t.Notes = append(t.Notes, Note{Note: messages.Note{Kind: messages.NoteComments, Time: e.Time, Text: e.Decision.Feedback}})
		}
	case r.Stale:
		t.Change().Stale = true
	case s.Kind == messages.StepCheck:
		t.finishCheck(s, e)
	case s.Kind == messages.StepPrepare:
		s.Push, s.Check, s.Settings = e.Push, e.Check, r.Settings
	}
}

// successor returns a run's new change, with what it inherits from the one that the run went on from.
func (t *Task) successor(made *messages.Change) Change {
	c := Change{Change: *made, Answer: t.Answer, LeftOut: t.LeftOut}
	if from := t.unpublished(); from != nil { // published entries are in the file by now
		c.Changelog, c.Stale = from.Changelog, from.Stale && from.Base == made.Base
	}
	return c
}

func (t *Task) finishRun(s *Step, r *messages.Result) {
	s.CostUSD, s.Session, s.Base = r.CostUSD, r.Session, r.Base
	t.Answer, t.FailedSetup = cmp.Or(r.Answer, t.Answer), r.FailedSetup
	ok := r.Outcome == messages.OutcomeOK
	if ok || r.LeftOut != nil {
		t.LeftOut = r.LeftOut
	}
	switch {
	case r.Change != nil && r.Change.Run == s.Run:
		t.keep(t.successor(r.Change))
	case r.Change == nil && ok: // a run that was cut short says nothing about the work so far
		t.Changes = slices.DeleteFunc(t.Changes, func(c Change) bool { return c.Run == s.Run })
		t.Current = t.PublishedRun
	}
	if c := t.unpublished(); c == nil {
		s.Flags = r.Flags
	} else {
		c.Flags, c.Changelog = withFlags(c.Flags, r.Flags...), cmp.Or(r.Changelog, c.Changelog)
		if r.LeftOut != nil {
			c.LeftOut = r.LeftOut
		}
		if ok && !r.Checking {
			t.judge(messages.Check{Status: messages.NoCheck}, r.Settings)
		}
	}
	if ok && !t.Withdrawn(s) {
		t.closeNotes()
	}
}

func (t *Task) finishCheck(s *Step, e *messages.Event) {
	s.Check = nil
	switch r := e.Result; {
	case r.Outcome != messages.OutcomeOK:
	case r.Fault == "":
		if r.Change != nil {
			t.move(r.Change)
		}
		t.judge(*e.Check, r.Settings)
	case r.Change == nil:
		s.Check = e.Check
	}
}

// move puts the current change on a newer base. Its approval goes along only if its patch is the same.
func (t *Task) move(to *messages.Change) {
	c := t.Change()
	if t.Approval != nil && to.PatchSum != "" && to.PatchSum == c.PatchSum {
		t.Approval.Tree = to.Tree
	} else if to.Tree != c.Tree || to.Base != c.Base {
		t.Approval = nil
	}
	flags := withFlags(c.Flags, to.Flags...)
	c.Change, c.Stale = *to, false
	c.Flags = flags
}

func (t *Task) finishPush(s *Step, e *messages.Event) {
	s.Published = e.Published
	switch {
	case s.abandoned():
		t.Goal.Own = "" // any worker that may can finish it
	case t.Withdrawn(s) && s.Fault == "": // an owner closed the task, and the remote has answered after all
		t.Published, t.Ending.MayHaveLanded = cmp.Or(e.Published, t.Published), false
	}
}
