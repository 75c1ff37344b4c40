package agent

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/muster/muster/worker/proxy"
)

const (
	// readEvery is the time between two readings of a journal.
	readEvery = time.Second
	// maxReading bounds one reading of one file, and maxEntries the calls that are counted.
	maxReading = 256 << 20
	maxEntries = 100_000
	// maxUnpriced bounds the models that are named for having no price.
	maxUnpriced = 8
)

// An entry is what one line of an agent's session file says. Any field may be empty.
type entry struct {
	model string // of this call and the later ones in the file
	call  string // names a call to the model, which may be written more than once
	at    time.Time
	used  proxy.Usage
}

// A journal follows the session files of an agent that tells its tokens only when it has
// finished. With no proxy, they alone show what a running or a stopped agent has cost.
type journal struct {
	home   *os.Root
	folder string
	parse  func(line []byte) entry
	rate   func(model string) proxy.Rate
	budget float64

	began, read time.Time
	files       map[string]*journalFile
	counted     map[string]bool
	state       proxy.Status
}

type journalFile struct {
	lines
	offset int64
	model  string
}

// keepJournal has the calls counted from the files in a folder of the private home, unless the proxy sees them.
func (l *launch) keepJournal(s service, folder string, parse func([]byte) entry) {
	if l.proxy != nil {
		return
	}
	l.journal = &journal{
		home: l.home, folder: folder, parse: parse, budget: l.Budget,
		rate:  func(model string) proxy.Rate { return proxy.Prices(l.Prices).Rate(s.api, model) },
		began: time.Now().Truncate(time.Millisecond), files: map[string]*journalFile{}, counted: map[string]bool{},
	}
}

// status is at most readEvery old.
func (j *journal) status() proxy.Status {
	if time.Since(j.read) >= readEvery {
		j.catchUp()
	}
	return j.state
}

// catchUp reads what has been written since. A subagent has a file of its own.
func (j *journal) catchUp() {
	_ = fs.WalkDir(j.home.FS(), j.folder, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && strings.HasSuffix(path, ".jsonl") {
			// A file's time is coarser than the clock.
			if info, err := d.Info(); err == nil && info.ModTime().After(j.began.Add(-2*time.Second)) {
				j.follow(path)
			}
		}
		return nil // What cannot be read is not counted.
	})
	j.read = time.Now()
}

func (j *journal) follow(path string) {
	f, err := j.home.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer func() { _ = f.Close() }()
	file := j.files[path]
	if file == nil {
		file = new(journalFile)
		file.each = func(line []byte) { j.count(file, j.parse(line)) }
		j.files[path] = file
	}
	n, _ := io.Copy(file, io.NewSectionReader(f, file.offset, maxReading))
	file.offset += n
}

func (j *journal) count(file *journalFile, e entry) {
	if e.model != "" {
		file.model = clip(e.model, maxStep)
	}
	call := clip(e.call, maxStep)
	if call == "" || e.used == (proxy.Usage{}) || e.at.Before(j.began) || j.counted[call] || len(j.counted) >= maxEntries {
		return
	}
	j.counted[call] = true
	rate, s := j.rate(file.model), &j.state
	if rate.Guessed && len(s.Unpriced) < maxUnpriced && !slices.Contains(s.Unpriced, file.model) {
		s.Unpriced = append(s.Unpriced, file.model)
	}
	s.Calls++
	s.USD += rate.OfCall(e.used)
	s.Spent = j.budget > 0 && s.USD >= j.budget
}
