// Package upload keeps the blobs that people send: attached files and amended changes.
//
// An upload is unclaimed until a task names it. What a source has unclaimed is bounded, and
// expires. A claimed upload cannot change, and goes once no task needs it. Nothing is
// stored but the blobs: the rest follows from them and from the tasks.
package upload

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// Limits on what one source has uploaded and no task has named.
const (
	maxUnclaimed      = 1000
	maxUnclaimedBytes = 1 << 30
	unclaimedLasts    = 6 * time.Hour
)

// Tasks is what a Keeper needs of the lead.
type Tasks interface {
	// Unneeded returns those of the uploads that no task names, once it is sure that no other lead has taken over.
	Unneeded(ctx context.Context, uploads []string) ([]string, error)
	// UnlessBackingUp calls drop if no backup is reading.
	UnlessBackingUp(drop func() error) error
}

// A Keeper takes uploads, lets tasks claim them, and drops them. It is safe for concurrent use.
type Keeper struct {
	blobs *store.Blobs
	tasks Tasks
	now   func() time.Time

	tidying sync.Mutex // held by a sweep, and while the store is listed
	listed  atomic.Bool

	mu      sync.Mutex
	uploads map[string]*upload
	held    map[string]*share // what is unclaimed, by the source in its name
}

// New returns the keeper of one lead's term.
func New(blobs *store.Blobs, tasks Tasks, now func() time.Time) *Keeper {
	return &Keeper{blobs: blobs, tasks: tasks, now: now, uploads: map[string]*upload{}, held: map[string]*share{}}
}

type share struct {
	uploads int
	bytes   int64
}

type upload struct {
	// These are under the Keeper's lock.
	share   *share // nil once it is claimed
	size    int64  // that it counts for in the share
	touched time.Time
	users   int // requests under way
	uses    int // ever

	mu     sync.Mutex
	stored *messages.Summer // nil: it must be read from the store
	sealed bool
}

var namePattern = regexp.MustCompile(`^(upload\.[0-9a-f]+\.)[A-Za-z0-9]{1,64}\.(file|patch|bundle)$`)

// limitOf returns how large a blob may be, if it is one that the source may upload.
func limitOf(source, blob string) (int64, error) {
	switch parts := namePattern.FindStringSubmatch(blob); {
	case parts == nil || parts[1] != messages.UploadsOf(source):
		const form = "%.120q is no upload of source %s, whose names are %sID.file, .patch or .bundle"
		return 0, messages.ErrInvalid.Errorf(form, blob, source, messages.UploadsOf(source))
	case parts[2] == string(messages.BlobFile):
		return messages.MaxAttachment, nil
	default:
		return messages.MaxAmendment, nil
	}
}

// Put adds the next chunk to an upload. One that it has already changes nothing.
func (k *Keeper) Put(ctx context.Context, source string, chunk messages.Chunk) error {
	limit, err := limitOf(source, chunk.Blob)
	if err != nil {
		return err
	}
	plain, err := unpack(chunk)
	if err != nil {
		return err
	}
	end := chunk.Offset + int64(len(plain))
	if end > limit {
		return messages.ErrRefused.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	if err := k.list(ctx); err != nil {
		return err
	}
	u, err := k.reserve(source, chunk.Blob, end)
	if err != nil && k.Sweep(ctx) == nil { // some may have expired
		u, err = k.reserve(source, chunk.Blob, end)
	}
	if err != nil {
		return err
	}
	defer k.release(u, false)

	u.mu.Lock()
	defer u.mu.Unlock()
	sum, err := k.sumOf(ctx, chunk.Blob, u)
	switch size := sum.Size(); {
	case err != nil, end <= size:
		return err
	case u.sealed:
		return messages.ErrRefused.Errorf("a task has named %s, so it cannot grow", chunk.Blob)
	case chunk.Offset != size:
		return messages.ErrInvalid.Errorf("%s goes on at byte %d, not %d", chunk.Blob, size, chunk.Offset)
	}
	if err := k.blobs.Put(ctx, chunk); err != nil {
		u.stored = nil // it may be there all the same
		return err
	}
	_, err = u.stored.Write(plain)
	return err
}

// unpack returns a chunk's bytes. Only the last may be short, which bounds an upload's messages too.
func unpack(chunk messages.Chunk) (plain []byte, err error) {
	aligned := chunk.Offset >= 0 && chunk.Offset <= messages.MaxAmendment && chunk.Offset%messages.MaxChunk == 0
	if size, err := s2.DecodedLen(chunk.Data); err == nil && size > 0 && size <= messages.MaxChunk && aligned {
		if plain, err = s2.Decode(nil, chunk.Data); err == nil && len(chunk.Data) <= s2.MaxEncodedLen(size) {
			return plain, nil
		}
	}
	const form = "a chunk is up to %d bytes in S2's or Snappy's block format, at an offset that is a multiple of that"
	return nil, messages.ErrInvalid.Errorf(form, messages.MaxChunk)
}

// reserve finds or makes an upload, with room for that size in its source's share. Release it.
func (k *Keeper) reserve(source, blob string, size int64) (*upload, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	u, s := k.uploads[blob], k.shareOf(blob)
	var growth int64
	if u == nil {
		growth = size
	} else if u.share != nil {
		growth = max(0, size-u.size)
	}
	if u == nil && s.uploads >= maxUnclaimed || growth > 0 && s.bytes+growth > maxUnclaimedBytes {
		const full = "source %s has %d uploads of %d MiB that no task has named, which is the limit; each lasts %d hours"
		return nil, messages.ErrRefused.Errorf(full, source, s.uploads, s.bytes>>20, int(unclaimedLasts.Hours()))
	}
	if u == nil {
		u = &upload{share: s, stored: new(messages.Summer)}
		k.uploads[blob] = u
		s.uploads++
	}
	u.size, s.bytes = u.size+growth, s.bytes+growth
	k.use(u)
	return u, nil
}

func (k *Keeper) shareOf(blob string) *share {
	source, _, _ := strings.Cut(strings.TrimPrefix(blob, messages.UploadPrefix), ".")
	if k.held[source] == nil {
		k.held[source] = &share{}
	}
	return k.held[source]
}

func (k *Keeper) use(u *upload) { u.users, u.uses, u.touched = u.users+1, u.uses+1, k.now() }

func (k *Keeper) release(u *upload, claimed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	u.users--
	if claimed {
		u.leaveShare()
	}
}

func (u *upload) leaveShare() {
	if s := u.share; s != nil {
		s.uploads, s.bytes, u.share = s.uploads-1, s.bytes-u.size, nil
	}
}

// sumOf returns the sum of what the store has of an upload, whose lock the caller holds.
func (k *Keeper) sumOf(ctx context.Context, blob string, u *upload) (messages.Sum, error) {
	if u.stored == nil {
		summer, reader := new(messages.Summer), messages.BlobReader{Query: messages.ChunkQuery{Blob: blob}}
		get := func(query messages.ChunkQuery) (messages.Chunk, error) { return k.blobs.Get(ctx, query) }
		if _, err := reader.CopyTo(summer, get); err != nil {
			return "", err
		}
		u.stored = summer
	}
	return u.stored.Sum(), nil
}
