package state

import (
	"maps"
	"slices"

	"github.com/muster/muster/messages"
)

// Blobs says which worker may touch which blob, and which blobs can go.
type Blobs struct{ *state }

// MayPut returns nil if the blob belongs to a step that the worker holds.
func (b *Blobs) MayPut(worker, blob string) error {
	return b.check(worker, blob, func(l lease) bool {
		name, ours := messages.ParseBlob(blob, l.task.Blobs(l.step()))
		return ours && (name.Kind == messages.BlobLog || !l.step().Follows) // a change that is announced stays as it is
	})
}

// MayFetch returns nil if the blob belongs to a task of which the worker holds a step.
func (b *Blobs) MayFetch(worker, blob string) error {
	return b.check(worker, blob, func(l lease) bool { return l.task.Reads(blob) || b.carries(l.step(), blob) })
}

func (b *Blobs) check(worker, blob string, has func(lease) bool) error {
	w := b.fleet.Workers[worker]
	switch {
	case w != nil && slices.ContainsFunc(w.leases, func(l lease) bool { return l.task != nil && has(l) }):
		return nil
	case !w.present(): // its step may carry on once it has joined again
		return messages.ErrUnavailable.Errorf("worker %s is not in the fleet just now", worker)
	default:
		return messages.ErrRefused.Errorf("%.80q does not belong to a step that worker %s holds", blob, worker)
	}
}

// Unswept reports whether TakeSweeps would return any task.
func (b *Blobs) Unswept() bool { return len(b.sweeps) > 0 }

// TakeSweeps returns the tasks that may have blobs which nothing needs, and forgets
// them. List the blobs of each, and only then ask Unneeded. A replay brings them
// back, which is harmless.
func (b *Blobs) TakeSweeps() []string {
	defer clear(b.sweeps)
	return slices.Sorted(maps.Keys(b.sweeps))
}

// Unneeded returns those of a task's blobs that nothing will ever read, if the task is in memory.
func (b *Blobs) Unneeded(id string, blobs []string) (unneeded []string, inMemory bool) {
	t := b.tasks.get(id)
	if t == nil {
		return nil, false
	}
	return slices.DeleteFunc(slices.Clone(blobs), t.Needs), true
}

// Foreign returns the blobs that tasks in memory need and have not stored themselves: uploads, and earlier tasks' changes.
func (b *Blobs) Foreign() map[string]bool {
	blobs := map[string]bool{}
	b.tasks.byNumber.Scan(func(_ uint64, t *Task) bool {
		for _, blob := range t.Foreign() {
			blobs[blob] = true
		}
		return true
	})
	return blobs
}
