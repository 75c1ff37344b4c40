package state

import (
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// An entry says where a task is filed, so that unfile can undo just that.
type entry struct {
	placedOn *Worker // in whose queue it waits
	queue    *queue  // the one of the shared queues that it is in
	class    *class  // if that is a class's
	track    *track
	paid     bool // it is placed for a run whose agent was not free, by the settings of the time
}

// file asks the flow what the task needs, and enters it in the queues, leases and sums that this calls for.
func (s *state) file(t *Task) {
	t.next = flow.Next(&t.Task, s.settingsOf(t))
	q, due := &s.queues, &t.next.Due
	if !t.waitsForSlot() {
		t.Place = Place{}
	}
	switch {
	case due.Kind == "":
	case t.Place == (Place{}) && pauses(due, s.now):
		t.enter(q.paused)
	case due.Train:
	case t.attended():
		t.enter(q.attended)
	case due.Kind.TakesSlot():
		s.fileForSlot(t)
	default:
		t.enter(queueOf(q.lines, line{t.Choice.Project, due.Kind}))
	}
	s.fileOnTrack(t)
	s.count(t, +1)
}

// pauses reports whether a step waits out a fault. A clock that has been set back ends the wait.
func pauses(due *flow.Due, now time.Time) bool {
	if due.Trouble == "" {
		return false
	}
	left := due.NotBefore.Sub(now)
	return left > 0 && left <= flow.LongestPause
}

func (s *state) fileForSlot(t *Task) {
	switch q := &s.queues; {
	case t.Place.Worker != "":
		t.entry.placedOn = s.fleet.Workers[t.Place.Worker]
		t.entry.placedOn.queue.Set(t)
		t.entry.paid = t.next.Due.Kind.HasAgent() && !s.settings.Agents[t.dueChoice().Agent].Free
		switch t.Place.Basis {
		case messages.ByLoad:
			s.enterClass(t, &q.movable)
		case messages.ByLane, messages.ByChannel, messages.BySender, messages.ByRework:
			t.enter(q.patient)
		}
	case t.Place.Gate != "":
		t.enter(queueOf(q.gates, t.Place.Gate))
	case t.Place.Nobody:
		s.enterClass(t, &q.waiting)
	default:
		t.enter(q.fresh)
	}
}

func (t *Task) enter(q *queue) {
	q.Set(t)
	t.entry.queue = q
}

func (s *state) enterClass(t *Task, in *classes) {
	t.entry.class = in.of(s.settings.Class(t.routing(), s.memory))
	t.enter(t.entry.class.tasks)
}

// count adds a filed task to every sum and lease that it belongs in, or takes it out.
func (s *state) count(t *Task, n int) {
	s.tasks.count(t, n)
	if t.Pull() != nil && !t.next.State.Final() {
		s.queues.countPull(t, n)
	}
	if w := t.entry.placedOn; w != nil {
		w.load(t, n)
		t.batch.placed += n
		s.queues.placed += n
		if t.entry.paid {
			s.queues.placedPaid += n
		}
	}
	for open := range t.Open() {
		w := s.fleet.Workers[open.Worker]
		if held := (lease{task: t, number: open.Number}); n > 0 {
			w.take(held)
		} else {
			w.release(held)
		}
		if open.Kind.TakesSlot() {
			w.load(t, n)
			w.busy += n
			t.batch.running += n
			s.money.reserve(t, open.Reserved*policy.Money(n))
		}
	}
}

// unfile is the reverse of file. Call it before the task changes.
func (s *state) unfile(t *Task) {
	s.count(t, -1)
	s.unfileFromTrack(t)
	if w := t.entry.placedOn; w != nil {
		w.queue.Delete(t)
	}
	if q := t.entry.queue; q != nil {
		q.Delete(t)
		if l := (line{t.Choice.Project, t.next.Due.Kind}); q.Len() == 0 && s.queues.lines[l] == q {
			delete(s.queues.lines, l)
		} else if q.Len() == 0 {
			delete(s.queues.gates, t.Place.Gate)
		}
	}
	t.entry = entry{}
}

// refileAll files each open task again, after a change of the settings or the
// pins. Those that reroute picks lose their place.
func (s *state) refileAll(reroute func(*Task) bool) {
	s.tasks.byNumber.Scan(func(_ uint64, t *Task) bool {
		if !t.next.State.Final() {
			s.unfile(t)
			if !t.Place.Nobody && reroute(t) {
				t.Place = Place{}
			}
			s.file(t)
		}
		return true
	})
	s.queues.unblock()
}
