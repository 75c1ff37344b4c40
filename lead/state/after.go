package state

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// An earlier is a task that a new one may build on, from memory or from the archive. It is zero if neither has it.
type earlier struct {
	state   messages.State
	source  string
	own     bool // it came from `muster run`
	footing messages.Footing
	news    bool     // the footing is how it stands
	handsOn []string // as flow.Task.HandsOn, by id
}

func (in *Intake) earlier(number uint64) (e earlier) {
	if t, inMemory := in.tasks.byNumber.Get(number); inMemory {
		e = earlier{state: t.State(), source: t.Source, own: t.Local()}
		e.footing, e.news = t.Standing()
		for _, f := range t.HandsOn() {
			e.handsOn = append(e.handsOn, f.Task)
		}
	} else if v := in.recalled[number]; v != nil {
		e = earlier{state: v.State, source: v.Source, own: v.Own != nil, footing: flow.StandingOfFinal(v), news: true}
		if v.State == messages.Done {
			e.handsOn = unlandedUnder(v)
		}
	}
	return e
}

// lost reports whether the task was closed without landing.
func (e earlier) lost() bool { return e.state.Final() && !e.footing.Stand.Firm() }

// unlandedUnder returns the tasks that a final one built on, and that had not landed when it ended.
func unlandedUnder(v *messages.Task) (ids []string) {
	for _, d := range v.After {
		if d.Stand != messages.StandLanded {
			ids = append(ids, d.Task)
		}
	}
	return ids
}

// numberOf returns the number of the task that an entry of a source's `after` names, or 0.
func (in *Intake) numberOf(source, name string) uint64 {
	number, isID := Number(name)
	if !isID {
		number, _ = in.tasks.ofKey(source, strings.TrimPrefix(name, messages.KeyPrefix))
	}
	if number > in.tasks.lastID {
		return 0
	}
	return number
}

// reach returns the tasks that a source's `after` names, and then those that these hand on, each once.
func (in *Intake) reach(source string, after []string) (numbers []uint64) {
	seen := map[uint64]bool{0: true}
	for names := slices.Clip(after); len(names) > 0; names = names[1:] {
		if number := in.numberOf(source, names[0]); !seen[number] {
			seen[number], numbers = true, append(numbers, number)
			names = append(names, in.earlier(number).handsOn...)
		}
	}
	return numbers
}

// Recall has Submit know the tasks that a source's `after` leads to and that have left memory,
// until Forget. archive returns tasks by number, with nil for one that has expired.
func (in *Intake) Recall(source string, after []string, archive func([]uint64) ([]*messages.Task, error)) error {
	for len(after) > 0 {
		wanted := slices.DeleteFunc(in.reach(source, after), func(number uint64) bool {
			_, inMemory := in.tasks.byNumber.Get(number)
			_, asked := in.recalled[number]
			return inMemory || asked
		})
		if len(wanted) == 0 {
			break
		}
		tasks, err := archive(wanted)
		if err != nil {
			return fmt.Errorf("the tasks that it builds on cannot be read from the archive: %w", err)
		}
		for i, number := range wanted {
			in.recalled[number] = tasks[i]
		}
	}
	return nil
}

// Forget is the reverse of Recall.
func (in *Intake) Forget() { clear(in.recalled) }

// remember is Recall for a final task that is at hand.
func (in *Intake) remember(v *messages.Task) {
	number, _ := Number(v.ID)
	in.recalled[number] = v
}

// footings puts ids in the request's After, and returns how those tasks stand. Since only an
// earlier task can be named, no cycle can form. A bridge is told nothing of another source's tasks.
func (in *Intake) footings(source string, r *messages.Request) ([]messages.Footing, error) {
	for _, name := range r.After {
		number := in.numberOf(source, name)
		switch under := in.earlier(number); {
		case name == r.Key && number == 0, name == messages.KeyPrefix+r.Key:
			return nil, fmt.Errorf("after names its own key, %.40q, which is a cycle", r.Key)
		case under.state == "", in.sources.Bridges[source] && under.source != source:
			return nil, fmt.Errorf("after names %.40q, which is neither the id nor the key of an earlier task", name)
		case under.own:
			return nil, fmt.Errorf("task %d came from `muster run`, so the fleet cannot build on it", number)
		}
	}
	all, lost := in.ground(source, r)
	if lost != nil {
		return nil, fmt.Errorf("it would build on task %s, which %s", lost.Task, lost.Why)
	}
	return all, nil
}

// ground replaces the request's After by the tasks that it leads to, and returns how those stand. It leaves
// out those that have expired or were closed without landing, and returns one of the latter.
func (in *Intake) ground(source string, r *messages.Request) (all []messages.Footing, lost *messages.Footing) {
	if len(r.After) == 0 {
		return nil, nil
	}
	numbers := in.reach(source, r.After)
	r.After = nil
	for _, number := range numbers {
		switch under := in.earlier(number); {
		case under.lost():
			lost = &under.footing
		case under.state != "":
			if r.After = append(r.After, strconv.FormatUint(number, 10)); under.news {
				all = append(all, under.footing)
			}
		}
	}
	return all, lost
}
