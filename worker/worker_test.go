package worker_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker"
	. "github.com/muster/muster/worker/workertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEchoSharesAReportAndLeavesNothing(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	w := l.Join(nil)
	e := l.Run(Echo("1", "hello"))
	Equal(t, e.Outcome, messages.OutcomeOK)
	Equal(t, e.Answer, "hello")
	w.Cancel()
	NoError(t, w.Wait())
	l.AwaitFarewell()
	Equal(t, slices.ContainsFunc(l.Reports, func(r messages.Report) bool { return len(r.Updates) == 2 }), true)
	Equal(t, len(l.Blobs), 0)
	Equal(t, len(Must(os.ReadDir(w.Options.Dir))(t)), 2) // the lock and the install id
}

func TestProbesAreAnsweredAndRepeated(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	l.Script(func(r *messages.Report) (*messages.Receipt, error) {
		if r.Hello != nil && len(r.Hello.Programs) == 0 {
			return &messages.Receipt{Probe: []string{"fixer"}, Unknown: true}, nil
		}
		return nil, nil
	})
	bin := t.TempDir()
	l.Join(func(o *worker.Options) { o.Env = []string{"PATH=" + bin} })
	l.Await("a hello without it", func() bool { return !l.Reports[0].Hello.Programs["fixer"] })
	NoError(t, os.WriteFile(filepath.Join(bin, "fixer"), nil, 0o700))
	l.Push(messages.Orders{Ping: true})
	l.Await("a hello with it", func() bool { return l.Reports[len(l.Reports)-1].Hello.Programs["fixer"] })
}

func TestFolderIsOneWorkersAtATime(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	w := l.Join(nil)
	_, err := worker.New(w.Client, w.Options)
	Equal(t, errors.Is(err, worker.ErrFolderHeld), true)
	w.Cancel()
	NoError(t, w.Wait())

	left := filepath.Join(w.Options.Dir, "tmp", "left", "read-only")
	NoError(t, os.MkdirAll(left, 0o700))
	NoError(t, os.Chmod(filepath.Dir(left), 0o500))
	l.Join(func(o *worker.Options) { o.Dir = w.Options.Dir })
	l.With(func() {
		first, last := l.Reports[0].Hello, l.Reports[len(l.Reports)-1].Hello
		Equal(t, last.Install, first.Install)
		Equal(t, last.Session == first.Session, false)
	})
	_, err = os.Stat(left)
	Equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestDrainingLetsWorkFinishAndTakesNoMore(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	w := l.Join(func(o *worker.Options) { o.Grace = time.Hour })
	gate := filepath.Join(t.TempDir(), "gate")
	p := NewProject(t, "echo one >a")
	p.Read = []string{filepath.Dir(gate)}
	a := Scripted("1", p, "echo working; until [ -e "+gate+" ]; do sleep 0.01; done")
	l.Assign(a)
	l.AwaitLog(a, "working")
	w.Cancel()
	l.Await("a draining heartbeat", func() bool {
		return slices.ContainsFunc(l.Reports, func(r messages.Report) bool { return r.Hello != nil && r.Hello.Draining })
	})
	Equal(t, l.Run(Echo("2", "late")).Outcome, messages.OutcomeInterrupted)
	NoError(t, os.WriteFile(gate, nil, 0o600))
	Equal(t, l.Ending(a).Outcome, messages.OutcomeOK)
	NoError(t, w.Wait())
	l.AwaitFarewell()
}

func TestShutdownKeepsWorkAndGivesNoVerdict(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	w := l.Join(nil)
	p := NewProject(t, "echo one >a")
	p.Verify = "echo check$((1+1)); sleep 600"
	working, checking := Scripted("1", p, "echo half >a; echo working; sleep 600"), Scripted("2", p, "echo whole >a")
	l.Assign(working, checking)
	l.AwaitLog(working, "working")
	l.AwaitLog(checking, "check2")
	w.Cancel()
	NoError(t, w.Wait())

	e := l.Ending(working)
	Equal(t, e.Outcome, messages.OutcomeInterrupted)
	Has(t, e.Patch, "+half")
	e = l.Ending(checking)
	Equal(t, e.Outcome, messages.OutcomeOK)
	Equal(t, e.Status, "")
}

func TestShutdownEndsWithNoLead(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	w := l.Join(nil)
	a := Scripted("1", NewProject(t, "echo one >a"), "echo half >a; echo working; sleep 600")
	l.Assign(a)
	l.AwaitLog(a, "working")
	l.Conn.Close()
	never := l.Start(nil)
	for _, w := range []Worker{never, w} {
		w.Cancel()
		NoError(t, w.Wait())
	}
}

func TestDrainOrderEndsTheWorker(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	w := l.Join(nil)
	a := Scripted("1", nil, "echo working; sleep 600")
	l.Assign(a)
	l.AwaitLog(a, "working")
	l.Push(messages.Orders{Drain: true})
	NoError(t, w.Wait())
	Equal(t, l.Ending(a).Outcome, messages.OutcomeInterrupted)
	l.AwaitFarewell()
	Equal(t, len(Glob(t, w.Options.Dir, "outbox", "*")), 0)
}

func TestMissingAgentRestsInTheReportThatEndsItsRun(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	l.Join(nil)
	a := Scripted("1", nil, "")
	a.Plan.Agent.Command = []string{"no-such-agent"}
	Equal(t, l.Run(a).Fate(), "unavailable sure")
	l.Await("that report", func() bool {
		r := l.Reports[slices.IndexFunc(l.Reports, func(r messages.Report) bool {
			return slices.ContainsFunc(r.Updates, func(u messages.Update) bool { return u.Result != nil })
		})]
		Has(t, r.Hello.Resting["script"], "no-such-agent")
		return true
	})
}

func TestProjectRestsWhileItsRemoteIsGoneAndNoLonger(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	l.Join(nil)
	p := NewProject(t, "echo one >a")
	NoError(t, os.Rename(p.Repo, p.Repo+".away"))
	Equal(t, l.Run(Scripted("1", p, "true")).Fate(), "not-started sure")
	l.With(func() {
		r := l.Reports[slices.IndexFunc(l.Reports, func(r messages.Report) bool {
			return slices.ContainsFunc(r.Updates, func(u messages.Update) bool { return u.Last() })
		})]
		Has(t, r.Hello.RestingProjects["p"], p.Repo)
		Equal(t, r.Hello.RestingUnder["p"], p.Digest())
	})
	NoError(t, os.Rename(p.Repo+".away", p.Repo))
	l.AwaitHello("the end of the rest", func(r *messages.Report) bool { return len(r.Hello.RestingProjects) == 0 })
	Equal(t, l.Run(Scripted("2", p, "true")).Fate(), "ok")
}

func TestStepWithoutAPlanGoesBack(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	l.Join(nil)
	a := Step("1", messages.StepPush, nil)
	a.Plan = nil
	Equal(t, l.Run(a).Outcome, messages.OutcomeInterrupted)
}
