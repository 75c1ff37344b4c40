package store

import (
	"cmp"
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

// Copy writes the messages up to the cut. The lead must trim nothing meanwhile.
func (s *Store) Copy(ctx context.Context, cut *Cut, to *gob.Encoder) error {
	for _, stream := range s.streams() {
		var seq uint64
		if stream == &s.Inbox.stream {
			seq = cut.Inbox.Seq
		}
		for {
			msg, err := stream.next(ctx, ">", seq)
			if err != nil {
				return fmt.Errorf("read stream %s: %w", stream.name(), err)
			}
			if stream == &s.Inbox.stream {
				if err := fillGap(to, seq, msg, cut.Last[stream.name()]); err != nil {
					return err
				}
			}
			if msg == nil || msg.Sequence > cut.Last[stream.name()] {
				break
			}
			// The server would act on its own headers a second time.
			maps.DeleteFunc(msg.Header, func(name string, _ []string) bool { return !strings.HasPrefix(name, "Muster-") })
			if err := to.Encode(record{stream.name(), msg.Subject, msg.Header, msg.Data}); err != nil {
				return err
			}
			seq = msg.Sequence + 1
		}
	}
	if header, _, err := s.Log.LastSnapshot(ctx); err != nil || header.Snapshot != cut.Snapshot {
		return cmp.Or(err, errors.New("another lead took over and trimmed the log during the backup; try again"))
	}
	return to.Encode(record{})
}

// fillGap writes a message with no task for each that the inbox has dropped, from seq
// until the next one or the last. A restore thus gives each message its old number.
func fillGap(to *gob.Encoder, seq uint64, next *jetstream.RawStreamMsg, last uint64) error {
	if next != nil {
		last = min(last, next.Sequence-1)
	}
	for seq = max(seq, 1); seq <= last; seq++ {
		filler := record{Stream: messages.InboxStream, Subject: messages.SubjectSubmit.Of("_"), Data: []byte("[]")}
		if err := to.Encode(filler); err != nil {
			return err
		}
	}
	return nil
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
			config.FirstSeq, config.Subjects = cut.Inbox.Seq, []string{messages.SubjectSubmit.Of("*"), subjectRestored.Of("*")}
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
			return damaged(err)
		}
		if r.Stream == "" {
			ended = true
			continue
		}
		if r.Stream == messages.InboxStream {
			r.Subject = subjectRestored.Of(messages.Party(r.Subject))
		}
		// With no retries, which would change the order.
		ack, err := js.PublishMsgAsync(&nats.Msg{Subject: r.Subject, Header: r.Header, Data: r.Data}, jetstream.WithRetryAttempts(0))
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
			return damaged(err)
		}
	}
}

func damaged(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("the backup is damaged or incomplete: %w", err)
	}
	return nil
}
