// Package listen learns the result of each test of a check, whose command stays
// as it is. Each runner that it knows is one file, and the scripts that it
// injects are under scripts.
//
// A script acts only while MUSTER_TESTS names its folder. The first runner to
// start takes that variable from its children, so tests that run other tests
// are heard once.
package listen

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/worker/check/results"
)

//go:embed scripts/shell/* scripts/node/* scripts/python/*.py scripts/python/muster_listen/*.py
var scripts embed.FS

// A runner is one way to learn the results of tests, during one check.
type runner interface {
	// prepare sets up what it needs before the check starts.
	prepare(*kit) error
	// hear is given each line of the check's output, without colours.
	hear(line string)
	// collect adds what it has learnt to the harvest, once the check has ended.
	collect(*harvest) error
}

func runners() []runner {
	return []runner{
		goTest{}, pytest, unittest, nodeTest, jest, vitest, mocha, cargoTest{},
		&maven{}, &gradle{}, &ctest{}, &reports{}, &makeNotes{}, &complaints{},
	}
}

// deaf is part of a runner that needs nothing of the check's output.
type deaf struct{}

func (deaf) hear(string) {}

// A Folder has one path for the worker, and may have another for the check.
type Folder struct{ Host, Inside string }

// A Check is one that is about to run.
type Check struct {
	Command string
	Env     []string
	Tree    Folder // the worktree
	Dir     string // where the command runs, from the top
	// Scratch does not exist yet. The check must be able to read, write and execute there.
	Scratch Folder
	Reports []string // the project's patterns for JUnit XML files, from Dir
	// Lenient has each runner exit with 0 whatever its tests do, to show what the
	// rest of the check would say. Such a check must never give a status.
	Lenient bool
}

// A Listener listens to one check. Give it the check's output, from one goroutine.
type Listener struct {
	kit     *kit
	runners []runner
	partial []byte // the line that has not ended yet
}

// Start prepares for a check, which must then run as Command says, with the variables of Env.
func Start(c Check) (*Listener, error) {
	l := &Listener{kit: &kit{Check: c, copied: map[string]bool{}}, runners: runners()}
	err := errors.Join(os.Mkdir(c.Scratch.Host, 0o700), l.kit.mkdir("records"), l.kit.mkdir("bin"))
	if c.Lenient {
		err = errors.Join(err, l.kit.mkdir("lenient"))
	}
	l.kit.set("MUSTER_TESTS", c.Scratch.Inside)
	for _, r := range l.runners {
		err = errors.Join(err, r.prepare(l.kit))
	}
	if err != nil {
		return nil, fmt.Errorf("prepare to listen to the tests: %w", err)
	}
	return l, nil
}

// Env returns the check's whole environment.
func (l *Listener) Env() []string { return slices.Concat(l.kit.Env, l.kit.added) }

// Command returns the check's own, unless it is lenient.
func (l *Listener) Command() string { return l.kit.Command }

// maxHeardLine is how much of a line of output the runners hear.
const maxHeardLine = 4 << 10

// Write never fails.
func (l *Listener) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece[:min(len(piece), maxHeardLine-len(l.partial))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(p), nil
}

func (l *Listener) endLine() {
	line := plain(strings.TrimRight(string(l.partial), "\r\n"))
	l.partial = l.partial[:0]
	for _, r := range l.runners {
		r.hear(line)
	}
}

var colour = regexp.MustCompile(`\x1b(\[[0-9;]*[A-Za-z]|\(B)`)

func plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colour.ReplaceAllString(text, "")
}

// Results returns what was learnt, once the check has ended. passed is what its exit status says.
func (l *Listener) Results(passed bool) *results.Set {
	l.endLine()
	h := &harvest{Check: l.kit.Check, reports: map[string]bool{}}
	for _, r := range l.runners {
		if err := r.collect(h); err != nil {
			return &results.Set{Passed: passed, Unread: err.Error()}
		}
	}
	set := results.Gather(h.runs, passed && !l.kit.Lenient)
	set.Reported = h.reportedOnly
	if len(set.Tests) == 0 {
		set.Complaints = h.complaints
	}
	switch {
	case set.Count(results.Passed)+set.Count(results.Failed) > 0 || set.Trouble != "":
	case h.unnamed:
		set.Runs = 0
	case set.Runs > 0 && !set.Unfinished:
		set.NothingRan = cmp.Or(h.nothingRan, h.lastRunner+" ran no tests")
	default:
		set.NothingRan = h.nothingRan
	}
	return set
}
