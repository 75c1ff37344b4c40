package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// An export is the list of what setup did to a worktree. The files lie beside it.
type export struct {
	Submodules string
	Paths      []string // that it wrote, each folder before its content
	Modes      []uint32
	// Tracked has the blobs that it altered or removed, by path. Another
	// commit's worktree is the same after it only if that has the same.
	Tracked map[string]string
}

const exportList, exportFiles = "list", "files"

// Export copies what Keep has just kept to a new folder, from which Import can give it to other worktrees.
func (t *Worktree) Export(ctx context.Context, dir string) error {
	tracked, err := t.space.Files(ctx, t.inv.Commit)
	if err != nil {
		return err
	}
	maps.DeleteFunc(tracked, func(name, _ string) bool {
		return t.inv.Origins[name] == checkedOut && t.inv.Stamps.at(name).exists()
	})
	e := export{Submodules: t.key(""), Tracked: tracked}
	for _, name := range slices.Sorted(maps.Keys(t.inv.Origins)) {
		if is := t.inv.Stamps.at(name); is.is(unix.S_IFDIR) || is.is(unix.S_IFREG) || is.is(unix.S_IFLNK) {
			e.Paths, e.Modes = append(e.Paths, name), append(e.Modes, is.Mode)
		}
	}
	var list bytes.Buffer
	err = cmp.Or(gob.NewEncoder(&list).Encode(e), os.MkdirAll(filepath.Join(dir, exportFiles), 0o700))
	if err == nil {
		err = cmp.Or(e.copy(ctx, t.Dir, filepath.Join(dir, exportFiles)), os.WriteFile(filepath.Join(dir, exportList), list.Bytes(), 0o600))
	}
	if err != nil {
		return fmt.Errorf("copy what setup made: %w", err)
	}
	return nil
}

// Import does to a worktree that Reset left without setup what setup did to
// an exported one. Keep follows it. If the commit has changed a path that setup
// touched, it does nothing and returns false.
func (t *Worktree) Import(ctx context.Context, dir string) (fits bool, err error) {
	var e export
	list, err := os.ReadFile(filepath.Join(dir, exportList))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(list)).Decode(&e)
	}
	if err == nil {
		fits, err = t.fits(ctx, e)
	}
	if err == nil && fits {
		for name := range e.Tracked {
			err = errors.Join(err, os.Remove(filepath.Join(t.Dir, name)))
		}
		err = cmp.Or(err, e.copy(ctx, filepath.Join(dir, exportFiles), t.Dir))
	}
	if err != nil {
		return false, fmt.Errorf("copy what setup made: %w", err)
	}
	return fits, nil
}

func (t *Worktree) fits(ctx context.Context, e export) (bool, error) {
	if e.Submodules != t.key("") {
		return false, nil
	}
	folders := map[string]bool{".": true}
	for i, name := range e.Paths {
		is, folder := t.inv.Stamps.at(name), stamp{Mode: e.Modes[i]}.is(unix.S_IFDIR)
		taken := is.exists() && e.Tracked[name] == "" && (!folder || !is.is(unix.S_IFDIR))
		if taken || !folders[path.Dir(name)] && !t.inv.Stamps.at(path.Dir(name)).is(unix.S_IFDIR) {
			return false, nil
		}
		folders[name] = folder
	}
	if len(e.Tracked) == 0 {
		return true, nil
	}
	files, err := t.space.Files(ctx, t.inv.Commit)
	for name, id := range e.Tracked {
		if files[name] != id {
			return false, err
		}
	}
	return true, nil
}

// copy keeps the files' times, by which compilers and Python tell what is up to date.
func (e export) copy(ctx context.Context, from, to string) error {
	files := map[string][]int{} // by folder, since the kernel adds to one folder at a time
	for i, name := range e.Paths {
		var err error
		switch dir := path.Dir(name); {
		case stamp{Mode: e.Modes[i]}.is(unix.S_IFDIR):
			err = os.MkdirAll(filepath.Join(to, name), fs.FileMode(e.Modes[i]).Perm()|0o700)
		case files[dir] == nil:
			err = os.MkdirAll(filepath.Join(to, dir), 0o777)
			fallthrough
		default:
			files[dir] = append(files[dir], i)
		}
		if err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, folder := range files {
		group.Go(func() error {
			for _, i := range folder {
				source, target := filepath.Join(from, e.Paths[i]), filepath.Join(to, e.Paths[i])
				err := copyEntry(source, target, e.Modes[i])
				if errors.Is(err, fs.ErrExist) { // a submodule's file
					err = cmp.Or(os.Remove(target), copyEntry(source, target, e.Modes[i]))
				}
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// copyEntry copies a file or a link to a path that is free. Where the file system can, the two share their blocks.
func copyEntry(source, target string, mode uint32) error {
	if (stamp{Mode: mode}).is(unix.S_IFLNK) {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	}
	in, err := openPlain(source, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := openPlain(target, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode&0o777)
	if err != nil {
		return err
	}
	_, err = io.CopyN(out, in, info.Size())
	return errors.Join(err, out.Close(), os.Chtimes(target, info.ModTime(), info.ModTime()))
}

// openPlain follows no link, and spares the system calls with which os.Open prepares for a pipe.
func openPlain(name string, flags int, mode uint32) (*os.File, error) {
	fd, err := unix.Open(name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// Withhold undoes each write since Reset for which holds is true of the file,
// and returns their paths. Keep follows it.
func (t *Worktree) Withhold(ctx context.Context, holds func(file string) bool) (names []string, err error) {
	now, err := scan(t.Dir, nil)
	if err != nil {
		return nil, err
	}
	var tracked []string
	for _, d := range now.since(t.inv.Stamps) {
		if !d.is.exists() || !holds(filepath.Join(t.Dir, d.name)) {
			continue
		}
		if err := RemoveAll(filepath.Join(t.Dir, d.name)); err != nil {
			return nil, err
		}
		if names = append(names, d.name); d.was.exists() {
			tracked = append(tracked, d.name)
		}
	}
	slices.Sort(names)
	return names, t.restore(ctx, tracked)
}
