package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
)

// maxMessageAnswer leaves a reply, which also holds the whole answer, inside a
// stock server's message limit.
const maxMessageAnswer = 16 << 10

// foldReply queues a reply if the event is one that the person who asked should hear of.
func (m *Machine) foldReply(t *task, before messages.State, e *messages.Event) {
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
	m.Replies = append(m.Replies, messages.Reply{Task: t.view(), Seq: e.Seq, ReplyTo: t.Request.ReplyTo, Message: message})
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

// overdueAfter is how long a task waits before its submitter is told why.
const overdueAfter = 10 * time.Minute

// TellOverdue tells the submitter of each task that has not started in time why, once.
// Numbers rise with time, so it looks at each task once.
func (m *Machine) TellOverdue() {
	var overdue []*task
	m.tasks.Ascend(m.overdue+1, func(number uint64, t *task) bool {
		if m.passing || m.now.Sub(t.Created) < overdueAfter || len(overdue) == placementsPerTurn {
			return false
		}
		m.overdue = number
		if t.waits() && !t.Overdue && m.Bridges[t.Source] {
			overdue = append(overdue, t)
		}
		return true
	})
	for _, t := range overdue {
		m.emitFor(t, messages.Event{Type: messages.TaskOverdue, Reason: string(m.show(t).Reason)})
	}
}

// Unsent returns the replies to events after seq that are not known to be sent.
func (m *Machine) Unsent(after uint64) []messages.Reply {
	first := len(m.Replies)
	for first > 0 && m.Replies[first-1].Seq > after {
		first--
	}
	return slices.Clone(m.Replies[first:])
}

// Sent drops the replies to events up to seq.
func (m *Machine) Sent(seq uint64) {
	for len(m.Replies) > 0 && m.Replies[0].Seq <= seq {
		m.Replies[0], m.Replies = messages.Reply{}, m.Replies[1:]
	}
}
