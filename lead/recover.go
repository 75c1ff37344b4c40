package lead

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// recovered is what a term starts from.
type recovered struct {
	store    *store.Store
	archive  *store.Archive
	machine  *state.Machine
	header   store.Header // of the term's claim
	snapshot string       // the blob of the last one
	unsaved  int          // bytes of log since then
}

// recoverState rebuilds the state from the archive, the last snapshot and the log, and
// claims the log. It writes nothing to damaged data. The caller closes the store.
func (l *lead) recoverState(ctx context.Context) (*recovered, error) {
	s, err := store.Open(ctx, l.nc, l.Witness)
	if err != nil {
		return nil, err
	}
	current, _ := l.config.get()
	r := &recovered{store: s, machine: state.New(current.Settings, l.Passing)}
	if err = s.Blame(ctx, r.read(ctx, current.Settings)); err == nil {
		r.header.Term, r.header.Snapshot = rand.Text(), store.Snapshot{}
		r.header.Inbox = s.Inbox.Resume(r.header.Inbox)
		err = s.Claim(ctx, r.header, r.snapshot)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return r, nil
}

func (r *recovered) read(ctx context.Context, settings *policy.Settings) error {
	header, place, err := r.store.Log.LastSnapshot(ctx)
	if err != nil {
		return err
	}
	r.header, r.snapshot = header, header.Snapshot.Blob
	r.archive, err = r.store.OpenArchive(ctx, header.Snapshot, func(e store.Entry) {
		if len(e.Key) == len(state.Key{}) {
			r.machine.Archive.Remember(state.Key(e.Key), e.Number)
		}
	})
	if err != nil {
		return err
	}
	switch format, err := r.store.Log.FormatFrom(ctx, place); {
	case err != nil:
		return err
	case format == 1:
		return r.migrate(ctx, place, settings)
	}
	if err := r.fold(ctx, place, r.machine, r.machine.Replies.Sent); err != nil {
		return err
	}
	return r.finishReading(ctx)
}

// A foldable is a state that a log of its format folds into.
type foldable interface {
	ReadSnapshot(io.Reader) error
	Apply(*messages.Event) error
	Seq() uint64
}

// fold reads the snapshot whose record is at place, and the log after it. It tells sent which replies are stored.
func (r *recovered) fold(ctx context.Context, place uint64, into foldable, sent func(seq uint64)) error {
	if r.snapshot != "" {
		if err := r.store.ReadSnapshot(ctx, r.header.Snapshot, into.ReadSnapshot); err != nil {
			return err
		}
	}
	return r.store.Log.Replay(ctx, place, func(c *store.Commit) error {
		for i := range c.Events {
			if err := into.Apply(&c.Events[i]); err != nil {
				return store.Damaged("%v", err)
			}
		}
		if c.Seq != into.Seq() {
			return store.Damaged("the log has a gap between events %d and %d", into.Seq(), c.Seq)
		}
		sent(c.Replied)
		r.header, r.unsaved = c.Header, r.unsaved+c.Size
		// The last lead may have saved since this one began to read.
		r.snapshot = cmp.Or(c.Snapshot.Blob, r.snapshot)
		return nil
	})
}

// finishReading looks for damage that the replay did not meet, and then readies the streams for today's format.
func (r *recovered) finishReading(ctx context.Context) error {
	r.machine.Archive.Forget(r.archive.Has)
	if err := r.store.Check(ctx, r.header); err != nil {
		return err
	}
	return r.store.Upgrade(ctx)
}
