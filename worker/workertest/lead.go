package workertest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

// A Lead keeps what workers have told it. Its fields need its lock, which Await and With take.
type Lead struct {
	testing.TB

	mu      sync.Mutex
	Updates map[messages.StepID][]messages.Update
	Blobs   map[string][]byte
	// Base answers about a base. If it is nil, every base is known to pass.
	Base func(messages.BaseQuery) messages.BaseAnswer
}

func newLead(tb testing.TB) *Lead {
	tb.Helper()
	return &Lead{TB: tb, Updates: map[messages.StepID][]messages.Update{}, Blobs: map[string][]byte{}}
}

// With calls use with the lead's lock.
func (l *Lead) With(use func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	use()
}

// Await waits until the condition holds. It is called with the lead's lock.
func (l *Lead) Await(what string, condition func() bool) {
	l.Helper()
	deadline := time.After(2 * time.Minute)
	for tick := time.Tick(2 * time.Millisecond); ; {
		var done bool
		if l.With(func() { done = condition() }); done {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			l.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitLog waits until a step's log has the words.
func (l *Lead) AwaitLog(a messages.Assignment, words string) {
	l.Helper()
	l.Await("the log to say "+words, func() bool { return strings.Contains(l.log(a), words) })
}

func (l *Lead) log(a messages.Assignment) string {
	return string(l.Blobs[a.Blobs()+string(messages.BlobLog)])
}

// ShareBases answers about bases as a real lead does, and returns the statuses that were recorded.
func (l *Lead) ShareBases() *[]messages.Status {
	var recorded []messages.Status
	known, measurer := map[string]messages.Status{}, map[string]messages.StepID{}
	tests := map[string][]byte{}
	l.With(func() {
		l.Base = func(q messages.BaseQuery) messages.BaseAnswer {
			key := q.Commit + q.Command + q.Settings
			if q.Status != "" {
				known[key], tests[key], recorded = q.Status, q.Tests, append(recorded, q.Status)
			}
			if id, taken := measurer[key]; !taken || l.ended(id) {
				measurer[key] = q.StepID
			}
			measure := known[key] == "" && measurer[key] == q.StepID
			return messages.BaseAnswer{Status: known[key], Tests: tests[key], Measure: measure}
		}
	})
	return &recorded
}

// answerBase needs l.mu.
func (l *Lead) answerBase(q messages.BaseQuery) messages.BaseAnswer {
	if l.Base == nil {
		return messages.BaseAnswer{Status: messages.Passed}
	}
	return l.Base(q)
}

// write puts data in a blob at an offset. It needs l.mu.
func (l *Lead) write(blob string, offset int64, data []byte) {
	had := l.Blobs[blob]
	if offset > int64(len(had)) {
		l.Errorf("%s has a gap before byte %d", blob, offset)
		return
	}
	l.Blobs[blob] = append(had[:offset:offset], data...)
}

// take records an update, and fails the test unless each blob that it names is whole by then. It needs l.mu.
func (l *Lead) take(u messages.Update) {
	l.Updates[u.StepID] = append(l.Updates[u.StepID], u)
	whole := func(blob string, sum messages.Sum) {
		if data := l.Blobs[blob]; len(data) == 0 || sum != "" && messages.SumOf(data) != sum {
			l.Errorf("%s was reported before it was stored whole", blob)
		}
	}
	change := u.Checkpoint
	if u.Result != nil {
		change = u.Result.Change
	}
	if change != nil {
		whole(change.Blob(u.Task, messages.BlobPatch), change.PatchSum)
		whole(change.Blob(u.Task, messages.BlobBundle), "") // a test may have damaged it
	}
	if u.Push != nil && u.Push.Bundle != "" {
		whole(u.Push.Bundle, u.Push.BundleSum)
	}
}

// ended needs l.mu.
func (l *Lead) ended(id messages.StepID) bool {
	return slices.ContainsFunc(l.Updates[id], func(u messages.Update) bool { return u.Last() })
}

// An Ending is all that the lead knows of a step that has ended.
type Ending struct {
	messages.Result // of the step's own kind
	messages.Check
	Last               messages.Update
	Phases             string // such as "run.started run.finished"
	Reason, Log, Patch string
}

// FlagText lists the result's flags, one a line.
func (e Ending) FlagText() string {
	var lines []string
	for _, flag := range e.Flags {
		lines = append(lines, flag.Name+": "+flag.Detail)
	}
	return strings.Join(lines, "\n")
}

// Verdict is the check's status, and its fault if it has one.
func (e Ending) Verdict() string {
	return strings.TrimSpace(fmt.Sprint(e.Status, " ", e.Last.Result.Fault))
}

// Fate is the outcome, and the fault if there is one.
func (e Ending) Fate() string { return strings.TrimSpace(fmt.Sprint(e.Outcome, " ", e.Fault)) }

var phases = map[messages.Phase]string{
	0: "checkpoint", messages.Started: "started", messages.Working: "working", messages.Finished: "finished",
}

// Ending waits for a step's last update.
func (l *Lead) Ending(a messages.Assignment) (e Ending) {
	l.Helper()
	l.Await("the end of a step of task "+a.Task, func() bool { return l.ended(a.StepID) })
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, u := range l.Updates[a.StepID] {
		e.Last, e.Phases = u, strings.TrimSpace(e.Phases+" "+string(u.Kind)+"."+phases[u.Phase])
		if u.Result != nil && u.Kind == a.Kind {
			e.Result, e.Reason = *u.Result, u.Reason
		}
		if u.Check != nil {
			e.Check = *u.Check
		}
	}
	e.Log = l.log(a)
	if sum := e.Last.Result.LogSum; sum != "" && sum != messages.SumOf([]byte(e.Log)) {
		l.Errorf("the log does not have its sum: %q", e.Log)
	}
	if e.Change != nil {
		e.Patch = string(l.Blobs[e.Change.Blob(a.Task, messages.BlobPatch)])
	}
	return e
}
