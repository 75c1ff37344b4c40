package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/muster/muster/messages"
)

const (
	format       = 1
	maxRecords   = 5000
	recordSuffix = ".mention"
	projectsFile = "projects"
)

// errFull leaves replies with the fleet until the chat takes cards again.
var errFull = errors.New("too many messages wait for the chat")

// A record is what became of one mention, and the one message that answers it.
type record struct {
	Place   `json:"place"`
	Key     string    `json:"key"`
	Created time.Time `json:"created"`
	Handled bool      `json:"handled,omitempty"` // the same mention again does nothing
	Pending *pending  `json:"pending,omitempty"`
	Reworks string    `json:"reworks,omitempty"` // the key of the mention whose task this one is a reply to
	Reached bool      `json:"reached,omitempty"` // a task has it, and the files of the thread before it

	Open  bool           `json:"open,omitempty"` // it has started a task that is not final
	Task  string         `json:"task,omitempty"`
	State messages.State `json:"state,omitempty"`
	Tree  string         `json:"tree,omitempty"`
	Seq   uint64         `json:"seq,omitempty"` // of the newest reply

	Message string `json:"message,omitempty"` // the bot's, once it is posted
	Shown   string `json:"shown,omitempty"`   // the tree in that message
	Due     *Card  `json:"due,omitempty"`     // what it should become; never changed in place
}

// pending is a task that waits for its sender to pick a project.
type pending struct {
	Submission messages.Submission `json:"submission"`
	Choices    []string            `json:"choices"`
}

// A store keeps a bounded number of records, a file each. It is safe for
// concurrent use, and hands out copies, which are zero where there is no record.
type store struct {
	dir     string
	limit   int
	lock    *flock.Flock
	changed chan struct{}

	mu      sync.Mutex
	records map[string]*record
}

func openStore(dir string, limit int) (*store, error) {
	s := &store{
		dir: dir, limit: limit, lock: flock.New(filepath.Join(dir, "lock")),
		changed: make(chan struct{}, 1), records: map[string]*record{},
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another bridge runs on %s; stop it first", dir))
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if err == nil && strings.HasSuffix(file.Name(), recordSuffix) {
			r := new(record)
			err = s.load(file.Name(), r)
			s.records[r.Key] = r
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) close() { _ = s.lock.Unlock() } // the process's end frees it in any case

type versioned struct {
	Format int `json:"format"`
	Data   any `json:"data"`
}

// load leaves v as it is if there is no such file.
func (s *store) load(name string, v any) error {
	path := filepath.Join(s.dir, name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	file := versioned{Data: v}
	switch err := messages.Decode(data, &file); {
	case file.Format > format:
		return fmt.Errorf("%s has format %d and this muster reads format %d; upgrade muster", path, file.Format, format)
	case err != nil || file.Format != format:
		return fmt.Errorf("%s is damaged; delete it, which loses no task", path)
	default:
		return nil
	}
}

func (s *store) save(name string, v any) error {
	return renameio.WriteFile(filepath.Join(s.dir, name), messages.Encode(versioned{format, v}),
		0o600, renameio.WithTempDir(s.dir))
}

func fileOf(key string) string { return url.QueryEscape(key) + recordSuffix }

func (s *store) get(key string) record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *cmp.Or(s.records[key], new(record))
}

// change edits a record, or a new one at that place, and returns once it is on disk.
func (s *store) change(key string, at Place, edit func(*record)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.records[key]
	r := *cmp.Or(old, &record{Place: at, Key: key, Created: time.Now()})
	edit(&r)
	if reflect.DeepEqual(old, &r) {
		return nil
	}
	if old == nil && len(s.records) >= s.limit {
		if err := s.forget(); err != nil {
			return err
		}
	}
	if err := s.save(fileOf(key), &r); err != nil {
		return err
	}
	s.records[key] = &r
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return nil
}

// forget drops the oldest record with nothing due, and that of an open task only if it must.
func (s *store) forget() error {
	r := cmp.Or(
		s.oldest(func(r *record) bool { return r.Due == nil && !r.Open }),
		s.oldest(func(r *record) bool { return r.Due == nil }),
	)
	if r == nil {
		return errFull
	}
	delete(s.records, r.Key)
	return os.Remove(filepath.Join(s.dir, fileOf(r.Key)))
}

func (s *store) oldest(match func(*record) bool) (found *record) {
	for _, r := range s.records {
		if match(r) && (found == nil || r.Created.Before(found.Created)) {
			found = r
		}
	}
	return found
}

func (s *store) find(match func(*record) bool) record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *cmp.Or(s.oldest(match), new(record))
}

// due returns the oldest record that has a card for the chat, of those that may go.
func (s *store) due(may func(*record) bool) record {
	return s.find(func(r *record) bool { return r.Due != nil && may(r) })
}

// threadTask returns the record of the thread's task that is not final, or else of its latest that was not refused.
func (s *store) threadTask(at Place) record {
	s.mu.Lock()
	defer s.mu.Unlock()
	inThread := func(r *record) bool {
		return r.Channel == at.Channel && r.Root == at.Root || r.Channel+":"+r.Root == at.Root
	}
	if open := s.oldest(func(r *record) bool { return r.Open && inThread(r) }); open != nil {
		return *open
	}
	latest := new(record)
	for _, r := range s.records {
		if r.Task != "" && r.State != messages.Refused && inThread(r) && r.Created.After(latest.Created) {
			latest = r
		}
	}
	return *latest
}

// root returns the first message of a mention's thread. A chat may know only
// the nearest messages above it, so one that has a record says. A thread that began
// before its channel moved is named by the old channel and that message.
func (s *store) root(m *Mention) string {
	root := m.ID
	for _, root = range m.Above {
		isRoot := func(r *record) bool { return r.Channel == m.Channel && (r.ID == root || r.Message == root) }
		if r := s.find(isRoot); r.Root != "" {
			return r.Root
		}
		if r := s.find(func(r *record) bool { return r.Message == m.Channel+":"+root }); r.Root != "" {
			return r.Channel + ":" + r.Root
		}
	}
	return root
}
