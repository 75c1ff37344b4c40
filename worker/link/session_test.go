package link_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker"
	"github.com/muster/muster/worker/link"
	. "github.com/muster/muster/worker/workertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRepeatedOrdersRunOnce(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	l.Join(nil)
	first := Echo("1", "once")
	orders := l.Assign(first, first)
	l.Ending(first)
	l.Push(orders) // before a heartbeat covers it
	l.Run(Echo("2", "after the repeat"))

	for range 2 {
		l.AwaitHello("a heartbeat", func(*messages.Report) bool { return true })
	}
	l.Push(orders)
	stray := Echo("3", "for another session")
	l.Push(messages.Orders{Session: "other", Seq: 99, Assign: []*messages.Assignment{&stray}})
	l.Run(Echo("4", "after the second repeat"))
	Equal(t, l.Ending(first).Phases, "run.started run.finished")
	l.Await("no stray run", func() bool { return l.Updates[stray.StepID] == nil })
}

func TestUpdatesOutlastTheLeadAndFitAMessage(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	l.Join(nil)
	tries, known := 0, false
	l.Script(func(r *messages.Report) (*messages.Receipt, error) {
		if tries++; tries < 4 {
			return nil, messages.ErrUnavailable
		}
		if known = known || tries > 4 && r.Hello != nil; !known {
			return &messages.Receipt{Unknown: true}, nil
		}
		for _, u := range r.Updates {
			if r.Hello != nil && !slices.Contains(r.Steps, u.StepID) {
				t.Errorf("a heartbeat lacks %v", u.StepID)
			}
		}
		return nil, nil
	})
	text := strings.Repeat("\x01", messages.MaxAnswer) // six times as long in JSON
	var runs []messages.Assignment
	for i := range 8 {
		runs = append(runs, Echo(strconv.Itoa(i), text))
		l.Assign(runs[i])
	}
	for _, a := range runs {
		e := l.Ending(a)
		Equal(t, e.Phases, "run.started run.finished")
		Equal(t, e.Answer == text, true)
	}
}

func TestReceiptRepairsALostAssignment(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	lost := Echo("1", "lost")
	l.Script(func(r *messages.Report) (*messages.Receipt, error) {
		if len(r.Updates) == 0 && len(l.Updates) == 0 {
			return &messages.Receipt{Orders: messages.Orders{Seq: 5, Assign: []*messages.Assignment{&lost}}}, nil
		}
		return nil, nil
	})
	l.Join(nil)
	Equal(t, l.Ending(lost).Answer, "lost")
}

func TestRefusalEndsTheWorkerAndItsRuns(t *testing.T) {
	t.Parallel()
	for _, code := range []messages.Code{messages.ErrRefused, messages.ErrNameTaken} {
		l := NewWire(t)
		w := l.Join(nil)
		a := Scripted("1", nil, "echo working; sleep 600")
		l.Assign(a)
		l.AwaitLog(a, "working")
		l.Script(func(*messages.Report) (*messages.Receipt, error) { return nil, code })
		l.Push(messages.Orders{Ping: true})
		Equal(t, errors.Is(w.Wait(), code), true)
	}
}

func TestRunOutlastsAReconnection(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	w := l.Join(nil)
	gate := filepath.Join(t.TempDir(), "gate")
	p := NewProject(t, "echo one >a")
	p.Read = []string{filepath.Dir(gate)}
	a := Scripted("1", p, "echo working; until [ -e "+gate+" ]; do sleep 0.01; done; echo two >a")
	l.Assign(a)
	l.AwaitLog(a, "working")
	NoError(t, w.Client.Conn().ForceReconnect())
	NoError(t, os.WriteFile(gate, nil, 0o600))
	Has(t, l.Ending(a).Patch, "+two")
}

func TestRepeatedReadingRunsOnceAndShutdownGivesItUp(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	w := l.Join(nil)
	p, marks := NewProject(t, "echo one >a"), t.TempDir()
	p.Verify, p.Write = "echo >>"+marks+"/runs; sleep 600", []string{marks}
	slow := Step("", messages.StepPreflight, p)
	l.Assign(slow, slow)
	l.Await("the check to start", func() bool { return len(Glob(t, marks, "runs")) == 1 })
	l.Assign(slow)
	Equal(t, l.Run(Step("", messages.StepTodo, p)).Fate(), "ok")
	l.AwaitHello("its lease", func(r *messages.Report) bool { return slices.Equal(r.Steps, []messages.StepID{slow.StepID}) })
	w.Cancel()
	NoError(t, w.Wait())
	Equal(t, string(Must(os.ReadFile(filepath.Join(marks, "runs")))(t)), "\n")
	l.AwaitFarewell()
	Equal(t, l.Ending(slow).Fate(), "interrupted")
}

// doing is a worker whose every step is one function, which returns its reason.
type doing func(context.Context, *link.Lease) error

func (doing) Traces() []string { return nil }

func (doing) Forget([]string) {}

func (doing) Describe([]string) *messages.Hello { return &messages.Hello{} }

func (doing) AtOnce(*messages.Assignment) (messages.Update, bool) { return messages.Update{}, false }

func (d doing) Work(ctx context.Context, a *messages.Assignment, lease *link.Lease) {
	lease.Post(link.Declined(a, fmt.Sprint(d(ctx, lease))))
}

func startSession(l *Wire, work doing) {
	s := link.New(l.Connect(), work, link.Options{Name: "w1", Outbox: l.TempDir()})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	l.Cleanup(func() { cancel(); NoError(l, <-done) })
	<-s.Joined()
}

func TestLargeReadingsOutlastTheLeadAndFitAMessage(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	l.Join(nil)
	p := NewProject(t, "head -c 500000 /dev/urandom >TODO.md")
	var all []messages.Assignment
	for range 3 {
		all = append(all, Step("", messages.StepTodo, p))
	}
	// Slow answers let the results pile up.
	tries := 0
	l.Script(func(*messages.Report) (*messages.Receipt, error) {
		if tries++; tries < 20 {
			return nil, messages.ErrUnavailable
		}
		return nil, nil
	})
	l.Assign(all...)
	long := Echo("1", strings.Repeat("\x01", messages.MaxAnswer))
	Equal(t, l.Run(long).Answer == long.Text, true)
	for _, a := range all {
		Equal(t, len(l.Ending(a).Last.Reading.File) > 500000, true)
	}
}

func TestPaidAgentStartsOnlyOnceTheLeadHasTakenThat(t *testing.T) {
	Slow(t)
	l, marks := NewWire(t), t.TempDir()
	l.Join(func(o *worker.Options) { o.Unconfined = true })
	stopped, paid := Scripted("1", nil, "touch "+marks+"/stopped"), Scripted("2", nil, "touch "+marks+"/paid")
	stopped.Plan.Agent.Free, paid.Plan.Agent.Free = false, false
	tries := 0
	l.Script(func(r *messages.Report) (*messages.Receipt, error) {
		for _, u := range r.Updates {
			switch {
			case u.Phase != messages.Working:
			case len(Glob(t, marks, "*")) > 0:
				t.Error("the agent did not wait")
			case u.StepID == stopped.StepID:
				return &messages.Receipt{Orders: messages.Orders{Stop: []messages.StepID{u.StepID}}}, nil
			case tries < 10:
				tries++
				return nil, messages.ErrUnavailable
			}
		}
		return nil, nil
	})
	e := l.Run(stopped)
	Equal(t, fmt.Sprint(e.Outcome, " ", *e.CostUSD), "cancelled 0")
	Equal(t, l.Run(paid).Phases, "run.started run.working run.finished")
	Equal(t, len(Glob(t, marks, "*")), 1)
}

func TestStepIsConfirmedOnlyByARecentHeartbeat(t *testing.T) {
	Slow(t)
	l := NewWire(t)
	proceed := make(chan struct{}, 1)
	startSession(l, func(ctx context.Context, lease *link.Lease) error {
		<-proceed
		return lease.Confirm(ctx)
	})
	proceed <- struct{}{}
	Equal(t, l.Run(Step("1", messages.StepPush, nil)).Reason, "<nil>")

	// To the worker, a lead that does not answer is like a freeze of its own.
	a := Step("2", messages.StepPush, nil)
	l.Assign(a)
	l.AwaitHello("its lease", func(r *messages.Report) bool { return slices.Contains(r.Steps, a.StepID) })
	l.Away(messages.ErrUnavailable)
	time.Sleep(messages.LostAfter / 2)
	proceed <- struct{}{}
	time.Sleep(100 * time.Millisecond) // for a step that does not wait to end
	told := false
	l.Script(func(*messages.Report) (*messages.Receipt, error) {
		if told {
			return nil, nil
		}
		told = true
		return &messages.Receipt{Orders: messages.Orders{Stop: []messages.StepID{a.StepID}}}, nil
	})
	Equal(t, l.Ending(a).Reason, link.ErrStopped.Error())
}

func TestBlobIsCheckedWhenRead(t *testing.T) {
	t.Parallel()
	l := NewWire(t)
	text := bytes.Repeat([]byte("x"), messages.MaxChunk+1)
	startSession(l, func(ctx context.Context, lease *link.Lease) error {
		return lease.Get(ctx, "text", messages.SumOf(text), io.Discard)
	})
	l.With(func() { l.Blobs["text"] = text })
	Equal(t, l.Run(Step("1", messages.StepCheck, nil)).Reason, "<nil>")
	l.With(func() { l.Blobs["text"] = text[1:] })
	Has(t, l.Run(Step("2", messages.StepCheck, nil)).Reason, "muster restore")
}
