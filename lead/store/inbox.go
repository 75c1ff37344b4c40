package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// The Inbox holds submissions until the lead has taken them.
type Inbox struct{ stream stream }

// A Place is every message before Seq, and the first Taken submissions of message Seq.
type Place struct {
	Seq   uint64 `json:"seq"`
	Taken int    `json:"taken,omitempty"`
}

// Before reports whether p is less far than other.
func (p Place) Before(other Place) bool {
	return p.Seq < other.Seq || p.Seq == other.Seq && p.Taken < other.Taken
}

// A Position is how far the inbox has been taken. Seq and Taken are the Place that all sources have reached.
type Position struct {
	Seq   uint64 `json:"seq"`
	Taken int    `json:"taken,omitempty"`
	// Ahead has the sources whose own messages have been taken further. It is never changed in place.
	Ahead map[string]Place `json:"ahead,omitempty"`
	// Limited is the first message that was sent under messages.MaxTasks.
	Limited uint64 `json:"limited,omitempty"`
}

// Of returns how far a source's messages have been taken.
func (p Position) Of(source string) Place {
	if place, ok := p.Ahead[source]; ok {
		return place
	}
	return Place{max(p.Seq, 1), p.Taken}
}

// End returns the message from which on none has been taken whole, or dropped.
func (p Position) End() uint64 {
	end := p.Seq
	for _, place := range p.Ahead {
		end = max(end, place.Seq)
	}
	return end
}

// Resume returns the position from which a new term goes on.
func (in *Inbox) Resume(last Position) Position {
	if last.Limited == 0 {
		last.Limited = in.stream.CachedInfo().State.LastSeq + 1
	}
	return last
}

// A Letter is one message of the inbox.
type Letter struct {
	Seq    uint64
	Stored time.Time
	Source string
	Data   []byte
	Waited bool // it was there when the store was opened
}

// Follow calls take for each message from a position's Seq on, until ctx ends or take fails.
func (in *Inbox) Follow(ctx context.Context, from Position, take func(Letter) error) error {
	opened := in.stream.CachedInfo().State.LastSeq
	due := max(from.End(), 1) // from here on, none has been dropped
	return in.stream.follow(ctx, from.Seq, func(meta *jetstream.MsgMetadata, msg jetstream.Msg) (bool, error) {
		seq := meta.Sequence.Stream
		if seq > due {
			return false, in.stream.lacks(due)
		}
		due = max(due, seq+1)
		return true, take(Letter{seq, meta.Timestamp, messages.Party(msg.Subject()), msg.Data(), seq <= opened})
	})
}

// Get returns the data of a message.
func (in *Inbox) Get(ctx context.Context, seq uint64) ([]byte, error) {
	msg, err := in.stream.GetMsg(ctx, seq)
	if err != nil {
		return nil, fmt.Errorf("read message %d of the inbox: %w", seq, err)
	}
	return msg.Data, nil
}

// Untrimmed returns at most how many messages, and bytes, Trim would have dropped when the store was opened.
func (in *Inbox) Untrimmed(taken Position) (count, bytes int) {
	state := in.stream.CachedInfo().State
	if state.Msgs == 0 || taken.End() <= state.FirstSeq {
		return 0, 0
	}
	return int(taken.End() - state.FirstSeq), int(state.Bytes)
}

// Trim drops the messages that a committed position has taken. It has been called for last, which may be zero.
func (in *Inbox) Trim(ctx context.Context, last, taken Position) error {
	if taken.Seq > max(last.Seq, 1) { // to the server, 0 means all
		if err := in.stream.Purge(ctx, jetstream.WithPurgeSequence(taken.Seq)); err != nil {
			return err
		}
	}
	for source, place := range taken.Ahead {
		if place.Seq == last.Of(source).Seq {
			continue
		}
		subject := jetstream.WithPurgeSubject(messages.SubjectSubmit.Of(source))
		if err := in.stream.Purge(ctx, subject, jetstream.WithPurgeSequence(place.Seq)); err != nil {
			return err
		}
	}
	return nil
}

// Limit has the server refuse a source's message while the inbox holds messages.MaxWaiting
// of that source, and reports whether that is in force.
//
// A server that is given a limit drops the oldest messages beyond it, though it has
// acknowledged them. So while a source has nearly that many, as it may after an upgrade
// or a restore, Limit sets a higher one, and must be called again.
func (in *Inbox) Limit(ctx context.Context) (bool, error) {
	if in.stream.CachedInfo().Config.MaxMsgsPerSubject == messages.MaxWaiting {
		return true, nil
	}
	own, err := in.stream.js.Stream(ctx, in.stream.name()) // Info is not safe for concurrent use
	if err != nil {
		return false, err
	}
	counted := time.Now()
	info, err := own.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return false, err
	}
	limit := int64(messages.MaxWaiting)
	for _, count := range info.State.Subjects {
		if count > messages.MaxWaiting/2 {
			limit = max(limit, int64(count)+messages.MaxWaiting)
		}
	}
	config := info.Config
	if config.MaxMsgsPerSubject > 0 && config.MaxMsgsPerSubject <= limit || time.Since(counted) > countLasts {
		return config.MaxMsgsPerSubject == messages.MaxWaiting, nil
	}
	config.MaxMsgsPerSubject, config.DiscardNewPerSubject = limit, true
	if _, err := in.stream.js.UpdateStream(ctx, config); err != nil {
		return false, fmt.Errorf("limit the inbox: %w", err)
	}
	return limit == messages.MaxWaiting, nil
}

// countLasts is too short for a source to fill the room that Limit leaves it.
const countLasts = 250 * time.Millisecond
