package client

import (
	"context"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
)

// A Blob reads one blob from the store. It is not safe for concurrent use.
type Blob struct {
	client *Client
	// Place is how far it has read. Another reader of the same blob can go on from there.
	Place messages.BlobReader
}

// Blob returns a reader at the start of the named blob.
func (c *Client) Blob(name string) *Blob {
	return &Blob{c, messages.BlobReader{Query: messages.ChunkQuery{Blob: name}}}
}

// CopyTo writes what the store holds beyond what earlier calls wrote, so a log
// is followed by calling it again. A blob that does not exist is empty.
func (b *Blob) CopyTo(ctx context.Context, w io.Writer) (int64, error) {
	subject := messages.SubjectGet
	if b.client.id.Role == messages.RoleWorker {
		subject = messages.SubjectFetch
	}
	return b.Place.CopyTo(w, func(query messages.ChunkQuery) (messages.Chunk, error) {
		msg := &nats.Msg{Subject: subject.Of(b.client.id.Name), Data: messages.Encode(query)}
		answer, err := b.client.request(ctx, msg)
		if err != nil {
			return messages.Chunk{}, fmt.Errorf("read %s: %w", query.Blob, err)
		}
		return messages.ReadChunk(answer.Header, answer.Data), nil
	})
}

// Check returns an error that is messages.ErrDamaged unless CopyTo has written
// the whole blob that sum describes. The sum may be unknown.
func (b *Blob) Check(sum messages.Sum) error { return b.Place.Check(sum) }

// ReadBlob copies a finished blob to w, and checks it. After an error, w may have had a part.
func (c *Client) ReadBlob(ctx context.Context, name string, sum messages.Sum, w io.Writer) error {
	blob := c.Blob(name)
	if _, err := blob.CopyTo(ctx, w); err != nil {
		return err
	}
	return blob.Check(sum)
}

// Append stores what r holds in a blob of one of the worker's runs, from offset
// on, and returns the offset after what was stored. It is safe to repeat with
// the same bytes at the same offset. The error is messages.ErrRefused if the
// run is no longer the worker's.
func (c *Client) Append(ctx context.Context, worker, blob string, offset int64, r io.Reader) (int64, error) {
	return messages.WriteChunks(blob, offset, r, func(chunk messages.Chunk) error {
		msg := &nats.Msg{Subject: messages.SubjectPut.Of(worker), Header: chunk.Header(), Data: chunk.Data}
		if _, err := c.request(ctx, msg); err != nil {
			return fmt.Errorf("store %s: %w", blob, err)
		}
		return nil
	})
}
