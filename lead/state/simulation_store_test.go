package state_test

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
)

// replaceLead has the lead die with a commit that is not stored. The next may find the configuration edited.
func (s *simulation) replaceLead() {
	s.submitAny()
	s.Scheduler.Run()
	if s.oneIn(3) {
		s.config.edit(s)
	}
	s.settings, s.passing = s.config.load(s), !s.passing && s.mishap(5)
	s.Machine = s.recovered(s.saved)
	s.Leases.Renew()
	s.expire()
	s.configure()
}

// recovered opens the state as a new lead does.
func (s *simulation) recovered(snapshot []byte) *state.Machine {
	m := state.New(s.settings, s.passing)
	for number, task := range s.archived {
		if task.Key != "" {
			m.Archive.Remember(state.KeyOf(task.Source, string(task.Key)), number)
		}
	}
	if snapshot != nil {
		s.must(m.ReadSnapshot(bytes.NewReader(snapshot)))
	}
	for _, line := range s.log[m.Seq():] {
		var e messages.Event
		s.must(messages.Decode(line, &e))
		s.must(m.Apply(&e))
	}
	m.Replies.Sent(s.replied)
	m.Archive.Forget(s.isArchived)
	m.SetTime(s.now)
	return m
}

func (s *simulation) isArchived(number uint64) bool {
	_, has := s.archived[number]
	return has
}

// archive leaves the tasks in memory until its next call, as the lead does while it writes them.
func (s *simulation) archive() {
	s.Archive.Forget(s.isArchived)
	for _, task := range s.Archive.AppendFinished(nil, 1+s.rand.IntN(10)) {
		number, _ := state.Number(task.ID)
		s.archived[number] = task
		s.audit.seen["archived"]++
	}
	s.replied = max(s.replied, s.Seq()-min(s.Seq(), uint64(s.rand.IntN(50))))
	s.Replies.Sent(s.replied)
}

func (s *simulation) sweep() {
	for _, id := range s.Blobs.TakeSweeps() {
		unneeded, _ := s.Blobs.Unneeded(id, s.blobs[id])
		s.blobs[id] = slices.DeleteFunc(s.blobs[id], func(blob string) bool { return slices.Contains(unneeded, blob) })
		s.audit.seen["swept"] += len(unneeded)
	}
}

func (s *simulation) mustHave(task, blob string) {
	s.Helper()
	if !slices.Contains(s.blobs[task], blob) {
		s.audit.fail(task, "%s is needed, and the store has only %v", blob, s.blobs[task])
	}
}

// compareReplay checks that the whole log, and the last snapshot with the rest of the log, give the live state.
func (s *simulation) compareReplay() {
	s.Archive.Forget(s.isArchived)
	if s.passing { // it may have other settings than the log has been routed by
		return
	}
	for _, from := range [][]byte{nil, s.saved} {
		replayed := s.recovered(from)
		replayed.Configure(s.settings, s.config.digest())
		if events := replayed.TakeOutput().Events; len(events) > 0 {
			s.audit.fail(events[0].Task, "a new lead would go on with %s", messages.Encode(events[0]))
		}
		got, want := bytes.Split(s.snapshot(replayed), newline), bytes.Split(s.snapshot(s.Machine), newline)
		for i := range min(len(got), len(want)) {
			if !bytes.Equal(got[i], want[i]) {
				var task struct{ ID string }
				_ = messages.Decode(want[i], &task) // the ledger has no id
				s.audit.fail(task.ID, "the replay differs from the live state:\n%s\n%s", got[i], want[i])
			}
		}
		if got, want := s.derived(replayed), s.derived(s.Machine); !reflect.DeepEqual(got, want) {
			s.Fatalf("the replay's indexes differ:\n%+v\n%+v", got, want)
		}
	}
}

// derived returns what a Machine knows that is not in its snapshot.
func (s *simulation) derived(m *state.Machine) []any {
	keys := map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(s.audit.tasks)) {
		task := s.audit.tasks[id]
		keys[id], _ = m.Intake.TaskOfKey(task.source, task.request.Key)
	}
	inMemory, finished := m.Archive.Size()
	status := m.Views.Status()
	status.Forges = nil // how the last looks went is not in the log
	return []any{m.Views.Fleet(), status, m.Views.Budgets(), inMemory, finished, keys}
}
