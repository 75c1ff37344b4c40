package lead

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

const backupMagic = "muster backup"

// A backup is a stream of gob values, compressed with S2, which also sums it:
// this header, and then the messages of the streams.
type backupHeader struct {
	Magic       string
	Format      int
	Cut         store.Cut
	Credentials []byte
}

// Backup writes the fleet as it is now, while it goes on working. The client
// is an operator's. credentials are kept beside the data, and may be empty.
func Backup(ctx context.Context, c *client.Client, credentials []byte, w io.Writer) error {
	header := backupHeader{Magic: backupMagic, Credentials: credentials}
	audit, err := expectBlobs(ctx, c) // before the cut, which so holds them all
	if err != nil {
		return err
	}
	request := api.CutRequest{Backup: rand.Text()}
	if err := c.Ask(ctx, api.SubjectCut, request, &header.Cut); err != nil {
		return err
	}
	defer endCut(c, request)
	s, err := store.Open(ctx, c.Conn(), "")
	if err != nil {
		return err
	}
	header.Format = s.Format()
	compressed := s2.NewWriter(w)
	encoder := gob.NewEncoder(compressed)
	group, ctx := errgroup.WithContext(ctx)
	copied := make(chan struct{})
	group.Go(func() error {
		defer close(copied)
		if err := encoder.Encode(header); err != nil {
			return err
		}
		if err := s.Copy(ctx, &header.Cut, &audit.Audit, encoder); err != nil {
			return err
		}
		return audit.check(ctx, c)
	})
	group.Go(func() error {
		for {
			select {
			case <-copied:
				return nil
			case <-time.After(cutLasts / 3):
				if err := c.Ask(ctx, api.SubjectCut, request, new(store.Cut)); err != nil {
					return err
				}
			}
		}
	})
	return errors.Join(group.Wait(), compressed.Close())
}

// endCut lets the lead drop things again. If it is lost, the lead does so after cutLasts.
func endCut(c *client.Client, request api.CutRequest) {
	request.Ended = true
	_ = c.Conn().Publish(api.SubjectCut.Of(messages.SourceCLI), messages.Encode(request))
}

func openBackup(r io.Reader) (*backupHeader, *gob.Decoder, error) {
	decoder := gob.NewDecoder(s2.NewReader(r))
	var header backupHeader
	if err := decoder.Decode(&header); err != nil || header.Magic != backupMagic {
		return nil, nil, errors.New("it is not a backup of muster's, or its start is damaged")
	}
	if header.Format < 1 || header.Format > store.Format {
		const unknown = "the backup has format %d and this muster reads format %d; upgrade muster"
		return nil, nil, fmt.Errorf(unknown, header.Format, store.Format)
	}
	return &header, decoder, nil
}

// CheckBackup reads a backup to its end, and returns the credentials in it.
func CheckBackup(r io.Reader) (credentials []byte, err error) {
	header, decoder, err := openBackup(r)
	if err != nil {
		return nil, err
	}
	return header.Credentials, store.CheckRecords(decoder)
}

// Restore fills a fleet that has never had a task from a backup that has passed
// CheckBackup. It leads meanwhile, so that a running lead stands by, and then
// takes up the restored data.
func Restore(ctx context.Context, nc *nats.Conn, r io.Reader) error {
	header, decoder, err := openBackup(r)
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, nc, "")
	if err != nil {
		return err
	}
	leading, err := nc.Subscribe(subjectLeader, func(msg *nats.Msg) { _ = msg.Respond(nil) })
	if err != nil {
		return err
	}
	defer func() { _ = leading.Unsubscribe() }() // fails only on a closed connection
	if err := claimEmpty(ctx, s); err != nil {
		return err
	}
	return s.Replace(ctx, &header.Cut, decoder)
}

// claimEmpty deposes the lead of a fleet that holds nothing worth keeping.
func claimEmpty(ctx context.Context, s *store.Store) error {
	for {
		ends, err := s.Ends(ctx)
		if err != nil {
			return err
		}
		if ends[messages.InboxStream] > 0 {
			return messages.ErrRefused.Errorf("this fleet has had tasks, which a restore would destroy; " +
				"restore into a new data directory or server")
		}
		last, place, err := s.Log.LastSnapshot(ctx)
		if err != nil {
			return err
		}
		err = s.Log.Replay(ctx, place, func(c *store.Commit) error {
			last = c.Header
			return nil
		})
		if err != nil {
			return err
		}
		last.Term, last.Snapshot = rand.Text(), store.Snapshot{}
		if err := s.Log.Claim(ctx, last); !errors.Is(err, store.ErrDeposed) { // else the lead wrote first
			return err
		}
	}
}
