package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// A message of the log is a line with a Header, and then events, each on a line, compressed with S2.
// A commit that outgrows one message is sent as parts and then a last message, and counts
// only once that is stored.
const (
	logSubjects     = "muster.log.*"
	subjectCommit   = "muster.log.commit"
	subjectPart     = "muster.log.part"
	subjectSnapshot = "muster.log.snapshot"
	// SubjectClaim carries the first record of each term. A leader that sees
	// another's there has been replaced.
	SubjectClaim = "muster.log.claim"

	partBytes     = 512 << 10
	commitTimeout = 10 * time.Second
)

// ErrDeposed is returned by a write after another lead has written to the log.
var ErrDeposed = errors.New("another lead has written to the log")

// A Header is the lead's place in its inputs and outputs, as of a commit.
type Header struct {
	Term     string   `json:"term"` // random for each time that a lead takes over
	Seq      uint64   `json:"seq"`  // of the last event, up to the end of this message
	Inbox    Position `json:"inbox"`
	Replied  uint64   `json:"replied,omitempty"` // the replies to events up to this are stored
	Snapshot Snapshot `json:"snapshot,omitzero"` // in the record of one
	// Format is set by the write, in a claim and in the record of a snapshot. Format 1 has none.
	Format int `json:"format,omitempty"`
}

// The Log is the truth: the lead's state is a fold of it. One goroutine at a
// time may replay it or write to it; any may read its history.
type Log struct {
	stream  stream
	last    uint64 // the message that the next write must follow
	written uint64 // the last that was written through this Log
	message bytes.Buffer
	packed  []byte
}

// A Commit is what one write to the log stored, in however many messages.
type Commit struct {
	Header
	Events []messages.Event // valid until the next commit is read
	Size   int              // of its events, in bytes
}

// Replay calls apply for each whole commit after the message at place. It
// returns ErrDeposed at a snapshot of another format than the log has there.
func (l *Log) Replay(ctx context.Context, place uint64, apply func(*Commit) error) error {
	if first := l.stream.CachedInfo().State.FirstSeq; first > place+1 {
		return Damaged("stream LOG starts at message %d, and no snapshot tells what came before", first)
	}
	format, err := l.FormatFrom(ctx, place)
	if err != nil {
		return err
	}
	l.last, err = l.commits(ctx, place+1, nil, func(c *Commit) error {
		if c.Snapshot.Blob != "" && c.format() != format {
			return ErrDeposed // another lead has migrated it since place was read
		}
		return apply(c)
	})
	return err
}

// Sift calls each for the events of all the history that the log holds, if their lines are wanted.
func (l *Log) Sift(ctx context.Context, wanted func(line []byte) bool, each func(*messages.Event)) error {
	_, err := l.commits(ctx, 1, wanted, func(c *Commit) error {
		for i := range c.Events {
			each(&c.Events[i])
		}
		return nil
	})
	return err
}

// commits reads from the message at seq to the present end, which it returns. With wanted nil, all lines are.
func (l *Log) commits(
	ctx context.Context, seq uint64, wanted func(line []byte) bool, each func(*Commit) error,
) (uint64, error) {
	var c Commit
	return l.stream.scan(ctx, seq, func(msg jetstream.Msg) error {
		header, lines, err := decodeMessage(msg.Data())
		if err != nil {
			return err
		}
		if header.Term != c.Term { // what a lead began and never finished does not count
			c.Events, c.Size = c.Events[:0], 0
		}
		c.Header, c.Size = header, c.Size+len(lines)
		if wanted != nil {
			lines = linesWhere(lines, wanted)
		}
		if c.Events, err = appendEvents(c.Events, lines); err != nil || msg.Subject() == subjectPart {
			return err
		}
		err = each(&c)
		c.Events, c.Size = c.Events[:0], 0
		return err
	})
}

func linesWhere(lines []byte, wanted func(line []byte) bool) (found []byte) {
	for line := range bytes.Lines(lines) {
		if wanted(line) {
			found = append(found, line...)
		}
	}
	return found
}

func decodeHeader(data []byte) (header Header, rest []byte, err error) {
	line, rest, _ := bytes.Cut(data, newline)
	if err := messages.Decode(line, &header); err != nil {
		return header, nil, Damaged("a record of the log cannot be read: %v", err)
	}
	return header, rest, nil
}

func decodeMessage(data []byte) (header Header, lines []byte, err error) {
	header, packed, err := decodeHeader(data)
	if err != nil {
		return header, nil, err
	}
	if lines, err = s2.Decode(nil, packed); err != nil {
		err = Damaged("a record of the log cannot be read: %v", err)
	}
	return header, lines, err
}

func appendEvents(events []messages.Event, lines []byte) ([]messages.Event, error) {
	for line := range bytes.Lines(lines) {
		events = append(events, messages.Event{})
		if err := messages.Decode(line, &events[len(events)-1]); err != nil {
			return nil, Damaged("an event of the log cannot be read: %v", err)
		}
	}
	return events, nil
}

// Claim starts a term, if nobody has written since Replay.
func (l *Log) Claim(ctx context.Context, header Header) error {
	return l.write(ctx, SubjectClaim, header, nil)
}

// CheckLast returns ErrDeposed if another lead has written since this one last did.
func (l *Log) CheckLast(ctx context.Context) error {
	state, err := l.stream.state(ctx)
	if err == nil && state.LastSeq > l.last {
		return ErrDeposed
	}
	return err
}

// Commit stores events, each on a line, all or none. After any error the caller
// cannot know which, and must replay.
func (l *Log) Commit(ctx context.Context, header Header, lines []byte) error {
	for left := uint64(bytes.Count(lines, newline)); len(lines) > partBytes && left > 1; {
		end := bytes.LastIndexByte(lines[:partBytes], '\n') + 1
		if end == 0 { // one event outgrows a part
			end = bytes.IndexByte(lines, '\n') + 1
		}
		left -= uint64(bytes.Count(lines[:end], newline))
		part := header
		part.Seq -= left
		if err := l.write(ctx, subjectPart, part, lines[:end]); err != nil {
			return err
		}
		lines = lines[end:]
	}
	return l.write(ctx, subjectCommit, header, lines)
}

var newline = []byte("\n")

// write sends one message, fenced by the last. Never have two in flight: after
// a takeover, a stale lead's second message can match the new sequence.
func (l *Log) write(ctx context.Context, subject string, header Header, lines []byte) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	header.Format = 0
	if subject == SubjectClaim || subject == subjectSnapshot {
		header.Format = Format
	}
	l.message.Reset()
	messages.EncodeLine(&l.message, &header)
	l.packed = s2.Encode(l.packed[:cap(l.packed)], lines)
	l.message.Write(l.packed)
	msg := &nats.Msg{Subject: subject, Data: l.message.Bytes()}
	seq, err := l.stream.publish(ctx, msg, jetstream.WithExpectLastSequence(l.last))
	api, refused := errors.AsType[*jetstream.APIError](err)
	if refused && api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		return ErrDeposed
	} else if err != nil {
		return fmt.Errorf("write to the log: %w", err)
	}
	l.last, l.written = seq, seq
	return nil
}

// TermOf returns the term that wrote a message of the log.
func TermOf(data []byte) string {
	header, _, _ := decodeHeader(data)
	return header.Term
}
