package messages

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
)

// MaxChunk is the most bytes of a blob that travel in one message.
const MaxChunk = 512 << 10

// A BlobKind is one of the things that a run stores.
type BlobKind string

// The kinds of blob.
const (
	BlobLog     BlobKind = "log"     // readable output of setup, the agent and the check; grows while they run
	BlobPatch   BlobKind = "patch"   // the change, for git apply
	BlobBundle  BlobKind = "bundle"  // the change, as a git bundle on its base
	BlobLeftOut BlobKind = "leftout" // the work that is not in the change, for git apply
	// BlobOriginals has the files that a change edits as its base has them, as git cat-file --batch writes them.
	// It gives a reviewer the lines around an edit. Any of them may be missing, and so may the blob.
	BlobOriginals BlobKind = "originals"
)

// Beside returns the name of the blob of that kind which belongs to the same change as a patch.
func Beside(patch string, kind BlobKind) string {
	return strings.Replace(patch, "."+string(BlobPatch), "."+string(kind), 1)
}

// OfChange reports whether a blob is one of those of the change that has that patch.
func OfChange(blob, patch string) bool {
	return blob == patch || blob == Beside(patch, BlobBundle) || blob == Beside(patch, BlobOriginals)
}

// Valid reports whether k is one of the kinds.
func (k BlobKind) Valid() bool {
	return k == BlobLog || k == BlobPatch || k == BlobBundle || k == BlobLeftOut || k == BlobOriginals
}

// A Chunk is a piece of a blob. It travels as headers and a body.
type Chunk struct {
	Blob   string
	Offset int64  // of its first byte in the blob
	Data   []byte // compressed with S2
	Cursor uint64 // in an answer: where to ask for the next chunk; 0 if there was none
}

// A ChunkQuery asks for the first chunk of a blob at or after a cursor.
type ChunkQuery struct {
	Blob   string `json:"blob"`
	Cursor uint64 `json:"cursor,omitempty"`
}

// Headers of chunks and answers.
const (
	HeaderBlob   = "Muster-Blob"
	HeaderOffset = "Muster-Offset"
	HeaderCursor = "Muster-Cursor"
	HeaderError  = "Muster-Error" // the Code of an Error, whose message is the body
)

// Header returns the headers that the chunk travels with.
func (c Chunk) Header() map[string][]string {
	return map[string][]string{
		HeaderBlob:   {c.Blob},
		HeaderOffset: {strconv.FormatInt(c.Offset, 10)},
		HeaderCursor: {strconv.FormatUint(c.Cursor, 10)},
	}
}

// ReadChunk is the reverse of Header. What is missing or malformed is zero.
func ReadChunk(header map[string][]string, data []byte) Chunk {
	get := func(name string) string {
		if values := header[name]; len(values) > 0 {
			return values[0]
		}
		return ""
	}
	offset, _ := strconv.ParseInt(get(HeaderOffset), 10, 64)
	cursor, _ := strconv.ParseUint(get(HeaderCursor), 10, 64)
	return Chunk{Blob: get(HeaderBlob), Offset: offset, Data: data, Cursor: cursor}
}

type chunkRoom struct {
	packed []byte
	plain  [MaxChunk]byte
}

var chunkRooms = sync.Pool{New: func() any { return new(chunkRoom) }}

// WriteChunks cuts what r holds into chunks that start at offset, and returns
// the offset after the last one that put took. A chunk's Data is valid until put returns.
func WriteChunks(blob string, offset int64, r io.Reader, put func(Chunk) error) (int64, error) {
	room := chunkRooms.Get().(*chunkRoom)
	defer chunkRooms.Put(room)
	for {
		n, err := io.ReadFull(r, room.plain[:])
		if err == io.EOF {
			return offset, nil
		} else if short := n > 0 && errors.Is(err, io.ErrUnexpectedEOF); err != nil && !short {
			return offset, err
		}
		room.packed = s2.Encode(room.packed[:cap(room.packed)], room.plain[:n])
		if err := put(Chunk{Blob: blob, Offset: offset, Data: room.packed}); err != nil {
			return offset, err
		}
		offset += int64(n)
	}
}

// A BlobReader joins chunks again. The store keeps a chunk each time it is
// sent, so the reader passes over bytes that it has had.
type BlobReader struct {
	Query  ChunkQuery
	Offset int64 // of the next byte to write; its chunk is at or after the query's cursor

	written Summer
}

// CopyTo writes the chunks that get returns, until it has no more. The error is
// ErrDamaged if one is missing or unreadable. Only Check can tell that the last is.
func (b *BlobReader) CopyTo(w io.Writer, get func(ChunkQuery) (Chunk, error)) (written int64, err error) {
	var plain []byte
	for {
		chunk, err := get(b.Query)
		if err != nil || chunk.Cursor == 0 {
			return written, err
		}
		if chunk.Offset < 0 || chunk.Offset > b.Offset {
			return written, Damaged("%s lacks bytes %d to %d", b.Query.Blob, b.Offset, chunk.Offset)
		}
		size, err := s2.DecodedLen(chunk.Data)
		if err == nil && size <= MaxChunk {
			plain, err = s2.Decode(plain[:cap(plain)], chunk.Data)
		}
		if err != nil || size > MaxChunk {
			return written, Damaged("%s is unreadable from byte %d", b.Query.Blob, b.Offset)
		}
		fresh := plain[min(b.Offset-chunk.Offset, int64(len(plain))):]
		n, err := w.Write(fresh)
		_, _ = b.written.Write(fresh[:n]) // never fails
		written, b.Offset = written+int64(n), b.Offset+int64(n)
		if err != nil {
			return written, err
		}
		b.Query.Cursor = chunk.Cursor
	}
}

// Check returns an error that is ErrDamaged unless the reader has had the whole
// blob that sum describes. If it began in the middle, only the size can be compared.
func (b *BlobReader) Check(sum Sum) error {
	name := b.Query.Blob
	if sum == "" {
		return b.checkWithoutSum()
	}
	switch size := sum.Size(); {
	case b.Offset == 0 && size > 0:
		return Damaged("%s is missing", name)
	case b.Offset != size:
		return Damaged("%s has %d bytes, and should have %d", name, b.Offset, size)
	case b.written.size == size && b.written.Sum() != sum:
		return Damaged("%s does not hold the bytes that were stored", name)
	}
	return nil
}

// checkWithoutSum goes by the kind of blob. Only a log may be empty. A patch is
// stored in full chunks but for its last, so one that ends with a full chunk has
// all but surely lost the rest. Git checks a bundle itself.
func (b *BlobReader) checkWithoutSum() error {
	name := b.Query.Blob
	is := func(kind BlobKind) bool { return strings.Contains(name+".", "."+string(kind)+".") }
	switch {
	case b.Offset == 0 && !is(BlobLog):
		return Damaged("%s is missing", name)
	case is(BlobPatch) && b.Offset%MaxChunk == 0:
		return Damaged("%s is cut short at byte %d", name, b.Offset)
	}
	return nil
}
