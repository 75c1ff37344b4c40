// Package state is the lead's core: a state machine with no I/O and no clock.
//
// An input decides on events, and each event is folded into the state as it is
// decided. Apply is that same fold, so replaying the log gives the live state.
// The caller must store the events of TakeOutput before anyone sees their
// effects, and must drop the Machine if it cannot.
//
// What a task does next is for package flow to say. This package finds each due
// step a worker and money, and keeps the leases.
package state

import (
	"fmt"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Machine is the state of a fleet, and the parts that decide about it. It is not safe for concurrent use.
type Machine struct {
	Intake    *Intake    // takes submissions
	Commands  *Commands  // carries out what people decide about tasks
	Admin     *Admin     // and about the fleet
	Readings  *Readings  // has projects read
	Leases    *Leases    // takes the workers' reports
	Scheduler *Scheduler // gives due steps to workers
	Views     *Views     // answers questions
	Blobs     *Blobs     // says who may touch which, and which can go
	Archive   *Archive   // lets finished tasks leave memory
	Replies   *Replies   // wait to be sent to bridges

	state *state
}

// Output is what the inputs since the last TakeOutput decided.
type Output struct {
	Events []messages.Event
	Orders map[string]*messages.Orders // by worker
	// Fence says that an answer holds only if no other lead has taken over, as when a worker
	// spoke of a step that this lead does not know. Commit before answering, even with no events.
	Fence bool
}

// New returns the state of an empty log. A passing Machine serves a command
// that found no lead running: it gives work to no worker but a command's own.
func New(settings *policy.Settings, passing bool) *Machine {
	s := newState(settings, passing)
	rates, readings := new(policy.Rates), &Readings{state: s, answers: map[string]*answer{}}
	intake := &Intake{s, rates, map[uint64]*messages.Task{}}
	commands := &Commands{s, rates}
	s.follower = &follower{state: s, intake: intake, commands: commands, looks: map[string]*look{}}
	return &Machine{
		Intake: intake, Commands: commands, Admin: &Admin{s}, Readings: readings,
		Leases:    &Leases{state: s, updates: &updates{s, readings}, measuring: map[string]measurer{}},
		Scheduler: &Scheduler{state: s, readings: readings, timetable: &timetable{state: s, intake: intake, readings: readings}},
		Views:     &Views{s}, Blobs: &Blobs{s}, Archive: &Archive{s}, Replies: &s.replies,
		state: s,
	}
}

// SetTime says when the inputs that follow happen.
func (m *Machine) SetTime(now time.Time) { m.state.now = now }

// Seq returns the number of the last event.
func (m *Machine) Seq() uint64 { return m.state.seq }

// TakeOutput returns what was decided. Its events are valid until the next input.
func (m *Machine) TakeOutput() Output {
	out := m.state.out
	for _, orders := range out.Orders {
		orders.Seq = m.Seq()
	}
	m.state.out = Output{Events: out.Events[:0]}
	return out
}

// Undelivered returns how many events wait for TakeOutput.
func (m *Machine) Undelivered() int { return len(m.state.out.Events) }

// Apply folds a stored event. It fails if the event does not follow the last.
func (m *Machine) Apply(e *messages.Event) error {
	if e.Seq != m.Seq()+1 {
		return fmt.Errorf("the log has a gap: event %d follows event %d", e.Seq, m.Seq())
	}
	m.state.fold(e)
	return nil
}

// Configure puts new settings in force, for all that has not started. Unless
// digest is that of the files in force before, what waits is routed again.
func (m *Machine) Configure(settings *policy.Settings, digest string) {
	s, now := m.state, *settings
	now.Digest = digest
	s.settings = &now
	s.fleet.configure(s.settings)
	s.refileAll(func(*Task) bool { return false })
	if digest != s.config {
		s.emit(messages.Event{Type: messages.ConfigLoaded, Digest: digest})
	}
	for _, t := range s.tasks.where(func(t *Task) bool { return t.next.Record != nil }) {
		s.advance(t)
	}
	s.pingAll() // there may be new programs to look for
}

// RejectConfig records that an edit of the configuration was not taken.
func (m *Machine) RejectConfig(cause error) {
	m.state.emit(messages.Event{Type: messages.ConfigRejected, Reason: messages.Head(cause.Error(), messages.MaxReason)})
}
