package flow

import (
	"github.com/muster/muster/messages"
)

// New returns the task that a task.accepted or task.refused event makes.
func New(e *messages.Event) Task {
	t := Task{ID: e.Task, Source: e.Source, Created: e.Time, Updated: e.Time, Request: e.Request}
	if e.Type == messages.TaskRefused {
		t.end(messages.Refused, e.Reason)
		return t
	}
	t.Choice = *e.Choice
	t.pursue(Goal{Aim: Work})
	if t.Local() {
		t.Goal.Own = e.Request.Own.Worker
	}
	if e.Request.Parent != "" {
		t.Prefer, t.PreferBasis = e.Worker, messages.ByFanOut
	}
	return t
}

// endings gives the state that each event leaves a task to rest in.
var endings = map[messages.EventType]messages.State{
	messages.TaskRefused:     messages.Refused,
	messages.TaskReady:       messages.Ready,
	messages.TaskDone:        messages.Done,
	messages.TaskFailed:      messages.Failed,
	messages.TaskCancelled:   messages.Cancelled,
	messages.ReviewRejected:  messages.Rejected,
	messages.ReviewDiscarded: messages.Discarded,
	messages.PublishFinished: messages.Shipped,
	messages.PublishFailed:   messages.Ready,
	messages.PullMerged:      messages.Merged,
	messages.PullClosed:      messages.Closed,
}

// Apply adds any later event to the task's history. It depends on no setting,
// so a replay gives the same task.
func (t *Task) Apply(e *messages.Event) {
	t.Updated = e.Time
	if e.Step > 0 {
		t.applyStep(e)
		return
	}
	switch d := e.Decision; e.Type {
	case messages.TaskRouted, messages.TaskWaiting: // where a step waits is the lead's business
	case messages.TaskChanged:
		t.Choice = *e.Choice
	case messages.TaskFanned:
		t.Copies.Fanned = true
	case messages.TaskRequeued:
		t.lastTry().Requeued = true
	case messages.TaskDelegated:
		t.askAgent(e, messages.NoteDelegation, &messages.Decision{})
		t.Prefer, t.PreferBasis = e.Worker, messages.ByDelegation
	case messages.TaskEscalated:
		t.useAttempt()
		t.askAgent(e, messages.NoteFailedCheck, d)
		t.Choice = *e.Choice
	case messages.ReviewRework:
		t.askAgent(e, messages.NoteRework, d)
		t.Prefer, t.PreferBasis = t.LastWorker(), messages.ByRework
	case messages.ReviewPicked:
		t.pick(e.Run, d.Own)
	case messages.VerifyRequested:
		t.pursue(Goal{Aim: Judge, Own: d.Own, Move: d.Move, Secrets: d.Secrets})
	case messages.ReviewApproved:
		t.Approval = &Approval{messages.Approval{By: e.By, Tree: d.Tree, Time: e.Time, Forced: d.Forced}, d.Tier, t.Change().Obstacle()}
		t.Ending.Reason, t.LeftOut = "", nil // its flag stood in the way, so the person has accepted the loss
	case messages.PublishStarted:
		if t.Goal.Aim != Publish { // else a command only takes over, and a push that was let go stays so
			t.pursue(Goal{Aim: Publish, Draft: d.Draft})
		}
		t.Goal.Own = d.Own
	default:
		if state, ends := endings[e.Type]; ends {
			t.applyEnding(e, state)
		}
	}
}

func (t *Task) applyEnding(e *messages.Event, state messages.State) {
	unanswered := t.LetGo()
	switch e.Type {
	case messages.TaskReady:
		if e.Check != nil {
			t.judge(*e.Check, e.Digest)
		}
		if t.Goal.Aim == Work && t.Change().failed() {
			t.useAttempt()
		}
	case messages.ReviewRejected:
		if !e.Decision.Infra {
			t.useAttempt()
		}
	case messages.PublishFinished:
		t.Published, t.PublishedRun = e.Published, t.Current
		if t.Change().Obstacle() == "" {
			t.Attempts = 0
		}
	}
	if t.Pull() != nil && t.unpublished() == nil && (state == messages.Done || state == messages.Ready || state == messages.Shipped) {
		state = messages.PROpen
	}
	t.end(state, e.Reason)
	t.Ending.MayHaveLanded = unanswered
}

func (t *Task) useAttempt() { t.Attempts++ }

// pursue sets a new goal, which withdraws any open step.
func (t *Task) pursue(g Goal) {
	g.Since = t.LastStep + 1
	t.Goal, t.Ending.Reason = g, ""
}

func (t *Task) end(state messages.State, reason string) {
	t.Goal, t.Ending = Goal{}, Ending{State: state, Reason: reason}
}

// askAgent adds to the conversation, and so calls for another run.
func (t *Task) askAgent(e *messages.Event, kind messages.NoteKind, d *messages.Decision) {
	t.Notes = append(t.Notes, Note{Note: messages.Note{Kind: kind, By: e.By, Time: e.Time, Text: d.Feedback}, Key: d.Key})
	t.Approval = nil
	t.pursue(Goal{Aim: Work, Own: d.Own})
}

func (t *Task) pick(run int, own string) {
	if run != t.Current {
		t.Approval, t.LeftOut = nil, t.changeOf(run).LeftOut
	}
	t.Current, t.Answer = run, t.changeOf(run).Answer
	t.closeNotes()
	t.pursue(Goal{Aim: Judge, Own: own})
}

func (t *Task) closeNotes() {
	for i := range t.Notes {
		t.Notes[i].Done = true
	}
}

// CountCopy follows a copy of a fan-out as it is made, as it ends and as it is
// reworked. was is its state before its last event, and wasGood its Succeeded.
func (t *Task) CountCopy(c *Task, was messages.State, wasGood bool) {
	switch active := c.State().Active(); {
	case t.State().Final(): // it may be in the archive already
	case was == "":
		t.Copies.IDs = append(t.Copies.IDs, c.ID)
		t.Copies.Open++
	case was.Active() && !active:
		t.Copies.Open--
		if !c.Succeeded() {
			t.Copies.Failed++
		}
	case !was.Active() && active:
		t.Copies.Open++
		if !wasGood {
			t.Copies.Failed--
		}
	}
}
