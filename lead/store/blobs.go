package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

const blobPrefix = "muster.blob."

// blobName allows no wildcard, which would read or purge other blobs.
var blobName = regexp.MustCompile(`^[a-z]+(\.[A-Za-z0-9]+)+$`)

// Blobs holds what is too large for events, as chunks on a subject for each
// blob. Unlike an object in an object store, a blob can be read while it grows,
// and any lead can take its next chunk.
type Blobs struct{ stream stream }

func blobSubject(name string) (string, error) {
	if !blobName.MatchString(name) {
		return "", messages.ErrInvalid.Errorf("%.80q is not the name of a blob", name)
	}
	return blobPrefix + name, nil
}

// Put stores a chunk, and returns once it is on disk.
func (b *Blobs) Put(ctx context.Context, chunk messages.Chunk) error {
	subject, err := blobSubject(chunk.Blob)
	if err != nil {
		return err
	}
	msg := &nats.Msg{Subject: subject, Header: chunk.Header(), Data: chunk.Data}
	if _, err := b.stream.publish(ctx, msg); err != nil {
		return fmt.Errorf("store %s: %w", chunk.Blob, err)
	}
	return nil
}

// Get returns the chunk that the query asks for. Its Cursor is 0 if there is none.
func (b *Blobs) Get(ctx context.Context, query messages.ChunkQuery) (messages.Chunk, error) {
	subject, err := blobSubject(query.Blob)
	if err != nil {
		return messages.Chunk{}, err
	}
	msg, err := b.stream.next(ctx, subject, query.Cursor)
	if msg == nil {
		return messages.Chunk{}, err
	}
	chunk := messages.ReadChunk(msg.Header, msg.Data)
	chunk.Cursor = msg.Sequence + 1
	return chunk, nil
}

// End returns where a blob's last chunk ends, and when it was stored. Both are zero if it has none.
func (b *Blobs) End(ctx context.Context, name string) (size int64, stored time.Time, err error) {
	msg, err := b.stream.GetLastMsgForSubject(ctx, blobPrefix+name)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, stored, nil
	} else if err != nil {
		return 0, stored, err
	}
	length, _ := s2.DecodedLen(msg.Data) // its readers tell damage
	return messages.ReadChunk(msg.Header, nil).Offset + int64(length), msg.Time, nil
}

// Write stores a whole blob, and returns its sum.
func (b *Blobs) Write(ctx context.Context, name string, r io.Reader) (messages.Sum, error) {
	var summer messages.Summer
	put := func(chunk messages.Chunk) error { return b.Put(ctx, chunk) }
	_, err := messages.WriteChunks(name, 0, io.TeeReader(r, &summer), put)
	return summer.Sum(), err
}

// Read copies a whole blob to w, and checks it against its sum, which may be unknown.
func (b *Blobs) Read(ctx context.Context, name string, sum messages.Sum, w io.Writer) error {
	reader := messages.BlobReader{Query: messages.ChunkQuery{Blob: name}}
	_, err := reader.CopyTo(w, func(query messages.ChunkQuery) (messages.Chunk, error) { return b.Get(ctx, query) })
	if err == nil {
		err = reader.Check(sum)
	}
	if errors.Is(err, messages.ErrDamaged) {
		return damage{err}
	}
	return err
}

// Names lists the blobs whose names start with a prefix that ends in a dot.
func (b *Blobs) Names(ctx context.Context, prefix string) (names []string, err error) {
	own, err := b.stream.js.Stream(ctx, b.stream.name()) // Info is not safe for concurrent use
	if err != nil {
		return nil, err
	}
	info, err := own.Info(ctx, jetstream.WithSubjectFilter(blobPrefix+prefix+">"))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		names = append(names, strings.TrimPrefix(subject, blobPrefix))
	}
	return names, nil
}

// DeleteTask drops the blobs of all of a task's runs.
func (b *Blobs) DeleteTask(ctx context.Context, number uint64) error {
	return b.stream.Purge(ctx, jetstream.WithPurgeSubject(fmt.Sprintf("%stask.%d.>", blobPrefix, number)))
}

// Delete drops a blob.
func (b *Blobs) Delete(ctx context.Context, name string) error {
	subject, err := blobSubject(name)
	if err != nil {
		return err
	}
	return b.stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
}
