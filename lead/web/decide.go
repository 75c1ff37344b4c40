package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// An action is what a button of a task's page does. If it has words for done, the next item then opens.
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
	"cancel":          {command: messages.Command{Verb: messages.Cancel}},
	"recheck":         {command: messages.Command{Verb: messages.CheckAgain}},
	"recheck-secrets": {command: messages.Command{Verb: messages.CheckAgain, Secrets: true}},
	"pick":            {command: messages.Command{Verb: messages.Pick}}, // followed by the number of a run
}

// decide carries out a button's action.
func (p *taskPages) decide(v *visit) (page, error) {
	return withForm(v, func(f form) (page, error) {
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
	})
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

// fillReply names no tree: a reply holds whatever the change is by now, since each comment quotes its code.
func fillReply(v *visit, f form, task *messages.Task, c *messages.Command) (err error) {
	var comments []comment
	if list := f.Get("comments"); list != "" && json.Unmarshal([]byte(list), &comments) != nil {
		return messages.ErrInvalid.Errorf("the comments on lines cannot be read")
	}
	c.Feedback, c.Key = replyText(f.Get("feedback"), comments), f.key(v, "feedback", "comments")
	sent := slices.ContainsFunc(task.Conversation, func(n messages.Note) bool { return n.Key == c.Key })
	switch {
	case c.Feedback == "":
		return messages.ErrInvalid.Errorf("write a reply, or comment on a line")
	case len(c.Feedback) > messages.MaxFeedback:
		return messages.ErrInvalid.Errorf("the reply has %d KiB with its comments and their code, and may have %d; "+
			"shorten it, or attach the long part as a file", len(c.Feedback)>>10, messages.MaxFeedback>>10)
	case task.State.Final() && !f.Has("follow-up") && !sent:
		return messages.ErrRefused.Errorf("nothing was sent: the task is %s by now, so a reply starts a new task. "+
			"Send it again if you want that", task.State)
	}
	c.Attachments, err = f.attach(v)
	return err
}

// A comment is about some lines of a diff. The script gathers them.
type comment struct {
	Path    string `json:"path"`
	First   int    `json:"first"`
	Line    int    `json:"line"`
	Removed bool   `json:"removed"` // the numbers are those of the old side
	Code    string `json:"code"`
	Text    string `json:"text"`
}

// replyText joins a reply and its comments, as Markdown that suits both the agent and the conversation.
func replyText(text string, comments []comment) string {
	parts := []string{text}
	for _, c := range comments {
		if strings.TrimSpace(c.Text) == "" {
			continue
		}
		where := fmt.Sprint(c.Path, ":", c.Line)
		if c.First > 0 && c.First < c.Line {
			where = fmt.Sprint(c.Path, ":", c.First, "-", c.Line)
		}
		about := ""
		if c.Removed {
			about = ", which the change removes"
		}
		span, block := fence(where, 1), fence(c.Code, 3)
		parts = append(parts, fmt.Sprintf("On %s%s%[1]s%[3]s:\n%[4]s\n%[5]s\n%[4]s\n%[6]s",
			span, where, about, block, c.Code, strings.TrimSpace(c.Text)))
	}
	return strings.Trim(strings.TrimRight(strings.Join(parts, "\n\n"), " \t\n"), "\n")
}

// fence returns at least so many backticks, and more than the code has in a row.
func fence(code string, least int) string {
	longest, run := least-1, 0
	for _, c := range []byte(code) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", longest+1)
}
