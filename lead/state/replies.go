package state

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// maxMessageAnswer leaves a reply, which also holds the whole answer, inside a
// stock server's message limit.
const maxMessageAnswer = 16 << 10

// maxReplyRuns is how many of its latest runs a reply has, for the same reason. It has no conversation.
const maxReplyRuns = 100

// Replies holds those that are not known to be sent, oldest first.
type Replies struct{ unsent []messages.Reply }

// Unsent returns copies of those to events after seq.
func (r *Replies) Unsent(after uint64) []messages.Reply {
	if i := r.firstAfter(after); i < len(r.unsent) {
		return slices.Clone(r.unsent[i:])
	}
	return nil
}

// Sent drops those to events up to seq.
func (r *Replies) Sent(seq uint64) {
	n := r.firstAfter(seq)
	clear(r.unsent[:n])
	r.unsent = r.unsent[n:]
}

func (r *Replies) firstAfter(seq uint64) int {
	return sort.Search(len(r.unsent), func(i int) bool { return r.unsent[i].Seq > seq })
}

// fold queues a reply if the event is one that the person who asked should hear of.
func (r *Replies) fold(t *Task, before messages.State, pullWas string, e *messages.Event) {
	var message string
	switch target := t.Request.Target; {
	case e.Type == messages.PublishFailed:
		message = fmt.Sprintf("Task %s was not published: %s", t.ID, e.Reason)
	case e.Type == messages.PullStuck:
		message = fmt.Sprintf("The pull request of task %s needs a person: %s", t.ID, e.Reason)
	case t.State() != before:
	case e.Type == messages.PullChanged && before == messages.PROpen && t.Following.Status.String() != pullWas:
	case e.Type == messages.TaskFooting && e.Footing.Stand == messages.StandStalled, e.Type == messages.PublishStarted && t.Held():
		message = fmt.Sprintf("Task %s waits: %s", t.ID, t.Awaits())
	case e.Type == messages.TaskRouted && e.Fallback && target != "" && target != e.Worker:
		message = fmt.Sprintf("Task %s goes to %s, not %s: %s", t.ID, e.Worker, target, e.Reason)
	case e.Type == messages.TaskOverdue:
		message = fmt.Sprintf("Task %s has waited for ten minutes: %s", t.ID, e.Reason)
	default:
		return
	}
	view := t.view()
	view.Reason = cmp.Or(view.Reason, messages.Nullable(e.Reason))
	view.Actions = bridgeActions(t)
	view.Conversation, view.History = nil, view.History[max(0, len(view.History)-maxReplyRuns):]
	if message == "" {
		message = describe(&view, before, cmp.Or(e.Reason, "it is being reworked."))
	}
	r.unsent = append(r.unsent, messages.Reply{Task: view, Seq: e.Seq, ReplyTo: t.Request.ReplyTo, Message: message})
}

// anyTeam are settings that admit a team, and know no project. A reply is the same whenever the log is replayed.
var anyTeam = policy.Defaults()

// bridgeActions returns what a person who may review could do with the task from a chat.
func bridgeActions(t *Task) []messages.Verb {
	return inChat(flow.Actions(&t.Task, anyTeam, flow.Caller{Source: t.Source, Tier: messages.Team, Reviews: true}))
}

// inChat drops the actions that a bridge cannot pass on.
func inChat(actions []messages.Verb) []messages.Verb {
	return slices.DeleteFunc(actions, func(verb messages.Verb) bool {
		return !slices.Contains(bridgeVerbs, verb) && verb != messages.Publish
	})
}

func describe(t *messages.Task, before messages.State, reason string) string {
	var news string
	switch t.State {
	case messages.Queued:
		news = "is accepted."
		if before != "" {
			news = "is queued again: " + reason
		}
	case messages.Running:
		news = fmt.Sprintf("has started on %s.", t.Worker)
		if len(t.Copies) > 0 {
			news = "runs as tasks " + strings.Join(t.Copies, ", ") + "."
		}
	case messages.Verifying:
		news = "has a change, which is being checked."
		if !before.Active() {
			news = "is being checked again."
		}
	case messages.Asked:
		news = "has a question:\n\n" + t.Question
	case messages.Ready:
		if t.Stat == nil {
			news = "is open, with no change: " + reason
			break
		}
		news = fmt.Sprintf("is ready for review: %s; %s.", t.Stat, verdicts[t.Verify.Status])
		if t.Verify.Status == messages.NoCheck {
			news = fmt.Sprintf("was not checked, since its project has no check. It is ready for review: %s.", t.Stat)
		}
		if t.Verify.NoWorse() {
			news = strings.TrimSuffix(news, ".") + ", but no worse than on the base."
		}
		if t.Verify.Tests.Told() {
			news += fmt.Sprintf(" Tests: %s.", t.Verify.Tests)
		}
		if len(t.Flags) > 0 {
			news += " Flags: " + strings.Join(t.Flags, ", ") + "."
		}
	case messages.Done:
		news = "is done; nothing changed."
		if len(t.Copies) > 0 {
			news = "is done."
		}
	case messages.PROpen:
		news = "has a pull request: " + t.Published.URL
		if status := t.PullStatus.String(); status != "" {
			news += " (" + status + ")"
		}
	case messages.Shipped:
		news = fmt.Sprintf("is published as %.12s on %s.", t.Published.Commit, t.Published.Branch)
	case messages.Failed:
		news = "failed: " + reason
	case messages.Refused:
		news = "was refused: " + reason
	default:
		news = "was " + string(t.State) + "."
	}
	if len(t.Blocked) > 0 && (t.State == messages.Ready || t.State == messages.Done || t.State == messages.Failed) {
		news += "\nBlocked: " + strings.Join(t.Blocked, ", ") + ". " + t.Allowance()
	}
	if (t.State == messages.Ready || t.State == messages.Done) && t.Answer != "" {
		news += "\n\n" + messages.Head(string(t.Answer), maxMessageAnswer)
	}
	return "Task " + t.ID + " " + news
}

var verdicts = map[messages.Status]string{
	messages.Passed:      "the check passed",
	messages.CheckFailed: "the check failed",
	messages.TimedOut:    "the check timed out",
	messages.Unable:      "the check could not judge it",
}
