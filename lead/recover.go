package lead

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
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

// recoverState fills a new Machine from the archive, the last snapshot and the log, and claims the log.
func recoverState(ctx context.Context, nc *nats.Conn, machine *state.Machine) (*recovered, error) {
	r := &recovered{machine: machine}
	var err error
	if r.store, err = store.Open(ctx, nc); err != nil {
		return nil, err
	}
	var place uint64
	if r.header, place, err = r.store.Log.LastSnapshot(ctx); err != nil {
		return nil, err
	}
	// After the snapshot's record: the archive must have all that the snapshot lacks.
	r.archive, err = r.store.OpenArchive(ctx, func(e store.Entry) {
		if len(e.Key) == len(state.Key{}) {
			machine.Archive.Remember(state.Key(e.Key), e.Number)
		}
	})
	if err != nil {
		return nil, err
	}
	r.snapshot = r.header.Snapshot
	if r.snapshot != "" {
		err := pipe(func(w io.Writer) error { return r.store.Blobs.Read(ctx, r.snapshot, w) }, machine.ReadSnapshot)
		if err != nil {
			return nil, err
		}
	}
	if err := r.store.Log.Replay(ctx, place, r.replay); err != nil {
		return nil, err
	}
	machine.Archive.Forget(r.archive.Has)
	r.header.Term, r.header.Snapshot = rand.Text(), ""
	r.header.Inbox = r.store.Inbox.Resume(r.header.Inbox)
	return r, r.claim(ctx)
}

// claim takes the log, and drops the snapshots that earlier leads left unrecorded or
// outdated. It lists them first: none of those can be recorded once the claim holds.
func (r *recovered) claim(ctx context.Context) error {
	snapshots, err := r.store.Blobs.Names(ctx, snapshotPrefix)
	if err == nil {
		err = r.store.Log.Claim(ctx, r.header)
	}
	for _, name := range snapshots {
		if err == nil && name != r.snapshot {
			err = r.store.Blobs.Delete(ctx, name)
		}
	}
	return err
}

func (r *recovered) replay(header store.Header, events []messages.Event, size int) error {
	for i := range events {
		if err := r.machine.Apply(&events[i]); err != nil {
			return fmt.Errorf("%w: %w", store.ErrUnusable, err)
		}
	}
	if header.Seq != r.machine.Seq() {
		return fmt.Errorf("%w: the log has a gap between events %d and %d", store.ErrUnusable, r.machine.Seq(), header.Seq)
	}
	r.machine.Replies.Sent(header.Replied)
	r.header, r.unsaved = header, r.unsaved+size
	r.snapshot = cmp.Or(header.Snapshot, r.snapshot) // the last lead may have saved since this one began to read
	return nil
}

// pipe streams what write writes into read.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	done := make(chan error)
	go func() {
		err := write(w)
		_ = w.CloseWithError(err) // always nil
		done <- err
	}()
	err := read(r)
	_ = r.CloseWithError(err)
	if writeErr := <-done; err == nil {
		return writeErr
	}
	return err
}
