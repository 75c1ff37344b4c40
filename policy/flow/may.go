package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Caller is a person who gives a command or looks at a task.
type Caller struct {
	Name     string        // as events record it
	Source   string        // that they submit as
	Sender   string        // who they are within a bridge's source
	Tier     messages.Tier // the highest that they have
	Operator bool
	Reviews  bool // their bridge may pass on decisions
}

// Operator returns a caller who may do all that a task's state allows.
func Operator(name string) Caller {
	return Caller{Name: name, Source: messages.SourceCLI, Tier: messages.Owner, Operator: true}
}

// verbs lists what people do with a task, in the order in which they are offered.
var verbs = []messages.Verb{
	messages.Approve, messages.Publish, messages.Rework, messages.CheckAgain, messages.Pick, messages.Amend,
	messages.Reject, messages.Discard, messages.Cancel,
}

var anyChange = &messages.Change{Base: "any", Tree: "any", Foreign: messages.UploadPrefix + "any.patch"}

// Actions returns each verb that May allows in some form, and that would change something.
func Actions(t *Task, s *policy.Settings, who Caller) (actions []messages.Verb) {
	if t.State().Final() {
		return nil // a reply starts a new task, which is for admission to allow
	}
	for _, verb := range verbs {
		c := messages.Command{Verb: verb, Force: verb == messages.Approve, Feedback: "any", Change: anyChange}
		for i := range t.Changes {
			if t.Changes[i].Run != t.Current {
				c.Run = t.Changes[i].Run
			}
		}
		if !t.repeats(who, &c) && May(t, s, who, &c) == nil {
			actions = append(actions, verb)
		}
	}
	return actions
}

// May returns why the caller may not give a command about a task that is not final, or nil.
func May(t *Task, s *policy.Settings, who Caller, c *messages.Command) error {
	if err := t.entitles(s, who, c); err != nil {
		return err
	}
	if t.repeats(who, c) {
		if c.Verb == messages.Rework || c.Verb == messages.Amend {
			return nil
		}
		return t.hasTree(c.Tree)
	}
	switch c.Verb {
	case messages.Cancel:
		return t.mayCancel(who, c)
	case messages.Reject, messages.Discard:
		return cmp.Or(t.openToNo(who, c), t.hasTree(c.Tree))
	case messages.Rework:
		if t.Goal.Aim == Work {
			return cmp.Or(t.hasTree(c.Tree), t.mayRework(c))
		}
		return cmp.Or(t.openToNo(who, c), t.hasTree(c.Tree), t.mayRework(c))
	case messages.Amend:
		return cmp.Or(t.atRest(Judge), t.hasTree(c.Tree), t.mayAmend(c.Change))
	case messages.Approve:
		return cmp.Or(t.atRest(Publish), t.hasTree(c.Tree), t.mayApprove(s, who, c))
	case messages.Publish:
		return t.mayPublish()
	case messages.CheckAgain:
		return cmp.Or(t.atRest(Judge), t.hasTree(c.Tree), t.mayCheck())
	case messages.Pick:
		return cmp.Or(t.atRest(Judge), t.mayPick(c.Run))
	default:
		return messages.ErrInvalid.Errorf("there is no command %.40q", c.Verb)
	}
}

func refuse(format string, args ...any) error { return messages.ErrRefused.Errorf(format, args...) }

// entitles is the part of May that depends on who asks.
func (t *Task) entitles(s *policy.Settings, who Caller, c *messages.Command) error {
	if who.Operator || c.Verb == messages.Cancel && who.Source == t.Source && who.Sender == "" {
		return nil
	}
	// Whoever may ask for a task may add to their own request, and answer its agent.
	submitter := who.Source == t.Source && (who.Sender == "" || who.Sender == t.Request.Sender)
	if submitter && c.Verb == messages.Rework && (t.Goal.Aim == Work || t.State() == messages.Asked) {
		if s.Admits(who.Source, t.Choice.Project, who.Tier) == nil {
			return nil
		}
	}
	if who.Sender != "" && !who.Reviews {
		return refuse("source %s may not pass on reviews: set `sources.%[1]s.review: true` in muster.yaml", who.Source)
	}
	if err := s.MayReview(t.Choice.Project, who.Tier); err != nil {
		return refuse("%v", err)
	}
	if c.Secrets && who.Tier != messages.Owner {
		return refuse("only an owner can give setup's secrets to a change")
	}
	needsWorker := c.Verb == messages.Amend || c.Verb == messages.Rework || c.Verb == messages.CheckAgain || c.Verb == messages.Publish || c.Publish
	if needsWorker && t.Local() {
		return refuse("task %s came from `muster run`, so only an operator's command on that machine can take it up", t.ID)
	}
	return nil
}

// repeats reports whether the command's effect holds already.
func (t *Task) repeats(who Caller, c *messages.Command) bool {
	switch c.Verb {
	case messages.Rework:
		return c.Key != "" && slices.ContainsFunc(t.Notes, func(n Note) bool { return n.Key == c.Key })
	case messages.Amend:
		current := t.Change()
		return current != nil && c.Change != nil && current.Tree == c.Change.Tree && current.Base == c.Change.Base && t.Goal.Aim != Work &&
			t.State() != messages.Failed && t.State() != messages.Asked
	case messages.Approve:
		if t.Approval == nil {
			return t.State() == messages.PROpen
		}
		ownerConfirms := c.Force && t.Approval.Despite != "" && t.Approval.Tier != messages.Owner && who.Tier == messages.Owner
		return !ownerConfirms
	case messages.Publish:
		underWay := t.Goal.Aim == Publish && (c.Own == "" && !t.Local() || c.Own != "" && c.Own == t.Goal.Own)
		return underWay || t.State() == messages.PROpen
	case messages.CheckAgain:
		return t.Goal.Aim == Judge && t.Goal.Move && t.Goal.Secrets == c.Secrets && c.Own != "" && c.Own == t.Goal.Own
	case messages.Pick:
		return c.Run != 0 && c.Run == t.Current && t.Goal.Aim != Work && t.State() != messages.Failed && t.State() != messages.Asked
	default:
		return false
	}
}

// atRest refuses while the task has a goal, but for one with the given aim.
func (t *Task) atRest(except Aim) error {
	switch t.Goal.Aim {
	case "", except:
		return nil
	case Publish:
		return refuse("task %s is being published; wait for that to end", t.ID)
	case Judge:
		return refuse("task %s is being checked again; wait for its verdict, as `muster recheck %[1]s --wait` does", t.ID)
	default:
		return refuse("task %s is %s; wait for it, or stop it with `muster cancel %[1]s`", t.ID, t.State())
	}
}

// openToNo refuses a no that the task cannot honour: nothing may land after one.
func (t *Task) openToNo(who Caller, c *messages.Command) error {
	if t.Goal.Aim == Work {
		return t.atRest("")
	}
	if !t.LetGo() {
		return nil
	}
	gone := !t.AtRemote()
	closes := c.Verb == messages.Reject || c.Verb == messages.Discard
	switch {
	case gone && closes && c.Force && who.Tier == messages.Owner:
		return nil
	case !gone, t.Goal.With != "":
		return TooLate(t)
	default:
		return refuse("the push of task %s may have landed, and the remote has not answered. If the remote is gone, "+
			"an owner's `muster discard %[1]s --force` closes the task as one that may have landed", t.ID)
	}
}

// AtRemote reports whether a worker is at the task's push, with a remote that does not count as gone.
// That does once a push has found it so, or while no worker will even try.
func (t *Task) AtRemote() bool {
	answered := t.latest(func(s *Step) bool { return s.Outcome != "" })
	return t.Pushing() && t.Busy() && (answered.Kind != messages.StepPush || answered.Fault != messages.FaultSure)
}

// TooLate refuses a no about a task whose commit is being pushed.
func TooLate(t *Task) error {
	return refuse("task %s is being pushed, so it is too late to call that off; the remote's answer decides", t.ID)
}

func (t *Task) mayCancel(who Caller, c *messages.Command) error {
	switch t.Goal.Aim {
	case "":
		return refuse("task %s is %s, so there is nothing to stop; `muster discard %[1]s` drops it", t.ID, t.State())
	case Publish:
		return t.openToNo(who, c)
	default:
		return nil
	}
}

// shortestTree is how much of a tree's id a reviewer must give.
const shortestTree = 7

// hasTree refuses a decision about another tree than the task's. An empty one names any.
func (t *Task) hasTree(tree string) error {
	var current string
	if c := t.Change(); c != nil {
		current = c.Tree
	}
	switch {
	case tree != "" && len(tree) < min(shortestTree, len(current)):
		return messages.ErrInvalid.Errorf("give at least %d characters of the tree's id", shortestTree)
	case !strings.HasPrefix(current, tree):
		return refuse("the tree of task %s is now %.12s, not %.12s; look at the change again", t.ID, cmp.Or(current, "none"), tree)
	}
	return nil
}

func (t *Task) mayRework(c *messages.Command) error {
	switch {
	case t.Copies.Fanned:
		return refuse("task %s is a fan-out; rework one of its copies", t.ID)
	case len(t.Notes) >= maxConversation:
		return refuse("the conversation of task %s has %d entries, which is the limit; close it, and reply to start a new task", t.ID, len(t.Notes))
	case len(c.Attachments) > 0 && len(t.attachments())+len(c.Attachments) > maxFiles:
		return refuse("task %s would have more than %d attached files, which is the limit", t.ID, maxFiles)
	}
	return CheckReply(c)
}

// maxFiles is how many files a task may have in all. Each run's assignment names them.
const maxFiles = 200

// maxConversation is how many notes a task may have before it takes no more replies.
const maxConversation = 500

// CheckReply refuses a reply that no task could take.
func CheckReply(c *messages.Command) error {
	switch err := messages.CheckAttachments(c.Attachments); {
	case err != nil:
		return messages.ErrInvalid.Errorf("%v", err)
	case strings.TrimSpace(c.Feedback) == "":
		return messages.ErrInvalid.Errorf("rework needs feedback: say what should change")
	case len(c.Feedback) > messages.MaxFeedback || len(c.Key) > messages.MaxField:
		return messages.ErrInvalid.Errorf("feedback may have %d bytes, and its key %d", messages.MaxFeedback, messages.MaxField)
	}
	return nil
}

func (t *Task) mayApprove(s *policy.Settings, who Caller, c *messages.Command) error {
	change := t.unpublished()
	switch {
	case t.Ending.State != messages.Ready:
		return refuse("task %s is %s, so it has no checked change to approve; rework, reject or discard it", t.ID, t.State())
	case change == nil:
		return refuse("task %s has no change to approve; `muster pick %[1]s --run N` brings back an earlier run's", t.ID)
	case change.Foreign != "":
		return refuse("no worker has taken in the amended change of task %s; `muster recheck %[1]s --wait` tries again", t.ID)
	case change.flagged(messages.FlagLeak):
		return refuse("the change of task %s holds a secret, so it cannot be published; rework or reject it", t.ID)
	case !t.Ground.firm():
		return refuse("task %s is not approved: %s", t.ID, t.Awaits())
	case t.adrift():
		return refuse("task %s could not be moved onto the tasks that it builds on; `muster rework %[1]s` has its agent do that", t.ID)
	case !t.judged(s):
		return refuse("the project's check has changed since task %s had its verdict; `muster recheck %[1]s --wait` gives it today's", t.ID)
	case change.Obstacle() == "":
		return nil
	case who.Tier != messages.Owner && t.goesToProjectBranch(s):
		return refuse("task %s is not approved: %s, and %s", t.ID, change.Obstacle(), ownerForces)
	case !c.Force:
		return refuse("task %s is not approved: %s. `muster approve %[1]s --force` approves it all the same", t.ID, change.Obstacle())
	}
	return nil
}

func (t *Task) mayPublish() error {
	if t.Goal.Aim == Publish || t.Approval != nil && t.Goal.Aim != Work && t.Ending.State == messages.Ready {
		return nil
	}
	return refuse("task %s is %s; only an approved change is published (`muster approve %[1]s`)", t.ID, t.State())
}

func (t *Task) mayCheck() error {
	switch {
	case t.Change() == nil:
		return refuse("task %s has no change to check", t.ID)
	case t.unpublished() == nil:
		return refuse("the change of task %s is in its pull request, where the forge checks it", t.ID)
	}
	return nil
}

func (t *Task) mayAmend(c *messages.Change) error {
	switch {
	case t.Choice.Project == "" || t.Copies.Fanned || t.racing():
		return refuse("task %s has no change to amend", t.ID)
	case c == nil || c.Base == "" || c.Tree == "" || !strings.HasPrefix(c.Foreign, messages.UploadPrefix) || !strings.HasSuffix(c.Foreign, ".patch"):
		return messages.ErrInvalid.Errorf("an amendment needs its base, its tree and its upload")
	}
	return nil
}

func (t *Task) mayPick(run int) error {
	switch {
	case t.changeOf(run) == nil:
		return messages.ErrInvalid.Errorf("task %s has no change from run %d; `muster show %[1]s` lists those that it has", t.ID, run)
	case run < t.PublishedRun:
		return refuse("the pull request of task %s holds the later work of run %d; rework it instead", t.ID, t.PublishedRun)
	}
	return nil
}
