package check_test

import (
	"fmt"
	"strconv"
	"testing"

	"cmp"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestMissingToolNeverPassesAndIsNotRecorded(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	recorded := l.ShareBases()
	p := NewProject(t, "echo one >a")
	for i, verify := range []string{"no-such-tool", "no-such-tool 2>&1 | cat", "no-such-tool; echo done"} {
		p.Verify = verify
		e := l.Run(Scripted(strconv.Itoa(i), p, "touch b"))
		Equal(t, fmt.Sprint(e.Verdict(), " ", e.BaseStatus), "unable unable")
		Has(t, e.Output, "no-such-tool")
	}
	Equal(t, len(*recorded), 0)
}

func TestDirIsWhereTheCheckIsDetectedAndRun(t *testing.T) {
	Slow(t)
	NeedProgram(t, "make")
	l := NewRig(t)
	p := NewProject(t, `mkdir api; echo one >api/a; printf 'test:\n\tfalse\n' >Makefile; printf 'test:\n\tgrep two a dep\n' >api/Makefile`)
	p.Dir, p.Setup = "api/", "touch dep"
	e := l.Run(Scripted("1", p, "test -e api/dep; echo two >api/a"))
	Equal(t, fmt.Sprint(e.Command, " ", e.Status), "make test passed")
	p.Dir = "web"
	Has(t, l.Run(Scripted("2", p, "true")).Reason, `dir, "web", is not a folder`)
}

func TestGoProjectIsDetectedAndAFailedGuessIsNoFailure(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo broken >go.mod")
	e := l.Run(Scripted("1", p, `echo 'module m' >go.mod; echo 'package m' >m.go`))
	Has(t, e.Log, "going on without it")
	Equal(t, e.Command, "go test ./...")
	Equal(t, e.Status, messages.Passed)
}

const outage = "{ echo 'npm error network request failed'; exit 1; }"

func TestChangeIsBlamedOnlyIfTheBaseIsSound(t *testing.T) {
	Slow(t)
	l := NewRig(t, Unconfined) // where each side has a setup of its own
	const refused = "{ echo 'connection refused'; exit 1; }"
	// The agent's side is set up in any case.
	const onCheckSide = `case $PWD in */check*) ;; *) exit 0;; esac; `
	repo := NewProject(t, "mkdir sub; touch sub/a; echo true >tool; chmod +x tool").Repo
	for i, c := range []struct {
		name, script, setup, verify, dir string
		known                            messages.Status
		want                             string
	}{
		{name: "the change removes the tool", script: "rm tool", verify: "./tool", want: "failed"},
		{name: "the change removes the folder", script: "rm -r sub", verify: "true", dir: "sub", want: "failed"},
		{name: "the change breaks setup", script: "touch go.mod", setup: "test ! -e go.mod", verify: "true", want: "failed"},
		{name: "only the change speaks of an outage", verify: "test ! -e b || " + outage, want: "failed unsure"},
		{name: "only its setup does", script: "touch go.mod", setup: "test ! -e go.mod || " + outage, verify: "true", want: "failed unsure"},
		{name: "the registry is down", verify: outage, want: "unable sure"},
		{name: "it is down for setup", setup: onCheckSide + outage, verify: "true", want: "unable sure"},
		{name: "a setup that has worked fails", setup: onCheckSide + "exit 1", verify: "true", want: "unable sure"},
		{name: "a server that may never have been there", verify: refused, want: "unable unsure"},
		{name: "a server that was there", verify: refused, known: messages.Passed, want: "unable sure"},
		{name: "an outage that says nothing", verify: "false", known: messages.Passed, want: "unable unsure"},
		{name: "a change that fails as silently", verify: "test ! -e b", known: messages.Passed, want: "failed"},
		{name: "a failure that names the change", verify: "echo ./b:1; false", known: messages.Passed, want: "failed"},
		{name: "no worker has the tool", verify: "no-such-tool", want: "unable"},
		{name: "another worker has it", verify: "no-such-tool", known: messages.Passed, want: "unable unsure"},
	} {
		l.With(func() {
			l.Base = func(q messages.BaseQuery) messages.BaseAnswer {
				if q.Status == messages.CheckFailed {
					t.Errorf("%s: the base was recorded as failing", c.name)
				}
				return messages.BaseAnswer{Status: c.known, Measure: c.known == ""}
			}
		})
		p := &messages.Project{Name: "p", Repo: repo, Setup: c.setup, Verify: c.verify, Dir: c.dir}
		e := l.Run(Scripted(strconv.Itoa(i), p, cmp.Or(c.script, "touch b")))
		if e.Verdict() != c.want || e.Fate() != "ok" || e.Change == nil {
			t.Errorf("%s: got %q, want %q: %s\n%s", c.name, e.Verdict(), c.want, e.Last.Reason, e.Log)
		}
	}
}

func TestOutageDuringTheEvidenceRaisesNoFlag(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	// Only the change's own test needs no registry.
	p := NewProject(t, `echo one >a; echo "`+outage+`" >check.sh`)
	p.Verify = "sh check.sh"
	e := l.Run(Scripted("1", p, "echo two >a; echo true >check.sh"))
	Equal(t, e.Verdict()+e.ChecksChanged, "unable sure")

	// A base that has never passed is no reason to wait for ever.
	l.ShareBases()
	Equal(t, l.Run(Scripted("2", p, "echo two >a; echo true >check.sh")).Verdict(), "passed unsure")

	// Nor do the words let a change hide that the base's tests fail on it.
	Commit(t, p.Repo, `echo 'sh code.sh' >check.sh; echo true >code.sh`)
	e = l.Run(Scripted("3", p, `echo "`+outage+`" >code.sh; echo true >check.sh`))
	Equal(t, e.Verdict(), "passed unsure")
	Has(t, e.ChecksChanged, "the base's checks fail on the new code")
}
