// Package datadir is the data directory: who hosts the server and the lead on
// it, and how commands on the same machine find them.
//
// Two locks settle that. Whoever holds server.lock runs the server. `muster up`
// and `muster lead` also hold lead.lock, for as long as they run; other commands
// host in passing only while nobody holds that.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/muster/muster/messages"
)

// format is the version of the directory's own files.
const format = 1

// A Dir is a data directory.
type Dir struct{ path string }

// Open makes the directory if it is missing, for its owner alone. It refuses
// root the directory of another user.
func Open(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	if err := CheckOwner(path); err != nil {
		return nil, err
	}
	// One that holds anything may be the user's for more than this, so its mode
	// stays: all that muster keeps there has a mode of its own.
	if entries, err := os.ReadDir(path); err == nil && len(entries) == 0 {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSticky == 0 {
			_ = os.Chmod(path, 0o700) // a mounted volume may belong to another user
			// Inside a checkout, `git add -A` would commit the credentials.
			_ = os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o600)
		}
	}
	return &Dir{path}, nil
}

// Path returns where the directory is.
func (d *Dir) Path() string { return d.path }

func (d *Dir) file(names ...string) string {
	return filepath.Join(append([]string{d.path}, names...)...)
}

// WorkerDir returns the folder of the named worker.
func (d *Dir) WorkerDir(name string) string { return d.file("workers", name) }

// BridgeDir returns the folder of the named bridge.
func (d *Dir) BridgeDir(name string) string { return d.file("bridges", name) }

// load reads one of the directory's JSON files. A missing one leaves v as it is.
func (d *Dir) load(name string, v any) error {
	data, err := os.ReadFile(d.file(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var version struct {
		Format int `json:"format"`
	}
	if err := messages.Decode(data, &version); err != nil {
		return fmt.Errorf("read %s: %w", d.file(name), err)
	}
	if version.Format != format {
		return fmt.Errorf("%s has format %d and this muster reads format %d; upgrade muster",
			d.file(name), version.Format, format)
	}
	return messages.Decode(data, v)
}

// save replaces a file whole, readable by the owner alone.
func (d *Dir) save(name string, v any) error {
	return renameio.WriteFile(d.file(name), messages.Encode(v), 0o600, renameio.WithTempDir(d.path))
}

func (d *Dir) lock(names ...string) *flock.Flock { return flock.New(d.file(names...)) }

// held reports whether any process holds a lock. Looking takes the lock for an
// instant, so one who needs it must try more than once.
func held(lock *flock.Flock) bool {
	got, err := lock.TryRLock()
	if got {
		_ = lock.Unlock() // closing the file frees it in any case
	}
	return !got && err == nil
}
