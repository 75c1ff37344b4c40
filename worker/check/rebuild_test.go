package check_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestWhatSetupBuildsIsBuiltFromTheCheckedTree(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "mkdir src; echo true >src/a.sh; echo true >src/b.sh")
	p.Setup, p.Verify = "mkdir deps dist && date >deps/x && cp src/* dist", "sh dist/a.sh && sh dist/b.sh && test -s deps/x"
	Equal(t, l.Run(Step("", messages.StepPreflight, p)).Status, messages.Passed)
	for task, c := range map[string]struct {
		script string
		want   messages.Status
	}{
		"1": {"echo false >src/a.sh", messages.CheckFailed},
		"2": {"rm src/b.sh; echo : >src/a.sh", messages.CheckFailed},
		"3": {"echo : >src/a.sh", messages.Passed},
	} {
		e := l.Run(Scripted(task, p, c.script))
		Equal(t, e.Status, c.want)
		Equal(t, strings.Contains(e.Log, "all of setup"), false)
	}
}

func TestASetupThatCannotBeRepeatedRunsAfresh(t *testing.T) {
	Slow(t)
	p := NewProject(t, "echo false >a.sh")
	p.Setup, p.Verify = "ln a.sh linked", "sh linked"
	Equal(t, NewRig(t).Run(Scripted("1", p, "rm a.sh; echo true >a.sh")).Status, messages.Passed)
}
