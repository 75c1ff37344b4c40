package step

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// retold introduces each kind of note that has been dealt with.
var retold = map[messages.NoteKind]string{
	messages.NoteRequest:     "An earlier task's request",
	messages.NoteAddition:    "Added to the request",
	messages.NoteAnswer:      "The answer",
	messages.NoteRework:      "Feedback",
	messages.NoteComments:    "Said on the pull request",
	messages.NotePull:        "What was wrong with the pull request",
	messages.NoteQuestion:    "The agent asked",
	messages.NoteResult:      "The agent said",
	messages.NoteFailedCheck: "The check said of an earlier change",
	messages.NoteFindings:    "A reviewing agent found in an earlier change",
}

// background returns the request, with what was said before for an agent that was not there.
// With nothing said, it is the request alone.
func background(text string, earlier []messages.Note, files fileNames) string {
	var said []string
	for _, note := range earlier {
		if body := noteText(note, files); body != "" {
			heading := cmp.Or(retold[note.Kind], string(note.Kind))
			if note.By != "" {
				heading += " (" + note.By + ")"
			}
			said = append(said, heading+":\n\n"+quoted(body))
		}
	}
	history := strings.Join(said, "\n\n")
	switch {
	case history == "":
		return text
	case slices.ContainsFunc(earlier, func(n messages.Note) bool { return n.Kind == messages.NoteRequest }):
		// The request may make no sense without it, as in "then do that".
		return "This task follows up an earlier one. The conversation so far, oldest first:\n\n" + history +
			"\n\nThis task's request:\n\n" + text
	default:
		return text + "\n\nThe conversation since, oldest first. Earlier runs have acted on it:\n\n" + history
	}
}

// noteText returns what a note says, and which files came with it.
func noteText(note messages.Note, files fileNames) string {
	names := files.of(note.Attachments)
	if len(names) == 0 {
		return note.Text
	}
	return strings.TrimLeft(note.Text+"\n\nAttached, in $MUSTER_IN: "+strings.Join(names, ", "), "\n")
}

// quoted sets a text apart from the words around it.
func quoted(text string) string {
	return "> " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n> ")
}

// attached names the task's files, if it has any.
func attached(in inbound) []string {
	if len(in.files.distinct) == 0 {
		return nil
	}
	var list strings.Builder
	for _, f := range in.files.distinct {
		fmt.Fprintf(&list, "\n- %s/%s", in.inside, f.Name)
	}
	return []string{"These files are attached, in the read-only folder $MUSTER_IN. They are not in the repository:\n" +
		list.String()}
}

// openQuestions tells a candidate what the answer is to, since another may have asked.
func openQuestions(a *messages.Assignment, notes []messages.Note) (asked []string) {
	if a.Candidate == 0 || len(notes) == 0 || notes[0].Kind != messages.NoteAnswer {
		return nil
	}
	for _, note := range slices.Backward(a.Earlier) {
		if note.Kind != messages.NoteQuestion {
			break
		}
		asked = slices.Insert(asked, 0, "The question, yours or another agent's:\n\n"+quoted(note.Text))
	}
	return asked
}
