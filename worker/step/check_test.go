package step_test

import (
	"fmt"
	"testing"

	. "github.com/muster/muster/worker/workertest"
)

func TestCheckAloneJudgesTheChangeOnItsBaseOrMovesIt(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	first := l.Run(Scripted("1", p, "echo two >a; touch TODO.md")).Change
	l = l.NewRig()
	a := Check("1", p, first)
	Equal(t, l.Run(a).Verdict(), "none")

	p.Verify = "grep one a || test ! -e theirs"
	a.Move = true // but the branch has not
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Phases, " ", e.Verdict(), " ", e.Change), "check.working check.finished passed <nil>")
	Equal(t, e.Settings, p.CheckDigest())
	Has(t, e.Log, "== check passed")

	head := Commit(t, p.Repo, "touch theirs")
	a.Move = false
	Equal(t, l.Run(a).Verdict(), "passed")
	a.Move = true
	e = l.Run(a)
	Equal(t, fmt.Sprint(e.Fate(), " ", e.Verdict()), "ok failed")
	Equal(t, fmt.Sprint(e.Change.Base, e.Change.Run, e.Change.MovedBy, e.Change.Flags), fmt.Sprint(head, 1, e.Last.Step, first.Flags))
	Has(t, e.Patch, "+two")
	Equal(t, l.Run(Check("1", p, e.Change)).Verdict(), "failed") // from its own blobs

	Commit(t, p.Repo, "echo theirs >a")
	e = l.Run(a)
	Equal(t, fmt.Sprint(e.Fate(), " ", e.Stale, " ", e.Last.Check), "failed true <nil>")
	Has(t, e.Reason, `conflicts in ["a"]`)
	Commit(t, p.Repo, "echo two >a; touch TODO.md")
	e = l.Run(a)
	Equal(t, fmt.Sprint(e.Fate(), " ", e.Stale), "failed false")
	Has(t, e.Reason, "already has all of the change")
}
