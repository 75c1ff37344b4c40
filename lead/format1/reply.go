package format1

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// maxMessageAnswer leaves a reply, which also holds the whole answer, inside a
// stock server's message limit.
const maxMessageAnswer = 16 << 10

// foldReply queues a reply if the event is one that the person who asked should hear of.
func (f *Fleet) foldReply(t *task, before messages.State, e *messages.Event) {
	var message string
	switch {
	case t.State != before:
		message = describe(&t.Task, before, cmp.Or(e.Reason, "it is being reworked."))
	case e.Type == messages.TaskRouted && e.Fallback && t.Request.Target != "" && t.Request.Target != e.Worker:
		message = fmt.Sprintf("Task %s goes to %s, not %s: %s", t.ID, e.Worker, t.Request.Target, e.Reason)
	case e.Type == messages.TaskOverdue:
		message = fmt.Sprintf("Task %s has waited for ten minutes: %s", t.ID, e.Reason)
	case e.Type == messages.PublishFailed:
		message = fmt.Sprintf("Task %s was not published: %s", t.ID, e.Reason)
	default:
		return
	}
	reply := messages.Reply{Task: t.Task, Seq: e.Seq, ReplyTo: t.Request.ReplyTo, Message: message}
	reply.History = slices.Clone(t.History)
	f.Replies = append(f.Replies, reply)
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
	case messages.Ready:
		news = fmt.Sprintf("is ready for review: %s; %s.", t.Stat, verdicts[t.Verify.Status])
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
	case messages.Shipped:
		news = fmt.Sprintf("is published as %.12s on %s.", t.Published.Commit, t.Published.Branch)
	case messages.Failed:
		news = "failed: " + reason
	case messages.Refused:
		news = "was refused: " + reason
	default:
		news = "was " + string(t.State) + "."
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
	messages.NoCheck:     "it was not checked",
}
