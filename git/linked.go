package git

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// linked returns the worktrees that the run has added inside its own, as folders by git's name for each.
func (t *Worktree) linked() map[string]string {
	top, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil
	}
	defer top.Close()
	line := func(name string) string { return strings.TrimSpace(string(readPlain(top, name))) }
	folders := map[string]string{}
	records, _ := fs.Glob(top.FS(), ".git/worktrees/*/gitdir") // the pattern is well formed
	for _, record := range records[:min(len(records), maxShelves)] {
		name := path.Base(path.Dir(record))
		// The run saw the top under another path, so each end of the one that it recorded is tried.
		for end := line(record); strings.Contains(end, "/"); _, end, _ = strings.Cut(end, "/") {
			if fs.ValidPath(end) && strings.HasSuffix(line(end), "/worktrees/"+name) {
				folders[name] = path.Dir(end)
				break
			}
		}
	}
	return folders
}

// withFilesIn returns the tree of a linked worktree's files, or its commit if they are the same.
// It lists the files itself, since `git add` would start git in a submodule, under the run's settings.
func (t *Worktree) withFilesIn(ctx context.Context, folder, commit string) (string, error) {
	other := &Worktree{Dir: filepath.Join(t.Dir, folder), space: t.space}
	tracked, err := t.space.Files(ctx, commit)
	if err != nil {
		return "", err
	}
	var kept, added []string
	for _, name := range other.plainFiles() {
		if tracked[name] != "" {
			kept = append(kept, name)
		} else {
			added = append(added, name)
		}
	}
	index := filepath.Join(t.space.own, "linked.index")
	git := other.rawGit(index, without(slices.Sorted(maps.Keys(tracked)), kept))
	if _, err := other.rawGit(index, nil).run(ctx, "read-tree", commit); err != nil {
		return "", err
	}
	if _, err := git.run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if added, err = other.notIgnored(ctx, index, added); err != nil {
		return "", err
	}
	if _, err := other.add(ctx, index, append(kept, added...)); err != nil {
		return "", err
	}
	files, err := other.rawGit(index, nil).run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	if committed, err := t.space.TreeOf(ctx, commit); err != nil || files == committed {
		return commit, err
	}
	return files, nil
}

// plainFiles returns the files and links that are in no nested repository.
func (t *Worktree) plainFiles() (names []string) {
	_ = fs.WalkDir(os.DirFS(t.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, name == ".", name == ".git":
		case entry.IsDir():
			if _, err := os.Lstat(filepath.Join(t.Dir, name, ".git")); err == nil {
				return fs.SkipDir
			}
		case entry.Type().IsRegular(), entry.Type() == fs.ModeSymlink:
			names = append(names, name)
		}
		return nil //nolint:nilerr // what cannot be read holds nothing to save
	})
	return names
}
