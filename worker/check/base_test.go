package check_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func impatient(s *Settings) { s.Pace.Base = time.Millisecond }

func TestBaseIsCheckedOnceWhileTheAgentsWork(t *testing.T) {
	Slow(t)
	l, marks := NewRig(t, Unconfined), t.TempDir()
	recorded := l.ShareBases()
	p := NewProject(t, "echo one >a")
	// The base's check and the agents each wait for the other to have started.
	p.Verify = `mkdir $TMPDIR/fresh || exit; grep -q two a && exit; echo on the base >>` + marks + `/base; until [ -e ` + marks + `/agent ]; do sleep 0.02; done; false`
	var runs []messages.Assignment
	for i := range 3 {
		runs = append(runs, Scripted(strconv.Itoa(i), p, `touch `+marks+`/agent; until [ -e `+marks+`/base ]; do sleep 0.02; done; echo two >a`))
	}
	l.Assign(runs...)
	for _, a := range runs {
		e := l.Ending(a)
		Equal(t, fmt.Sprint(e.Status, " ", e.BaseStatus), "passed failed")
	}
	Equal(t, string(Must(os.ReadFile(marks+"/base"))(t)), "on the base\n")
	Equal(t, fmt.Sprint(*recorded), "[failed]")
}

func TestABaseThatHangsDoesNotHoldUpTheVerdict(t *testing.T) {
	Slow(t)
	l, marks := NewRig(t, Unconfined, impatient), t.TempDir()
	recorded := l.ShareBases()
	p := NewProject(t, "echo one >a")
	p.Verify = "grep two a && exit; touch " + marks + "/base; sleep 600"
	a := Scripted("1", p, `until [ -e `+marks+`/base ]; do sleep 0.02; done; echo two >a`)
	a.Plan.Limits.VerifyTimeout = messages.Duration(time.Hour)
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Status, " ", e.BaseStatus, *recorded), "passed []")
}

func TestABaseCheckThatWasStoppedStartsOver(t *testing.T) {
	Slow(t)
	l, marks := NewRig(t, Unconfined, impatient), t.TempDir()
	l.ShareBases()
	p := NewProject(t, "echo one >a")
	// The second try gets twice the time that the change's check took.
	p.Verify = "grep two a && exec sleep 3; test -e " + marks + "/base && exit 1; touch " + marks + "/base; sleep 600"
	a := Scripted("1", p, `until [ -e `+marks+`/base ]; do sleep 0.02; done; echo two >a`)
	a.Plan.Limits.VerifyTimeout = messages.Duration(time.Hour)
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Status, " ", e.BaseStatus), "passed failed")
}

func TestBaseCheckIsStoppedWhenNothingChanged(t *testing.T) {
	t.Parallel()
	l, marks := NewRig(t, Unconfined), t.TempDir()
	recorded := l.ShareBases()
	p := NewProject(t, "echo one >a")
	p.Verify = "touch " + marks + "/base; sleep 600"
	Equal(t, l.Run(Scripted("1", p, `until [ -e `+marks+`/base ]; do sleep 0.02; done`)).Phases, "run.finished")
	Equal(t, len(*recorded), 0)
}

func TestBaseCountsOnlyForTheSettingsThatGaveIt(t *testing.T) {
	Slow(t)
	l := NewRig(t, WithEnv("MODE=on"))
	l.ShareBases()
	p := NewProject(t, "echo one >a")
	p.Verify = `test "$MODE" = on`
	Equal(t, l.Run(Scripted("1", p, "touch b")).BaseStatus, messages.CheckFailed)
	p.Env = []string{"MODE"}
	e := l.Run(Scripted("2", p, "touch b"))
	Equal(t, fmt.Sprint(e.Status, " ", e.BaseStatus), "passed passed")
	Equal(t, e.Last.Result.Settings, p.CheckDigest())
}
