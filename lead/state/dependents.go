package state

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// addDependent notes what a task builds on. All of those that are not final are in memory, and are older.
func (s *state) addDependent(t *Task) {
	for _, id := range t.Request.After {
		if under := s.tasks.get(id); under != nil && !t.State().Final() {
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
	}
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
			for _, t := range f.tasks {
				s.tell(t, &standing)
			}
		}
	}
}

func (s *state) tell(t *Task, standing *messages.Footing) {
	if !t.State().Final() && !t.Knows(standing) {
		s.record(t, messages.Event{Type: messages.TaskFooting, Footing: standing})
	}
}

// numberOf returns the number of the task that an entry of a source's `after` names.
func (in *Intake) numberOf(source, name string) (uint64, bool) {
	if number, isID := Number(name); isID {
		return number, number <= in.tasks.lastID
	}
	return in.tasks.ofKey(source, strings.TrimPrefix(name, messages.KeyPrefix))
}

// Wants returns the tasks that a request builds on and that only the archive may have. Recall them before Submit.
func (in *Intake) Wants(source string, r *messages.Request) (numbers []uint64) {
	for _, name := range r.After {
		number, known := in.numberOf(source, name)
		if _, inMemory := in.tasks.byNumber.Get(number); known && !inMemory && in.recalled[number] == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Recall has Submit know tasks of the archive, of which any may be nil, until Forget.
func (in *Intake) Recall(tasks []*messages.Task) {
	for _, t := range tasks {
		if t != nil {
			number, _ := Number(t.ID)
			in.recalled[number] = t
		}
	}
}

// Forget is the reverse of Recall.
func (in *Intake) Forget() { clear(in.recalled) }

// footings puts ids in the request's After, and returns how those tasks stand. Since only an
// earlier task can be named, no cycle can form. A bridge is told nothing of another source's tasks.
func (in *Intake) footings(source string, r *messages.Request) (all []messages.Footing, _ error) {
	var ids []string
	named := map[uint64]bool{}
	for _, name := range r.After {
		number, known := in.numberOf(source, name)
		var under messages.Task
		var f messages.Footing
		var news bool
		if t, inMemory := in.tasks.byNumber.Get(number); inMemory {
			f, news = t.Standing()
			under = messages.Task{State: t.State(), Source: t.Source, Own: t.Request.Own}
		} else if v := in.recalled[number]; v != nil {
			f, news, under = flow.StandingOfFinal(v), true, *v
		}
		switch {
		case name == r.Key && !known, name == messages.KeyPrefix+r.Key:
			return nil, fmt.Errorf("after names its own key, %.40q, which is a cycle", r.Key)
		case under.State == "", in.sources.Bridges[source] && under.Source != source:
			return nil, fmt.Errorf("after names %.40q, which is neither the id nor the key of an earlier task", name)
		case under.Own != nil:
			return nil, fmt.Errorf("task %d came from `muster run`, so the fleet cannot build on it", number)
		case under.State.Final() && !f.Stand.Firm():
			return nil, fmt.Errorf("it would build on task %d, which %s", number, f.Why)
		case named[number]:
			continue
		case news:
			all = append(all, f)
		}
		named[number], ids = true, append(ids, strconv.FormatUint(number, 10))
	}
	r.After = ids
	return all, nil
}
