package upload

import (
	"bytes"
	"context"
	"crypto/rand"

	"github.com/muster/muster/messages"
)

// PutPlain adds bytes that are neither cut nor compressed to a file's upload. With no blob, it starts one.
func (k *Keeper) PutPlain(
	ctx context.Context, source, blob string, offset int64, data []byte,
) (messages.Uploaded, error) {
	if blob == "" {
		blob = messages.UploadsOf(source) + rand.Text() + "." + string(messages.BlobFile)
	}
	if _, err := limitOf(source, blob); err != nil {
		return messages.Uploaded{}, err
	} else if offset%messages.MaxChunk != 0 {
		const form = "each part of a file but the last must be a multiple of %d bytes, and this one starts at byte %d"
		return messages.Uploaded{}, messages.ErrInvalid.Errorf(form, messages.MaxChunk, offset)
	}
	put := func(chunk messages.Chunk) error { return k.Put(ctx, source, chunk) }
	if _, err := messages.WriteChunks(blob, offset, bytes.NewReader(data), put); err != nil {
		return messages.Uploaded{}, err
	}
	u := k.find(blob)
	if u == nil { // an empty file has no chunk
		return messages.Uploaded{Blob: blob, Sum: emptySum}, nil
	}
	defer k.release(u, false)
	u.mu.Lock()
	defer u.mu.Unlock()
	sum, err := k.sumOf(ctx, blob, u)
	return messages.Uploaded{Blob: blob, Sum: sum}, err
}
