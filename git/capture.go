package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// CaptureLive commits the worktree's files as they are now, except what setup wrote, the new
// files that a .gitignore names, and those that Capture gives as leftovers. An ignored file is
// taken if the run added it to git or moved a tracked one there. The result is the zero
// Change if the tree is the base's.
//
// It is for a run that is at work: it writes nothing in the worktree, and may fail if the
// run changes a file just then.
func (t *Worktree) CaptureLive(ctx context.Context) (Change, error) {
	c, err := t.capture(ctx, true)
	return c.Change, err
}

// A captured is a change, and the files that had to stay out of it.
type captured struct {
	Change
	refused  []string
	filtered []Filtered
}

// A delta is how the files differ from the inventory.
type delta struct {
	written []string // tracked files
	added   []string // new ones that belong in the change
	removed []string // tracked paths
}

func (t *Worktree) capture(ctx context.Context, live bool) (c captured, err error) {
	index := filepath.Join(t.space.own, "capture.index")
	if err := errors.Join(t.space.disarm(ctx), os.RemoveAll(index), os.RemoveAll(index+".lock")); err != nil {
		return c, err
	}
	d, err := t.differences(ctx, live)
	if err != nil || len(d.written)+len(d.added)+len(d.removed) == 0 && t.inv.Commit == t.space.base.Commit {
		return c, err
	}
	if err := copyIndex(t.index(), index); err != nil {
		return c, err
	}
	written, err := t.withNewContent(ctx, index, d.written)
	if err != nil {
		return c, err
	}
	// In the index's own order, a long list costs no more than its length.
	written = slices.Compact(slices.Sorted(slices.Values(append(written, d.added...))))
	slices.Sort(d.removed)
	slices.Reverse(d.removed)
	if len(d.removed) > 0 {
		_, err := t.rawGit(index, d.removed).run(ctx, "update-index", "--force-remove", "-z", "--stdin")
		if err != nil {
			return c, err
		}
	}
	if c.refused, err = t.add(ctx, index, written); err != nil {
		return c, err
	}
	tree, err := t.rawGit(index, nil).run(ctx, "write-tree")
	if err != nil {
		return c, err
	}
	c.Change, err = t.space.Commit(ctx, tree)
	attributes := t.inv.Stamps.hasAttributes() || slices.ContainsFunc(written, isAttributes)
	if err == nil && (attributes || t.inv.Commit != t.space.base.Commit) { // the earlier work may have removed them
		c.Change, c.filtered, err = t.space.withoutFiltered(ctx, c.Change)
	}
	return c, err
}

func isAttributes(name string) bool { return path.Base(name) == ".gitattributes" }

func (s stamps) hasAttributes() bool {
	for _, l := range s {
		if l.at(".gitattributes").exists() {
			return true
		}
	}
	return false
}

// gitsOwnName matches a path that some file system takes for .git. git passes over it with only a warning.
var gitsOwnName = regexp.MustCompile(`(?i)(^|[/\\])(\.git|git~1)([. ]*)($|[/\\:])`)

// add puts files in an index, and returns those that git refuses.
func (t *Worktree) add(ctx context.Context, index string, names []string) (refused []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	// --remove is for a file that has gone since the scan.
	_, err = t.rawGit(index, names).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	switch {
	case err == nil:
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !gitsOwnName.MatchString(name)
		}), nil
	case TroubleOf(err) != Unexplained || !aboutOneFile.MatchString(err.Error()):
		return nil, err
	case len(names) == 1:
		return names, nil
	}
	first, err := t.add(ctx, index, names[:len(names)/2])
	if err != nil {
		return nil, err
	}
	second, err := t.add(ctx, index, names[len(names)/2:])
	return slices.Concat(first, second), err
}

// aboutOneFile matches how git refuses a file for its encoding, its name or its permissions.
var aboutOneFile = regexp.MustCompile(`BOM is|failed to encode|encoding|[Ii]nvalid path|open\(".*"\): |name too long`)

func (t *Worktree) differences(ctx context.Context, live bool) (all delta, err error) {
	var added []string
	now, err := (&scanner{saved: t.inv.Stamps, live: live}).scan(t.Dir)
	if err != nil {
		return all, err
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
			all.written = append(all.written, name)
		default:
			added = append(added, name)
		}
		if !live && is.is(unix.S_IFREG) && is.Mode&0o400 == 0 {
			err = os.Chmod(filepath.Join(t.Dir, name), fs.FileMode(is.Mode).Perm()|0o400)
		}
		if err != nil {
			return all, err
		}
		if was.exists() && (!is.exists() || is.is(unix.S_IFDIR) != was.is(unix.S_IFDIR)) {
			all.removed = append(all.removed, name)
		}
	}
	if added, err = t.worthAdding(ctx, added); err != nil {
		return all, err
	}
	if all.added, err = t.notIgnored(ctx, t.index(), added); err != nil {
		return all, err
	}
	if len(all.removed) > 0 {
		moved, err := t.moved(ctx, without(added, all.added), all, now)
		if err != nil {
			return all, err
		}
		all.added = append(all.added, moved...)
	}
	err = t.heedIndex(ctx, &all, now)
	all.added = without(all.added, t.local)
	return all, err
}

func (t *Worktree) submodulePaths(ctx context.Context) (map[string]bool, error) {
	paths := map[string]bool{}
	if !t.inv.Stamps.at(".gitmodules").exists() {
		return paths, nil
	}
	links, err := gitlinks(ctx, t.space.git(), t.inv.Commit)
	for _, link := range links {
		paths[link.path] = true
	}
	return paths, err
}

// worthAdding drops the new files that lie in a nested .git, a submodule, a linked worktree or a folder of setup's.
func (t *Worktree) worthAdding(ctx context.Context, added []string) ([]string, error) {
	if len(added) == 0 {
		return nil, nil
	}
	closed, err := t.submodulePaths(ctx)
	maps.Copy(closed, t.inv.setupFolders())
	for _, folder := range t.linked() {
		closed[folder] = true
	}
	return slices.DeleteFunc(added, func(name string) bool {
		return within(closed, name) || strings.Contains(name+"/", "/.git/")
	}), err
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
