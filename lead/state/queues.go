package state

import (
	"cmp"
	"slices"

	"github.com/tidwall/btree"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

type queue = btree.BTreeG[*Task]

func newQueue(less func(a, b *Task) bool) *queue {
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

func byPriority(a, b *Task) bool { return a.rank < b.rank || a.rank == b.rank && a.number < b.number }

func byPlacement(a, b *Task) bool {
	return cmp.Or(a.Place.Since.Compare(b.Place.Since), cmp.Compare(a.number, b.number)) < 0
}

func byPause(a, b *Task) bool {
	return cmp.Or(a.next.Due.NotBefore.Compare(b.next.Due.NotBefore), cmp.Compare(a.number, b.number)) < 0
}

func head(q *queue) *Task {
	t, _ := q.Min()
	return t
}

// queues holds each task with a due step where the scheduler will look for it,
// so that no turn scans all tasks. It groups them by policy.Class or by line:
// what is true of the head of a group is true of the rest.
type queues struct {
	attended *queue // for a worker that a command has brought
	paused   *queue // after a fault

	// Steps that need a slot. One that is placed is in its worker's queue too.
	fresh      *queue            // not routed yet
	waiting    classes           // routed to nobody
	movable    classes           // placed, and free to move to an idle worker
	patient    *queue            // placed, and movable after affinity_wait
	gates      map[string]*queue // none is empty
	placed     int
	placedPaid int

	lines  map[line]*queue     // steps that need no slot; none is empty
	tracks map[trackKey]*track // none is empty
	pulls  map[string]*queue   // by project: the tasks whose pull request is open; none is empty
}

// A line is the due steps of one kind in one project.
type line struct {
	project string
	kind    messages.StepKind
}

func newQueues() queues {
	return queues{
		attended: newQueue(byPriority), paused: newQueue(byPause), fresh: newQueue(byPriority), patient: newQueue(byPlacement),
		gates: map[string]*queue{}, lines: map[line]*queue{}, tracks: map[trackKey]*track{}, pulls: map[string]*queue{},
	}
}

// queueOf returns the queue of a key, and makes it if need be.
func queueOf[K comparable](queues map[K]*queue, key K) *queue {
	if queues[key] == nil {
		queues[key] = newQueue(byPriority)
	}
	return queues[key]
}

func (q *queues) countPull(t *Task, n int) {
	pulls := queueOf(q.pulls, t.Choice.Project)
	if n > 0 {
		pulls.Set(t)
	} else if pulls.Delete(t); pulls.Len() == 0 {
		delete(q.pulls, t.Choice.Project)
	}
}

// unblock has the tasks that wait for any worker routed again.
func (q *queues) unblock() {
	for _, c := range q.waiting {
		c.blocked = ""
	}
}

type class struct {
	id    policy.Class
	tasks *queue
	// blocked is why its tasks wait. Until the fleet changes, they are not routed again.
	blocked string
}

type classes []*class

func (c *classes) of(id policy.Class) *class {
	for _, known := range *c {
		if known.id == id {
			return known
		}
	}
	// A class that empties stays until then: one in steady use is not made anew for each task.
	*c = slices.DeleteFunc(*c, func(known *class) bool { return known.tasks.Len() == 0 })
	*c = append(*c, &class{id: id, tasks: newQueue(byPriority)})
	return (*c)[len(*c)-1]
}

// appendInUse adds the classes that hold a task. Each rule may leave an empty one
// behind, and each idle worker would look at them all.
func (c classes) appendInUse(to classes) classes {
	for _, class := range c {
		if class.tasks.Len() > 0 {
			to = append(to, class)
		}
	}
	return to
}
