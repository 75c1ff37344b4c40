package mirror

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// Locks name the locks that an agent's own program takes beside its login.
// An empty name means that it has no such lock.
type Locks struct {
	SaveFile   string // a file that it locks with flock while it saves the login
	SaveFolder string // a folder that it makes while it saves the login
	// Refresh is a folder that it makes for the whole of a refresh. It then
	// makes a second, named as the login's folder with ".lock" added.
	Refresh string
}

// The ages at which Claude Code takes a lock folder for that of a dead process.
const (
	staleSave    = 15 * time.Second
	staleRefresh = time.Minute
)

var errLocked = errors.New("another program is saving the login")

// A personsFile is the login where it lies.
type personsFile struct {
	path   string // with no link in it
	folder string // in which the agent looks for it, and keeps its locks
	locks  Locks
}

func findPersonsFile(path string, locks Locks) (personsFile, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return personsFile{}, err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	return personsFile{target, folder, locks}, err
}

// read returns the login. Some agents save theirs in place, so one that was
// JSON before and is not now counts as being saved.
func (f personsFile) read(before []byte) ([]byte, error) {
	data, err := os.ReadFile(f.path)
	if err == nil && string(data) != string(before) && !json.Valid(data) && json.Valid(before) {
		return nil, errLocked
	}
	return data, err
}

// lock keeps other mirrors and the person's own agent from saving the login.
// It does not wait. A lock that cannot be made at all is one that nobody holds.
func (f personsFile) lock() (unlock func(), err error) {
	var held heldLocks
	free := held.flock(filepath.Dir(f.path), os.O_RDONLY)
	if free && f.locks.SaveFile != "" {
		free = held.flock(filepath.Join(filepath.Dir(f.path), f.locks.SaveFile), os.O_RDWR|os.O_CREATE)
	}
	if free && f.locks.SaveFolder != "" {
		free = held.mkdir(filepath.Join(f.folder, f.locks.SaveFolder), staleSave)
	}
	if !free {
		held.release()
		return nil, errLocked
	}
	return held.release, nil
}

// write replaces the login, and keeps its owner and its mode.
func (f personsFile) write(data []byte) error {
	if f.replace(data) == nil {
		return nil
	}
	// A file that is mounted into a container can only be written in place.
	if err := os.WriteFile(f.path, data, 0o600); err != nil {
		return fmt.Errorf("save the refreshed login: %w", err)
	}
	return nil
}

func (f personsFile) replace(data []byte) error {
	next, err := renameio.NewPendingFile(f.path,
		renameio.WithTempDir(filepath.Dir(f.path)), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = next.Cleanup() }()
	if _, err := next.Write(data); err != nil {
		return err
	}
	if err := ownLike(next.File, f.path); err != nil {
		return err
	}
	return next.CloseAtomicallyReplace()
}

// ownLike gives a file the owner of another, which matters to a worker that runs as root.
func ownLike(file *os.File, other string) error {
	var theirs syscall.Stat_t
	if err := syscall.Stat(other, &theirs); err != nil {
		return err
	}
	return file.Chown(int(theirs.Uid), int(theirs.Gid))
}
