package lead

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/lead/upload"
	"github.com/muster/muster/messages"
)

// archiveBatch is how many finished tasks gather in memory before they move to the archive.
const archiveBatch = 1024

// retention moves finished tasks out of memory, and out of the store once
// they are old enough. It works beside the loop.
type retention struct {
	store   *store.Store
	archive *store.Archive
	config  *configuration
	loop    inputs
	backups *backups
	uploads *upload.Keeper
	passing bool
	began   time.Time
	due     chan struct{} // a batch of tasks has finished

	leaving []messages.Task // room for those on their way to the archive
}

func newRetention(
	r *recovered, c *configuration, loop inputs, b *backups, u *upload.Keeper, passing bool,
) *retention {
	return &retention{
		store: r.store, archive: r.archive, config: c, loop: loop, backups: b, uploads: u, passing: passing,
		began: time.Now(), due: make(chan struct{}, 1),
	}
}

func (r *retention) run(ctx context.Context) error {
	timer := time.NewTimer(min(r.expireEvery(), time.Minute))
	defer timer.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-r.due:
			err = r.archiveFinished(ctx, archiveBatch)
		case <-timer.C:
			err = r.archiveFinished(ctx, 1)
			if err == nil && !r.passing {
				err = r.expire(ctx)
			}
			timer.Reset(r.expireEvery())
		}
		if err != nil {
			return err
		}
	}
}

func (r *retention) period() time.Duration {
	current, _ := r.config.get()
	return current.Settings.Retention
}

func (r *retention) expireEvery() time.Duration { return min(r.period()/4, time.Hour) }

// horizon returns the time before which nothing finished need be kept. A clock
// that jumps ahead while the lead runs does not move it. Any goroutine may call it.
func (r *retention) horizon() time.Time {
	now, steady := time.Now().Round(0), r.began.Round(0).Add(time.Since(r.began))
	if steady.Before(now) {
		now = steady
	}
	return now.Add(-r.period())
}

// archiveFinished moves finished tasks to the archive until fewer than least are left.
func (r *retention) archiveFinished(ctx context.Context, least int) error {
	for {
		err := r.loop.Read(ctx, func(m *state.Machine) {
			m.Archive.Forget(r.archive.Has)
			r.leaving = r.leaving[:0]
			if _, finished := m.Archive.Size(); finished >= least {
				r.leaving = m.Archive.AppendFinished(r.leaving, archiveBatch)
			}
		})
		if err != nil || len(r.leaving) == 0 {
			return err
		}
		if err := r.archive.Add(ctx, r.leaving, archiveEntry); err != nil {
			return err
		}
		if len(r.leaving) < archiveBatch { // that was all: those that have finished since can wait
			least = archiveBatch
		}
	}
}

// archiveAll is for the state of a loop that has stopped.
func (r *retention) archiveAll(ctx context.Context, m *state.Machine) error {
	m.Archive.Forget(r.archive.Has)
	if err := r.archive.Add(ctx, m.Archive.AppendFinished(nil, math.MaxInt), archiveEntry); err != nil {
		return err
	}
	m.Archive.Forget(r.archive.Has)
	return nil
}

func archiveEntry(task *messages.Task) store.Entry {
	// Only echo with no project stores nothing, and a purge for each task would cost more than its run.
	stores := task.Agent != messages.KindEcho || task.Project != "" || task.TextBlob != ""
	entry := store.Entry{Text: task.TextBlob, Blobs: task.Runs > 0 && stores}
	entry.Number, _ = state.Number(task.ID)
	entry.Follows, _ = state.Number(task.Follows)
	entry.Uploads = uploadsOf(task)
	if task.Key != "" {
		key := state.KeyOf(task.Source, string(task.Key))
		entry.Key = key[:]
	}
	return entry
}

// expire drops the segments of the archive that are past the horizon, with all that their
// tasks stored, the uploads that no task needs, and the replies that no bridge has come for.
func (r *retention) expire(ctx context.Context) error {
	err := r.store.Replies.Trim(ctx, r.horizon())
	for more := true; more && err == nil; {
		more = false
		err = r.backups.unlessReading(func() (err error) {
			more, err = r.archive.Expire(ctx, r.horizon(), func(entries []store.Entry) error {
				return r.dropTasks(ctx, entries)
			})
			return err
		})
	}
	if err != nil {
		return err
	}
	return r.uploads.Sweep(ctx)
}

func (r *retention) dropTasks(ctx context.Context, entries []store.Entry) error {
	var shared, borrowed map[string]bool
	var followed []uint64 // that have expired before their follow-ups, and may have left their change
	err := r.loop.change(ctx, func(l *loop) {
		for _, entry := range entries {
			if len(entry.Key) == len(state.Key{}) {
				l.machine.Archive.Expunge(state.Key(entry.Key), entry.Number)
			}
			inMemory := l.machine.Archive.Holds(strconv.FormatUint(entry.Follows, 10))
			if entry.Follows > 0 && !inMemory && !r.archive.Has(entry.Follows) {
				followed = append(followed, entry.Follows)
			}
		}
		l.machine.Archive.Prune(r.archive.Has)
		l.snapshots.noteExpiry()
		shared, borrowed = l.machine.Archive.FannedTexts(), l.machine.Blobs.Foreign()
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(borrowed, func(blob string, _ bool) bool { return strings.HasPrefix(blob, messages.UploadPrefix) })
	for _, number := range followed {
		if err == nil {
			err = r.dropBlobs(ctx, number, borrowed)
		}
	}
	for _, entry := range entries {
		if err == nil && entry.Blobs {
			err = r.dropBlobs(ctx, entry.Number, borrowed)
		}
		if err == nil && entry.Text != "" && !shared[entry.Text] {
			err = r.store.Blobs.Delete(ctx, entry.Text)
		}
	}
	return err
}

// dropBlobs drops what a task has stored, but for a change that a follow-up still needs.
func (r *retention) dropBlobs(ctx context.Context, number uint64, borrowed map[string]bool) error {
	prefix := "task." + strconv.FormatUint(number, 10) + "."
	ours := func(blob string) bool { return strings.HasPrefix(blob, prefix) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(borrowed)), ours) {
		return r.store.Blobs.DeleteTask(ctx, number)
	}
	blobs, err := r.store.Blobs.Names(ctx, prefix)
	for _, blob := range blobs {
		if err == nil && !borrowed[blob] {
			err = r.store.Blobs.Delete(ctx, blob)
		}
	}
	return err
}
