package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A shelf is work that a run committed or stashed, and that is not checked out.
type shelf struct {
	where    string // such as "on the branch fix"
	from, to string // commits or trees of the workspace
}

// maxShelves is the most stashes and branches of one run that are looked at.
const maxShelves = 32

var (
	objectID   = regexp.MustCompile(`^[0-9a-f]{40}$`)
	objectFile = regexp.MustCompile(`^objects/([0-9a-f]{2}/[0-9a-f]{38}|pack/pack-[0-9a-f]{40}\.(pack|idx))$`)
)

// A tip is a commit that the run's repository has a name for.
type tip struct {
	where, commit string
	stash         bool
	folder        string // where it is checked out, if the files there count too
}

// readTips returns the commit that is checked out, and the others that are named. It reads the
// files itself, since git would obey the run's settings there. folders are those of linked worktrees.
func readTips(root *os.Root, folders map[string]string) (head string, tips []tip) {
	line := func(name string) string { return strings.TrimSpace(string(readPlain(root, name))) }
	refs := map[string]string{}
	for entry := range strings.Lines(line("packed-refs")) {
		id, name, _ := strings.Cut(strings.TrimSpace(entry), " ")
		refs[name] = id
	}
	_ = fs.WalkDir(root.FS(), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			refs[name] = line(name)
		}
		return nil // what cannot be read holds nothing to save
	})
	resolve := func(name string) string { return cmp.Or(refs[strings.TrimPrefix(line(name), "ref: ")], line(name)) }
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		commit := resolve("worktrees/" + name + "/HEAD")
		tips = append(tips, tip{where: "in the worktree " + folders[name], commit: commit, folder: folders[name]})
	}
	for entry := range strings.Lines(line("logs/refs/stash")) {
		if fields := strings.Fields(entry); len(fields) > 1 {
			tips = append(tips, tip{where: "in a stash", commit: fields[1], stash: true})
		}
	}
	made, left := readReflog(line("logs/HEAD"))
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if branch, is := strings.CutPrefix(name, "refs/heads/"); is {
			tips = append(tips, tip{where: "on the branch " + branch, commit: refs[name]})
		} else if tag, is := strings.CutPrefix(name, "refs/tags/"); is && made[refs[name]] {
			tips = append(tips, tip{where: "under the tag " + tag, commit: refs[name]})
		}
	}
	others, _ := fs.Glob(root.FS(), "worktrees/*/HEAD") // the pattern is well formed
	for _, name := range others {
		tips = append(tips, tip{where: "in another worktree", commit: line(name)})
	}
	return resolve("HEAD"), append(tips, left...)
}

// readReflog returns the commits that a run made, and those that it left on a detached HEAD for another place.
func readReflog(reflog string) (made map[string]bool, tips []tip) {
	made = map[string]bool{}
	for entry := range strings.Lines(reflog) {
		moves, message, _ := strings.Cut(entry, "\t")
		switch ids := strings.Fields(moves); {
		case len(ids) < 2:
		case strings.HasPrefix(message, "commit"):
			made[ids[1]] = true
		case made[ids[0]] && strings.HasPrefix(message, "checkout: moving from "+ids[0]):
			tips = append(tips, tip{where: "on a detached HEAD", commit: ids[0]})
		}
	}
	return made, tips
}

// shelves returns what the run left in stashes, in other worktrees and on other branches.
func (t *Worktree) shelves(ctx context.Context) (shelves []shelf, err error) {
	root, err := t.openLent()
	if err != nil {
		return nil, nil // the run has removed them
	}
	defer root.Close()
	head, tips := readTips(root, t.linked())
	seen := map[string]bool{head: true, t.inv.Commit: true}
	tips = slices.DeleteFunc(tips, func(tip tip) bool {
		known := seen[tip.commit] && tip.folder == "" || !objectID.MatchString(tip.commit)
		seen[tip.commit] = true
		return known
	})
	if len(tips) == 0 {
		return nil, nil
	}
	if err := t.takeObjects(root); err != nil {
		return nil, err
	}
	for _, tip := range tips[:min(len(tips), maxShelves)] {
		s, err := t.shelfOf(ctx, tip, head)
		if ctx.Err() != nil || TroubleOf(err) == HostUnfit {
			return nil, err
		}
		if err == nil && s.from != s.to { // else the run has damaged its repository, or merged the branch
			shelves = append(shelves, s)
		}
	}
	return shelves, nil
}

// takeObjects copies the run's objects into the workspace. Borrowing them would follow the
// run's links and alternates to any repository that the worker can read.
func (t *Worktree) takeObjects(root *os.Root) error {
	return fs.WalkDir(root.FS(), "objects", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !objectFile.MatchString(name) {
			return nil //nolint:nilerr // as in readTips
		}
		to := filepath.Join(t.space.shelved(), strings.TrimPrefix(name, "objects/"))
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		file, err := os.Create(to)
		if err != nil {
			return err
		}
		return errors.Join(copyPlain(file, root, name, math.MaxInt64), file.Close())
	})
}

// shelved is the folder of a run's own objects. Their names may lie, so only shelfOf reads them.
func (w *Workspace) shelved() string { return filepath.Join(w.own, "shelved") }

// shelfOf works out what a tip adds, and brings both sides of that into the workspace.
func (t *Worktree) shelfOf(ctx context.Context, tip tip, head string) (s shelf, err error) {
	git := t.space.git()
	git.env = append(git.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(t.space.shelved()))
	s = shelf{where: tip.where, to: tip.commit}
	if !objectID.MatchString(head) {
		head = t.inv.Commit
	}
	if tip.stash {
		s.from, err = git.run(ctx, "rev-parse", "--verify", tip.commit+"^1")
	} else if s.from, err = git.run(ctx, "merge-base", tip.commit, head, t.inv.Commit); exitedWithOne(err) {
		s.from, err = t.inv.Commit, nil // a branch with a history of its own
	}
	if err != nil || s.from == s.to && tip.folder == "" {
		return s, err
	}
	switch err = t.space.takeIn(ctx, git, tip.commit, t.inv.Commit); {
	case err == nil && tip.stash:
		s.to, err = t.space.withUntracked(ctx, tip.commit)
	case err == nil && tip.folder != "":
		s.to, err = t.withFilesIn(ctx, tip.folder, tip.commit)
	}
	return s, err
}

// withUntracked returns a stash together with its untracked files, which it keeps in a third parent.
func (w *Workspace) withUntracked(ctx context.Context, stash string) (string, error) {
	untracked, err := w.git().run(ctx, "ls-tree", "-r", "-z", stash+"^3")
	if err != nil || untracked == "" {
		return stash, context.Cause(ctx)
	}
	whole, err := w.amend(ctx, stash, strings.Split(strings.TrimSuffix(untracked, "\x00"), "\x00"))
	return whole.Commit, err
}

// takeIn copies what a commit has beyond another by way of a pack, which names each object after its content.
func (w *Workspace) takeIn(ctx context.Context, from command, commit, have string) error {
	pack, err := os.Create(filepath.Join(w.own, "shelved.pack"))
	if err != nil {
		return err
	}
	defer pack.Close()
	from.stdin, from.stdout = strings.NewReader(commit+"\n^"+have+"\n"), pack
	if _, err := from.run(ctx, "pack-objects", "--revs", "--quiet", "--stdout"); err != nil {
		return err
	}
	if _, err := pack.Seek(0, 0); err != nil {
		return err
	}
	into := w.git()
	into.stdin = pack
	_, err = into.run(ctx, "unpack-objects", "-q", "--strict")
	return err
}
