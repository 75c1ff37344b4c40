package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Forget rids an idle workspace's folder of all that its last use made: the change,
// and what differs from the base and from setup's work in the worktrees of those
// names. They stay warm, since the next Reset checks out only what is then missing.
func Forget(ctx context.Context, dir string, worktrees ...string) (err error) {
	w := &Workspace{dir: dir, own: filepath.Join(dir, "git")}
	for _, name := range worktrees {
		t := w.Worktree(TakeSurvey(filepath.Join(dir, name)))
		if t.forget(ctx) != nil {
			err = errors.Join(err, t.Retire())
		}
	}
	return errors.Join(err, RemoveAll(w.own))
}

func (t *Worktree) forget(ctx context.Context) error {
	if t.inv.Commit == "" || t.inv.Setup == Spoiled {
		return errors.New("nothing in it is known to be the base's")
	}
	_, err := t.scrub(t.surveyed)
	if err = errors.Join(err, RemoveAll(filepath.Join(t.Dir, ".git"))); err != nil || t.inv.Commit == t.inv.Base {
		return err
	}
	// No setting that a run has left is to steer git.
	if err := os.RemoveAll(filepath.Join(t.space.own, "config")); err != nil {
		return err
	}
	changed, err := t.space.git().run(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", t.inv.Base, t.inv.Commit)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range strings.FieldsFuncSeq(changed, func(r rune) bool { return r == 0 }) {
		err = errors.Join(err, root.RemoveAll(name))
	}
	return err
}
