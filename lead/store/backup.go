package store

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// A Cut is where each stream ended at one moment between two commits. All up to
// there is a fleet as a crash at that moment would have left it.
type Cut struct {
	Last     map[string]uint64 `json:"last"` // by stream
	Inbox    Position          `json:"inbox"`
	Snapshot string            `json:"snapshot"`
	Bridges  []string          `json:"bridges"`
}

// streams lists them in the order in which their ends are read and they are
// copied. A reply may still be on its way while the others hold still, and the
// archive's index is written after the segments that it names.
func (s *Store) streams() []*stream {
	return []*stream{&s.Replies.stream, &s.archive, &s.Blobs.stream, &s.Inbox.stream, &s.Log.stream}
}

// Ends returns the last message of each stream. Nothing may be committed meanwhile.
func (s *Store) Ends(ctx context.Context) (map[string]uint64, error) {
	last := map[string]uint64{}
	for _, stream := range s.streams() {
		state, err := stream.state(ctx)
		if err != nil {
			return nil, err
		}
		last[stream.name()] = state.LastSeq
	}
	return last, nil
}

// A record is one message in a backup. The last record has no Stream.
type record struct {
	Stream, Subject string
	Header          map[string][]string
	Data            []byte
}

// Copy writes the messages up to the cut, and fails on damage. The lead must trim nothing
// meanwhile. It checks the snapshot and the archive; the audit's other blobs are the caller's to ask about.
func (s *Store) Copy(ctx context.Context, cut *Cut, audit *Audit, to *gob.Encoder) error {
	header, err := s.checkSnapshot(ctx, cut)
	if err != nil {
		return err
	}
	c := copier{audit: audit, to: to, own: map[string]bool{}}
	if header.Snapshot.Blob != "" {
		c.expect(header.Snapshot.Blob, header.Snapshot.Sum)
	}
	for _, stream := range s.streams() {
		last := cut.Last[stream.name()]
		switch stream {
		case &s.Inbox.stream:
			err = c.copyInbox(ctx, stream, last, cut.Inbox)
		case &s.Blobs.stream:
			err = stream.walk(ctx, last, c.copyChunk)
		case &s.archive:
			err = stream.walk(ctx, last, c.copyManifest)
		default:
			err = stream.walk(ctx, last, func(msg *jetstream.RawStreamMsg) error { return c.copy(stream.name(), msg) })
		}
		if err == nil && (stream == &s.archive || stream == &s.Log.stream) {
			_, err = stream.whole(ctx)
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.checkSnapshot(ctx, cut); err != nil {
		return err
	}
	for blob := range c.own {
		if err := audit.Result(blob); err != nil {
			return err
		}
	}
	return to.Encode(record{})
}

// A copier writes the messages of a backup.
type copier struct {
	to    *gob.Encoder
	audit *Audit
	own   map[string]bool // the blobs of the snapshot and the archive
}

func (c *copier) expect(blob string, sum messages.Sum) {
	c.own[blob] = true
	c.audit.Expect(blob, sum)
}

func (c *copier) copy(stream string, msg *jetstream.RawStreamMsg) error {
	// The server would act on its own headers a second time.
	maps.DeleteFunc(msg.Header, func(name string, _ []string) bool { return !strings.HasPrefix(name, "Muster-") })
	return c.to.Encode(record{stream, msg.Subject, msg.Header, msg.Data})
}

func (c *copier) copyChunk(msg *jetstream.RawStreamMsg) error {
	c.audit.take(messages.ReadChunk(msg.Header, msg.Data))
	return c.copy(blobsStream, msg)
}

func (c *copier) copyManifest(msg *jetstream.RawStreamMsg) error {
	m, err := decodeManifest(msg.Data)
	if err != nil {
		return err
	}
	if m.Expiring {
		delete(c.own, m.Blob)
	} else {
		c.expect(m.Blob, m.Sum)
	}
	return c.copy(archiveStream, msg)
}

// copyInbox writes a message with no task for each that was taken out of turn and
// dropped. A restore thus gives each message its old number.
func (c *copier) copyInbox(ctx context.Context, inbox *stream, last uint64, taken Position) error {
	next := max(taken.Seq, 1)
	fillUntil := func(end uint64) error {
		for ; next < end; next++ {
			if next >= taken.End() {
				return inbox.lacks(next)
			}
			filler := record{Stream: inbox.name(), Subject: messages.SubjectSubmit.Of("_"), Data: []byte("[]")}
			if err := c.to.Encode(filler); err != nil {
				return err
			}
		}
		return nil
	}
	err := inbox.walk(ctx, last, func(msg *jetstream.RawStreamMsg) error {
		if msg.Sequence < next {
			return nil
		}
		if err := fillUntil(msg.Sequence); err != nil {
			return err
		}
		next++
		return c.copy(inbox.name(), msg)
	})
	if err != nil {
		return err
	}
	return fillUntil(last + 1)
}

// checkSnapshot returns the record of the cut's snapshot, if that is still the last.
func (s *Store) checkSnapshot(ctx context.Context, cut *Cut) (Header, error) {
	header, place, err := s.Log.LastSnapshot(ctx)
	switch {
	case err != nil, header.Snapshot.Blob == cut.Snapshot:
		return header, err
	case place > cut.Last[s.Log.stream.name()]:
		return header, errors.New("another lead took over and trimmed the log during the backup; try again")
	default:
		return header, Damaged("stream LOG has lost the record of %s", cut.Snapshot)
	}
}

const (
	// restoring stands for the format of a stream until all of a backup is in place.
	restoring = "restoring"
	// subjectRestored takes the place of the inbox's subjects meanwhile, so that
	// no new submission gets a number that the restored log has used.
	subjectRestored messages.Subject = "muster.restored"
)

const epochKey = "muster.epoch"

// Epoch names the restore that filled the streams, if one did.
func (s *Store) Epoch() string { return s.Log.stream.CachedInfo().Config.Metadata[epochKey] }

// Replace drops all that the streams hold, and fills them from a backup. No lead may lead meanwhile.
func (s *Store) Replace(ctx context.Context, cut *Cut, from *gob.Decoder) error {
	js, epoch := s.Log.stream.js, rand.Text()
	var configs []jetstream.StreamConfig
	for _, stream := range s.streams() {
		config := stream.CachedInfo().Config
		if stream == &s.Inbox.stream {
			// A backup may hold more than the limit, which the next lead sets again.
			config.MaxMsgsPerSubject, config.DiscardNewPerSubject = -1, false
			config.FirstSeq = cut.Inbox.Seq
			config.Subjects = []string{messages.SubjectSubmit.Of("*"), subjectRestored.Of("*")}
		}
		config.Metadata = map[string]string{formatKey: strconv.Itoa(Format), epochKey: epoch}
		configs = append(configs, config)
		config.Metadata = map[string]string{formatKey: restoring}
		if stream == &s.Inbox.stream {
			config.Subjects = config.Subjects[1:]
		}
		if err := js.DeleteStream(ctx, config.Name); err != nil {
			return err
		}
		if _, err := js.CreateStream(ctx, config); err != nil {
			return err
		}
	}
	if err := publishRecords(ctx, js.Conn(), from); err != nil {
		return err
	}
	for _, source := range cut.Bridges {
		if err := s.Replies.AddBridge(ctx, source); err != nil {
			return err
		}
	}
	for _, config := range configs {
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return err
		}
	}
	return nil
}

// restoreWindow is how many messages are sent before their acknowledgements are awaited.
const restoreWindow = 32

func publishRecords(ctx context.Context, nc *nats.Conn, from *gob.Decoder) error {
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncTimeout(time.Minute))
	if err != nil {
		return err
	}
	defer js.CleanupPublisher()
	var sent []jetstream.PubAckFuture
	for ended := false; !ended || len(sent) > 0; {
		if ended || len(sent) == restoreWindow {
			select {
			case <-sent[0].Ok():
				sent = sent[1:]
			case err := <-sent[0].Err():
				return fmt.Errorf("store %s: %w", sent[0].Msg().Subject, err)
			case <-ctx.Done():
				return ctx.Err()
			}
			continue
		}
		var r record
		if err := from.Decode(&r); err != nil {
			return badBackup(err)
		}
		if r.Stream == "" {
			ended = true
			continue
		}
		if r.Stream == messages.InboxStream {
			r.Subject = subjectRestored.Of(messages.Party(r.Subject))
		}
		// With no retries, which would change the order.
		msg := &nats.Msg{Subject: r.Subject, Header: r.Header, Data: r.Data}
		ack, err := js.PublishMsgAsync(msg, jetstream.WithRetryAttempts(0))
		if err != nil {
			return fmt.Errorf("store %s: %w", r.Subject, err)
		}
		sent = append(sent, ack)
	}
	return nil
}

// CheckRecords reads the messages of a backup to their end, and stores nothing.
func CheckRecords(from *gob.Decoder) error {
	for {
		var r record
		if err := from.Decode(&r); err != nil || r.Stream == "" {
			return badBackup(err)
		}
	}
}

func badBackup(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("the backup is damaged or incomplete: %w", err)
	}
	return nil
}
