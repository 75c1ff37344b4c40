package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// prefetch bounds a reader's buffer. It must hold the largest message.
	prefetch = 16 << 20
	// consumerTimeout ends the wait for a consumer that the cluster has placed on a dead node.
	consumerTimeout = 3 * time.Second
	// consumerPatience outlasts an election in the cluster.
	consumerPatience = 15 * time.Second
)

var errSkipped = errors.New("a message was lost on its way")

// A follower takes a message, and reports whether it wants the next.
type follower func(*jetstream.MsgMetadata, jetstream.Msg) (more bool, err error)

// follow calls handle for each message from seq on, until it returns false.
//
// It makes a new consumer whenever one fails. jetstream.OrderedConsumer would
// ask again and again under one name, which stays with the node that it was first given to.
func (s *stream) follow(ctx context.Context, seq uint64, handle follower) error {
	pause := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(time.Second),
		backoff.WithMaxElapsedTime(consumerPatience))
	return backoff.Retry(func() error {
		msgs, err := s.consume(ctx, seq)
		if err != nil {
			return fmt.Errorf("read stream %s: %w", s.name(), err)
		}
		defer msgs.Stop()
		defer pause.Reset() // however long it served, the patience starts at its end
		for delivered := uint64(1); ; delivered++ {
			msg, err := msgs.Next(jetstream.NextContext(ctx))
			if err != nil {
				return err
			}
			meta, err := msg.Metadata()
			if err != nil {
				return backoff.Permanent(err)
			} else if meta.Sequence.Consumer != delivered {
				return errSkipped
			}
			seq = meta.Sequence.Stream + 1
			s.mark.note(meta.Sequence.Stream)
			if more, err := handle(meta, msg); !more || err != nil {
				return backoff.Permanent(err)
			}
		}
	}, backoff.WithContext(pause, ctx))
}

// consume returns the messages from seq on, by a consumer of their own.
func (s *stream) consume(ctx context.Context, seq uint64) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, consumerTimeout)
	defer cancel()
	consumer, err := s.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: max(seq, 1),
		AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		if s.js.Conn().IsClosed() {
			err = backoff.Permanent(err)
		}
		return nil, err
	}
	limit := max(prefetch, 2*int(s.js.Conn().MaxPayload()))
	return consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(512, limit), jetstream.PullHeartbeat(time.Second))
}

const (
	// scanPatience ends the wait of a consumer, which has no end of its own, for a node that is cut off.
	scanPatience = 10 * time.Second
	// scanQuiet is how long a scan waits for a message before it asks whether the server can read it.
	scanQuiet = 250 * time.Millisecond
)

// scan calls handle for each message from seq to the present end, which it returns.
// It is for a stream that is only ever trimmed at its start, and fails at a hole.
func (s *stream) scan(ctx context.Context, seq uint64, handle func(msg jetstream.Msg) error) (uint64, error) {
	state, err := s.whole(ctx)
	if err != nil || state.Msgs == 0 || state.LastSeq < seq {
		return state.LastSeq, err
	}
	var next atomic.Uint64
	next.Store(max(seq, state.FirstSeq))

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	watching.Go(func() { fail(s.watch(ctx, &next)) })

	err = s.follow(ctx, next.Load(), func(meta *jetstream.MsgMetadata, msg jetstream.Msg) (bool, error) {
		if wanted := next.Swap(meta.Sequence.Stream + 1); meta.Sequence.Stream != wanted {
			if _, err := s.at(ctx, wanted); err != nil {
				return false, err
			}
			return false, fmt.Errorf("stream %s was trimmed while it was read", s.name())
		}
		return meta.Sequence.Stream < state.LastSeq, handle(msg)
	})
	if errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	return state.LastSeq, err
}

// watch returns why a scan does not get past the message at next. A consumer
// waits in silence at one that the server cannot read.
func (s *stream) watch(ctx context.Context, next *atomic.Uint64) error {
	ticker := time.NewTicker(scanQuiet)
	defer ticker.Stop()
	for awaited, since := next.Load(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		if seq := next.Load(); seq != awaited {
			awaited, since = seq, time.Now()
			continue
		}
		msg, err := s.at(ctx, awaited)
		switch {
		case errors.Is(err, ErrUnusable):
			return err
		case msg == nil && err == nil && awaited <= s.CachedInfo().State.LastSeq:
			return s.lacks(awaited)
		case time.Since(since) > scanPatience:
			return fmt.Errorf("the server has not sent message %d of stream %s in %v", awaited, s.name(), scanPatience)
		}
	}
}
