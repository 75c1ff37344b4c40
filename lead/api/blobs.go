package api

import (
	"cmp"
	"context"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/lead/upload"
	"github.com/muster/muster/messages"
)

// blobs says who may read and write which blob.
type blobs struct {
	loop    Loop
	store   *store.Blobs
	uploads *upload.Keeper
}

// put stores a chunk of a blob that belongs to one of the worker's steps.
func (b *blobs) put(ctx context.Context, worker string, msg *nats.Msg) (*nats.Msg, error) {
	chunk := messages.ReadChunk(msg.Header, msg.Data)
	if err := b.allow(ctx, (*state.Blobs).MayPut, worker, chunk.Blob); err != nil {
		return nil, err
	}
	return &nats.Msg{}, b.store.Put(ctx, chunk)
}

// upload stores a chunk of a file or a change that a source sends.
func (b *blobs) upload(ctx context.Context, source string, msg *nats.Msg) (*nats.Msg, error) {
	return &nats.Msg{}, b.uploads.Put(ctx, source, messages.ReadChunk(msg.Header, msg.Data))
}

// attach stores a file, or a later part of one, as it is.
func (b *blobs) attach(ctx context.Context, source string, msg *nats.Msg) (*nats.Msg, error) {
	part := messages.ReadChunk(msg.Header, nil)
	file, err := b.uploads.PutPlain(ctx, source, part.Blob, part.Offset, msg.Data)
	return &nats.Msg{Data: messages.Encode(file)}, err
}

// fetch gives a worker a chunk of a blob of a task of which it holds a step.
func (b *blobs) fetch(ctx context.Context, worker string, query *messages.ChunkQuery) (messages.Chunk, error) {
	if err := b.allow(ctx, (*state.Blobs).MayFetch, worker, query.Blob); err != nil {
		return messages.Chunk{}, err
	}
	return b.store.Get(ctx, *query)
}

type permission func(b *state.Blobs, worker, blob string) error

func (b *blobs) allow(ctx context.Context, may permission, worker, blob string) error {
	refusal, err := read(ctx, b.loop, func(m *state.Machine) error { return may(m.Blobs, worker, blob) })
	return cmp.Or(err, refusal)
}

// get gives a person a chunk of a blob of any task. Snapshots and the archive are not theirs to read.
func (b *blobs) get(ctx context.Context, _ string, query *messages.ChunkQuery) (messages.Chunk, error) {
	starts := func(prefix string) bool { return strings.HasPrefix(query.Blob, prefix) }
	if !starts("task.") && !starts("text.") && !starts(messages.UploadPrefix) {
		return messages.Chunk{}, messages.ErrRefused.Errorf("%.80q does not belong to a task", query.Blob)
	}
	return b.store.Get(ctx, *query)
}
