package listen

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// Bounds on what one check leaves to be read. The check wrote all of it, so none of it is trusted.
const (
	maxFiles    = 50_000
	maxBytes    = 512 << 20 // of all files
	maxLine     = 64 << 10  // of a record; the rest is skipped
	maxName     = 1 << 10
	maxNames    = 64 << 20
	maxOutputs  = 32 << 20 // of all failed tests; those beyond have none
	outputBytes = messages.MaxTestOutput - 16
)

var errTooMany = errors.New("there are too many")

// A harvest gathers the runs of one check.
type harvest struct {
	Check
	runs         []results.Run
	lastRunner   string
	nothingRan   string          // how a program said so
	complaints   string          // lines of the output that report a failure
	unnamed      bool            // something ran that is no named test
	reportedOnly bool            // no runner was heard but through the project's reports
	reports      map[string]bool // that have been read

	files, tests, names, outputs int
	bytes                        int64
}

// add takes a run of the named runner.
func (h *harvest) add(runner string, run results.Run) {
	h.runs, h.lastRunner = append(h.runs, run), runner
}

// keep adds a test to a run, within the bounds.
func (h *harvest) keep(run *results.Run, t results.Test) error {
	for _, text := range []*string{&t.Name, &t.Title, &t.Parent, &t.Suite, &t.File} {
		if len(*text) > maxName {
			*text = strings.Clone(messages.Head(*text, maxName))
		}
	}
	h.tests, h.names = h.tests+1, h.names+len(t.Name)+len(t.Title)+len(t.Parent)
	if h.tests > results.MaxTests || h.names > maxNames {
		return errTooMany
	}
	t.Output = h.output(t.Result, t.Output)
	run.Tests = append(run.Tests, t)
	return nil
}

// output returns as much of what a test printed as is kept: its start and its end, if it failed.
func (h *harvest) output(result results.Result, text string) string {
	if result != results.Failed || h.outputs > maxOutputs {
		return ""
	}
	text = shorten(strings.TrimRight(strings.TrimLeft(plain(text), "\n"), " \n"))
	h.outputs += len(text)
	return strings.Clone(strings.ToValidUTF8(text, ""))
}

func shorten(text string) string {
	if len(text) <= outputBytes {
		return text
	}
	return text[:outputBytes/2] + "\n…\n" + text[len(text)-outputBytes/2:]
}

// A printout gathers the lines of one test, in bounded memory.
type printout []byte

func (p *printout) add(line string) {
	*p = append(append(*p, line...), '\n')
	if len(*p) > 4*outputBytes {
		*p = append((*p)[:outputBytes], (*p)[len(*p)-outputBytes:]...)
	}
}

// relative returns a path that the check saw from the top of the worktree, if it is in there.
func (h *harvest) relative(name string) string {
	if rest, ok := strings.CutPrefix(name+"/", h.Tree.Inside+"/"); ok {
		return strings.TrimSuffix(rest, "/")
	}
	return name
}

// read calls use with a regular file of at most limit bytes that is under root, and is no link.
func (h *harvest) read(root *os.Root, name string, limit int64, use func(io.Reader) error) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	h.files, h.bytes = h.files+1, h.bytes+info.Size()
	switch {
	case !info.Mode().IsRegular():
		return errors.New("it is a link, or no regular file")
	case info.Size() > limit || h.bytes > maxBytes:
		return errors.New("it is too large")
	case h.files > maxFiles:
		return errTooMany
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.LimitReader(file, info.Size()))
}

// records calls parse with each file that a runner's script has written, oldest first.
func (h *harvest) records(runner string, parse func(io.Reader) error) error {
	root, err := os.OpenRoot(filepath.Dir(h.Scratch.Host))
	if err != nil {
		return err
	}
	defer root.Close()
	folder := path.Join(filepath.Base(h.Scratch.Host), "records")
	entries, _ := fs.ReadDir(root.FS(), folder) // a check may empty its scratch folders, and is then not heard
	var found []fs.FileInfo
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), runner+".") {
			continue
		}
		if info, err := root.Lstat(path.Join(folder, entry.Name())); err == nil {
			found = append(found, info)
		}
	}
	slices.SortStableFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range found {
		if err := h.read(root, path.Join(folder, info.Name()), maxBytes, parse); err != nil {
			return fmt.Errorf("the results of %s: %w", runner, err)
		}
	}
	return nil
}

// eachLine calls use with the start of each line. The bytes are valid until it returns.
func eachLine(r io.Reader, use func(line []byte) error) error {
	lines := bufio.NewReaderSize(r, maxLine)
	for continued := false; ; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && !continued {
			err = use(line)
		}
		if err != nil {
			return err
		}
		continued = more
	}
}

// exitMark starts the line with which a wrapper ends its copy of a runner's output. The exit status follows.
const exitMark = "muster: exit "

// blame says so if a runner failed, and none of its tests did.
func blame(run *results.Run, runner string, failed bool) {
	named := slices.ContainsFunc(run.Tests, func(t results.Test) bool { return t.Result == results.Failed })
	if failed && !named && run.Trouble == "" {
		run.Trouble = runner + " failed, but none of its tests"
	}
}
