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
		Number: e.Step, Kind: kind, Worker: e.Worker, Run: e.Run, Candidate: e.Candidate, Phase: messages.Assigned,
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
		t.keep(s, t.successor(s, e.Checkpoint))
	case e.Type == messages.RunResumed, e.Type == messages.StepResumed:
		s.Outcome, s.Reason, s.Requeued, s.CostUSD = "", "", false, nil
	case e.Type == messages.RunCharged:
		s.CostUSD = e.CostUSD
	}
}

func (t *Task) open(e *messages.Event) {
	s := NewStep(e)
	if run := t.Step(s.Number); run != nil {
		s.Follows, s.Candidate = true, run.Candidate
	}
	if e.Train != nil {
		s.Train = *e.Train
	}
	if s.Kind.HasAgent() {
		choice := cmp.Or(e.Choice, &t.Choice)
		s.Agent, s.Model, s.Preset, s.Notes = choice.Agent, choice.Model, choice.Preset, len(t.Notes)
	}
	if s.Kind == messages.StepRun {
		t.Runs, s.Merge = s.Run, t.mergeFor(t.subject(&s))
		t.Following.Stuck = "" // if it waited for money
	}
	t.dropOldFaults()
	t.Steps, t.LastStep = append(t.Steps, s), max(t.LastStep, s.Number)
}

func (t *Task) finish(s *Step, e *messages.Event) {
	r := e.Result
	s.Outcome, s.Fault, s.Reason, s.Seconds, s.LogSum = r.Outcome, r.Fault, e.Reason, r.Seconds, r.LogSum
	t.Blocked, t.Sandbox = messages.AddBlocked(t.Blocked, r.Blocked...), cmp.Or(r.Sandbox, t.Sandbox)
	// The change that it was to start on may have been replaced before it had fetched that.
	unstarted := r.Outcome == messages.OutcomeNotStarted || s.Kind == messages.StepCheck && r.Outcome == messages.OutcomeFailed
	if s.Number <= t.Ground.NewsAfter && unstarted && s.Fault == "" {
		s.Fault = messages.FaultSure
	}
	if s.Fault != "" {
		s.Ended = e.Time
	}
	s.CostUSD = r.CostUSD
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
	case s.Kind == messages.StepPrepare:
		s.Push, s.Check, s.Settings, s.Misfits = e.Push, e.Check, r.Settings, len(r.Misfits) > 0
		if r.Stale && len(s.Train.Ahead) == 0 {
			t.subject(s).Stale = true
		}
	case r.Stale:
		t.subject(s).Stale = true
	case s.Kind == messages.StepReview && t.getsAnotherTry(s):
	case s.Kind == messages.StepReview:
		t.subject(s).Review = &messages.Critique{Findings: append([]messages.Finding{}, r.Findings...)}
		if r.Outcome != messages.OutcomeOK {
			t.subject(s).Review.Error = cmp.Or(e.Reason, "the review ended as "+string(r.Outcome))
		}
	case s.Kind == messages.StepCompare:
		if r.Outcome == messages.OutcomeOK && r.Fault == "" {
			t.subject(s).Votes = new(len(r.Passes))
		}
	case s.Kind == messages.StepCheck:
		t.finishCheck(s, e)
	}
}

// successor returns a run's new change, with what it inherits from the one that the run went on from.
func (t *Task) successor(run *Step, made *messages.Change) Change {
	c := Change{Change: *made, Answer: cmp.Or(run.Answer, t.Answer), LeftOut: t.leftOut(run), Merge: run.Merge}
	from := t.subject(run)
	if from == nil && run.Candidate > 0 {
		from = t.candidateChange(run.Candidate, run.Run-1)
	}
	if from != nil { // published entries are in the file by now
		c.Changelog, c.Stale = from.Changelog, from.Stale && from.Base == made.Base
		c.Merge = cmp.Or(c.Merge, from.Merge)
		c.CommitMessage = from.CommitMessage
	}
	return c
}

// leftOut returns the work that a run is offered, or has left out in the end. Each candidate has its own.
func (t *Task) leftOut(run *Step) *messages.LeftOut {
	if run.Candidate == 0 {
		return t.LeftOut
	}
	known := t.latest(func(s *Step) bool {
		tells := s.Outcome == messages.OutcomeOK || s.LeftOut != nil
		return s.Kind == messages.StepRun && s.Candidate == run.Candidate && s.Run <= run.Run && tells
	})
	if known == nil {
		return t.LeftOut
	}
	return known.LeftOut
}

func (t *Task) finishRun(s *Step, r *messages.Result) {
	s.Session, s.Heard, s.Base, s.Question = r.Session, r.Heard, r.Base, r.Question
	if s.Candidate > 0 {
		s.Answer = r.Answer
	} else {
		t.Answer, t.FailedSetup = cmp.Or(r.Answer, t.Answer), r.FailedSetup
	}
	ok := r.Outcome == messages.OutcomeOK
	switch {
	case !ok && r.LeftOut == nil:
	case s.Candidate > 0:
		s.LeftOut = r.LeftOut
	default:
		t.LeftOut = r.LeftOut
	}
	switch {
	case r.Change != nil && r.Change.Run == s.Run && r.Change.Foreign == "":
		t.keep(s, t.successor(s, r.Change))
	case r.Change == nil && ok: // a run that was cut short says nothing about the work so far
		t.Changes = slices.DeleteFunc(t.Changes, func(c Change) bool { return c.Run == s.Run })
		if s.Candidate == 0 {
			t.Current = t.PublishedRun
		}
	}
	if c := t.subject(s); c == nil {
		s.Flags = r.Flags
	} else {
		c.Flags, c.Changelog = withFlags(c.Flags, r.Flags...), cmp.Or(r.Changelog, c.Changelog)
		c.CommitMessage = cmp.Or(r.CommitMessage, c.CommitMessage)
		if r.LeftOut != nil {
			c.LeftOut = r.LeftOut
		}
		if ok && !r.Checking && r.Question == "" {
			t.judge(c, messages.Check{Status: messages.NoCheck}, r.Settings)
		}
	}
	if ok && s.Candidate == 0 {
		t.closeNotes(s.Notes)
	}
}

func (t *Task) finishCheck(s *Step, e *messages.Event) {
	s.Check = nil
	switch r := e.Result; {
	case r.Outcome != messages.OutcomeOK:
	case r.Fault == "":
		if r.Change != nil {
			t.move(t.subject(s), r.Change)
		}
		t.judge(t.subject(s), *e.Check, r.Settings)
	case r.Change == nil:
		s.Check = e.Check
	}
}

// move puts a change on a newer base. Its approval goes along only if its patch is the same.
func (t *Task) move(c *Change, to *messages.Change) {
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
