package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// An action is what a button of a task's page does. If it has words for done, and the
// task was in the inbox, the next item then opens.
type action struct {
	command messages.Command
	done    string
}

var actions = map[string]action{
	"approve":         {messages.Command{Verb: messages.Approve}, "approved"},
	"approve-publish": {messages.Command{Verb: messages.Approve, Publish: true}, "approved, and being published"},
	// Unlike messages.Publish, this names a tree.
	"publish":         {messages.Command{Verb: messages.Approve, Publish: true}, "being published"},
	"reply":           {messages.Command{Verb: messages.Rework}, "back with the agent"},
	"reject":          {messages.Command{Verb: messages.Reject}, "rejected"},
	"discard":         {messages.Command{Verb: messages.Discard}, "discarded"},
	"cancel":          {messages.Command{Verb: messages.Cancel}, "cancelled"},
	"recheck":         {command: messages.Command{Verb: messages.CheckAgain}},
	"recheck-secrets": {command: messages.Command{Verb: messages.CheckAgain, Secrets: true}},
	"pick":            {command: messages.Command{Verb: messages.Pick}}, // followed by the number of a run
}

// decide carries out a button's action.
func (p *taskPages) decide(v *visit, f form) (page, error) {
	task, err := v.task()
	if err != nil {
		return page{}, err
	}
	name, run, _ := strings.Cut(f.Get("action"), " ")
	command := actions[name].command
	command.Task, command.Run = task.ID, number(run)
	if command.Verb == messages.Rework {
		err = fillReply(v, f, task, &command)
	} else {
		err = fillDecision(v, f, task, &command)
	}
	var effect messages.Effect
	if err == nil {
		effect, err = v.client.Do(v.Context(), command)
	}
	switch {
	case err != nil:
		shown, pageErr := p.render(v, task, f.Get("feedback"))
		return shown.with(err), pageErr
	case actions[name].done == "" || needOf(task) == needsNothing:
		// A reply to a final task starts a new one.
		return page{redirect: "/tasks/" + cmp.Or(effect.Task, task).ID}, nil
	default:
		return page{redirect: fmt.Sprintf("%s?did=%s&to=%s", nextAfter(v, task), name, task.ID)}, nil
	}
}

// fillDecision refuses a decision about another change than the page showed.
func fillDecision(v *visit, f form, task *messages.Task, c *messages.Command) error {
	refuse := messages.ErrRefused.Errorf
	switch runs := f.Get("runs"); {
	case c.Verb == "", c.Verb == messages.Approve && f.Get("tree") == "":
		return messages.ErrInvalid.Errorf("the form names no action, or no tree to approve")
	case strings.TrimSpace(f.Get("feedback")) != "" && v.Header.Get(headerScript) == "":
		return refuse("nothing was done, since you have typed a reply. Send it or clear it first")
	case c.Verb == messages.Cancel:
		return nil
	case working(task):
		return refuse("nothing was done: %s asked for rework meanwhile, and the agent is at it", lastToAsk(task))
	// The lead compares too, but to it no tree means any. Another run may have only redrafted the commit message.
	case f.Get("tree") != string(task.Tree), runs != "" && number(runs) != task.Runs:
		return refuse("nothing was done: the change is no longer the one that you were shown. This page now has the new one")
	}
	// The tick is for approving. With a rejection, force would close a push that may have landed.
	c.Tree, c.Force = f.Get("tree"), c.Verb == messages.Approve && f.Has("force")
	return nil
}

// working reports whether the agent's part is still to end.
func working(t *messages.Task) bool { return t.State == messages.Queued || t.State == messages.Running }

func lastToAsk(t *messages.Task) string {
	for _, note := range slices.Backward(t.Conversation) {
		if note.Kind == messages.NoteRework && note.By != "" {
			return note.By
		}
	}
	return "someone"
}

// A done says what a form has just done, on the page that follows.
type done struct {
	Task  string // or else
	Count int    // of tasks
	What  string
}

func doneOf(query url.Values) done {
	d := done{Count: number(query.Get("count")), What: actions[query.Get("did")].done}
	if id := number(query.Get("to")); id > 0 {
		d.Task = fmt.Sprint(id)
	}
	return d
}
