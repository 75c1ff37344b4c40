package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// RunIdentity is the part of git's settings that lets a run commit.
const RunIdentity = "[user]\n\tname = " + authorName + "\n\temail = " + authorEmail + "\n"

const config = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tlogallrefupdates = true\n" + RunIdentity

// ownerConfig keeps git from comparing the owners of files, where the sandbox shows root's as another user's.
// git diff-index and git apply --index would take every file for edited.
func ownerConfig() string {
	if os.Geteuid() != 0 {
		return ""
	}
	return "[core]\n\tcheckstat = minimal\n"
}

var patternSyntax = regexp.MustCompile(`[\\*?\[ ]`)

// handOver gives the worktree a new repository, and saves the inventory.
func (t *Worktree) handOver(ctx context.Context) error {
	var exclude []string
	for name, origin := range t.inv.Origins {
		if origin == madeBySetup && t.inv.Origins[path.Dir(name)] == checkedOut {
			exclude = append(exclude, "/"+patternSyntax.ReplaceAllString(name, `\$0`)+"\n")
		}
	}
	slices.Sort(exclude)
	dir := filepath.Join(t.Dir, ".git")
	if err := RemoveAll(dir); err != nil {
		return err
	}
	t.handed = nil
	err := t.lend(ctx, dir, t.index(), t.space.base.lfs, map[string]string{
		"packed-refs":  t.space.base.refs(),
		"info/exclude": strings.Join(exclude, ""),
		branch:         t.inv.Commit + "\n",
	})
	if err != nil {
		return err
	}
	for n, sub := range t.submodules {
		if err := t.lend(ctx, t.moduleDir(n), t.moduleIndex(n), sub.lfs, map[string]string{branch: sub.commit + "\n"}); err != nil {
			return err
		}
	}
	t.inv.Base = t.space.base.Root()
	return t.inv.save(t.inventory())
}

// lend writes a git directory for a run, and watches it.
func (t *Worktree) lend(ctx context.Context, dir, index string, lfs *lfsStore, files map[string]string) error {
	files["config"], files["shallow"] = config+ownerConfig()+lfs.config(), t.space.base.shallow
	files["objects/info/alternates"] = filepath.Join(t.space.own, "objects") + "\n" + lfs.alternate()
	if err := writeRepository(dir, files); err != nil {
		return err
	}
	if err := copyIndex(index, filepath.Join(dir, "index")); err != nil {
		return err
	}
	given, err := watch(ctx, dir, files["config"])
	t.handed = append(t.handed, given)
	return err
}
