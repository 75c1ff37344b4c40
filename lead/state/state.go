package state

import (
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// The state is the fold of the log, in parts that each own their fields. It
// changes only by events: emit is the one way in for whoever decides.
type state struct {
	seq    uint64 // of the last event
	config string // the digest of the files that tasks were routed by

	tasks      tasks
	fleet      Fleet
	queues     queues
	dependents dependents
	money      Money
	requests   Requests
	sources    Sources
	projects   Projects
	schedules  Schedules
	issues     Issues
	replies    Replies
	sweeps     map[string]bool // the tasks that may have blobs which nothing needs
	memory     *policy.Memory

	settings *policy.Settings
	follower *follower // says what a look at a forge covers
	passing  bool
	now      time.Time
	out      Output
}

func newState(settings *policy.Settings, passing bool) *state {
	return &state{
		tasks: newTasks(), fleet: Fleet{Workers: map[string]*Worker{}, settings: settings, passing: passing}, queues: newQueues(),
		money:     Money{Batches: map[string]*Batch{}},
		requests:  Requests{Attempts: map[string]Tally{}, Origins: map[string]string{}},
		sources:   Sources{Members: map[string]bool{}, Bridges: map[string]bool{}},
		projects:  Projects{Readings: map[int]*Reading{}},
		schedules: Schedules{}, issues: Issues{}, dependents: dependents{of: map[string]*foundation{}},
		sweeps: map[string]bool{}, memory: policy.NewMemory(), settings: settings, passing: passing,
	}
}

func (s *state) emit(e messages.Event) {
	e.Seq, e.Time = s.seq+1, s.now.UTC().Truncate(time.Millisecond)
	s.out.Events = append(s.out.Events, e)
	s.fold(&s.out.Events[len(s.out.Events)-1])
}

// emitFor emits an event about a task that exists, and stops the steps that the event withdraws.
func (s *state) emitFor(t *Task, e messages.Event) {
	goal := t.Goal
	e.Task, e.Source, e.Key = t.ID, t.Source, t.Request.Key
	s.emit(e)
	if t.Goal == goal {
		return
	}
	for open := range t.Open() {
		if t.Withdrawn(open) {
			orders := s.orders(s.fleet.Workers[open.Worker])
			orders.Stop = append(orders.Stop, messages.StepID{Task: t.ID, Step: open.Number})
		}
	}
}

// record emits an event about a task, and all that the flow says must follow from it.
func (s *state) record(t *Task, e messages.Event) {
	s.emitFor(t, e)
	s.advance(t)
}

// advance records what the flow asks for, until the task rests or a step of it is due.
func (s *state) advance(t *Task) {
	for t.next.Record != nil {
		for _, e := range t.next.Record {
			s.emitFor(t, e)
		}
	}
	if parent := s.tasks.get(t.Request.Parent); parent != nil {
		s.advance(parent)
	}
}

// settingsOf returns today's settings for a task.
func (s *state) settingsOf(t *Task) *policy.Settings {
	if t.Local() {
		return s.settings.Own(t.Request.Own, t.Request.Preset)
	}
	return s.settings
}

func (s *state) orders(w *Worker) *messages.Orders {
	if s.out.Orders == nil {
		s.out.Orders = map[string]*messages.Orders{}
	}
	orders := s.out.Orders[w.Name]
	if orders == nil || orders.Session != w.Hello.Session {
		orders = &messages.Orders{Session: w.Hello.Session}
		s.out.Orders[w.Name] = orders
	}
	return orders
}

func (s *state) pingAll() {
	for _, w := range s.fleet.list {
		if w.present() {
			s.orders(w).Ping = true
		}
	}
}
