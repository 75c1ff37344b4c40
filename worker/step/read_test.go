package step_test

import (
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestReadingsWaitBehindNoRun(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	a := Scripted("1", p, "echo working; sleep 600")
	l.Assign(a)
	l.AwaitLog(a, "working")
	read := func(kind messages.StepKind) Ending { return l.Run(Step("", kind, p)) }

	Equal(t, len(read(messages.StepTodo).Last.Reading.File), 0)
	head := Commit(t, p.Repo, `printf -- '- [ ] x\r\n\n' >TODO.md`)
	r := read(messages.StepTodo).Last.Reading
	Equal(t, r.Commit, head)
	Equal(t, string(Must(s2.Decode(nil, r.File))(t)), "- [ ] x\r\n\n")

	p.Setup = "touch dep"
	for verify, want := range map[string]string{
		"test -e dep": "passed", "false": "failed", "none": "none", "no-such-tool": "unable",
		"echo Could not resolve host; false": "unable sure",
	} {
		p.Verify = verify
		e := read(messages.StepPreflight)
		Equal(t, e.Verdict()+e.Last.Reading.Commit, want+head)
	}

	Commit(t, p.Repo, "head -c 600000 /dev/urandom >TODO.md")
	Has(t, read(messages.StepTodo).Reason, "more than 512 KiB")
	Has(t, read("dance").Reason, "upgrade it")
	Has(t, read(messages.StepPrepare).Reason, "no change")
	Has(t, read(messages.StepCI).Reason, "forge.url")
	Has(t, l.Run(Step("", messages.StepTodo, nil)).Reason, "no project")
	Equal(t, len(Glob(t, l.Settings.Dir, "tmp", "step-*")), 0)
}
