// Package store keeps all that a fleet must not lose, in JetStream: the inbox,
// the log, blobs, the archive of finished tasks and the replies to bridges.
package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/messages"
)

// The streams that only the lead reads.
const (
	logStream     = "LOG"
	blobsStream   = "BLOBS"
	archiveStream = "ARCHIVE"
)

// ErrUnusable marks stored data that this version must not touch. Trying again does not help.
var ErrUnusable = errors.New("the stored data cannot be used")

// NoJetStream reports whether err says that the server, or the user's account, has no JetStream.
func NoJetStream(err error) bool {
	return errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || errors.Is(err, errNoAPI)
}

var errNoAPI = errors.New("nothing answers JetStream requests")

// A Store is the streams of one fleet.
type Store struct {
	Inbox   *Inbox
	Log     *Log
	Blobs   *Blobs
	Replies *Replies

	archive stream
	witness *os.File // nil if there is none
}

// Open finds the streams, and makes them for a new fleet. The file at witness, unless
// that is empty, notes where they end; it belongs beside the server's own files. Close closes it.
func Open(ctx context.Context, nc *nats.Conn, witness string) (*Store, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	s := &Store{Inbox: &Inbox{}, Log: &Log{}, Blobs: &Blobs{}, Replies: &Replies{}}
	// All sources share one space of message ids, so one could suppress
	// another's task: the window is the shortest that the server allows.
	s.Inbox.stream.config = jetstream.StreamConfig{
		Name: messages.InboxStream, Subjects: []string{messages.SubjectSubmit.Of("*")},
	}
	s.Log.stream.config = jetstream.StreamConfig{Name: logStream, Subjects: []string{logSubjects}}
	s.Blobs.stream.config = jetstream.StreamConfig{Name: blobsStream, Subjects: []string{blobPrefix + ">"}}
	s.archive.config = jetstream.StreamConfig{Name: archiveStream, Subjects: []string{archiveSubject}}
	s.Replies.stream.config = jetstream.StreamConfig{
		Name: messages.RepliesStream, Subjects: []string{messages.SubjectReply.Of("*")},
		Retention: jetstream.WorkQueuePolicy, Duplicates: 2 * time.Minute,
	}
	marks, err := readWitness(witness)
	if err != nil {
		return nil, err
	}
	find := func(stream *stream) error { return stream.find(ctx, js) }
	if err := s.eachStream(find); err != nil {
		return nil, err
	}
	used := len(marks) > 0 || s.used()
	err = s.eachStream(func(stream *stream) error {
		if stream.Stream == nil && !used {
			return stream.create(ctx)
		}
		// Another process may have made it, and begun to lead, while the others were found.
		if stream.Stream == nil {
			if err := find(stream); err != nil || stream.Stream != nil {
				return err
			}
			return Damaged("stream %s is missing, or the server cannot read it", stream.name())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, s.openWitness(witness, marks)
}

// eachStream calls do for all the streams at once.
func (s *Store) eachStream(do func(*stream) error) error {
	var group errgroup.Group
	for _, stream := range s.streams() {
		group.Go(func() error { return do(stream) })
	}
	return group.Wait()
}
