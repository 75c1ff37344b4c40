package lead

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// What has been taken counts against its source's limit until it is dropped. That costs
// a few syncs, so it waits for this many messages, or bytes, or this long.
const (
	trimMessages = messages.MaxWaiting / 10
	trimBytes    = 32 << 20
	trimEvery    = 10 * time.Second
)

// The trimmer drops what the intake has finished with: the messages that it has
// taken, and the long texts of those that it refused. It also keeps the inbox's limit in force.
type trimmer struct {
	store   *store.Store
	backups *backups
	log     zerolog.Logger
	due     chan struct{}

	// These are run's own.
	trimmed store.Position
	limited bool

	mu   sync.Mutex
	done leftovers
}

// leftovers are what the intake has finished with since the last trim.
type leftovers struct {
	position        store.Position // which is stored
	messages, bytes int
	blobs           []string
}

func newTrimmer(s *store.Store, from store.Position, b *backups, log zerolog.Logger) *trimmer {
	t := &trimmer{store: s, backups: b, log: log, due: make(chan struct{}, 1)}
	t.done.position = from
	t.done.messages, t.done.bytes = s.Inbox.Untrimmed(from)
	return t
}

// note takes submissions that are stored.
func (t *trimmer) note(s *submissions) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done.position, t.done.blobs = s.position, append(t.done.blobs, s.unowned...)
	t.done.bytes += (s.weight - len(s.items)) << 10
	if s.finished {
		t.done.messages++
	}
	if t.done.messages >= trimMessages || t.done.bytes >= trimBytes || len(s.unowned) > 0 {
		signal(t.due)
	}
}

func (t *trimmer) leftovers() leftovers {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.done
}

// run outlasts a failure: all of its work can be done later.
func (t *trimmer) run(ctx context.Context) error {
	ticker := time.NewTicker(trimEvery)
	defer ticker.Stop()
	for least := trimMessages; ; {
		if done := t.leftovers(); done.messages >= least || done.bytes >= trimBytes || len(done.blobs) > 0 {
			t.warn(ctx, t.trim(ctx))
		}
		if !t.limited {
			var err error
			t.limited, err = t.store.Inbox.Limit(ctx)
			t.warn(ctx, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-t.due:
			least = trimMessages
		case <-ticker.C:
			least = 1
		}
	}
}

// close leaves a few short messages to the next lead, since a command may be waiting for this one to stop.
func (t *trimmer) close(ctx context.Context) {
	if done := t.leftovers(); done.bytes >= messages.MaxInlineText || len(done.blobs) > 0 {
		t.warn(ctx, t.trim(ctx))
	}
}

func (t *trimmer) trim(ctx context.Context) error {
	return t.backups.unlessReading(func() error {
		done := t.leftovers()
		for _, blob := range done.blobs {
			if err := t.store.Blobs.Delete(ctx, blob); err != nil {
				return err
			}
		}
		if err := t.store.Inbox.Trim(ctx, t.trimmed, done.position); err != nil {
			return err
		}
		t.trimmed = done.position
		t.mu.Lock()
		defer t.mu.Unlock()
		t.done.messages, t.done.bytes = t.done.messages-done.messages, t.done.bytes-done.bytes
		t.done.blobs = t.done.blobs[len(done.blobs):]
		return nil
	})
}

func (t *trimmer) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		t.log.Warn().Err(err).Msg("could not tidy the inbox; will try again")
	}
}
