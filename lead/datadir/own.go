package datadir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/muster/muster/messages"
)

// An Own is the name and the folder of the worker that one `muster run` brings.
// Folders are used again, so that their worktrees are warm.
type Own struct {
	Name, Dir string
	lock      *flock.Flock
}

const ownFolder = "runs"

// OwnWorker takes the first folder that no other `muster run` is using.
func (d *Dir) OwnWorker() (*Own, error) {
	if err := os.MkdirAll(d.file(ownFolder), 0o700); err != nil {
		return nil, err
	}
	for n := 1; ; n++ {
		folder := strconv.Itoa(n)
		lock := d.lock(ownFolder, folder+".lock")
		if got, err := lock.TryLock(); err != nil {
			return nil, err
		} else if !got {
			continue
		}
		// Random, since several machines may bring workers to one fleet.
		name := messages.OwnPrefix + folder + "-" + strings.ToLower(rand.Text()[:4])
		if kept, err := os.ReadFile(d.file(ownFolder, folder+".name")); len(kept) > 0 {
			name = string(kept)
		} else if err == nil || errors.Is(err, fs.ErrNotExist) {
			if err := os.WriteFile(d.file(ownFolder, folder+".name"), []byte(name), 0o600); err != nil {
				return nil, errors.Join(err, lock.Unlock())
			}
		}
		return &Own{Name: name, Dir: d.file(ownFolder, folder), lock: lock}, nil
	}
}

// Release frees the folder for the next `muster run`.
func (o *Own) Release() { _ = o.lock.Unlock() }

// ownLives reports whether a process holds the worker's folder, and whether it had one here.
func (d *Dir) ownLives(worker string) (lives, known bool) {
	folder, _, _ := strings.Cut(strings.TrimPrefix(worker, messages.OwnPrefix), "-")
	name, _ := os.ReadFile(d.file(ownFolder, folder+".name"))
	known = string(name) == worker
	return known && held(d.lock(ownFolder, folder+".lock")), known
}
