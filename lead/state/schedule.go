package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// placementsPerTurn keeps a long backlog from delaying what else goes into a commit.
const placementsPerTurn = 500

// The Scheduler gives each due step to a worker.
type Scheduler struct {
	*state
	readings  *Readings
	timetable *timetable
	overdue   uint64 // tasks up to this number have been looked at for waiting too long
}

// Run routes what waits and assigns what can start. It reports whether it left work for another call.
func (s *Scheduler) Run() (more bool) {
	s.endPauses()
	s.tellDependents()
	defer func() { // in this commit, since a task that has ended may be archived after it
		more = more || len(s.dependents.stirred) > 0
		s.tellDependents()
	}()
	s.serveAttended()
	s.serveTracks()
	if s.passing {
		return false
	}
	s.timetable.tend()
	more = router{s.state}.placeAll()
	s.serveLines()
	s.readings.tend()
	return s.fillSlots() || more || s.queues.fresh.Len() > 0
}

func (s *Scheduler) endPauses() {
	for t := head(s.queues.paused); t != nil && !pauses(&t.next.Due, s.now); t = head(s.queues.paused) {
		s.unfile(t)
		s.file(t)
	}
}

// serveAttended gives steps to the workers that commands have brought. Nobody waits for one that is gone.
func (s *Scheduler) serveAttended() {
	if s.queues.attended.Len() == 0 {
		return
	}
	for _, t := range s.queues.attended.Items() {
		switch w, kind := s.fleet.own(t.Goal.Own), t.next.Due.Kind; {
		case w == nil && t.Pushing():
			s.finishPush(t)
		case w == nil:
			s.giveUp(t, flow.OwnWorkerGone)
		case !kind.TakesSlot() && w.offer.Claiming:
			s.assign(t, w)
		default:
			for w.free() && t.next.Due.Kind.TakesSlot() && s.assign(t, w) { // a race has several
			}
		}
	}
}

// finishPush has the fleet finish a push whose command has ended, if the fleet can.
func (s *Scheduler) finishPush(t *Task) {
	if w := s.fleet.taker(s.wishOf(t)); w != nil && !t.Local() {
		s.assign(t, w)
	}
}

// serveLines assigns the steps that need no slot.
func (s *Scheduler) serveLines() {
	if len(s.queues.lines) == 0 {
		return
	}
	lines := slices.SortedFunc(maps.Keys(s.queues.lines), func(a, b line) int {
		return cmp.Or(cmp.Compare(a.project, b.project), cmp.Compare(a.kind, b.kind))
	})
	for _, l := range lines {
		for q := s.queues.lines[l]; q != nil && q.Len() > 0; {
			w := s.fleet.taker(s.wishOf(head(q)))
			if w == nil || !s.assign(head(q), w) {
				break
			}
		}
	}
}

func (s *state) wishOf(t *Task) wish {
	want := wishFor(s.settings, t.Choice.Project, t.next.Due.Kind)
	if want.prefer = t.next.Due.Prefer; t.next.Due.Trouble != "" {
		want.after = t.Step(t.LastStep).Worker
	}
	return want
}

// fillSlots fills free slots, one a worker in each round, so that tasks that
// move are spread over the idle workers. It reports whether a task was kept
// back, which may let another through its gate.
func (s *Scheduler) fillSlots() (more bool) {
	if s.queues.placed == 0 {
		return false
	}
	keptBack := 0
	var free []*Worker
	for _, w := range s.fleet.list {
		if w.free() && !w.Hello.Own {
			free = append(free, w)
		}
	}
	var movable classes
	for progress := true; progress && keptBack < placementsPerTurn; {
		progress = false
		movable = s.queues.movable.appendInUse(movable[:0])
		for _, w := range free {
			if t := (router{s.state}).next(w, movable); t != nil {
				progress = true
				if !s.assign(t, w) {
					keptBack++
				} else if s.queues.placed == 0 {
					return keptBack > 0 // spares a large fleet another round
				}
			}
		}
		free = slices.DeleteFunc(free, func(w *Worker) bool { return !w.free() })
	}
	return keptBack > 0
}

// assign gives a task's due step to a worker, unless something keeps it back.
func (s *Scheduler) assign(t *Task, w *Worker) bool {
	due, choice := &t.next.Due, t.dueChoice()
	kind := due.Kind
	e := messages.Event{Worker: w.Name, Step: t.LastStep + 1, Run: due.Run, Candidate: due.Candidate}
	e.SetPhase(kind, messages.Assigned)
	if kind.HasAgent() && choice.Agent == "" {
		choice.Agent = policy.FirstBuiltin(w.offer.Agents)
	}
	if choice != t.Choice {
		e.Choice = new(choice)
	}
	plan, err := s.planOf(t, kind, choice, due.Budget)
	if err != nil {
		if !t.Pushing() { // that one waits for its project to be configured again, or for an owner to close it
			s.giveUp(t, err.Error())
		}
		return false
	}
	var reserve policy.Money
	if kind == messages.StepRun {
		e.Run = t.Runs + 1
	}
	if kind.HasAgent() {
		reserve = policy.Reservation(plan)
		e.Reserved, e.Unreserved = reserve.USD(), plan.Agent.Unreserved && !plan.Agent.Free
	}
	if kind.TakesSlot() {
		if gate := (gates{s.state}).stopAt(t, reserve); gate != "" {
			s.keepBack(t, gate)
			return false
		}
	}
	if w.Hello.Own && kind.TakesSlot() {
		s.emitFor(t, messages.Event{
			Type: messages.TaskRouted, Worker: w.Name, Reason: "its command brought this worker",
			Placement: &messages.Placement{Policy: "own", Basis: messages.ByOwner},
		})
	}
	s.emitFor(t, e)
	s.send(w, lease{task: t, number: e.Step}, plan)
	return true
}

// keepBack has a task wait at a gate. Unless its own steps may yet open that, it goes without
// a step that is optional, and gives up if a command attends it, whose worker will not wait.
func (s *state) keepBack(t *Task, gate string) {
	money := gate == gateDay || strings.HasPrefix(gate, gateBatch)
	switch why := (gates{s}).why(gate, t); {
	case t.attended() && t.Busy():
	case t.attended(), t.next.Due.Optional && money && !t.Busy() && t.LastStep > 0:
		s.giveUp(t, why)
	default:
		if e, untold := flow.OverBudget(&t.Task, t.batchName()); untold && strings.HasPrefix(gate, gateBatch) {
			s.emitFor(t, e)
		}
		s.emitFor(t, messages.Event{Type: messages.TaskWaiting, Gate: gate, Reason: why})
	}
}

func (s *state) giveUp(t *Task, why string) { s.record(t, flow.GiveUp(&t.Task, s.settingsOf(t), why)) }

// overdueAfter is how long a task waits before its submitter is told why.
const overdueAfter = 10 * time.Minute

// TellOverdue tells the submitter of each task that has not started in time why, once.
// Numbers rise with time, so it looks at each task once.
func (s *Scheduler) TellOverdue() {
	var overdue []*Task
	s.tasks.byNumber.Ascend(s.overdue+1, func(number uint64, t *Task) bool {
		if s.passing || s.now.Sub(t.Created) < overdueAfter || len(overdue) == placementsPerTurn {
			return false
		}
		s.overdue = number
		if t.next.State == messages.Queued && t.next.Due.Kind != "" && !t.Overdue && s.sources.Bridges[t.Source] {
			overdue = append(overdue, t)
		}
		return true
	})
	for _, t := range overdue {
		s.emitFor(t, messages.Event{Type: messages.TaskOverdue, Reason: s.whyWaiting(t)})
	}
}
