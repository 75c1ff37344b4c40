package format1_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/lead/format1"
	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// convert folds the stored events, from the snapshot on or from the first, and recalls nothing.
func (r *rig) convert(fromSnapshot bool) (ledger []byte, tasks []*state.Task) {
	s, fleet := must(store.Open(r.ctx, r.operator.Conn(), ""))(r), format1.New()
	var place uint64
	if fromSnapshot {
		header, at, err := s.Log.LastSnapshot(r.ctx)
		r.check(err)
		r.check(s.ReadSnapshot(r.ctx, header.Snapshot, fleet.ReadSnapshot))
		place = at
	}
	r.check(s.Log.Replay(r.ctx, place, func(c *store.Commit) error {
		for i := range c.Events {
			r.check(fleet.Apply(&c.Events[i]))
		}
		fleet.Sent(c.Replied)
		return nil
	}))
	lines := slices.Collect(bytes.Lines(must(io.ReadAll(fleet.Convert(r.config.Settings)))(r)))
	tasks = make([]*state.Task, len(lines)-1)
	for i := range tasks {
		r.check(messages.Decode(lines[i+1], &tasks[i]))
	}
	return lines[0], tasks
}

func TestTheFoldGivesWhatTheReleaseSaved(t *testing.T) {
	t.Parallel()
	r := newRig(t, "data/nats")
	wantLedger, want := r.convert(true)
	ledger, tasks := r.convert(false)
	if !bytes.Equal(ledger, wantLedger) || len(want) < 50 {
		t.Errorf("with %d tasks, the ledger is\n%s, want\n%s", len(want), ledger, wantLedger)
	}
	for _, saved := range want {
		task := tasks[slices.IndexFunc(tasks, func(task *state.Task) bool { return task.ID == saved.ID })]
		if got, wanted := messages.Encode(task), messages.Encode(saved); !bytes.Equal(got, wanted) {
			t.Errorf("got\n%s, want\n%s", got, wanted)
		}
	}
}

func TestWaitingTasksGoOnEvenIfTheirHistoryHasExpired(t *testing.T) {
	t.Parallel()
	r := newRig(t, "data/nats")
	_, tasks := r.convert(true)
	for key, want := range map[string]struct {
		due  messages.StepKind
		told string
	}{
		"old-queued":           {messages.StepRun, ""},
		"old-lost":             {messages.StepRun, ""},
		"old-lost-check":       {messages.StepCheck, ""},
		"old-rework-waits":     {messages.StepRun, "rework: do: echo two"},
		"old-escalation-waits": {messages.StepRun, "failed-check: $ sh check.sh"},
		"old-pull-waits":       {messages.StepComments, "rework: do: echo two"},
		"old-stalled":          {messages.StepPrepare, ""},
		"old-stalled-draft":    {messages.StepPrepare, ""},
		"old-unchecked":        {},
		"old-forced":           {},
	} {
		task := tasks[slices.IndexFunc(tasks, func(task *state.Task) bool { return task.Request.Key == key })]
		told := ""
		for _, note := range task.Notes {
			if !note.Done {
				told += string(note.Kind) + ": " + note.Text
			}
		}
		plan := flow.Next(&task.Task, r.config.Settings)
		toldRight := strings.HasPrefix(told, want.told) && (told == "") == (want.told == "")
		if plan.Due.Kind != want.due || plan.Record != nil || !toldRight {
			t.Errorf("%s: %+v comes next, and it is told %q", key, plan, told)
		}
	}
}
