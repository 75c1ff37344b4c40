package store

import (
	"io"

	"github.com/muster/muster/messages"
)

// An Audit checks blobs as a backup copies their chunks, so that none is read twice.
type Audit struct{ blobs map[string]*audited }

type audited struct {
	sum    messages.Sum
	reader messages.BlobReader
	err    error
}

// Expect adds a blob that should be there. Its sum may be unknown.
func (a *Audit) Expect(name string, sum messages.Sum) {
	if a.blobs == nil {
		a.blobs = map[string]*audited{}
	}
	a.blobs[name] = &audited{sum: sum, reader: messages.BlobReader{Query: messages.ChunkQuery{Blob: name}}}
}

func (a *Audit) take(chunk messages.Chunk) {
	b := a.blobs[chunk.Blob]
	if b == nil || b.err != nil {
		return
	}
	chunk.Cursor = 1
	_, b.err = b.reader.CopyTo(io.Discard, func(messages.ChunkQuery) (next messages.Chunk, _ error) {
		next, chunk = chunk, messages.Chunk{}
		return next, nil
	})
}

// Result returns what is wrong with the backup's copy of an expected blob, if anything is.
func (a *Audit) Result(name string) error {
	b := a.blobs[name]
	if b.err != nil {
		return b.err
	}
	return b.reader.Check(b.sum)
}

// Expected returns the sum that was given for a blob.
func (a *Audit) Expected(name string) messages.Sum { return a.blobs[name].sum }
