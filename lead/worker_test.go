package lead_test

import (
	"crypto/rand"
	"io"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

const oneProject = "projects: {api: {repo: /api, verify: none}}\n"

// A worker does by hand what a test tells it to.
type worker struct {
	*client.Client
	f     *fleet
	name  string
	hello messages.Hello
	holds messages.Assignment
}

func (f *fleet) worker(user, name string, own bool) *worker {
	f.Helper()
	w := &worker{Client: f.connect(user), f: f, name: name}
	w.hello = messages.Hello{Protocol: messages.Protocol, Session: "s", Install: name, Slots: 1, Own: own}
	w.hello.Programs = map[string]bool{}
	for _, program := range f.config.Settings.Programs() {
		w.hello.Programs[program] = false
	}
	w.beat()
	return w
}

func (w *worker) beat(updates ...messages.Update) messages.Receipt {
	w.f.Helper()
	report := &messages.Report{Session: "s", Hello: &w.hello, Updates: updates}
	if w.holds.Step > 0 {
		report.Steps = []messages.StepID{w.holds.StepID}
	}
	return must(w.Report(w.f.ctx, w.name, report))(w.f)
}

// begin waits for a step, and acknowledges it.
func (w *worker) begin() {
	w.f.Helper()
	w.f.eventually("a step is assigned", func() bool {
		assigned := w.beat().Assign
		if len(assigned) > 0 {
			w.holds = *assigned[0]
		}
		return len(assigned) > 0
	})
	w.update(messages.Update{Phase: messages.Started})
}

func (w *worker) update(u messages.Update) {
	w.f.Helper()
	u.StepID, u.Kind = w.holds.StepID, w.holds.Kind
	w.beat(u)
	if u.Last() {
		w.holds = messages.Assignment{}
	}
}

// capture stores a change whose patch and bundle have that many bytes each.
func (w *worker) capture(checkpoint int, size int64) *messages.Change {
	w.f.Helper()
	c := &messages.Change{Base: "base", Tree: rand.Text(), Run: w.holds.Run, Checkpoint: checkpoint}
	for _, kind := range []messages.BlobKind{messages.BlobPatch, messages.BlobBundle} {
		must(w.Append(w.f.ctx, w.name, c.Blob(w.holds.Task, kind), 0, io.LimitReader(rand.Reader, size)))(w.f)
		w.beat() // on a busy host, a whole change can outlast the lease
	}
	return c
}

func (w *worker) finishRun(c *messages.Change) {
	w.f.Helper()
	result := &messages.Result{Outcome: messages.OutcomeOK, Change: c, Settings: w.holds.Plan.Project.CheckDigest()}
	w.update(messages.Update{Phase: messages.Finished, Result: result})
}
