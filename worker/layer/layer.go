// Package layer keeps what trusted commands have left on a worker, for the next
// to start from: what setup made in a worktree, and the layers of their homes.
//
// A layer is a folder that took one command's writes to its home. Once another
// command may lie above it, it never changes.
package layer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/git"
	"github.com/muster/muster/worker/sandbox"
)

// opaque marks a folder that hides those of its name in the layers below.
const opaque = "user.overlay.opaque"

// Empty reports whether a command has left nothing in a layer but folders.
func Empty(layer string) bool {
	empty := true
	_ = filepath.WalkDir(layer, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == filepath.Join(layer, sandbox.WorkPart):
			return fs.SkipDir
		case err == nil && !entry.IsDir():
			empty = false
			return fs.SkipAll
		}
		return nil
	})
	return empty
}

// A Filter chooses parts of a layer: some folders of the home, and all that lies over toolchains.
type Filter []string

// passes reports whether a path in a layer is chosen, or leads to one that is.
func (f Filter) passes(name string) bool {
	inHome, ok := strings.CutPrefix(name, sandbox.HomePart+"/")
	return name != sandbox.WorkPart && (!ok || f == nil || slices.ContainsFunc(f, func(folder string) bool {
		return strings.HasPrefix(inHome+"/", folder+"/") || strings.HasPrefix(folder, inHome+"/")
	}))
}

// Strip removes from a layer what the filter does not choose, and each file for which holds is true.
func Strip(layer string, f Filter, holds func(file string) bool) error {
	return filepath.WalkDir(layer, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == layer:
			return err
		case !f.passes(name[len(layer)+1:]) || holds(name):
			if err := git.RemoveAll(name); err != nil || !entry.IsDir() {
				return err
			}
			return fs.SkipDir
		case entry.IsDir():
			return os.Chmod(name, 0o755) // Go's modules are read-only
		}
		return nil
	})
}

// merge makes one layer that looks as several do, newest first, less what the
// filter does not choose. It shares their files, so it takes little room.
func merge(to string, layers []string, f Filter) error { return mergeFolder(to, "", layers, f) }

func mergeFolder(to, dir string, layers []string, f Filter) error {
	if err := os.Mkdir(filepath.Join(to, dir), 0o755); err != nil {
		return err
	}
	// Under the home lies nothing that a mark would have to hide, but a toolchain does.
	marks := !strings.HasPrefix(dir+"/", sandbox.HomePart+"/")
	folders, closed := map[string][]string{}, map[string]bool{}
	for _, layer := range layers {
		entries, err := os.ReadDir(filepath.Join(layer, dir))
		if errors.Is(err, fs.ErrPermission) { // its own command closed it
			continue
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if closed[name] || !f.passes(name) {
				continue
			}
			source := filepath.Join(layer, name)
			if closed[name] = !entry.IsDir() || isOpaque(source); entry.IsDir() {
				folders[name] = append(folders[name], layer)
				continue
			}
			// A device stands for a file that was removed.
			if folders[name] == nil && (marks || entry.Type()&fs.ModeDevice == 0) {
				if err := link(source, filepath.Join(to, name)); err != nil {
					return err
				}
			}
		}
	}
	for name, layers := range folders {
		err := mergeFolder(to, name, layers, f)
		if closed[name] && marks {
			err = cmp.Or(err, unix.Setxattr(filepath.Join(to, name), opaque, []byte("y"), 0))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// link does not follow a symbolic link, as os.Link would on some systems.
func link(source, target string) error {
	if err := unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, target, 0); err != nil {
		return &os.LinkError{Op: "link", Old: source, New: target, Err: err}
	}
	return nil
}

func isOpaque(dir string) bool {
	value := make([]byte, 1)
	n, err := unix.Getxattr(dir, opaque, value)
	return err == nil && n == 1 && value[0] == 'y'
}
