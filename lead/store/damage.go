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
	if s.Log.stream.CachedInfo().State.Msgs == 0 && s.used() {
		return Damaged("stream LOG is empty")
	}
	if err := s.Inbox.check(ctx, last.Inbox); err != nil {
		return err
	}
	if replies := s.Replies.stream.CachedInfo().State; replies.Msgs > 0 && replies.Msgs <= checkedAtOpen {
		if err := s.Replies.stream.walk(ctx, replies.LastSeq, ignore); err != nil {
			return err
		}
	}
	return s.eachStream(func(stream *stream) error {
		state, err := stream.state(ctx) // afresh: reading a block may have made the server cut it
		if err != nil {
			return err
		}
		end := stream.witnessed
		if stream == &s.Inbox.stream {
			end = max(end, max(last.Inbox.End(), 1)-1)
		}
		if state.LastSeq < end {
			const short = "stream %s ends at message %d, but had acknowledged message %d"
			return Damaged(short, stream.name(), state.LastSeq, end)
		}
		stream.mark.note(state.LastSeq)
		return nil
	})
}

func ignore(*jetstream.RawStreamMsg) error { return nil }

// check fails if a message that has not been taken is missing.
func (in *Inbox) check(ctx context.Context, taken Position) error {
	state, due := in.stream.CachedInfo().State, max(taken.End(), 1)
	if state.FirstSeq > due {
		const late = "stream INBOX starts at message %d, and the log does not tell of all before that"
		return Damaged(late, state.FirstSeq)
	}
	if state.LastSeq < due || state.Msgs > checkedAtOpen { // Follow checks as it reads
		return nil
	}
	err := in.stream.walk(ctx, state.LastSeq, func(msg *jetstream.RawStreamMsg) error {
		if msg.Sequence > due {
			return in.stream.lacks(due)
		}
		due = max(due, msg.Sequence+1)
		return nil
	})
	if err == nil && due <= state.LastSeq {
		return in.stream.lacks(due)
	}
	return err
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
