package lead

import (
	"context"
	"math"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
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
	passing bool
	began   time.Time
	due     chan struct{} // a batch of tasks has finished

	leaving []messages.Task // room for those on their way to the archive
}

func newRetention(r *recovered, c *configuration, loop inputs, b *backups, passing bool) *retention {
	return &retention{
		store: r.store, archive: r.archive, config: c, loop: loop, backups: b, passing: passing,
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
	if task.Key != "" {
		key := state.KeyOf(task.Source, string(task.Key))
		entry.Key = key[:]
	}
	return entry
}

// expire drops the segments of the archive that are past the horizon, with all that their
// tasks stored, and the replies that no bridge has come for.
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
	return err
}

func (r *retention) dropTasks(ctx context.Context, entries []store.Entry) error {
	var shared map[string]bool
	err := r.loop.change(ctx, func(l *loop) {
		for _, entry := range entries {
			if len(entry.Key) == len(state.Key{}) {
				l.machine.Archive.Expunge(state.Key(entry.Key), entry.Number)
			}
		}
		l.machine.Archive.Prune(r.archive.Has)
		l.snapshots.noteExpiry()
		shared = l.machine.Archive.FannedTexts()
	})
	for _, entry := range entries {
		if err == nil && entry.Blobs {
			err = r.store.Blobs.DeleteTask(ctx, entry.Number)
		}
		if err == nil && entry.Text != "" && !shared[entry.Text] {
			err = r.store.Blobs.Delete(ctx, entry.Text)
		}
	}
	return err
}
