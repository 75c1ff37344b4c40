package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// How many trains of one line are checked at once while a culprit is sought: in all, and on one worker.
const maxTrials, maxTrialsEach = 7, 3

// A track is the tasks that are being published to one branch, by the same workers. Package flow makes up their trains.
type track struct {
	key     trackKey
	waiting *queue // the line
	busy    *queue // those whose step is open or to be tried again, which the line waits for
}

type trackKey struct {
	policy.Destination
	workers string // publish_on
	own     string // or else the worker that a command has brought
}

func byTicket(a, b *Task) bool {
	return cmp.Or(cmp.Compare(a.Goal.Ticket, b.Goal.Ticket), cmp.Compare(a.number, b.number)) < 0
}

// fileOnTrack enters a task that is filed otherwise, or else waits for a train.
func (s *state) fileOnTrack(t *Task) {
	busy := t.landing() || t.next.Due.Train && t.entry.queue != nil
	if !busy && !t.next.Due.Train || !t.ByTrain(s.settings) {
		return
	}
	project := s.settings.Projects[t.Choice.Project]
	key := trackKey{Destination: project.Destination(), own: t.Goal.Own}
	if project.PublishOn != nil {
		key.workers = project.PublishOn.String()
	}
	if s.queues.tracks[key] == nil {
		s.queues.tracks[key] = &track{key, newQueue(byTicket), newQueue(byTicket)}
	}
	if t.entry.track = s.queues.tracks[key]; busy {
		t.entry.track.busy.Set(t)
	} else {
		t.entry.track.waiting.Set(t)
	}
}

func (s *state) unfileFromTrack(t *Task) {
	if on := t.entry.track; on != nil {
		on.waiting.Delete(t)
		on.busy.Delete(t)
		if on.waiting.Len()+on.busy.Len() == 0 {
			delete(s.queues.tracks, on.key)
		}
	}
}

// serveTracks sends off what each idle line has next.
func (s *Scheduler) serveTracks() {
	if len(s.queues.tracks) == 0 {
		return
	}
	inOrder := func(a, b trackKey) int {
		return slices.Compare([]string{a.Repo, a.Branch, a.workers, a.own}, []string{b.Repo, b.Branch, b.workers, b.own})
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.queues.tracks), inOrder) {
		for on := s.queues.tracks[key]; on != nil && on.busy.Len() == 0 && s.depart(on); {
			on = s.queues.tracks[key]
		}
	}
}

// depart reports whether it has changed anything.
func (s *Scheduler) depart(on *track) bool {
	first := head(on.waiting)
	if on.key.own != "" && s.fleet.own(on.key.own) == nil {
		s.giveUp(first, flow.OwnWorkerGone)
		return true
	}
	workers := s.checkers(on, first)
	if len(workers) == 0 {
		return false
	}
	line := func(yield func(*flow.Task) bool) { on.waiting.Scan(func(t *Task) bool { return yield(&t.Task) }) }
	d := flow.NextTrain(line, s.settings, len(workers), func(id string) (is, known bool) {
		t := s.tasks.get(id)
		return t != nil && t.State() == messages.Shipped, t != nil
	})
	if d.Culprit != nil {
		s.record(s.tasks.get(d.Culprit.ID), flow.Blame(d.Culprit))
		return true
	}
	for i, train := range d.Prepare {
		seating := &messages.Seating{Broken: d.Broken}
		for _, car := range train[:len(train)-1] {
			seating.Ahead = append(seating.Ahead, car.Seat())
		}
		last := s.tasks.get(train[len(train)-1].ID)
		if len(d.Prepare) == 1 { // with its own preference, and away from its own last fault
			workers = s.checkers(on, last)
		}
		s.assignOnTrack(last, messages.StepPrepare, workers[i], seating)
	}
	if n := len(d.Push); n > 0 {
		last := s.tasks.get(d.Push[n-1].ID)
		for _, car := range d.Push[:n-1] {
			s.emitFor(s.tasks.get(car.ID), messages.Event{Type: messages.TrainLeft, Decision: &messages.Decision{With: last.ID}})
		}
		s.assignOnTrack(last, messages.StepPush, s.checkers(on, last)[0], nil)
	}
	return len(d.Prepare)+len(d.Push) > 0
}

// checkers returns a worker for each train that a line may have checked now: the one
// that suits a task of it best, and then one for each other slot that is free.
func (s *Scheduler) checkers(on *track, t *Task) []*Worker {
	want := s.wishOf(t)
	best := s.fleet.taker(want)
	if on.key.own != "" {
		best = s.fleet.own(on.key.own)
	}
	if best == nil || !best.offer.Claiming {
		return nil
	}
	workers := []*Worker{best}
	for round := 0; round < maxTrialsEach && on.key.own == ""; round++ {
		for _, w := range s.fleet.list {
			idle := w.Hello.Slots-w.busy > round && w.offer.Resting[want.project] == ""
			if want.allows(w) && idle && (round > 0 || w != best) && len(workers) < maxTrials {
				workers = append(workers, w)
			}
		}
	}
	return workers
}

func (s *Scheduler) assignOnTrack(t *Task, kind messages.StepKind, w *Worker, seating *messages.Seating) {
	e := messages.Event{Worker: w.Name, Step: t.LastStep + 1, Run: t.Current, Train: seating}
	e.SetPhase(kind, messages.Assigned)
	plan, _ := s.settings.ProjectPlan(t.Choice.Project) // a task of a project that is gone is in no line
	s.emitFor(t, e)
	s.send(w, lease{task: t, number: e.Step}, plan)
}

// seated returns the task of a seat, unless it has left its line since.
func (s *state) seated(seat messages.Seat) *Task {
	if t := s.tasks.get(seat.Task); t != nil && t.Goal.Aim == flow.Publish && t.Seat() == seat {
		return t
	}
	return nil
}

// addTrain adds the other tasks to the assignment of a train's prepare step. If one has left, it has no plan.
func (s *state) addTrain(a *messages.Assignment, t *Task, seating messages.Seating) {
	if !t.ByTrain(s.settings) && len(seating.Ahead) == 0 {
		return
	}
	train := &messages.Train{Projects: s.settings.Sharing(t.Choice.Project), Broken: seating.Broken}
	for _, seat := range seating.Ahead {
		car := s.seated(seat)
		if car == nil || !t.ByTrain(s.settings) {
			a.Plan = nil
			return
		}
		train.Ahead = append(train.Ahead, car.Car())
	}
	a.Publication.Train = train
}

// carries reports whether a step may read a blob since it is of a change in its train.
func (s *state) carries(step *flow.Step, blob string) bool {
	return slices.ContainsFunc(step.Train.Ahead, func(seat messages.Seat) bool {
		t := s.seated(seat)
		return t != nil && (blob == t.Change().Blob(t.ID, messages.BlobBundle) || blob == t.Change().Blob(t.ID, messages.BlobPatch))
	})
}

// arrive tells the tasks of a train what a step of its last, which has just ended, means for them.
func (s *state) arrive(t *Task, step *flow.Step, u *messages.Update) {
	ahead := t.Ahead()
	if len(ahead) == 0 || t.Withdrawn(step) {
		return
	}
	for place, seat := range append(slices.Clip(ahead), t.Seat()) {
		switch car := s.seated(seat); {
		case car == nil:
		case step.Kind == messages.StepPush:
			if e, news := t.Arrival(place); news {
				s.record(car, e)
			}
		case slices.Contains(u.Result.Misfits, seat.Task) && car.Goal.With == "" && !car.Pushing():
			s.record(car, flow.Missed("it cannot be judged with the others", messages.Decision{Alone: true}))
		}
	}
}

// pusher returns the task whose push, which has been let go, has the commits of a train with this task, or nil.
func (s *state) pusher(t *Task) *Task {
	if t.Pushing() {
		return t
	}
	return s.tasks.get(t.Goal.With)
}

// abandon gives up the push of a train that an owner has closed one task of. The others may have landed too.
func (s *state) abandon(last, closed *Task) {
	for _, seat := range append(slices.Clip(last.Ahead()), last.Seat()) {
		if t := s.seated(seat); t != nil && t != closed {
			s.record(t, flow.Missed("task "+closed.ID+" of its train was closed", messages.Decision{Unanswered: true}))
		}
	}
}

// whyOnTrack says what a task that is in a line, or in another's push, waits for.
func (s *state) whyOnTrack(t *Task) string {
	if last := s.tasks.get(t.Goal.With); last != nil {
		if why := s.whyWaiting(last); why != "" {
			return fmt.Sprintf("it is being pushed with task %s: %s", last.ID, why)
		}
		return ""
	}
	for _, last := range t.entry.track.busy.Items() {
		if open := last.LastOpen(); open != nil && slices.Contains(open.Train.Ahead, t.Seat()) {
			return fmt.Sprintf("it is being checked in a train of %d, on %s", len(open.Train.Ahead)+1, open.Worker)
		}
	}
	return "other changes are being published to the project's branch"
}
