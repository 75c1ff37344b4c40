package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// snapshotPrefix starts the name of each snapshot's blob.
const snapshotPrefix = "snapshot."

// A Snapshot names the lead's saved state, as of its record in the log.
type Snapshot struct {
	Blob string       `json:"blob"`
	Sum  messages.Sum `json:"sum,omitempty"`
	// The finished tasks that it lacks were then in these segments of the archive, and those between.
	OldestSegment string `json:"oldest_segment,omitempty"`
	NewestSegment string `json:"newest_segment,omitempty"`
}

// LastSnapshot returns the latest record that names a snapshot, and its place
// in the log. Both are zero if there is none.
func (l *Log) LastSnapshot(ctx context.Context) (Header, uint64, error) {
	msg, err := l.stream.GetLastMsgForSubject(ctx, subjectSnapshot)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Header{}, 0, nil
	} else if err != nil {
		return Header{}, 0, err
	}
	header, _, err := decodeHeader(msg.Data)
	return header, msg.Sequence, err
}

// SaveSnapshot stores what write writes, and records that it is the state as of
// the header. It returns its blob, and the record's place in the log.
func (s *Store) SaveSnapshot(
	ctx context.Context, header Header, archive *Archive, write func(io.Writer) error,
) (blob string, place uint64, err error) {
	snapshot := Snapshot{Blob: snapshotPrefix + rand.Text()}
	writeErr, err := pipe(write, func(r io.Reader) (err error) {
		snapshot.Sum, err = s.Blobs.Write(ctx, snapshot.Blob, r)
		return err
	})
	if err := errors.Join(writeErr, err); err != nil {
		return "", 0, err
	}
	snapshot.OldestSegment, snapshot.NewestSegment = archive.bounds()
	header.Snapshot = snapshot
	err = s.Log.write(ctx, subjectSnapshot, header, nil)
	return snapshot.Blob, s.Log.last, err
}

// ReadSnapshot streams a snapshot into read, and checks it. An error of read's own counts as damage.
func (s *Store) ReadSnapshot(ctx context.Context, snapshot Snapshot, read func(io.Reader) error) error {
	fetchErr, err := pipe(func(w io.Writer) error { return s.Blobs.Read(ctx, snapshot.Blob, snapshot.Sum, w) }, read)
	if fetchErr == nil && err != nil {
		return Damaged("%s cannot be read: %v", snapshot.Blob, err)
	}
	return fetchErr
}

// Claim starts a term, if nobody has written since Replay, and drops each snapshot but
// the one in use. It lists them first: none of those can be recorded once the claim holds.
func (s *Store) Claim(ctx context.Context, header Header, inUse string) error {
	snapshots, err := s.Blobs.Names(ctx, snapshotPrefix)
	if err == nil {
		err = s.Log.Claim(ctx, header)
	}
	for _, name := range snapshots {
		if err == nil && name != inUse {
			err = s.Blobs.Delete(ctx, name)
		}
	}
	return err
}

// pipe streams what write writes into read. If read fails first, write has no error.
func pipe(write func(io.Writer) error, read func(io.Reader) error) (writeErr, readErr error) {
	r, w := io.Pipe()
	done := make(chan error)
	go func() {
		err := write(w)
		_ = w.CloseWithError(err) // always nil
		done <- err
	}()
	readErr = read(r)
	_ = r.Close() // always nil
	if writeErr = <-done; readErr != nil && errors.Is(writeErr, io.ErrClosedPipe) {
		writeErr = nil
	}
	return writeErr, readErr
}
