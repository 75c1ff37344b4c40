package link_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker"
	. "github.com/muster/muster/worker/workertest"
)

// stranded returns a copy of the outbox of a worker whose run got as far as an
// update while the lead was away: what a kill would leave. That worker is gone.
func stranded(l *Wire, verify string, update string) (dir string, a messages.Assignment) {
	w := l.Join(nil)
	p := NewProject(l, "echo one >a")
	p.Verify = verify
	gate := filepath.Join(l.TempDir(), "gate")
	p.Read = []string{filepath.Dir(gate)}
	a = Scripted("1", p, "echo working; until [ -e "+gate+" ]; do sleep 0.01; done; echo two >a; echo finished")
	l.Assign(a)
	l.AwaitLog(a, "working")
	l.Away(messages.ErrUnavailable)
	NoError(l, os.WriteFile(gate, nil, 0o600))
	l.Await("the result to be on disk", func() bool {
		return slices.ContainsFunc(Glob(l, w.Options.Dir, "outbox", "*", "manifest.json"), func(name string) bool {
			return strings.Contains(string(Must(os.ReadFile(name))(l)), update)
		})
	})
	dir = l.TempDir()
	NoError(l, os.CopyFS(filepath.Join(dir, "outbox"), os.DirFS(filepath.Join(w.Options.Dir, "outbox"))))
	w.Client.Close()
	Equal(l, w.Wait() != nil, true)
	Equal(l, len(Glob(l, w.Options.Dir, "outbox", "*", "manifest.json")), 1)
	l.Away(nil)
	return dir, a
}

func update(kind messages.StepKind, phase messages.Phase) string {
	return fmt.Sprintf(`"kind":%q,"phase":%d`, kind, phase)
}

func TestResultOutlastsARestart(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	dir, a := stranded(l, "echo checked", update(messages.StepCheck, messages.Finished))
	l.Script(func(r *messages.Report) (*messages.Receipt, error) {
		if r.Hello != nil && len(l.Updates[a.StepID]) == 1 && (!slices.Contains(r.Steps, a.StepID) || r.Hello.Unfit == "") {
			t.Error("a heartbeat lacks the earlier session's run, or asks for more work")
		}
		return nil, nil
	})
	w := l.Join(func(o *worker.Options) { o.Dir = dir })
	e := l.Ending(a)
	Equal(t, e.Phases, "run.started run.finished check.working check.finished")
	Equal(t, e.Status, messages.Passed)
	Has(t, e.Patch, "+two")
	Has(t, e.Log, "working\nfinished\n")
	Has(t, e.Log, "checked\n")
	l.AwaitHello("a fit heartbeat", func(r *messages.Report) bool { return r.Hello.Unfit == "" })
	Equal(t, len(Glob(t, w.Options.Dir, "outbox", "*")), 0)
}

func TestRunKilledInItsCheckDeliversItsChangeAndIsThenLost(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	dir, a := stranded(l, "sleep 600", update(messages.StepCheck, messages.Working))
	l.Join(func(o *worker.Options) { o.Dir = dir })
	l.AwaitHello("a heartbeat without the run", func(r *messages.Report) bool { return len(r.Steps) == 0 })
	l.Await("its change", func() bool {
		Equal(t, len(l.Updates[a.StepID]), 3)
		return strings.Contains(string(l.Blobs[a.Blobs()+"patch"]), "+two")
	})
}

func TestChangeThatTheStoreLacksIsNotAnnounced(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	dir, a := stranded(l, "true", update(messages.StepCheck, messages.Finished))
	bundle := sha256.Sum256([]byte(a.Blobs() + "bundle"))
	NoError(t, os.Truncate(Glob(t, dir, "outbox", "*", fmt.Sprintf("%x", bundle[:6]))[0], 10))
	for name, manifest := range map[string]string{"newer": `{"format":99,"updates":7}`, "torn": `{"form`} {
		NoError(t, os.Mkdir(filepath.Join(dir, "outbox", name), 0o700))
		NoError(t, os.WriteFile(filepath.Join(dir, "outbox", name, "manifest.json"), []byte(manifest), 0o600))
	}
	w := l.Join(func(o *worker.Options) { o.Dir = dir })
	e := l.Ending(a)
	Equal(t, e.Fate(), "failed unsure")
	Equal(t, e.Status, "") // the verdict is on what was lost
	Equal(t, e.Change, nil)
	Has(t, e.Reason, "cut short")
	l.Await("only the newer format to stay", func() bool {
		return slices.Equal(Glob(t, w.Options.Dir, "outbox", "*"), []string{filepath.Join(dir, "outbox", "newer")})
	})

	l.Await("puts to be refused", func() bool { l.PutErr = messages.ErrRefused; return true })
	e = l.Run(Scripted("2", NewProject(t, "echo one >a"), "echo two >a; echo 0.5 >$MUSTER_OUT/cost_usd"))
	Equal(t, e.Change, nil)
	Equal(t, *e.CostUSD, 0.5)
	Equal(t, e.LogSum, "")
}

func TestUnavailableStoreIsWaitedFor(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	w := l.Join(nil)
	l.Await("puts to fail", func() bool { l.PutErr = messages.ErrUnavailable; return true })
	a := Scripted("1", NewProject(t, "echo one >a"), "echo two >a")
	l.Assign(a)
	l.Await("the result to be on disk", func() bool { return len(Glob(t, w.Options.Dir, "outbox", "*", "manifest.json")) == 1 })
	l.AwaitHello("a heartbeat with the run", func(r *messages.Report) bool { return len(r.Steps) == 1 && len(l.Updates[a.StepID]) == 1 })
	l.Away(nil)
	Has(t, l.Ending(a).Patch, "+two")
}

func TestRunThatWasGivenUpForLostKeepsItsWork(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	w := l.Join(nil)
	p, gate := NewProject(t, "echo one >a"), filepath.Join(t.TempDir(), "gate")
	p.Read = []string{filepath.Dir(gate)}
	a := Scripted("1", p, "echo working; until [ -e "+gate+" ]; do sleep 0.01; done; echo two >a")
	l.Assign(a)
	l.AwaitLog(a, "working")
	// The store refuses the run until a heartbeat has claimed it again, which none can before its result is there.
	l.With(func() { l.PutErr = messages.ErrRefused })
	l.Script(func(r *messages.Report) (*messages.Receipt, error) {
		if len(Glob(t, filepath.Dir(gate), "done")) == 0 {
			return nil, messages.ErrUnavailable
		}
		if r.Hello != nil {
			l.PutErr = nil
		}
		return nil, nil
	})
	NoError(t, os.WriteFile(gate, nil, 0o600))
	l.Await("the result to be on disk", func() bool { return len(Glob(t, w.Options.Dir, "outbox", "*", "manifest.json")) == 1 })
	NoError(t, os.WriteFile(filepath.Join(filepath.Dir(gate), "done"), nil, 0o600))
	e := l.Ending(a)
	Equal(t, e.Fate(), "ok")
	Has(t, e.Patch, "+two")
}

// The fixture is the outbox of a worker of commit 077e1ab whose lead was away.
func TestOutboxOfFormat1IsDeliveredWhole(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	w := l.Join(func(o *worker.Options) {
		NoError(t, os.CopyFS(filepath.Join(o.Dir, "outbox"), os.DirFS("testdata/outbox1")))
	})
	run := func(task string, n int) messages.Assignment {
		return messages.Assignment{StepID: messages.StepID{Task: task, Step: n}, Kind: messages.StepRun, Run: n}
	}
	e := l.Ending(run("1", 2))
	Equal(t, e.Phases, "run.checkpoint run.finished check.working check.finished")
	Equal(t, fmt.Sprint(e.Outcome, " ", e.Status, " ", *e.CostUSD, " ", e.Change.Flags), "ok passed 0.25 [{edits-todo TODO.md}]")
	Has(t, e.Patch, "+two")
	Has(t, e.Log, "finished\n== check: grep two a\ntwo\n== check passed")
	Equal(t, l.Ending(run("3", 1)).Fate(), "unavailable sure")

	// Task 2 was in its check.
	l.AwaitHello("a fit heartbeat", func(r *messages.Report) bool { return r.Hello.Unfit == "" })
	l.With(func() {
		updates := l.Updates[run("2", 1).StepID]
		Equal(t, fmt.Sprint(len(updates), " ", updates[0].Result.Checking, " ", updates[1].Check.Command), "2 true sleep 600")
	})
	Equal(t, len(Glob(t, w.Options.Dir, "outbox", "*")), 0)
}
