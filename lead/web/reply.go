package web

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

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
