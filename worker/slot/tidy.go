package slot

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/muster/muster/git"
)

// An item is a folder that can be made again: a slot, a cache or a clone.
type item struct {
	dir      string
	used     time.Time
	bytes    int64
	measured time.Time
}

// items lists them, the least recently used first.
func (f *Folder) items() (all []item) {
	for _, pattern := range []string{"projects/*/[0-9]*", "projects/*/*.cache", "clones/*"} {
		names, _ := fs.Glob(os.DirFS(f.dir), pattern) // fails only on a bad pattern
		for _, name := range names {
			if info, err := os.Lstat(filepath.Join(f.dir, name)); err == nil && info.IsDir() {
				all = append(all, item{dir: filepath.Join(f.dir, name), used: info.ModTime()})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b item) int { return a.used.Compare(b.used) })
	return all
}

// remeasureAfter is how long the size of an item that is in use is trusted.
const remeasureAfter = time.Minute

// A Tidier evicts a folder's idle items. It is not safe for concurrent use.
type Tidier struct {
	folder *Folder
	sizes  map[string]item // spares it measuring again what has not been used
}

// Tidier returns a Tidier that has measured nothing yet.
func (f *Folder) Tidier() *Tidier { return &Tidier{f, map[string]item{}} }

// Tidy removes idle slots, caches and clones, the least recently used first,
// until all fit the allowance and at least wanted bytes are freed.
func (t *Tidier) Tidy(ctx context.Context, allowance, wanted int64) (freed int64, err error) {
	f, sizes := t.folder, t.sizes
	all, total := f.items(), int64(0)
	for i := range all {
		h, known := &all[i], sizes[all[i].dir]
		h.bytes, h.measured = known.bytes, known.measured
		if !known.used.Equal(h.used) || f.inUse(h.dir) && time.Since(h.measured) > remeasureAfter {
			h.bytes, h.measured = diskUse(ctx, h.dir), time.Now()
		}
		total += h.bytes
	}
	clear(sizes)
	for _, h := range all {
		if ctx.Err() == nil && freed < max(wanted, total-allowance) {
			gone, failed := f.evict(h.dir, 0)
			err = cmp.Or(err, failed)
			if gone {
				freed += h.bytes
				continue
			}
		}
		sizes[h.dir] = h
	}
	return freed, err
}

// diskUse counts the blocks of what it can see under dir.
func diskUse(ctx context.Context, dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
		}
		return ctx.Err()
	})
	return bytes
}

func (f *Folder) inUse(dir string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.users[dir] > 0
}

// evict removes an item unless it has more than so many users. It is moved aside
// first, so that no step waits for the removal.
func (f *Folder) evict(dir string, users int) (gone bool, err error) {
	aside := filepath.Join(f.dir, "tmp", "evicted-"+rand.Text())
	f.mu.Lock()
	if f.users[dir] > users {
		f.mu.Unlock()
		return false, nil
	}
	if err = os.MkdirAll(filepath.Dir(aside), 0o700); err == nil {
		err = os.Rename(dir, aside)
	}
	if errors.Is(err, syscall.ENOSPC) { // even a name takes room
		err = git.Discard(dir)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = nil
		delete(f.damaged, dir)
	}
	f.mu.Unlock()
	return err == nil, cmp.Or(err, git.Discard(aside))
}

// use keeps items from eviction.
func (f *Folder) use(dirs []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, dir := range dirs {
		f.users[dir]++
	}
}

// unuse undoes use, and marks the items as used now. It needs f.mu.
func (f *Folder) unuse(dirs []string) {
	now := time.Now()
	for _, dir := range dirs {
		_ = os.Chtimes(dir, now, now) // it may never have been made
		f.users[dir]--
		if f.users[dir] == 0 {
			delete(f.users, dir)
		}
	}
}
