package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// lfsLimit is how long the transfer of one commit's LFS files may take.
const lfsLimit = time.Hour

// lfsSettings make git turn pointers into files and back.
var lfsSettings = []string{
	"filter.lfs.process=git-lfs filter-process",
	"filter.lfs.clean=git-lfs clean -- %f",
	"filter.lfs.smudge=git-lfs smudge -- %f",
	"filter.lfs.required=true",
}

// lfsHook matches the hooks that git-lfs installs whenever it runs.
var lfsHook = regexp.MustCompile(`^#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ ` +
	`(echo|printf) >&2( "([\w .,;'()/%-]|\\n)*")+; exit 2; \}\n` +
	`git lfs [a-z-]+ "\$@"\n?$`)

// An lfsStore holds a clone's LFS files. A nil one stands for a commit with none.
type lfsStore struct {
	dir  string
	path string // the user's PATH, on which git-lfs is
}

// filter lets a sealed command use the files, and download none.
func (s *lfsStore) filter(git command) command {
	if s != nil {
		git.env = append(slices.Clone(git.env), s.path)
		git.settings = slices.Concat(git.settings, lfsSettings,
			[]string{"lfs.storage=" + s.dir, "lfs.url=file://" + os.DevNull, "lfs.skipdownloaderrors=true"})
	}
	return git
}

// aside returns a store for comparing files, which copies each one: so not the clone's.
func (s *lfsStore) aside(w *Workspace) *lfsStore {
	if s == nil {
		return nil
	}
	return &lfsStore{filepath.Join(w.own, "lfs"), s.path}
}

// config returns what a run's own git needs to see the files as unchanged.
func (s *lfsStore) config() string {
	if s == nil {
		return ""
	}
	return `[filter "lfs"]` + strings.ReplaceAll("\n"+strings.Join(lfsSettings, "\n"), "\nfilter.lfs.", "\n\t") + "\n"
}

// alternate returns a line of objects/info/alternates, beside which git-lfs looks for files.
func (s *lfsStore) alternate() string {
	if s == nil {
		return ""
	}
	return filepath.Join(filepath.Dir(s.dir), "objects") + "\n"
}

// usesLFS reports whether a commit or a tree gives any file to LFS.
func usesLFS(ctx context.Context, git command, tree string) (bool, error) {
	const filter = `^[^#]*[[:space:]]filter=lfs`
	_, err := git.run(ctx, "grep", "--quiet", "-E", filter, tree, "--", ":(glob)**/.gitattributes")
	if exitedWithOne(err) {
		return false, nil
	}
	return err == nil, err
}

// lfsRepository makes git run in a new git directory at a commit, since git-lfs
// writes settings, and reach the remote as its origin.
func lfsRepository(git *command, dir, objects, commit string, r remote) error {
	git.dir, git.env = dir, append(git.env, "GIT_DIR="+dir)
	git.settings = []string{"remote.origin.url=" + r.address}
	r.authorize(git)
	return errors.Join(os.RemoveAll(dir), writeRepository(dir, map[string]string{
		"config":                  "[core]\n\tbare = true\n[lfs]\n\tstorage = lfs\n",
		"objects/info/alternates": objects, branch: commit + "\n",
	}))
}

func explainLFS(err error) error {
	if said(err, "is not a git command") {
		return troubleError{HostUnfit, errors.New("install git-lfs on the worker")}
	}
	return err
}

// fetchLFS downloads a commit's LFS files. The store is nil if it has none.
func (c *Clone) fetchLFS(ctx context.Context, repo, commit string) (*lfsStore, error) {
	if uses, err := usesLFS(ctx, c.git(sealed), commit); !uses {
		return nil, err
	}
	remote, err := parseRemote(repo)
	if err != nil {
		return nil, err
	}
	store := &lfsStore{dir: filepath.Join(c.dir, "lfs"), path: "PATH=" + os.Getenv("PATH")}
	for _, variable := range c.env {
		if strings.HasPrefix(variable, "PATH=") {
			store.path = variable
		}
	}
	// The store is linked, since lfs.storage would apply to a local remote as well.
	git, dir := c.git(asUser(c.env)), filepath.Join(c.dir, "lfs-fetch")
	err = errors.Join(lfsRepository(&git, dir, store.alternate(), commit, remote),
		os.MkdirAll(store.dir, 0o777), os.Symlink(store.dir, filepath.Join(dir, "lfs")))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lfsLimit, errSilent)
	defer cancel()
	if _, err = git.run(ctx, "lfs", "fetch", "origin", commit); err != nil {
		return nil, fmt.Errorf("fetch the LFS files of %s: %w", remote.address, ofRemote(explainLFS(err)))
	}
	return store, nil
}

// withNewContent drops from the tracked files that were written those that still
// match their pointers. They would otherwise enter the change as plain files.
func (t *Worktree) withNewContent(ctx context.Context, index string, written []string) ([]string, error) {
	store := t.space.base.lfs
	if store == nil || len(written) == 0 {
		return written, nil
	}
	git := store.aside(t.space).filter(t.rawGit(index, nil))
	if _, err := git.run(ctx, "update-index", "-q", "--refresh"); err != nil {
		return nil, err
	}
	list, err := git.run(ctx, "diff-files", "--name-only", "--ignore-submodules", "-z")
	differs := strings.Split(list, "\x00")
	slices.Sort(differs)
	return slices.DeleteFunc(written, func(name string) bool {
		_, found := slices.BinarySearch(differs, name)
		return !found
	}), err
}
