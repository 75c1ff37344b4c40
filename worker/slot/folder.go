// Package slot keeps a worker's folder: its clones, the slots in which steps work,
// and the eviction of what is idle. docs/worker.md has the layout.
package slot

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/muster/muster/git"
)

// ErrInUse is returned by Open if a live worker has the folder.
var ErrInUse = errors.New("another worker is using this folder")

// A Folder is all that a worker keeps on disk. It is safe for concurrent use.
type Folder struct {
	dir     string
	env     []string
	lock    *flock.Flock
	install string

	forgetting sync.RWMutex // is locked while an idle slot is rid of a task's files

	mu       sync.Mutex
	clones   map[string]*git.Clone // by address
	projects map[string]*project   // by key
	users    map[string]int        // by the path of an item
	damaged  map[string]bool       // clones that go once they have no user
}

// Open locks dir until Close, and clears away the scratch of a worker that died there.
func Open(dir string, env []string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("make the worker's folder: %w", err)
	}
	f := &Folder{
		dir: dir, env: env, lock: flock.New(filepath.Join(dir, "lock")),
		clones: map[string]*git.Clone{}, projects: map[string]*project{},
		users: map[string]int{}, damaged: map[string]bool{},
	}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the worker's folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%s: %w: stop it, or give this one another name or data directory", dir, ErrInUse)
	}
	f.install, err = installID(filepath.Join(dir, "install"))
	if err := errors.Join(err, git.Discard(filepath.Join(dir, "tmp"))); err != nil {
		f.Close()
		return nil, fmt.Errorf("prepare the worker's folder: %w", err)
	}
	return f, nil
}

func installID(path string) (string, error) {
	id, err := os.ReadFile(path)
	if len(id) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	fresh := rand.Text()
	return fresh, os.WriteFile(path, []byte(fresh), 0o600)
}

// Dir returns the folder's absolute path.
func (f *Folder) Dir() string { return f.dir }

// Install returns a name that no other folder has, and that this one keeps.
func (f *Folder) Install() string { return f.install }

// Outbox returns where results wait for the lead.
func (f *Folder) Outbox() string { return filepath.Join(f.dir, "outbox") }

// Forges returns where the answers of forges are kept.
func (f *Folder) Forges() string { return filepath.Join(f.dir, "forges") }

func (f *Folder) cloneDir(address string) string {
	return filepath.Join(f.dir, "clones", digest(address))
}

// Close lets another worker have the folder.
func (f *Folder) Close() {
	_ = f.lock.Close() // the process's end releases it too
}

// digest names a folder after any text.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}
