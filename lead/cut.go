package lead

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/store"
)

// cutLasts is how long the lead drops nothing for a backup that does not ask again.
const cutLasts = 30 * time.Second

// backups knows whether a backup is reading, so that nothing is dropped under it.
type backups struct {
	store    *store.Store
	loop     inputs
	dropping sync.RWMutex // read-locked while something is dropped

	mu    sync.Mutex
	until map[string]time.Time // by backup
}

func newBackups(s *store.Store, loop inputs) *backups {
	return &backups{store: s, loop: loop, until: map[string]time.Time{}}
}

func (b *backups) reading() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.until, func(_ string, until time.Time) bool { return time.Now().After(until) })
	return len(b.until) > 0
}

// unlessReading calls drop if no backup is reading, and lets none begin meanwhile.
// The loop must not call it, and need not: a cut is made in the loop.
func (b *backups) unlessReading(drop func() error) error {
	b.dropping.RLock()
	defer b.dropping.RUnlock()
	if b.reading() {
		return nil
	}
	return drop()
}

func (b *backups) set(backup string, until time.Time) {
	b.dropping.Lock() // an expiry under way would leave the archive's index without its segment
	defer b.dropping.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.until[backup] = until
}

func (b *backups) answer(ctx context.Context, request *api.CutRequest) (*store.Cut, error) {
	if request.Ended {
		b.set(request.Backup, time.Time{})
		return &store.Cut{}, nil
	}
	b.set(request.Backup, time.Now().Add(cutLasts))
	c := &cut{done: make(chan struct{})}
	c.readEnds = func() { c.Last, c.err = b.store.Ends(ctx) }
	if err := b.loop.call(ctx, c, c.done); err != nil {
		return nil, err
	}
	return &c.Cut, c.err
}

// A cut reads where the streams end. It holds up the loop meanwhile, so that nothing is committed.
type cut struct {
	store.Cut
	readEnds func()
	err      error
	done     chan struct{}
}

func (c *cut) decide(*loop) {}

func (c *cut) look(l *loop) bool {
	c.Inbox, c.Snapshot = l.committed.Inbox, l.snapshots.last
	c.Bridges = l.machine.Views.Bridges()
	return true
}

func (c *cut) stored() {
	c.readEnds()
	close(c.done)
}
