package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Capture commits the worktree's files as they are now, except what setup
// wrote and the new files that a .gitignore names. What the run did with git
// has no bearing on it. The result is the zero Change if the tree is the base's.
func (t *Worktree) Capture(ctx context.Context) (Change, error) {
	change, err := t.capture(ctx, false)
	if err != nil {
		return Change{}, fmt.Errorf("capture the change: %w", err)
	}
	return change, nil
}

// CaptureLive is Capture while a run is at work. It writes nothing in the worktree,
// and may fail if the run changes a file just then.
func (t *Worktree) CaptureLive(ctx context.Context) (Change, error) {
	return t.capture(ctx, true)
}

func (t *Worktree) capture(ctx context.Context, live bool) (Change, error) {
	index := filepath.Join(t.space.own, "capture.index")
	if err := errors.Join(t.space.disarm(ctx), os.RemoveAll(index), os.RemoveAll(index+".lock")); err != nil {
		return Change{}, err
	}
	written, added, removed, err := t.differences(ctx, live)
	if err != nil || len(written)+len(added)+len(removed) == 0 && t.inv.Commit == t.space.base.Commit {
		return Change{}, err
	}
	if err := copyIndex(t.index(), index); err != nil {
		return Change{}, err
	}
	if written, err = t.withNewContent(ctx, index, written); err != nil {
		return Change{}, err
	}
	written = append(written, added...)
	// In the index's own order, a long list costs no more than its length.
	slices.Sort(written)
	slices.Sort(removed)
	slices.Reverse(removed)
	if len(removed) > 0 {
		if _, err := t.rawGit(index, removed).run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return Change{}, err
		}
	}
	if len(written) > 0 {
		// --remove is for a file that has gone since the scan.
		if _, err := t.rawGit(index, written).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return Change{}, err
		}
	}
	tree, err := t.rawGit(index, nil).run(ctx, "write-tree")
	if err != nil {
		return Change{}, err
	}
	return t.space.Commit(ctx, tree)
}

// differences returns the tracked files that were written, the new ones that
// belong in the change, and the tracked paths that are gone.
func (t *Worktree) differences(ctx context.Context, live bool) (written, added, removed []string, err error) {
	now, err := (&scanner{saved: t.inv.Stamps, live: live}).scan(t.Dir)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, d := range now.since(t.inv.Stamps) {
		name, was, is := d.name, d.was, d.is
		switch {
		case t.inv.Origins[name] == madeBySetup:
			continue
		case !is.exists(), is.is(unix.S_IFDIR):
		case !is.is(unix.S_IFREG) && !is.is(unix.S_IFLNK):
			// git keeps no pipe or socket, and would wait for ever on a .gitignore that is one.
			is = stamp{}
			if !live {
				err = os.Remove(filepath.Join(t.Dir, name))
			}
		case was.exists() && !was.is(unix.S_IFDIR):
			written = append(written, name)
		default:
			added = append(added, name)
		}
		if !live && is.is(unix.S_IFREG) && is.Mode&0o400 == 0 {
			err = os.Chmod(filepath.Join(t.Dir, name), fs.FileMode(is.Mode).Perm()|0o400)
		}
		if err != nil {
			return nil, nil, nil, err
		}
		if was.exists() && (!is.exists() || is.is(unix.S_IFDIR) != was.is(unix.S_IFDIR)) {
			removed = append(removed, name)
		}
	}
	added, err = t.worthAdding(ctx, added)
	return written, added, removed, err
}

// worthAdding drops the new files that are ignored, or lie in a nested .git, a
// submodule or a folder of setup's.
func (t *Worktree) worthAdding(ctx context.Context, added []string) ([]string, error) {
	if len(added) == 0 {
		return nil, nil
	}
	closed := t.inv.setupFolders()
	if t.inv.Stamps.at(".gitmodules").exists() {
		links, err := gitlinks(ctx, t.space.git(), t.inv.Commit)
		if err != nil {
			return nil, err
		}
		for _, link := range links {
			closed[link.path] = true
		}
	}
	var candidates []string
	for _, name := range added {
		dir := path.Dir(name)
		for dir != "." && !closed[dir] {
			dir = path.Dir(dir)
		}
		if dir == "." && !strings.Contains(name+"/", "/.git/") {
			candidates = append(candidates, name)
		}
	}
	return t.notIgnored(ctx, t.index(), candidates)
}

func (t *Worktree) notIgnored(ctx context.Context, index string, names []string) (added []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	candidates := make([]string, len(names))
	for i, name := range names {
		candidates[i] = "./" + name // so that no name is read as pathspec magic
	}
	slices.Sort(candidates) // git then reads each .gitignore once
	list, err := t.rawGit(index, candidates).run(ctx, "check-ignore", "--no-index", "-z", "--stdin")
	if exitedWithOne(err) {
		err = nil // none is ignored
	}
	ignored := strings.Split(list, "\x00")
	for _, name := range candidates {
		if name == ignored[0] {
			ignored = ignored[1:]
		} else {
			added = append(added, name[len("./"):])
		}
	}
	return added, err
}
