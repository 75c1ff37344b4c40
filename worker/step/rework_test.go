package step_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestFirstPromptIsTheTextUnlessThereIsAChangelog(t *testing.T) {
	t.Parallel()
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	Equal(t, l.Run(Scripted("1", p, "cat")).Answer, "the prompt")
	Commit(t, p.Repo, "touch CHANGELOG.md")
	e := l.Run(Scripted("2", p, "cat; touch b; echo '- New.' >$MUSTER_OUT/changelog.md"))
	Has(t, e.Answer, "the prompt\n\nThis project keeps a CHANGELOG.md")
	Equal(t, strings.TrimSpace(e.Changelog), "- New.")
}

func TestReworkGoesOnAtTheSamePath(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	other := Scripted("9", p, "echo working; sleep 600")
	l.Assign(other)
	l.AwaitLog(other, "working")
	first := l.Run(Scripted("1", p, "pwd >where"))
	l.Stop(other)
	l.Ending(other)

	a := Scripted("1", p, `cat; [ "$(cat where)" = "$PWD" ]; touch more`)
	a.Run, a.From = 2, first.Change
	a.Notes = []messages.Note{{Kind: messages.NoteRework, Text: "Say 100% more."}}
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Outcome, " ", e.Change.Stat.Files), "ok 2")
	for _, words := range []string{"the prompt\n\nA reviewer", "`git diff " + first.Base + "`", ": where)", "Say 100% more."} {
		Has(t, e.Answer, words)
	}
}

func TestMoveLeavesConflictsForTheAgent(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	first := l.Run(Scripted("1", p, "echo mine >a; echo new >b"))
	moved := Commit(t, p.Repo, "echo theirs >a; echo theirs >c")
	a := Scripted("1", p, `cat; cut -c1-7 a | tr '\n' ' '; test -e b -a -e c; echo both >a`)
	a.Run, a.From, a.Move = 2, first.Change, true
	e := l.Run(a)
	Has(t, e.Answer, "They are in: a.")
	Has(t, e.Answer, "<<<<<<< theirs ======= mine >>>>>>>")
	Equal(t, fmt.Sprint(e.Outcome, " ", e.Change.Base, " ", e.Change.Stat.Files), "ok "+moved+" 2")
	Has(t, e.Patch, "-theirs\n+both\n")
}
