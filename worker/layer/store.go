package layer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/git"
)

// maxSetups is how many of a project's setups are kept, beside those in use.
const maxSetups = 3

// A Store holds one project's setups, by key. Its folder may be removed while
// nothing of it is in use. It is safe for concurrent use.
type Store struct {
	dir string

	mu      sync.Mutex
	users   map[string]int    // by the folder of a setup
	pushing map[string]bool   // the same
	drafts  map[string]*Draft // by key
}

// NewStore returns the store in a folder, which need not exist.
func NewStore(dir string) *Store {
	return &Store{dir: dir, users: map[string]int{}, pushing: map[string]bool{}, drafts: map[string]*Draft{}}
}

// Find returns the setup of that key, which has no dot or slash. It waits for one
// that is being made. If there is none, a caller who may make it gets a Draft, unless
// it has just waited for another's in vain: those would all fail in turn.
func (s *Store) Find(ctx context.Context, key string, mayMake bool) (*Setup, *Draft, error) {
	for {
		s.mu.Lock()
		setup, other := s.use(key+"."), s.drafts[key]
		if setup == nil && other == nil && mayMake {
			d := &Draft{ID: key + "." + rand.Text()[:10], store: s, key: key, done: make(chan struct{})}
			s.drafts[key] = d
			s.mu.Unlock()
			return nil, d, nil
		}
		s.mu.Unlock()
		if setup != nil || other == nil {
			return setup, nil, nil
		}
		select {
		case <-other.done:
			mayMake = mayMake && !other.failed
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		}
	}
}

// Latest returns the setup that was used last, or nil.
func (s *Store) Latest() *Setup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.use("")
}

// use returns the latest setup whose ID starts so, or nil. It needs s.mu.
func (s *Store) use(prefix string) *Setup {
	for _, id := range s.list() {
		if dir := filepath.Join(s.dir, id); strings.HasPrefix(id, prefix) {
			s.users[dir]++
			now := time.Now()
			_ = os.Chtimes(dir, now, now) // which only orders them
			layers, _ := stack(dir)
			return &Setup{ID: id, Layers: layers, dir: dir, store: s}
		}
	}
	return nil
}

// list returns the IDs of the setups, the latest first.
func (s *Store) list() (ids []string) {
	entries, _ := os.ReadDir(s.dir) // with no folder, there are none
	used := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			ids, used[entry.Name()] = append(ids, entry.Name()), info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return used[b].Compare(used[a]) })
	return ids
}

// A Draft is the duty to make a setup, for which others wait until Close.
type Draft struct {
	// ID is that of the setup to be. No other setup has it, even of the same key.
	ID string

	store  *Store
	key    string
	dir    string
	done   chan struct{}
	failed bool // once done
}

// Begin makes the draft's folder in scratch. It returns the layers for setup to
// lie above: what the filter chooses of the latest setup's.
func (d *Draft) Begin(scratch string, f Filter) (below []string, err error) {
	d.dir = filepath.Join(scratch, d.ID)
	if err := os.MkdirAll(filepath.Join(d.dir, layersFolder), 0o700); err != nil {
		return nil, err
	}
	latest := d.store.Latest()
	defer latest.Release()
	if latest == nil || len(latest.Layers) == 0 {
		return nil, nil
	}
	first := layerName(d.dir, 1)
	if merge(first, latest.Layers, f) != nil { // it only saves downloads
		return nil, git.Discard(first)
	}
	return []string{first}, nil
}

// Files returns where to export what setup made in the worktree.
func (d *Draft) Files() string { return filepath.Join(d.dir, filesFolder) }

// Commit puts the setup in the store, with the layer that it wrote, and drops the oldest.
func (d *Draft) Commit(layer string) error {
	s := d.store
	if !Empty(layer) {
		if err := os.Rename(layer, layerName(d.dir, 2)); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, id := range s.list() {
		if dir := filepath.Join(s.dir, id); i >= maxSetups-1 && s.users[dir] == 0 {
			_ = os.Rename(dir, filepath.Join(filepath.Dir(d.dir), "old-"+id)) // where it goes with the scratch
		}
	}
	if os.MkdirAll(s.dir, 0o700) != nil {
		_ = git.Discard(s.dir) // whatever else has its name; the second try says what is wrong
	}
	return cmp.Or(os.MkdirAll(s.dir, 0o700), os.Rename(d.dir, filepath.Join(s.dir, d.ID)))
}

// Close ends the duty. failed says that setup ran to its end, and is of no use.
func (d *Draft) Close(failed bool) {
	d.store.mu.Lock()
	defer d.store.mu.Unlock()
	delete(d.store.drafts, d.key)
	d.failed = failed
	close(d.done)
}

// Discard takes a setup that turns out to be damaged out of use, so that it is made again.
func (s *Setup) Discard() error {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	if s.store.users[s.dir] > 1 {
		return errors.New("it is in use")
	}
	return git.Discard(s.dir)
}
