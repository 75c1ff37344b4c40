package state

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// tasks holds the tasks that are not in the archive, and the keys of all that are kept.
type tasks struct {
	lastID   uint64
	byNumber btree.Map[uint64, *Task]
	keys     map[Key]uint64
	finished []*Task // those that wait for the archive, oldest first

	counts   map[messages.State]int
	queued   map[policy.Asker]int
	branches map[[2]string]bool // project and branch of each task that is not settled
}

func newTasks() tasks {
	return tasks{
		keys: map[Key]uint64{}, counts: map[messages.State]int{}, queued: map[policy.Asker]int{}, branches: map[[2]string]bool{},
	}
}

// Number returns the number that a task's id stands for.
func Number(id string) (uint64, bool) {
	if id == "" || id[0] == '0' {
		return 0, false
	}
	n, err := strconv.ParseUint(id, 10, 64)
	return n, err == nil
}

// NoTask returns the error for an id that names no task.
func NoTask(id string) error {
	return messages.ErrNotFound.Errorf("there is no task %.40q; `muster ls --all` lists them", id)
}

// A Key stands for a source and one of its keys.
type Key [16]byte

// KeyOf hashes a source and a key. No source holds a space.
func KeyOf(source, key string) Key {
	sum := sha256.Sum256(append(append(append(make([]byte, 0, 128), source...), ' '), key...))
	return Key(sum[:len(Key{})])
}

func (ts *tasks) get(id string) *Task {
	n, ok := Number(id)
	if !ok {
		return nil
	}
	t, _ := ts.byNumber.Get(n)
	return t
}

func (ts *tasks) ofKey(source, key string) (number uint64, known bool) {
	if key == "" {
		return 0, false
	}
	number, known = ts.keys[KeyOf(source, key)]
	return number, known
}

// where returns the tasks that match, oldest first.
func (ts *tasks) where(match func(*Task) bool) (found []*Task) {
	ts.byNumber.Scan(func(_ uint64, t *Task) bool {
		if match(t) {
			found = append(found, t)
		}
		return true
	})
	return found
}

// add makes a task known, and derives what it does not store.
func (ts *tasks) add(t *Task) {
	t.number, _ = Number(t.ID)
	t.rank = slices.Index(messages.Priorities, cmp.Or(t.Request.Priority, messages.Normal))
	ts.lastID = max(ts.lastID, t.number)
	ts.byNumber.Set(t.number, t)
	if t.Request.Key != "" {
		ts.keys[KeyOf(t.Source, t.Request.Key)] = t.number
	}
	if t.Choice.Branch != "" && !t.Settled() {
		ts.branches[[2]string{t.Choice.Project, t.Choice.Branch}] = true
	}
}

// settle lines a task up for the archive, once it has ended for good.
func (ts *tasks) settle(t *Task) {
	ts.finished = append(ts.finished, t)
	delete(ts.branches, [2]string{t.Choice.Project, t.Choice.Branch})
}

// count adds a task to the sums of its state, or takes it out.
func (ts *tasks) count(t *Task, n int) {
	ts.counts[t.next.State] += n
	if t.next.State != messages.Queued {
		return
	}
	for _, asker := range policy.Askers(t.Source, t.Request.Sender) {
		if ts.queued[asker] += n; ts.queued[asker] == 0 {
			delete(ts.queued, asker)
		}
	}
}

// nameBranch names a branch that no open task of the project has, for the task
// that comes after so many others. Publishing deals with the names on the remote.
func (s *state) nameBranch(project string, sub *messages.Submission, after uint64, alsoTaken map[string]bool) string {
	if project == "" {
		return ""
	}
	text := messages.WithoutContext(sub.Text)
	if sub.Item != nil {
		text = sub.Item.Title
	} else if sub.Signal != "" || sub.Issue != nil { // the rest is instructions and logs, or the issue's body
		text, _, _ = strings.Cut(text, "\n")
	}
	ts, prefix := &s.tasks, s.settings.Projects[project].BranchPrefix
	if sub.Own != nil && sub.Own.Plan.Project != nil {
		prefix = sub.Own.Plan.Project.BranchPrefix
	}
	return policy.Branch(cmp.Or(prefix, messages.UsualPrefix), text, strconv.FormatUint(ts.lastID+1+after, 10), func(branch string) bool {
		return alsoTaken[branch] || ts.branches[[2]string{project, branch}]
	})
}
