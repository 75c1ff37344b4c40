package link

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

const (
	format       = 2
	manifestName = "manifest.json"
)

var errNewerFormat = errors.New("a newer muster wrote it")

// An entry of the outbox is what one step has still to deliver. Its folder holds a
// manifest and links to the blobs' files, from which a later session can deliver it.
// Delivery does not depend on that folder, so a full disk does not hold it up.
type entry struct {
	dir  string
	wake chan struct{} // something was added

	mu sync.Mutex
	manifest
	unsynced bool
}

// A manifest is the stored form of an entry.
type manifest struct {
	Format int `json:"format"`
	messages.StepID
	Epoch   string            `json:"epoch,omitempty"`
	Updates []messages.Update `json:"updates"`
	Blobs   map[string]*piece `json:"blobs"`
	Log     string            `json:"log,omitempty"` // the name of that blob
	// Stored is the step's latest change that the store has. It stands in for a run's
	// own if that is lost, which ChangeLost says.
	Stored     *messages.Change `json:"stored,omitempty"`
	ChangeLost bool             `json:"change_lost,omitempty"`
}

// A piece is the part of a blob that the store lacks.
type piece struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`

	file *os.File
	lost error // why it will never be stored
}

func newEntry(outbox string, a *messages.Assignment, epoch string) *entry {
	return &entry{
		dir: filepath.Join(outbox, rand.Text()), wake: make(chan struct{}, 1),
		manifest: manifest{
			Format: format, StepID: a.StepID, Epoch: epoch, Blobs: map[string]*piece{},
			Log: a.Blobs() + string(messages.BlobLog), Stored: a.From,
		},
	}
}

// loadEntry reads what an earlier session left in dir. The error is
// fs.ErrNotExist if that step had nothing to report.
func loadEntry(dir string) (*entry, error) {
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return nil, err
	}
	m, err := readManifest(data)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(m.Blobs, func(_ string, part *piece) bool { return part == nil || part.From == part.To })
	e := &entry{dir: dir, wake: make(chan struct{}, 1), manifest: m}
	for blob, part := range e.Blobs {
		part.file, part.lost = os.Open(e.link(blob))
		if part.lost != nil {
			continue
		}
		if info, err := part.file.Stat(); err != nil || info.Size() < part.To {
			part.lost = fmt.Errorf("%s was cut short on the worker's disk", blob)
		}
	}
	return e, nil
}

func readManifest(data []byte) (m manifest, err error) {
	var version struct {
		Format int `json:"format"`
	}
	switch err := messages.Decode(data, &version); {
	case err != nil:
		return m, err
	case version.Format > format:
		return m, fmt.Errorf("%w, in format %d", errNewerFormat, version.Format)
	case version.Format == 1:
		return readFormat1(data)
	}
	err = messages.Decode(data, &m)
	return m, err
}

// link returns the name under which the entry keeps a blob's file.
func (e *entry) link(blob string) string {
	sum := sha256.Sum256([]byte(blob))
	return filepath.Join(e.dir, fmt.Sprintf("%x", sum[:6]))
}

// addBlob takes on what file holds beyond offset, and returns the offset after
// that. The file may then grow or be removed, but not be written over.
func (e *entry) addBlob(blob string, file *os.File, offset int64) (int64, error) {
	info, err := file.Stat()
	if err != nil || info.Size() == offset {
		return offset, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	part := e.Blobs[blob]
	if part == nil {
		part = &piece{From: offset}
		if part.file, err = os.Open(file.Name()); err != nil {
			return offset, err
		}
		e.Blobs[blob] = part
		// A missing link matters only to a later session, which reports it.
		_ = errors.Join(os.MkdirAll(e.dir, 0o700), os.Link(file.Name(), e.link(blob)))
	}
	part.To = info.Size()
	signal(e.wake)
	return part.To, nil
}

// addUpdates takes them on even if it cannot write them down.
func (e *entry) addUpdates(updates []messages.Update) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Updates = append(e.Updates, updates...)
	signal(e.wake)
	return e.save()
}

// contents returns the updates, and the blobs that must be stored before them.
func (e *entry) contents() ([]messages.Update, map[string]piece) {
	e.mu.Lock()
	defer e.mu.Unlock()
	blobs := make(map[string]piece, len(e.Blobs))
	for blob, part := range e.Blobs {
		blobs[blob] = *part
	}
	return slices.Clone(e.Updates), blobs
}

// stored records how far the store has a blob, and why it will get no further.
func (e *entry) stored(blob string, offset int64, lost error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Blobs[blob].From, e.Blobs[blob].lost = offset, lost
}

// delivered forgets the first n updates, and the blobs that the store has.
func (e *entry) delivered(n int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Updates = slices.Delete(e.Updates, 0, n)
	err := e.save() // first, so that no manifest needs a link that is gone
	maps.DeleteFunc(e.Blobs, func(blob string, part *piece) bool {
		whole := part.From == part.To
		if whole {
			_ = errors.Join(part.file.Close(), os.Remove(e.link(blob))) // the link goes with the folder otherwise
		}
		return whole
	})
	return err
}

// save needs e.mu. What it writes outlasts the process; after sync, the host too.
func (e *entry) save() error {
	name := filepath.Join(e.dir, manifestName)
	// A reading belongs to no task, and would be out of date for a later session.
	e.unsynced = len(e.Updates) > 0 && e.Task != ""
	if !e.unsynced {
		return os.RemoveAll(name)
	}
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(name+".new", messages.Encode(e.manifest), 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// sync waits for the disk. It is called only once the lead proves to be away,
// since otherwise the entry is gone again within milliseconds.
func (e *entry) sync() (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.unsynced {
		return nil
	}
	e.unsynced = false
	names, err := os.ReadDir(e.dir)
	for _, name := range names {
		err = errors.Join(err, syncFile(filepath.Join(e.dir, name.Name())))
	}
	if errors.Is(err, fs.ErrNotExist) { // delivered meanwhile
		return nil
	}
	return errors.Join(err, syncFile(e.dir), syncFile(filepath.Dir(e.dir)))
}

func syncFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// close lets go of the files, and removes the folder unless it has updates for a later session.
func (e *entry) close() error {
	err := e.sync()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, part := range e.Blobs {
		_ = part.file.Close() // it was only read, if it was opened
	}
	if len(e.Updates) > 0 && e.Task != "" {
		return err
	}
	return git.RemoveAll(e.dir)
}
