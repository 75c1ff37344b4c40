package state

import (
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// dependents knows which tasks build on which. Each learns how the others stand from
// events of its own, so that its flow needs no other's history, and outlasts their archiving.
type dependents struct {
	of      map[string]*foundation // by id
	stirred []*foundation          // whose task has had an event since its dependents were last told
}

// A foundation is a task that others build on.
type foundation struct {
	id      string
	tasks   []*Task // oldest first
	told    messages.Footing
	stirred bool
}

// addDependent notes what a task builds on.
func (s *state) addDependent(t *Task) {
	for i := range t.Ground.Footings {
		s.buildOn(t, t.Ground.Footings[i].Task)
	}
}

// buildOn notes that a task builds on another. If that one is not final, it is in memory, and is older.
func (s *state) buildOn(t *Task, id string) {
	under := s.tasks.get(id)
	if under == nil || t.State().Final() {
		return
	}
	if s.dependents.of[id] == nil {
		s.dependents.of[id] = &foundation{id: id}
	}
	f := s.dependents.of[id]
	f.tasks = append(f.tasks, t)
	if standing, news := under.Standing(); !news || !flow.SameNews(&f.told, &standing) {
		f.told = messages.Footing{} // this one will not have been told that
	}
	s.dependents.stir(under)
}

func (d *dependents) stir(t *Task) {
	if f := d.of[t.ID]; f != nil && !f.stirred {
		f.stirred, d.stirred = true, append(d.stirred, f)
	}
}

// tellDependents passes on all news of tasks to those that build on them, and so on up.
func (s *state) tellDependents() {
	for d := &s.dependents; len(d.stirred) > 0; {
		f := d.stirred[0]
		d.stirred, f.stirred = d.stirred[1:], false
		under := s.tasks.get(f.id)
		if under == nil || under.State().Final() {
			delete(d.of, f.id)
		}
		if under == nil { // after a replay: they were told before it was archived
			continue
		}
		if standing, news := under.Standing(); news && !flow.SameNews(&f.told, &standing) {
			f.told, f.tasks = standing, slices.DeleteFunc(f.tasks, func(t *Task) bool { return t.State().Final() })
			handed := under.HandsOn()
			for _, t := range f.tasks {
				s.inherit(t, handed) // first, or it would start without them
				s.tell(t, &standing)
			}
		}
	}
}

// inherit has a task build on those of the footings that it lacks.
func (s *state) inherit(t *Task, footings []messages.Footing) {
	for _, f := range footings {
		if t.Ground.Has(f.Task) {
			continue
		}
		if under := s.tasks.get(f.Task); under != nil { // else it has been final, and so the same, for long
			s.inherit(t, under.HandsOn())
			var news bool
			if f, news = under.Standing(); !news {
				f = flow.Unknown(under.ID)
			}
		}
		s.tell(t, &f)
	}
}

func (s *state) tell(t *Task, standing *messages.Footing) {
	if !t.State().Final() && !t.Knows(standing) {
		s.record(t, messages.Event{Type: messages.TaskFooting, Footing: standing})
	}
}
