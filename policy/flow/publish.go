package flow

import (
	"cmp"
	"fmt"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// pushTries is how often a publication starts over on a branch that keeps moving.
const pushTries = 5

// publish leads to the current change on the remote, in two steps. The first
// makes the exact commit and sends nothing, so a person's no withdraws it. The
// second is let go only once it is in the log. From then on, that commit is
// offered until the remote has answered, by whichever worker can.
func publish(t *Task, s *policy.Settings) Plan {
	last := t.lastTry()
	switch {
	case t.Pushing():
		return t.due(messages.StepPush)
	case t.Goal.With != "":
		return Plan{}
	case last == nil || last.Kind == messages.StepCheck:
	case len(last.Train.Ahead) > 0: // a train's failure may be another task's
	case last.cutShort():
		if why := t.hopeless(); why != "" {
			return record(notPublished(t, why))
		}
	case last.Kind == messages.StepPush && last.Outcome == messages.OutcomeOK:
		return record(messages.Event{Type: messages.PublishFinished, Published: last.Published})
	case last.Outcome == messages.OutcomeMoved:
		if t.countTries(func(s *Step) bool { return s.Outcome == messages.OutcomeMoved }) >= pushTries {
			return record(notPublished(t, "the branch keeps moving: publish again"))
		}
	case last.Outcome != messages.OutcomeOK:
		return record(notPublished(t, cmp.Or(last.Reason, "the publication ended as "+string(last.Outcome))))
	}

	if why := t.barred(s); why != "" {
		return record(notPublished(t, why))
	}
	if p, why := towardVerdict(t, s); why != "" {
		return record(notPublished(t, why))
	} else if p.exists() {
		return p
	}
	project, byTrain := s.Projects[t.Choice.Project], t.ByTrain(s)
	if !t.Ground.underWay() || !byTrain && t.Ground.Stands[messages.StandLanding] > 0 {
		return Plan{}
	}
	p := t.due(messages.StepPrepare)
	if last != nil && last.Push != nil && !last.cutShort() && last.Settings == project.Digest() && len(last.Train.Ahead) == 0 {
		p = t.due(messages.StepPush)
	}
	p.Due.Train = byTrain
	return p
}

// LetGo reports whether a push with the task's commit is under way, or has been and got no answer. It may land at any moment.
func (t *Task) LetGo() bool { return t.Pushing() || t.Goal.With != "" || t.Goal.Sent || t.Unanswered }

// Pushing is LetGo for the task's own push.
func (t *Task) Pushing() bool {
	switch last := t.lastTry(); {
	case last == nil || last.Kind != messages.StepPush:
		return false
	case last.Fault == messages.FaultUnsure: // the remote has answered, and may yet think better of it
		return t.hopeless() == ""
	default:
		return last.Outcome == "" || last.cutShort()
	}
}

// barred says why the publication may not go on under today's settings, if it may not.
func (t *Task) barred(s *policy.Settings) string {
	_, known := s.Projects[t.Choice.Project]
	switch {
	case !known:
		return fmt.Sprintf("the configuration no longer has the project %.64q", t.Choice.Project)
	case t.adrift(), t.Approval == nil && t.Ground.Stands[messages.StandWorking] > 0:
		return "a task that it builds on was reworked, so it is checked again and needs another approval"
	case t.Goal.Draft && !t.mayDraft(s):
		return "it no longer qualifies for a draft pull request, so it awaits a person's approval"
	case t.Goal.Draft:
		return ""
	case t.Approval == nil:
		return "the project's check has changed, and " + cmp.Or(t.Change().Obstacle(), "the approval is void")
	case t.Approval.Despite != "" && t.Approval.Tier != messages.Owner && t.goesToProjectBranch(s):
		return ownerForces
	}
	return ""
}

const ownerForces = "forcing a change onto the project's own branch takes an owner"

func (t *Task) goesToProjectBranch(s *policy.Settings) bool {
	return s.Projects[t.Choice.Project].Publish == messages.PublishPush && t.Pull() == nil && !t.Local()
}

// mayDraft reports whether the change goes to the forge for review, with nobody's approval.
func (t *Task) mayDraft(s *policy.Settings) bool {
	project := s.Projects[t.Choice.Project]
	return project.ForgeReview && project.Publish == messages.PublishPR && t.Change().plainGreen() &&
		t.Ground.firm() && !t.adrift()
}

func notPublished(t *Task, reason string) messages.Event {
	e := messages.Event{Type: messages.PublishFailed, Reason: reason, Decision: &messages.Decision{Stale: t.Change().Stale}}
	if t.Unanswered {
		e.Reason = "an earlier push got no answer, and may have landed; " + reason
	}
	e.Reason = messages.Head(e.Reason, messages.MaxReason)
	if last := t.lastTry(); last != nil && last.Kind == messages.StepPrepare && last.Reason == reason && last.Push == nil {
		e.Check = last.Check
	}
	return e
}
