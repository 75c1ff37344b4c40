package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/messages"
)

// noteVerbs says what whoever made a note did.
var noteVerbs = map[messages.NoteKind]string{
	messages.NoteRequest:     "asked, in an earlier task",
	messages.NoteAddition:    "added",
	messages.NoteAnswer:      "answered",
	messages.NoteRework:      "replied",
	messages.NotePull:        "found the pull request in trouble",
	messages.NoteComments:    "passed on the pull request's comments",
	messages.NoteQuestion:    "asked",
	messages.NoteResult:      "said",
	messages.NoteFailedCheck: "passed on what the check found",
	messages.NoteFindings:    "passed on the reviewer's findings",
	messages.NoteDelegation:  "handed the task on",
}

// speaker says who made a note, and what it is.
func speaker(n messages.Note) string {
	return cmp.Or(n.By, "muster") + " " + cmp.Or(noteVerbs[n.Kind], string(n.Kind))
}

// conversation prints all that people and agents said. Of a program's output, it prints the start.
func (p *Printer) conversation(t *messages.Task) {
	notes := t.Conversation
	for t.Question != "" && len(notes) > 0 && notes[len(notes)-1].Kind == messages.NoteQuestion {
		notes = notes[:len(notes)-1] // it has a section of its own
	}
	if len(notes) == 0 {
		return
	}
	p.Printf("\n%s\n", Bold.Of("Conversation"))
	for _, note := range notes {
		p.Printf("  %s %s\n", Cyan.Of(speaker(note)), Dim.Of(note.Time.Local().Format(time.DateTime)))
		text := note.Text
		if note.Kind == messages.NoteFailedCheck {
			text = firstLines(text, outputLines)
		}
		if strings.TrimSpace(text) != "" {
			p.Block("    ", text)
		}
		if len(note.Attachments) > 0 {
			p.Printf("    %s %s\n", Dim.Of("Attached:"), attached(note.Attachments))
		}
	}
}

func attached(files []messages.Attachment) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = fmt.Sprintf("%s (%s)", file.Name, size(file.Sum.Size()))
	}
	return strings.Join(names, ", ")
}

func size(bytes int64) string {
	switch {
	case bytes < 1<<10:
		return Count(int(bytes), "byte")
	case bytes < 1<<20:
		return fmt.Sprintf("%d KiB", bytes>>10)
	default:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
}
