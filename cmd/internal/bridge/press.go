package bridge

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
)

// A button's data is three words: a verb, a task and a tree; pickProject, a mention and a choice's index;
// or pickRun, a task and a run.
const (
	pickProject = "pick"
	pickRun     = "use"
)

const stale = "This button is out of date."

// decision binds a button to the tree on its card. 40 digits of a longer id leave it within 64 bytes.
func decision(label string, verb messages.Verb, task string, tree messages.Nullable) Button {
	return Button{label, fmt.Sprintf("%s %s %.40s", verb, task, tree)}
}

// Pressed acts on a button, and returns a note for that person alone if nothing
// was done. After an error the bridge must stop.
func (b *Bridge) Pressed(ctx context.Context, p Press) (note string, err error) {
	words := strings.Split(p.Data, " ")
	switch {
	case len(words) != 3:
		return stale, nil
	case words[0] == pickProject:
		return b.picked(ctx, p, words[1], words[2])
	}
	r := messages.Review{Action: messages.Verb(words[0]), Task: words[1], Tree: words[2], Sender: p.Sender}
	if words[0] == pickRun {
		r.Action, r.Tree = messages.Pick, ""
		r.Run, _ = strconv.Atoi(words[2]) // the lead refuses run 0
	} else if !slices.Contains([]messages.Verb{messages.Approve, messages.Reject, messages.Cancel}, r.Action) {
		return stale, nil
	}
	_, refusal, err := b.review(ctx, r)
	if refusal != nil {
		note = "Not done: " + refusal.Error()
	}
	return note, err
}

func (b *Bridge) picked(ctx context.Context, p Press, mention, choice string) (note string, err error) {
	r := b.store.get(b.key(p.Channel, mention))
	i, _ := strconv.Atoi(choice) // they count from 1
	switch {
	case r.Pending == nil || i < 1 || i > len(r.Pending.Choices):
		return stale, nil
	case r.Pending.Submission.Sender != p.Sender:
		return "Only the person who asked can pick the project.", nil
	}
	s := r.Pending.Submission
	s.Project, s.Tier = r.Pending.Choices[i-1], b.tier(p.Sender)
	return "", b.submit(ctx, r.Place, s, true)
}
