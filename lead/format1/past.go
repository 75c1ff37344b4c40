package format1

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// The past is what a task's state had overwritten, as far as the log still tells of it.
type past struct {
	changes map[int]*flow.Change // by run; their blobs were kept
	last    *flow.Change         // what a check would be about
	notes   []flow.Note
}

var noteKinds = map[messages.EventType]messages.NoteKind{
	messages.ReviewRework:   messages.NoteRework,
	messages.ReviewComments: messages.NoteComments,
	messages.TaskEscalated:  messages.NoteFailedCheck,
	messages.TaskDelegated:  messages.NoteDelegation,
}

// HasPast reports whether any task may have something to recall.
func (f *Fleet) HasPast() bool {
	for _, t := range f.tasks {
		if t.After != "" || t.Request.Own != nil {
			return true
		}
	}
	return false
}

var telling = [][]byte{
	[]byte(`"diffstat":`), []byte(`"type":"verify.finished"`), []byte(`"feedback":`),
	[]byte(`"type":"review.comments"`), []byte(`"type":"task.delegated"`),
}

// Skim takes from a line of the log what today's events have no field for, and
// reports whether Recall may have a use for its event. It spares decoding the rest.
func (f *Fleet) Skim(line []byte) bool {
	f.readEscalation(line)
	return slices.ContainsFunc(telling, func(sign []byte) bool { return bytes.Contains(line, sign) })
}

// Recall takes the events that the log still holds, in order, once all have been applied.
func (f *Fleet) Recall(e *messages.Event) {
	t := f.tasks[e.Task]
	if t == nil {
		return
	}
	switch p := &t.past; {
	case noteKinds[e.Type] != "":
		d := cmp.Or(e.Decision, &messages.Decision{})
		note := messages.Note{Kind: noteKinds[e.Type], By: e.By, Time: e.Time, Text: d.Feedback, Key: d.Key}
		p.notes = append(p.notes, flow.Note{Note: note, Done: true})
	case e.Type == messages.RunCheckpointed:
		p.keep(e.Checkpoint, &messages.Result{})
	case e.Type == messages.RunFinished && e.Change != nil:
		p.keep(e.Change, e.Result)
	case e.Type == messages.VerifyFinished && e.Status != messages.NoCheck && p.last != nil:
		p.last.Verdict = &flow.Verdict{Check: *e.Check}
	}
}

func (p *past) keep(made *messages.Change, r *messages.Result) {
	if p.changes == nil {
		p.changes = map[int]*flow.Change{}
	}
	c := p.changes[made.Run]
	if c == nil || !c.Is(made) { // else a later run has only checked it, or handed it back
		before := cmp.Or(p.last, &flow.Change{})
		c = &flow.Change{Change: *made, Answer: cmp.Or(r.Answer, before.Answer)}
		c.Flags, c.Changelog = r.Flags, cmp.Or(r.Changelog, before.Changelog)
	}
	p.changes[made.Run], p.last = c, c
}

// conversation returns the task's notes. What the state says and the log no longer tells, it makes up without a name.
func (t *task) conversation() []flow.Note {
	notes := slices.Clone(t.past.notes)
	unsaid := func(kind messages.NoteKind) flow.Note {
		return flow.Note{Note: messages.Note{Kind: kind, Time: t.Updated}, Done: true}
	}

	// Feedback is the texts of the last notes, joined.
	first, pending := len(notes), t.Feedback
	for first > 0 && pending != "" {
		rest, ends := strings.CutSuffix(pending, strings.TrimSpace(notes[first-1].Text))
		if !ends {
			break
		}
		first, pending = first-1, strings.TrimSpace(rest)
		notes[first].Done = false
	}
	if pending != "" {
		note := unsaid(messages.NoteRework)
		if t.Escalated && strings.HasPrefix(pending, "$ ") {
			note.Kind = messages.NoteFailedCheck
		} else if first == len(notes) {
			note.Key = t.ReworkKey
		}
		note.Text, note.Done = pending, false
		notes = slices.Insert(notes, first, note)
	}

	count := func(kind messages.NoteKind) (n int) {
		for _, note := range notes {
			if note.Kind == kind {
				n++
			}
		}
		return n
	}
	var earlier []flow.Note
	if t.Escalated && count(messages.NoteFailedCheck) == 0 {
		earlier = append(earlier, unsaid(messages.NoteFailedCheck))
	}
	for range t.Hops - count(messages.NoteDelegation) {
		earlier = append(earlier, unsaid(messages.NoteDelegation))
	}
	if t.ReworkKey != "" && count(messages.NoteRework) == 0 {
		earlier = append(earlier, unsaid(messages.NoteRework))
		earlier[len(earlier)-1].Key = t.ReworkKey
	}
	notes = append(earlier, notes...)
	if t.After == afterDelegation && t.awaitsAgent() {
		last := &notes[len(notes)-1]
		last.Done = last.Done && last.Kind != messages.NoteDelegation
	}
	return notes
}

// awaitsAgent reports whether an agent has yet to finish what the task was last asked for.
func (t *task) awaitsAgent() bool {
	return (t.State == messages.Queued || t.State == messages.Running) && !t.CheckOnly
}
