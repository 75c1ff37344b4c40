package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

type stream struct {
	js     jetstream.JetStream
	config jetstream.StreamConfig // what it is made with
	jetstream.Stream

	mark      mark
	witnessed uint64 // the mark's, at Open
}

const shortestWindow = 100 * time.Millisecond

// find leaves Stream nil if the server has none of that name.
func (s *stream) find(ctx context.Context, js jetstream.JetStream) error {
	s.js = js
	found, err := js.Stream(ctx, s.name())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return s.adopt(found, err)
}

func (s *stream) create(ctx context.Context) error {
	config := s.config
	config.Storage, config.Discard = jetstream.FileStorage, jetstream.DiscardNew
	config.Duplicates = max(config.Duplicates, shortestWindow)
	config.Metadata = map[string]string{formatKey: strconv.Itoa(Format)}
	if s.js.Conn().ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	return s.adopt(s.js.CreateStream(ctx, config))
}

// adopt takes the server's answer, if the stream is one that this version may use.
func (s *stream) adopt(found jetstream.Stream, err error) error {
	// In a cluster, a peer may be starting.
	if errors.Is(err, nats.ErrNoResponders) && s.js.Conn().ConnectedClusterName() == "" {
		err = errNoAPI
	}
	if err != nil {
		return fmt.Errorf("open stream %s: %w", s.name(), err)
	}
	s.Stream = found
	switch format := s.CachedInfo().Config.Metadata[formatKey]; format {
	case "1", strconv.Itoa(Format):
		if subject := s.config.Subjects[0]; !slices.Contains(s.CachedInfo().Config.Subjects, subject) {
			return Damaged("stream %s does not take the subject %s", s.name(), subject)
		}
		return nil
	case restoring:
		return fmt.Errorf("%w: a restore was interrupted; "+
			"restore again into a new data directory, or after deleting the streams", ErrUnusable)
	case "":
		return fmt.Errorf("%w: the server has a stream %s that muster did not make; give muster an account of its own",
			ErrUnusable, s.name())
	default:
		return fmt.Errorf("%w: stream %s has format %s and this muster reads format %d; upgrade muster",
			ErrUnusable, s.name(), format, Format)
	}
}

// state asks the server for the stream's bounds. Info itself is not safe for
// concurrent use: it replaces the handle's cached copy.
func (s *stream) state(ctx context.Context) (jetstream.StreamState, error) {
	fresh, err := s.js.Stream(ctx, s.name())
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return fresh.CachedInfo().State, nil
}

// next returns the first message on the subject at or after seq, or nil.
func (s *stream) next(ctx context.Context, subject string, seq uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := s.GetMsg(ctx, max(seq, 1), jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// publish returns the message's sequence once it is on disk.
func (s *stream) publish(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (uint64, error) {
	ack, err := s.js.PublishMsg(ctx, msg, options...)
	if err != nil {
		return 0, err
	}
	if !ack.Duplicate {
		s.mark.note(ack.Sequence)
	}
	return ack.Sequence, nil
}

// walk calls each for the messages up to last, one request at a time. It fails
// if the server counts more of them than it can read. Others may add and drop messages meanwhile.
func (s *stream) walk(ctx context.Context, last uint64, each func(*jetstream.RawStreamMsg) error) error {
	var read uint64
	for seq := uint64(1); ; read++ {
		msg, err := s.next(ctx, ">", seq)
		if err != nil {
			return fmt.Errorf("read stream %s: %w", s.name(), err)
		} else if msg == nil || msg.Sequence > last {
			break
		}
		if err := each(msg); err != nil {
			return err
		}
		seq = msg.Sequence + 1
	}
	state, err := s.state(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("read stream %s: %w", s.name(), err)
	case state.LastSeq < last:
		return Damaged("stream %s has lost its messages after %d", s.name(), state.LastSeq)
	case state.Msgs > read+state.LastSeq-last:
		return Damaged("stream %s holds a message that cannot be read", s.name())
	}
	return nil
}

// whole returns the bounds of a stream that is only ever trimmed at its start, and fails if it has a hole.
func (s *stream) whole(ctx context.Context) (jetstream.StreamState, error) {
	state, err := s.state(ctx)
	if span := state.LastSeq - state.FirstSeq + 1; err == nil && state.Msgs > 0 && state.Msgs < span {
		err = Damaged("stream %s lacks %d of its messages %d to %d",
			s.name(), span-state.Msgs, state.FirstSeq, state.LastSeq)
	}
	return state, err
}

// at returns the message at seq of such a stream, or the first if that has been trimmed, or nil past the end.
func (s *stream) at(ctx context.Context, seq uint64) (*jetstream.RawStreamMsg, error) {
	for known := false; ; { // that the server has a message at seq
		msg, err := s.next(ctx, ">", seq)
		if err != nil || msg != nil && msg.Sequence == seq {
			return msg, err
		}
		state, err := s.state(ctx)
		switch {
		case err != nil, state.Msgs == 0, seq > state.LastSeq:
			return nil, err
		case known && seq >= state.FirstSeq:
			return nil, s.lacks(seq)
		}
		seq, known = max(seq, state.FirstSeq), true
	}
}

func (s *stream) lacks(seq uint64) error {
	return Damaged("message %d of stream %s is missing or cannot be read", seq, s.name())
}

func (s *stream) name() string { return s.config.Name }
