package step

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
)

// maxNamed is the most files that a prompt names in one list.
const maxNamed = 50

// A briefing is what a prompt needs to know beyond the assignment.
type briefing struct {
	base      string
	conflicts git.Conflict
	changelog bool   // the project keeps one
	out       string // $MUSTER_OUT
}

// reasons say why there is another run, and headings introduce what a note has to add.
var (
	reasons = map[messages.NoteKind]string{
		messages.NoteDelegation: "Another worker has handed this task on to you.",
		messages.NoteRework:     "A reviewer has looked at the result of this task, and asks for more work on it.",
		messages.NoteFailedCheck: "An earlier run of this task made a change that fails the project's check. " +
			"Make it pass, without weakening the check.",
	}
	headings = map[messages.NoteKind]string{
		messages.NoteRework:      "The feedback to act on:",
		messages.NoteComments:    "What was said on the pull request, to act on:",
		messages.NoteFailedCheck: "The end of the check's output:",
	}
)

// prompts returns what to tell a fresh session, and one that already knows the task.
func prompts(a *messages.Assignment, text string, b briefing) (fresh, resumed string) {
	var news []string
	said := map[messages.NoteKind]bool{}
	for _, note := range a.Notes {
		if reasons[note.Kind] != "" && !said[note.Kind] {
			news, said[note.Kind] = append(news, reasons[note.Kind]), true
		}
	}
	news = append(news, workSoFar(a, b)...)
	for _, flag := range a.LeftOut.AllFlags() {
		news = append(news, "Some of the earlier work is not in the files: "+flag.Detail+". It is kept as a patch in "+
			"$MUSTER_OUT/"+leftOutFile+". Bring back what the task needs, if a commit can hold it.")
	}
	for _, note := range a.Notes {
		if note.Text != "" {
			news = append(news, headings[note.Kind]+"\n\n"+note.Text)
		}
	}
	if b.changelog && a.PullBranch != "" {
		news = append(news, "CHANGELOG.md has the task's entries already, if it had any. "+
			"Edit them there if your work outdates them.")
	} else if b.changelog {
		news = append(news, "This project keeps a CHANGELOG.md. Do not edit it. If users would notice your change, "+
			"write its entries, in that file's style and for the whole task, to $MUSTER_OUT/changelog.md ("+
			filepath.Join(b.out, "changelog.md")+").")
	}
	return strings.Join(append([]string{text}, news...), "\n\n"), strings.Join(append(news, "Finish the task."), "\n\n")
}

// workSoFar says what the agent finds in the worktree.
func workSoFar(a *messages.Assignment, b briefing) (news []string) {
	if a.Interrupted && a.From != nil {
		news = append(news, "An earlier run of this task was interrupted. Carry on from its unfinished work.")
	}
	if a.PullBranch != "" {
		news = append(news, "The task has an open pull request. Its head is checked out, with the task's earlier work "+
			"and whatever others have added: `git log` shows both.")
	}
	if a.From == nil {
		return news
	}
	var paths []string
	for _, file := range a.From.Stat.Paths {
		paths = append(paths, file.Path)
	}
	news = append(news, fmt.Sprintf("The work so far is already in the files, and `git diff %s` shows it (%s: %s).",
		b.base, &a.From.Stat, check.Some(paths, maxNamed)))
	if a.From.Base != b.base {
		news = append(news, "The branch has moved since, and that work was moved onto it.")
	}
	if len(b.conflicts) > 0 {
		news = append(news, "That left conflicts, which you must resolve. Between the conflict markers, the branch's "+
			"side comes first and the task's second. They are in: "+check.Some(b.conflicts, maxNamed)+".")
	}
	return news
}
