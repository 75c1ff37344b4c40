package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// openLent opens the git directory that the run was given. No link leads out of it.
func (t *Worktree) openLent() (*os.Root, error) {
	top, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return top.OpenRoot(".git")
}

// copyPlain writes the start of a plain file. A run may have put a pipe in its place.
func copyPlain(out io.Writer, root *os.Root, name string, most int64) error {
	file, err := root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, errors.New(name+" is not a plain file"))
	}
	_, err = io.Copy(out, io.LimitReader(file, most))
	return err
}

// readPlain returns nothing for a file that cannot be read.
func readPlain(root *os.Root, name string) []byte {
	const most = 256 << 20
	var content bytes.Buffer
	if copyPlain(&content, root, name, most) != nil {
		return nil
	}
	return content.Bytes()
}

// staged returns the paths in the run's own index, or nil if that is as it was given or cannot be read.
func (t *Worktree) staged(ctx context.Context) (map[string]bool, error) {
	root, err := t.openLent()
	if err != nil {
		return nil, nil // the files alone then say what the change is
	}
	defer root.Close()
	theirs := readPlain(root, "index")
	if ours, err := os.ReadFile(t.index()); err != nil || theirs == nil || bytes.Equal(ours, theirs) {
		return nil, err
	}
	index := filepath.Join(t.space.own, "staged.index")
	if err := os.WriteFile(index, theirs, 0o666); err != nil {
		return nil, err
	}
	list, err := t.rawGit(index, nil).run(ctx, "ls-files", "-z")
	if err != nil || list == "" {
		return nil, context.Cause(ctx)
	}
	names := map[string]bool{}
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		names[name] = true
	}
	return names, nil
}

// heedIndex applies what the run told git against a .gitignore. It takes the files that the run
// added by force, and drops the tracked ones that it took out of the index and has git ignore.
func (t *Worktree) heedIndex(ctx context.Context, d *delta, now stamps) error {
	staged, err := t.staged(ctx)
	if staged == nil {
		return err
	}
	links, err := t.submodulePaths(ctx)
	if err != nil {
		return err
	}
	var untracked []string
	for dir, l := range now {
		for i, is := range l.Stamps {
			name := path.Join(dir, l.Names[i])
			was, setups := t.inv.Stamps.at(name), t.inv.Origins[name] == madeBySetup
			tracked := was.exists() && !was.is(unix.S_IFDIR) && !setups
			switch {
			case !is.is(unix.S_IFREG) && !is.is(unix.S_IFLNK), tracked == staged[name], within(links, name):
			case tracked:
				untracked = append(untracked, name)
			case !setups || !dependencyFolder.MatchString(name):
				d.added = append(d.added, name)
			}
		}
	}
	wanted, err := t.notIgnored(ctx, t.index(), untracked)
	dropped := without(untracked, wanted)
	d.removed, d.written = append(d.removed, dropped...), without(d.written, dropped)
	return err
}

// within reports whether a path lies in one of the folders.
func within(folders map[string]bool, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if folders[dir] {
			return true
		}
	}
	return false
}

// without returns the names that are not among others.
func without(names, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}
