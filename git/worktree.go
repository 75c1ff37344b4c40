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

	"golang.org/x/sys/unix"
)

// Spoiled is the key of a setup that has to run again.
const Spoiled = "spoiled"

// A Worktree is a folder that is used again and again. A run finds a small
// repository of its own there, which muster writes, and reads only in Tampered.
type Worktree struct {
	Dir string

	space      *Workspace
	inv        inventory
	surveyed   stamps // until Reset
	submodules []submodule
	handed     []watched
	local      []string // the person's own files, which no change adds
}

func (t *Worktree) index() string     { return t.Dir + ".index" }
func (t *Worktree) inventory() string { return inventoryOf(t.Dir) }

func inventoryOf(dir string) string { return dir + ".inventory" }

// git returns a command on the worktree's files, with one of muster's own indexes.
func (t *Worktree) git(index string, paths []string) command {
	return t.space.base.lfs.filter(t.rawGit(index, paths))
}

// rawGit is git with no filter, which takes an LFS file as a plain one.
func (t *Worktree) rawGit(index string, paths []string) command {
	git := inRepository(t.space.own)
	git.dir, git.env = t.Dir, append(git.env, "GIT_WORK_TREE="+t.Dir, "GIT_INDEX_FILE="+index)
	git.settings = []string{"checkout.workers=0", "core.safecrlf=false"}
	if paths != nil {
		git.stdin = nulList(paths)
	}
	return git
}

// Reset makes the worktree a checkout of commit with nothing of an earlier run
// in it. What Keep kept under the key setup stays too, if nobody has touched
// it; otherwise the result is false, and setup has to run. The empty key stands
// for no setup.
func (t *Worktree) Reset(ctx context.Context, commit, setup string) (ready bool, err error) {
	if err := t.space.disarm(ctx); err != nil {
		return false, err
	}
	if t.submodules, err = t.space.submodulesAt(ctx, commit); err != nil {
		return false, err
	}
	try := func() error {
		now := t.surveyed
		t.surveyed = nil
		if err := t.reset(ctx, commit, t.key(setup), now); err != nil {
			return err
		}
		if t.inv.Setup != t.key(setup) {
			if err := t.populate(ctx); err != nil {
				return err
			}
			if setup == "" {
				return t.keep(ctx, setup)
			}
		}
		return t.handOver(ctx)
	}
	if err = try(); err != nil && ctx.Err() == nil {
		// Whatever a run or a crash did to the worktree, a new one cures it.
		t.inv = inventory{}
		err = try()
	}
	if err != nil {
		return false, fmt.Errorf("prepare the worktree: %w", err)
	}
	return t.inv.Setup == t.key(setup), nil
}

// key adds the submodules to the key of a setup, since their files are kept as its are.
func (t *Worktree) key(setup string) string {
	for _, sub := range t.submodules {
		setup += "\x00" + sub.path + "\x00" + sub.commit
	}
	return setup
}

func (t *Worktree) reset(ctx context.Context, commit, setup string, now stamps) error {
	// Until the inventory is saved again, the worktree counts as lost.
	lost := []string{t.inventory(), t.index() + ".lock"}
	if t.inv.Commit == "" {
		lost = append(lost, t.index(), t.Dir)
	}
	for _, name := range lost {
		if err := Discard(name); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(t.Dir, 0o777), os.Chmod(t.Dir, 0o755)); err != nil { // which no stamp has
		return err
	}
	if t.inv.Setup != "" && (t.inv.Setup != setup || !t.inv.setupIntact(now)) {
		for name := range t.inv.Origins {
			t.inv.Stamps.replace(name, stamp{})
		}
		t.inv = inventory{Stamps: t.inv.Stamps}
	}
	missing, err := t.scrub(now)
	if err != nil {
		return err
	}
	if t.inv.Commit == commit {
		t.inv.Stamps.renew(now)
		return t.restore(ctx, missing)
	}
	if err := t.move(ctx, commit, missing); err != nil || t.inv.Setup != Spoiled {
		return err
	}
	if now, err = scan(t.Dir, nil); err != nil {
		return err
	}
	return t.reset(ctx, commit, setup, now)
}

// scrub removes all that differs from the inventory, and returns the paths
// that the worktree then lacks.
func (t *Worktree) scrub(now stamps) (missing []string, err error) {
	foreign := map[string]bool{}
	for _, d := range now.since(t.inv.Stamps) {
		if d.is.is(unix.S_IFDIR) && d.was.is(unix.S_IFDIR) {
			if err := os.Chmod(filepath.Join(t.Dir, d.name), fs.FileMode(d.was.Mode).Perm()); err != nil {
				return nil, err
			}
			continue
		}
		if d.is.exists() {
			foreign[d.name] = true
		}
		if d.was.exists() {
			missing = append(missing, d.name)
		}
	}
	for name := range foreign {
		if foreign[path.Dir(name)] {
			continue
		}
		if err := RemoveAll(filepath.Join(t.Dir, name)); err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// restore checks the missing paths out again.
func (t *Worktree) restore(ctx context.Context, missing []string) error {
	var files []string
	for _, name := range missing {
		if !t.inv.Stamps.at(name).is(unix.S_IFDIR) {
			files = append(files, name)
		} else if err := os.MkdirAll(filepath.Join(t.Dir, name), 0o777); err != nil {
			return err
		}
	}
	if len(files) > 0 {
		if _, err := t.git(t.index(), files).run(ctx, "checkout-index", "--index", "--force", "-z", "--stdin"); err != nil {
			return err
		}
	}
	for _, name := range missing {
		is, err := lstamp(filepath.Join(t.Dir, name))
		if err != nil {
			return err
		}
		t.inv.Stamps.replace(name, is)
	}
	return nil
}

// move checks out another commit. The setup is spoiled if that commit tracks
// something where setup wrote.
func (t *Worktree) move(ctx context.Context, commit string, missing []string) error {
	if !t.advance(ctx, commit, missing) {
		if _, err := t.git(t.index(), nil).run(ctx, "read-tree", "--reset", "-u", commit); err != nil {
			return err
		}
	}
	now, err := (&scanner{saved: t.inv.Stamps, replaced: true}).scan(t.Dir)
	if err != nil {
		return err
	}
	// git leaves a file alone if only its attributes have changed, where a fresh clone would convert it.
	converts := func(d difference) bool { return isAttributes(d.name) }
	if t.inv.Commit != "" && slices.ContainsFunc(now.since(t.inv.Stamps), converts) {
		return errors.New("a .gitattributes has changed")
	}
	intact := t.inv.setupIntact(now)
	for dir, l := range now {
		if t.inv.Origins[dir] != checkedOut {
			intact = intact && !slices.ContainsFunc(l.Names, func(name string) bool { return t.inv.Origins[path.Join(dir, name)] == checkedOut })
		}
	}
	if !intact {
		t.inv.Setup = Spoiled
	}
	t.inv.Commit, t.inv.Stamps = commit, now
	return nil
}

// advance is the quick way to another commit, by which git looks only at the files that differ.
// It fails if a file of setup's is in the way, or a missing one was a change's, whose objects are gone.
func (t *Worktree) advance(ctx context.Context, commit string, missing []string) bool {
	if t.inv.Commit == "" || t.restore(ctx, missing) != nil {
		return false
	}
	_, err := t.git(t.index(), nil).run(ctx, "read-tree", "-m", "-u", commit)
	return err == nil
}

// Keep takes all that was written since Reset as the work of setup. It is left
// out of captures, and stays for as long as Reset is given the same key.
func (t *Worktree) Keep(ctx context.Context, setup string) error {
	if err := t.keep(ctx, setup); err != nil {
		return fmt.Errorf("record what setup made: %w", err)
	}
	return nil
}

func (t *Worktree) keep(ctx context.Context, setup string) error {
	now, err := scan(t.Dir, nil)
	if err != nil {
		return err
	}
	origins, altered := map[string]origin{}, false
	for _, d := range now.since(t.inv.Stamps) {
		if !d.was.exists() {
			origins[d.name] = madeBySetup
		} else if d.is.exists() && !d.is.is(unix.S_IFDIR) {
			origins[d.name], altered = alteredBySetup, true
		}
	}
	if altered {
		// A lock file that was written again with the same content must not spoil the setup at the next move.
		if _, err := t.git(t.index(), nil).run(ctx, "update-index", "-q", "--refresh"); err != nil {
			return err
		}
	}
	t.inv.Setup, t.inv.Stamps, t.inv.Origins = t.key(setup), now, origins
	return t.handOver(ctx)
}
