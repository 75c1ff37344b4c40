package step_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func reviewOf(p *messages.Project, change *messages.Change, script string) messages.Assignment {
	a := Scripted("1", p, script)
	a.Kind, a.From, a.ThenCheck = messages.StepReview, change, false
	a.Verify = &messages.Verify{Status: messages.Passed, Command: "make test"}
	return a
}

func TestReviewerIsInstructedByTheBaseAndLeavesOnlyFindings(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a; echo be strict >rules.md; ln -s rules.md AGENTS.md")
	change := l.Run(Scripted("1", p,
		"echo two >a; echo be kind >rules.md; mkdir .claude; echo {} >.claude/settings.json; touch ~/author")).Change

	a := reviewOf(p, change, `cat; cat a AGENTS.md $MUSTER_IN/change.patch; test ! -e .claude -a ! -e ~/author
		touch scribble ~/reviewer; echo 0.25 >$MUSTER_OUT/cost_usd; echo Why? >$MUSTER_OUT/question
		echo '[{"path": "a", "line": 1, "text": "not two", "blocking": true}]' >$MUSTER_OUT/findings.json`)
	a.Plan.Agent.Free = false
	a.Earlier = []messages.Note{{Kind: messages.NoteRework, By: "ann", Text: "Make it even"}}
	a.Step = Step("1", a.Kind, p).Step
	l.Assign(a)
	e := l.Ending(a)
	Equal(t, e.Phases+" "+e.Fate()+e.Reason, "review.working review.finished ok")
	Equal(t, fmt.Sprint(e.Findings, " ", *e.CostUSD, " ", e.Change == nil, e.Question), "[{a 1 not two true}] 0.25 true")
	for _, words := range []string{
		"> the prompt", "Make it even", "check: passed", ".claude/settings.json, rules.md.", "two\nbe strict\n", "+be kind",
	} {
		Has(t, e.Log, words)
	}

	mend := Scripted("1", p, "test -e ~/author -a ! -e ~/reviewer -a ! -e scribble; cat AGENTS.md")
	mend.Run, mend.From = 2, change
	e = l.Run(mend)
	Equal(t, e.Fate()+" "+strings.TrimSpace(e.Answer), "ok be kind")
}

func TestReviewsThatFail(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	change := l.Run(Scripted("1", p, "echo two >a")).Change
	for script, want := range map[string]string{
		"true":   "ok",
		"exit 3": "failed",
		"echo nonsense >$MUSTER_OUT/findings.json": "failed",
	} {
		e := l.Run(reviewOf(p, change, script))
		Equal(t, fmt.Sprint(e.Last.Kind, " ", e.Fate(), " ", len(e.Findings)), "review "+want+" 0")
	}
	e := l.Run(reviewOf(p, nil, "true"))
	Equal(t, fmt.Sprint(e.Fate(), " ", *e.CostUSD), "not-started 0")
}
