package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// A Worker is one member of the fleet.
type Worker struct {
	Name    string         `json:"name"`
	Hello   messages.Hello `json:"hello"`
	Absent  string         `json:"absent,omitempty"` // "lost" or "left"
	Lost    uint64         `json:"lost,omitempty"`   // the event at which it last was
	Paused  bool           `json:"paused,omitempty"`
	Drained bool           `json:"drained,omitempty"` // this session has been told to shut down

	offer    policy.Worker
	queue    *queue // placed here, waiting for a slot
	leases   []lease
	busy     int  // slots
	suspects int  // among the tasks that it runs or that wait here
	outdated bool // its work is from another epoch

	heard     time.Time // its last report, by the lead's clock
	contested time.Time // when another process last asked for its name
}

// A lease is a step that a worker holds: one of a task's, or a reading.
type lease struct {
	task    *Task
	number  int // of the task's step
	reading *Reading
}

func (l lease) step() *flow.Step {
	if l.task == nil {
		return &l.reading.Step
	}
	return l.task.Step(l.number)
}

func (l lease) id() messages.StepID {
	if l.task == nil {
		return messages.StepID{Step: l.reading.Number}
	}
	return messages.StepID{Task: l.task.ID, Step: l.number}
}

func (l lease) project() string {
	if l.task == nil {
		return l.reading.Request.Project
	}
	return l.task.Choice.Project
}

// withdrawn reports whether the worker should stop the step.
func (l lease) withdrawn() bool { return l.task != nil && l.task.Withdrawn(l.step()) }

// begun reports whether the worker is known to have had the assignment.
func (l lease) begun() bool { return l.step().Phase > messages.Assigned || l.step().Follows }

func (w *Worker) take(l lease) { w.leases = append(w.leases, l) }

func (w *Worker) release(l lease) {
	i := slices.Index(w.leases, l)
	w.leases = slices.Delete(w.leases, i, i+1)
}

// load counts a task that runs or waits here, or takes it out.
func (w *Worker) load(t *Task, n int) {
	w.offer.Load += n
	if t.suspect() {
		w.suspects += n
	}
}

func (w *Worker) present() bool { return w != nil && w.Absent == "" }

func (w *Worker) free() bool { return w.offer.Claiming && w.busy < w.Hello.Slots }

func (w *Worker) view() messages.Worker {
	v := messages.Worker{
		Name: w.Name, Claiming: w.offer.Claiming && !w.Hello.Own, Slots: w.Hello.Slots, Load: w.offer.Load, Running: w.busy,
		State: w.state(), Home: w.Hello.Home, Own: w.Hello.Own, Labels: w.Hello.Labels, Agents: w.offer.Agents,
		Resting: w.Hello.Resting, RestingProjects: w.offer.Resting, Unfit: w.Hello.Unfit, Sandbox: w.Hello.Sandbox,
	}
	if w.outdated && v.Unfit == "" {
		v.Unfit = "it still holds work from before the fleet was restored"
	}
	return v
}

func (w *Worker) state() string {
	switch {
	case !w.present():
		return w.Absent
	case w.Hello.Draining, w.Drained:
		return "draining"
	case w.Paused:
		return "paused"
	case w.Hello.Unfit != "", w.outdated:
		return "unfit"
	case w.Hello.Own:
		return "own"
	case !w.offer.Claiming:
		return "no lead"
	default:
		return "claiming"
	}
}

// maySuspend reports whether the worker is a command's, and has work that no other could take over. A pause is then no loss.
func (w *Worker) maySuspend() bool {
	return w.Hello.Own && slices.ContainsFunc(w.leases, func(l lease) bool { return l.step().Kind.TakesSlot() && !l.withdrawn() })
}

func (w *Worker) suspended(now time.Time) bool {
	return w.present() && w.maySuspend() && now.Sub(w.heard) > messages.LostAfter
}

func byID(a, b lease) int {
	x, y := a.id(), b.id()
	return cmp.Or(len(x.Task)-len(y.Task), cmp.Compare(x.Task, y.Task), x.Step-y.Step)
}
