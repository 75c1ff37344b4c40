package git

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/sys/unix"
)

// An origin says who last wrote a path.
type origin uint8

const (
	checkedOut     origin = iota
	madeBySetup           // git does not track it
	alteredBySetup        // git tracks it
)

// An inventory is a worktree as it was handed to a run. It says what to
// capture afterwards, and what to put right before the next run.
type inventory struct {
	Commit  string
	Base    string // of the workspace, which Commit is or has a change on
	Setup   string // the key of the setup whose files are there
	Stamps  stamps
	Origins map[string]origin // of the paths that setup wrote
}

// loadInventory returns the zero inventory if the file is missing or damaged.
func loadInventory(name string) inventory {
	var inv inventory
	data, err := os.ReadFile(name)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&inv) != nil {
		return inventory{}
	}
	return inv
}

// save returns once the file system's clock has passed every stamp, so that no
// later write can go unseen.
func (inv *inventory) save(name string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(inv); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	created, err := lstamp(name)
	if err == nil {
		_, err = data.WriteTo(file)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	const coarsestClock = 3000 // ms
	return backoff.Retry(func() error {
		if err := os.Chtimes(name, time.Time{}, time.Now()); err != nil {
			return backoff.Permanent(err)
		}
		now, err := lstamp(name)
		if err == nil && now.Changed == created.Changed {
			return errors.New("the file system does not record when a file changes")
		}
		return err
	}, backoff.WithMaxRetries(backoff.NewConstantBackOff(time.Millisecond), coarsestClock))
}

// setupIntact reports whether all that setup wrote is as it was left.
func (inv *inventory) setupIntact(now stamps) bool {
	return !slices.ContainsFunc(now.since(inv.Stamps), func(d difference) bool {
		return inv.Origins[d.name] != checkedOut && (!d.was.is(unix.S_IFDIR) || !d.is.is(unix.S_IFDIR))
	})
}

// setupFolders returns the folders that setup made and put files in.
func (inv *inventory) setupFolders() map[string]bool {
	folders := map[string]bool{}
	for name := range inv.Origins {
		if inv.Stamps.at(name).is(unix.S_IFDIR) {
			continue
		}
		for dir := path.Dir(name); inv.Origins[dir] == madeBySetup && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return folders
}
