package state

import (
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// fold passes an event to each part that it concerns.
func (s *state) fold(e *messages.Event) {
	s.seq = e.Seq
	switch {
	case e.Task != "":
		s.foldTask(e)
	case e.Step > 0:
		s.foldReading(e)
	default:
		s.foldFleet(e)
	}
}

func (s *state) foldTask(e *messages.Event) {
	var t *Task
	var was messages.State
	var wasSettled, wasGood bool
	var pullWas string
	if e.Request != nil {
		t = s.create(e)
	} else {
		t = s.tasks.get(e.Task)
		s.unfile(t)
		was, wasSettled, wasGood = t.next.State, t.Settled(), t.Request.Parent != "" && t.Succeeded()
		attempts := t.Attempts
		pullWas = t.Following.Status.String()
		s.money.fold(t, e)
		if e.Type == messages.TaskFooting && !t.Ground.Has(e.Footing.Task) {
			s.buildOn(t, e.Footing.Task)
		}
		t.apply(e)
		s.requests.fold(t, e, attempts)
	}
	if e.Type == messages.TaskRouted && e.Basis != messages.ByOwner {
		s.memory.Record(t.routing(), e.Worker, *e.Placement)
	}
	s.file(t)
	s.dependents.stir(t)

	if parent := s.tasks.get(t.Request.Parent); parent != nil {
		s.unfile(parent)
		parent.CountCopy(&t.Task, was, wasGood)
		s.file(parent)
	}
	s.issues.foldTask(t, e)
	if s.sources.Bridges[t.Source] {
		s.replies.fold(t, was, pullWas, e)
	}
	if t.mayLeaveBlobs(e) {
		s.sweeps[t.ID] = true
	}
	if !wasSettled && t.Settled() {
		s.tasks.settle(t)
		s.requests.settle(t)
		t.batch.tasks--
	}
}

func (s *state) create(e *messages.Event) *Task {
	t := &Task{Task: flow.New(e)}
	t.Chosen = s.config
	s.requests.accept(t)
	s.schedules.accept(t)
	s.money.accept(t, e.Time)
	s.tasks.add(t)
	s.addDependent(t)
	s.money.adopt(t)
	return t
}

func (s *state) foldReading(e *messages.Event) {
	switch _, phase := e.Phase(); phase {
	case messages.Assigned:
		s.fleet.Workers[e.Worker].take(lease{reading: s.projects.open(e)})
	case messages.Finished:
		s.fleet.Workers[e.Worker].release(lease{reading: s.projects.Readings[e.Step]})
		delete(s.projects.Readings, e.Step)
	default:
		s.projects.Readings[e.Step].Phase = phase
	}
}

func (s *state) foldFleet(e *messages.Event) {
	switch e.Type {
	case messages.BridgeAdded, messages.BridgeRemoved, messages.MemberAdded:
		s.sources.fold(e)
	case messages.BaseChecked, messages.HoldLifted:
		s.projects.fold(e)
	case messages.ScheduleSet, messages.ScheduleFired, messages.ScheduleSkipped:
		s.schedules.fold(e)
	case messages.IssueLabelled, messages.IssueUnlabelled, messages.IssueDropped:
		s.issues.fold(e)
	case messages.FleetRestored:
		s.fleet.enterEpoch(e.About)
	case messages.BudgetRaised:
		s.money.raise(s.findBatch(e.Raise.Batch), e)
	case messages.ConfigLoaded:
		s.config = e.Digest
		s.refileAll(func(*Task) bool { return true })
	case messages.ChannelPinned:
		s.memory.Pin(*e.Pin)
		s.refileAll(func(t *Task) bool {
			return t.Request.Channel == e.Pin.Channel || e.Pin.Dedicated && slices.Contains(e.Pin.Workers, t.Place.Worker)
		})
	case messages.ChannelUnpinned:
		s.memory.Unpin(e.Pin.Channel)
		s.refileAll(func(t *Task) bool { return t.Request.Channel == e.Pin.Channel })
	default:
		if e.Worker != "" {
			s.foldWorker(e)
		}
	}
}

func (s *state) foldWorker(e *messages.Event) {
	if w := s.fleet.Workers[e.Worker]; w != nil {
		for _, t := range w.queue.Items() { // they were placed on the worker as it was before
			s.unfile(t)
			t.Place = Place{}
			s.file(t)
		}
	}
	s.fleet.fold(e)
	s.queues.unblock()
}
