package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// The server says nothing of damage. It passes over a message whose checksum is
// wrong, cuts a block short at the first such message when it rebuilds its index,
// and leaves out a stream whose settings it cannot read. So the store looks for what is missing.

// damage is both ErrUnusable and messages.ErrDamaged.
type damage struct{ error }

func (d damage) Is(target error) bool { return target == ErrUnusable }
func (d damage) Unwrap() error        { return d.error }

// Damaged returns an error that is both ErrUnusable and messages.ErrDamaged.
func Damaged(format string, args ...any) error { return damage{messages.Damaged(format, args...)} }

// used reports whether a lead had claimed the log when the streams were found.
func (s *Store) used() bool {
	for _, stream := range s.streams() {
		if stream.Stream == nil {
			continue
		}
		// The inbox takes submissions before the first claim, but is trimmed only after it.
		state := stream.CachedInfo().State
		if state.FirstSeq > 1 || state.LastSeq > 0 && stream != &s.Inbox.stream {
			return true
		}
	}
	return false
}

// checkedAtOpen bounds the waiting messages that Check reads, since any command may have to.
const checkedAtOpen = 1000

// Check looks for the damage that a replay of the log, which ended at last, would
// not meet. The contents of blobs and of old history are checked when they are read.
func (s *Store) Check(ctx context.Context, last Header) error {
	for _, stream := range []*stream{&s.Inbox.stream, &s.Replies.stream} {
		state := stream.CachedInfo().State
		if state.Msgs == 0 || state.Msgs > checkedAtOpen {
			continue
		}
		if err := stream.walk(ctx, state.LastSeq, func(*jetstream.RawStreamMsg) error { return nil }); err != nil {
			return err
		}
	}
	for _, stream := range s.streams() {
		state, err := stream.state(ctx) // afresh: reading a block may have made the server cut it
		if err != nil {
			return err
		}
		end := stream.witnessed
		if stream == &s.Inbox.stream && last.Inbox.End() > 0 {
			end = max(end, last.Inbox.End()-1)
		}
		if state.LastSeq < end {
			return Damaged("stream %s ends at message %d, but had acknowledged message %d",
				stream.name(), state.LastSeq, end)
		}
	}
	if first := s.Inbox.stream.CachedInfo().State.FirstSeq; first > max(last.Inbox.End(), 1) {
		return Damaged("stream INBOX starts at message %d, and the log does not tell of all before that", first)
	}
	if s.Log.stream.CachedInfo().State.Msgs == 0 && s.used() {
		return Damaged("stream LOG is empty")
	}
	return nil
}

// Blame returns err, unless it tells of damage and another lead has written since
// Open. That lead may have dropped, as outdated, what this one was about to read.
func (s *Store) Blame(ctx context.Context, err error) error {
	if !errors.Is(err, messages.ErrDamaged) {
		return err
	}
	state, stateErr := s.Log.stream.state(ctx)
	if stateErr != nil {
		return fmt.Errorf("read stream LOG: %w", stateErr)
	}
	if state.LastSeq > max(s.Log.stream.CachedInfo().State.LastSeq, s.Log.written) {
		return ErrDeposed
	}
	return err
}
