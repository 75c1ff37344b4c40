package web

import (
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/lead/web/diff"
	"github.com/muster/muster/messages"
)

const (
	// keptBytes is about how much of what it has read from the store the dashboard keeps.
	keptBytes = 64 << 20
	// maxOriginals is twice what a worker stores of a change's originals.
	maxOriginals = 64 << 20
)

// A span is what a diff shows: a change against its base, or against an earlier change.
type span struct{ from, to *messages.RunChange }

func (s span) key() string {
	if s.from == nil {
		return s.to.Patch
	}
	return s.from.Patch + " " + s.to.Patch
}

// changes reads diffs from the store. It keeps the latest, since a page asks for each file alone.
type changes struct {
	files     recent[[]*diff.File]
	originals recent[diff.Originals]
}

// filesOf checks each patch whole before any of it is shown.
func (c *changes) filesOf(v *visit, s span) ([]*diff.File, error) {
	return c.files.get(s.key(), func() (files []*diff.File, size int64, err error) {
		if s.from != nil {
			files, err = c.compare(v, s)
			return files, s.from.PatchSum.Size() + s.to.PatchSum.Size(), err
		}
		patch, out := io.Pipe()
		var reading sync.WaitGroup
		defer reading.Wait()
		blob := v.client.Blob(s.to.Patch)
		reading.Go(func() {
			var err error
			size, err = blob.CopyTo(v.Context(), out)
			out.CloseWithError(err)
		})
		if files, err = diff.Read(patch); err != nil {
			return nil, 0, err
		}
		return files, size, blob.Check(s.to.PatchSum)
	})
}

func (c *changes) compare(v *visit, s span) ([]*diff.File, error) {
	earlier, err := c.filesOf(v, span{to: s.from})
	if err != nil {
		return nil, err
	}
	later, err := c.filesOf(v, span{to: s.to})
	if err != nil {
		return nil, err
	}
	originals, err := c.originalsOf(v, s)
	return diff.Compare(earlier, later, originals), err
}

func (c *changes) originalsOf(v *visit, s span) (diff.Originals, error) {
	return c.originals.get(s.key(), func() (originals diff.Originals, size int64, err error) {
		originals = diff.Originals{}
		for _, patch := range strings.Fields(s.key()) {
			stored := capped{room: maxOriginals}
			blob := v.client.Blob(messages.Beside(patch, messages.BlobOriginals))
			if _, err := blob.CopyTo(v.Context(), &stored); err != nil {
				return nil, 0, err
			}
			originals.Add(stored.String())
			size += int64(stored.Len())
		}
		return originals, size, nil
	})
}

// capped keeps the start of what is written to it.
type capped struct {
	strings.Builder
	room int
}

func (c *capped) Write(p []byte) (int, error) {
	c.Builder.Write(head(p, c.room-c.Len()))
	return len(p), nil
}

// recent keeps the values that were loaded last. Its zero value is ready, and safe for concurrent use.
type recent[V any] struct {
	mu   sync.Mutex
	kept []kept[V] // the latest first
}

type kept[V any] struct {
	key   string
	value V
	size  int64
}

func (r *recent[V]) get(key string, load func() (value V, size int64, err error)) (V, error) {
	const most = 32
	is := func(k kept[V]) bool { return k.key == key }
	r.mu.Lock()
	known := r.kept
	r.mu.Unlock()
	if i := slices.IndexFunc(known, is); i >= 0 {
		return known[i].value, nil
	}
	value, size, err := load()
	if err != nil {
		return value, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	latest := []kept[V]{{key, value, size}}
	for _, k := range r.kept {
		if size += k.size; !is(k) && size <= keptBytes && len(latest) < most {
			latest = append(latest, k)
		}
	}
	r.kept = latest
	return value, nil
}
