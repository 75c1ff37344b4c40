package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// SubmoduleEdits returns the files inside submodules that a run added, edited
// or deleted, which no capture holds. Only text files have a patch. Files that a
// submodule ignores do not count, nor does a submodule that is gone as a whole.
func (t *Worktree) SubmoduleEdits(ctx context.Context) (left []Leftover, err error) {
	if len(t.submodules) == 0 {
		return nil, nil
	}
	now, err := scan(t.Dir, t.inv.Stamps)
	if err != nil {
		return nil, err
	}
	touched := make([][]string, len(t.submodules))
	note := func(name string) {
		for n, sub := range slices.Backward(t.submodules) { // the innermost first
			if within, ok := strings.CutPrefix(name, sub.path+"/"); ok {
				if now.at(sub.path).is(unix.S_IFDIR) && !strings.Contains(name+"/", "/.git/") {
					touched[n] = append(touched[n], within)
				}
				return
			}
		}
	}
	for _, d := range now.since(t.inv.Stamps) {
		kept := d.is.is(unix.S_IFREG) || d.is.is(unix.S_IFLNK)
		switch {
		case d.is.is(unix.S_IFDIR):
			continue
		case d.is.exists() && !kept: // git would wait for ever on a .gitignore that is a pipe
			err = errors.Join(err, os.Remove(filepath.Join(t.Dir, d.name)))
		}
		if kept || d.was.exists() && !d.was.is(unix.S_IFDIR) {
			note(d.name)
		}
	}
	var paths []string
	patch := &boundedText{}
	for n, names := range touched {
		if err == nil && len(names) > 0 {
			names, err = t.editsIn(ctx, n, names, patch)
			paths = append(paths, names...)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("look for edits in submodules: %w", err)
	}
	return because(InSubmodule, patch.split(paths)), nil
}

// editsIn compares the files that were touched in the nth submodule with its commit.
func (t *Worktree) editsIn(ctx context.Context, n int, touched []string, patch io.Writer) (paths []string, err error) {
	sub, index := t.submodules[n], filepath.Join(t.space.own, "submodule.index")
	inner := &Worktree{Dir: filepath.Join(t.Dir, sub.path), space: t.space}
	if err := copyIndex(t.moduleIndex(n), index); err != nil {
		return nil, err
	}
	tracked, err := t.space.Files(ctx, sub.commit)
	if err != nil {
		return nil, err
	}
	names, err := inner.notIgnored(ctx, index, touched)
	if err != nil {
		return nil, err
	}
	names = append(names, slices.DeleteFunc(touched, func(name string) bool { return tracked[name] == "" })...)
	if len(names) == 0 {
		return nil, nil
	}
	slices.Sort(names)
	if _, err := sub.lfs.aside(t.space).filter(inner.rawGit(index, names)).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	git := inner.rawGit(index, nil)
	list, err := git.run(ctx, "diff-index", "--cached", "--name-only", "-z", sub.commit)
	if err != nil || list == "" {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		paths = append(paths, sub.path+"/"+name)
	}
	git.stdout = patch
	_, err = git.run(ctx, "diff-index", "--cached", "--patch", "--src-prefix=a/"+sub.path+"/", "--dst-prefix=b/"+sub.path+"/", sub.commit)
	return paths, err
}
