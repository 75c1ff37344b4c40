package lead

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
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

// recoverState fills a new machine from the archive, the last snapshot and the
// log, and claims the log. It writes nothing to damaged data. The caller closes the store.
func recoverState(ctx context.Context, nc *nats.Conn, witness string, machine *state.Machine) (*recovered, error) {
	s, err := store.Open(ctx, nc, witness)
	if err != nil {
		return nil, err
	}
	r := &recovered{store: s, machine: machine}
	if err = s.Blame(ctx, r.read(ctx)); err == nil {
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

func (r *recovered) read(ctx context.Context) error {
	header, place, err := r.store.Log.LastSnapshot(ctx)
	if err != nil {
		return err
	}
	r.header, r.snapshot = header, header.Blob
	r.archive, err = r.store.OpenArchive(ctx, header.Snapshot, func(e store.Entry) {
		if len(e.Key) == len(state.Key{}) {
			r.machine.Archive.Remember(state.Key(e.Key), e.Number)
		}
	})
	if err != nil {
		return err
	}
	if r.snapshot != "" {
		if err := r.store.ReadSnapshot(ctx, header.Snapshot, r.machine.ReadSnapshot); err != nil {
			return err
		}
	}
	if err := r.store.Log.Replay(ctx, place, r.replay); err != nil {
		return err
	}
	r.machine.Archive.Forget(r.archive.Has)
	return r.store.Check(ctx, r.header)
}

func (r *recovered) replay(c *store.Commit) error {
	for i := range c.Events {
		if err := r.machine.Apply(&c.Events[i]); err != nil {
			return store.Damaged("%v", err)
		}
	}
	if c.Seq != r.machine.Seq() {
		return store.Damaged("the log has a gap between events %d and %d", r.machine.Seq(), c.Seq)
	}
	r.machine.Replies.Sent(c.Replied)
	r.header, r.unsaved = c.Header, r.unsaved+c.Size
	r.snapshot = cmp.Or(c.Blob, r.snapshot) // the last lead may have saved since this one began to read
	return nil
}
