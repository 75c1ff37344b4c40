package listen

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/worker/check/results"
)

// maxReport is the size of the largest JUnit XML file that is read.
const maxReport = 64 << 20

// reports are the JUnit XML files that a project names.
type reports struct {
	deaf
	files reportFiles
}

func (r *reports) prepare(k *kit) error {
	r.files.watch(k, k.Reports...)
	return nil
}

// collect leaves out what a runner has already said of itself.
func (r *reports) collect(h *harvest) error {
	heard, runs := map[string]bool{}, len(h.runs)
	if err := r.files.collect(h, "the runner", ""); err != nil || len(h.runs) == runs {
		return err
	}
	for _, run := range h.runs[:runs] {
		for _, t := range run.Tests {
			heard[t.Title] = true
		}
	}
	own := &h.runs[runs]
	own.Partial = false // nothing says so
	if runs > 0 && !slices.ContainsFunc(own.Tests, func(t results.Test) bool { return !heardOf(heard, t) }) {
		h.runs = h.runs[:runs]
	}
	h.reportedOnly = runs == 0
	return nil
}

// heardOf reports whether the name of a test in a report ends with one of the titles.
func heardOf(titles map[string]bool, t results.Test) bool {
	for name := t.Title; ; {
		if titles[name] {
			return true
		}
		i := strings.IndexAny(name, " /.:")
		if i < 0 {
			return false
		}
		name = name[i+1:]
	}
}

// reportFiles finds the reports that a check writes, as opposed to those that it found.
type reportFiles struct {
	patterns []string // from the top
	stale    map[string]time.Time
}

func (f *reportFiles) watch(k *kit, patterns ...string) {
	for _, pattern := range patterns {
		f.patterns = append(f.patterns, path.Join(k.Dir, pattern))
	}
	if root, err := os.OpenRoot(k.Tree.Host); err == nil { // or else the check cannot start
		f.stale = f.find(root)
		_ = root.Close() // it was only read
	}
}

// find returns when each file that matches was written.
func (f *reportFiles) find(root *os.Root) map[string]time.Time {
	found := map[string]time.Time{}
	for _, pattern := range f.patterns {
		glob(root, ".", strings.Split(pattern, "/"), found)
	}
	return found
}

// unsearched are the folders that ** does not enter.
var unsearched = []string{".git", "node_modules", ".venv", ".gradle", "src", "classes", "test-classes"}

// glob enters no link that a wildcard matches, and none that leads out of the root.
func glob(root *os.Root, at string, parts []string, found map[string]time.Time) {
	if len(parts) == 0 {
		if info, err := root.Lstat(at); err == nil && !info.IsDir() && len(found) <= maxFiles {
			found[at] = info.ModTime()
		}
		return
	}
	if !strings.ContainsAny(parts[0], "*?[") {
		glob(root, path.Join(at, parts[0]), parts[1:], found)
		return
	}
	if info, err := root.Stat(at); err != nil || !info.IsDir() { // opening a pipe would block
		return
	}
	entries, _ := fs.ReadDir(root.FS(), at) // what cannot be read has no reports
	if parts[0] == "**" {
		glob(root, at, parts[1:], found)
	}
	for _, entry := range entries {
		matches, _ := path.Match(parts[0], entry.Name()) // the settings have no bad pattern
		switch name := path.Join(at, entry.Name()); {
		case parts[0] == "**" && len(parts) > 1:
			if entry.IsDir() && !slices.Contains(unsearched, entry.Name()) {
				glob(root, name, parts, found)
			}
		case matches && (len(parts) == 1 || entry.IsDir()):
			glob(root, name, parts[1:], found)
		}
	}
}

// collect adds the new reports as one run, if there are any or there is trouble.
func (f *reportFiles) collect(h *harvest, runner, trouble string) error {
	if len(f.patterns) == 0 {
		return nil
	}
	root, err := os.OpenRoot(h.Tree.Host)
	if err != nil {
		return err
	}
	defer root.Close()
	written := f.find(root)
	maps.DeleteFunc(written, func(name string, at time.Time) bool { return at.Equal(f.stale[name]) || h.reports[name] })
	// A build tool stops at the first module whose tests fail.
	run := results.Run{Trouble: trouble, Partial: !h.Lenient}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		h.reports[name] = true
		if err := h.read(root, name, maxReport, func(r io.Reader) error { return readJUnit(h, r, &run) }); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(written) > 0 || trouble != "" {
		h.add(runner, run)
	}
	return nil
}
