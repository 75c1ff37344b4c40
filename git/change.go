package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// A Change is a tree, and a commit of it on the workspace's base.
type Change struct {
	Commit string
	Tree   string
}

// Commit makes a change of a tree. It is the zero Change if that is the base's.
func (w *Workspace) Commit(ctx context.Context, tree string) (_ Change, err error) {
	old := w.base.tree
	if old == "" {
		old, err = w.TreeOf(ctx, w.base.Commit)
	}
	if err != nil || old == tree {
		return Change{}, err
	}
	return w.commit(ctx, tree)
}

func (w *Workspace) commit(ctx context.Context, tree string) (Change, error) {
	commit, err := w.git().run(ctx, "commit-tree", "-p", w.base.Commit, "-m", "Work on the task", tree)
	return Change{Commit: commit, Tree: tree}, err
}

// amend returns a change of the tree with entries, as update-index --index-info takes them, applied to it.
func (w *Workspace) amend(ctx context.Context, tree string, entries []string) (Change, error) {
	git := w.git()
	git.env = append(git.env, "GIT_INDEX_FILE="+filepath.Join(w.own, "amended.index"))
	if _, err := git.run(ctx, "read-tree", tree); err != nil {
		return Change{}, err
	}
	git.stdin = nulList(entries)
	if _, err := git.run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return Change{}, err
	}
	amended, err := git.run(ctx, "write-tree")
	if err != nil {
		return Change{}, err
	}
	return w.commit(ctx, amended)
}

// A FileStat sums up the change to one file.
type FileStat struct {
	Path           string
	Added, Removed int
	Binary         bool
}

// Stat lists the files in which the change differs from the base.
func (w *Workspace) Stat(ctx context.Context, change Change) ([]FileStat, error) {
	list, err := w.git().run(ctx, w.diff(change, "--numstat", "-z")...)
	var stats []FileStat
	for fields := strings.Split(list, "\x00"); len(fields) > 1; fields = fields[1:] {
		added, rest, _ := strings.Cut(fields[0], "\t")
		removed, name, _ := strings.Cut(rest, "\t")
		if name == "" { // a rename: the old and the new name follow
			fields = fields[2:]
			name = fields[0]
		}
		stat := FileStat{Path: name, Binary: added == "-"}
		stat.Added, _ = strconv.Atoi(added) // "-" counts as 0
		stat.Removed, _ = strconv.Atoi(removed)
		stats = append(stats, stat)
	}
	return stats, err
}

func (w *Workspace) diff(change Change, flags ...string) []string {
	return append(append([]string{"diff-tree", "-r", "--find-renames"}, flags...), w.base.Commit, change.Tree)
}

// Patch writes the change in the form that git apply takes.
func (w *Workspace) Patch(ctx context.Context, change Change, out io.Writer) error {
	edits, err := w.between(ctx, w.base.Commit, change.Tree)
	if err != nil {
		return err
	}
	flags := []string{"--patch", "--binary"}
	if linkBecomesFolder(edits) { // git apply would not see that a link which is renamed makes way
		flags = append(flags, "--no-renames")
	}
	git := w.git()
	git.stdout = out
	_, err = git.run(ctx, w.diff(change, flags...)...)
	return err
}

func linkBecomesFolder(edits []Edit) bool {
	const link = "120000"
	links := map[string]bool{}
	for _, e := range edits { // a link comes before what is in the folder of its name
		links[e.Path] = e.Old.Mode == link
		for dir := path.Dir(e.Path); dir != "."; dir = path.Dir(dir) {
			if links[dir] {
				return true
			}
		}
	}
	return false
}

// Bundle writes the change as a git bundle that needs the base's Root.
func (w *Workspace) Bundle(ctx context.Context, change Change, out io.Writer) error {
	const ref = "refs/heads/change"
	if err := os.WriteFile(filepath.Join(w.own, ref), []byte(change.Commit+"\n"), 0o666); err != nil {
		return err
	}
	git := w.git()
	git.stdout = out
	_, err := git.run(ctx, "bundle", "create", "--quiet", "-", ref, "^"+w.base.Root())
	return err
}

// Restore takes in the change from a file that Bundle wrote, which must hold that tree.
func (w *Workspace) Restore(ctx context.Context, bundle, tree string) (Change, error) {
	heads, err := w.git().run(ctx, "bundle", "unbundle", bundle)
	if said(err, "lacks these prerequisite") {
		return Change{}, fmt.Errorf("the clone cannot take the bundle in: %w that this needs", ErrNoCommit)
	} else if err != nil {
		return Change{}, err
	}
	commit, _, _ := strings.Cut(heads, " ")
	held, err := w.TreeOf(ctx, commit)
	if err == nil && held != tree {
		err = fmt.Errorf("the bundle holds tree %s, not %s", held, tree)
	}
	return Change{Commit: commit, Tree: tree}, err
}

// A Conflict lists the files that two sides changed in ways that do not combine.
type Conflict []string

func (c Conflict) Error() string {
	const named = 10
	if len(c) > named {
		return fmt.Sprintf("conflicts in %q and %d more files", []string(c[:named]), len(c)-named)
	}
	return fmt.Sprintf("conflicts in %q", []string(c))
}

// Carry returns the tree of onto with the difference between from and to added.
// Each is a commit or a tree. The error is a Conflict if they do not combine,
// and the tree then has conflict markers.
func (w *Workspace) Carry(ctx context.Context, from, to, onto string) (string, error) {
	// Before 2.40, git can be told the common ancestor only by way of commits.
	root, err := w.git().run(ctx, "commit-tree", "-m", "from", from+"^{tree}")
	if err != nil {
		return "", err
	}
	sides := []string{onto, to}
	for i, side := range sides {
		if sides[i], err = w.git().run(ctx, "commit-tree", "-m", "side", "-p", root, side+"^{tree}"); err != nil {
			return "", err
		}
	}
	return w.merge(ctx, sides[0], sides[1])
}

// merge returns the tree that merging two commits gives, and errors as Carry does.
func (w *Workspace) merge(ctx context.Context, ours, theirs string) (string, error) {
	var out strings.Builder
	git := w.git()
	git.stdout = &out
	_, err := git.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	fields := strings.Split(strings.TrimRight(out.String(), "\x00"), "\x00")
	if exitedWithOne(err) && fields[0] != "" {
		return fields[0], Conflict(fields[1:])
	}
	if said(err, "usage: git merge-tree") {
		// Another worker may have a newer git.
		err = errors.New("moving a change to a new base needs git 2.38 or later on the worker")
		err = troubleError{Unexplained, err}
	}
	return fields[0], err
}
