package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// A watched is a git directory as it was handed to a run.
type watched struct {
	dir, config string
	given       fingerprint
}

func watch(ctx context.Context, dir, config string) (watched, error) {
	given, err := takeFingerprint(ctx, dir, config)
	return watched{dir, config, given}, err
}

func (w watched) changes(ctx context.Context) ([]string, error) {
	now, err := takeFingerprint(ctx, w.dir, w.config)
	return now.since(w.given), err
}

// Tampered names the hooks and settings that have changed since the worktree
// was handed over, in its git directories and in muster's own beside them.
// Those that are known to be harmless are left out.
func (t *Worktree) Tampered(ctx context.Context) ([]string, error) {
	t.space.mu.Lock()
	all := slices.Clone(t.space.disarmed)
	t.space.mu.Unlock()
	for _, w := range t.handed {
		changes, err := w.changes(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// Retire removes the worktree, with all that setup made in it.
func (t *Worktree) Retire() error {
	return errors.Join(Discard(t.inventory()), Discard(t.Dir))
}

// disarm rids muster's own git directory of the hooks and settings that a run
// has put there, which it can where no sandbox is in force.
func (w *Workspace) disarm(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	changes, err := w.asOpened.changes(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(changes, replaced) {
		return errors.New("muster's own git directory was replaced")
	}
	if len(changes) == 0 {
		return os.RemoveAll(filepath.Join(w.own, "config")) // even a harmless setting changes what is captured
	}
	w.disarmed = append(w.disarmed, changes...)
	for _, name := range append([]string{"config", "hooks", "info", "objects/info"}, steering...) {
		if err := RemoveAll(filepath.Join(w.own, name)); err != nil {
			return err
		}
	}
	return w.layOut()
}
