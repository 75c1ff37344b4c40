package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/stored"
	"github.com/muster/muster/worker/transcript"
	"github.com/muster/muster/worker/wall"
)

// inSlot does the work of a step that takes a slot in one of the project's slots, with a
// log. The place has no workspace yet.
func (s step) inSlot(
	ctx context.Context, work func(side.Place) messages.Update, unstarted func(error) messages.Update,
) messages.Update {
	taken, err := s.worker.Folder.Take(s.Plan.Project, slot.Runs, slot.User{Task: s.Task, Candidate: s.Candidate})
	if err != nil {
		s.restFor(ctx, err)
		return unstarted(err)
	}
	// The last update closes the step's blobs, and may bring the slot's next step.
	defer s.release(taken)
	blob := s.Blobs() + string(messages.BlobLog)
	log, err := transcript.New(filepath.Join(taken.Scratch, "log"), func(file *os.File, offset int64) (int64, error) {
		return s.lease.Put(blob, file, offset)
	})
	if err != nil {
		s.restFor(ctx, err)
		return unstarted(err)
	}
	log.Learn(s.secrets())
	at := s.placeIn(taken, log)
	last := s.surrounded(at, work(at))
	hide(log.Secrets(), &last)
	if last.Result.LogSum, err = log.Close(); err != nil {
		s.logger.Warn().Err(err).Msg("the log is incomplete")
	}
	return last
}

func (s step) placeIn(taken *slot.Slot, log *transcript.Log) side.Place {
	home := side.Continued
	if s.Session == "" && s.Run <= max(1, s.Candidate) { // candidates start in their order
		home = side.Fresh
	}
	return side.Place{
		Candidate: s.Candidate, Home: home,
		Task: s.Task, Run: s.Run, Plan: s.Plan, Slot: taken, Log: log, Blocked: new(wall.Blocked),
		Unreviewed: s.PullBranch != "", Granted: s.Secrets && s.Kind == messages.StepCheck,
	}
}

// surrounded adds to a step's result what its commands were refused, and what was left open to them.
func (s step) surrounded(at side.Place, u messages.Update) messages.Update {
	secrets := at.Log.Secrets()
	// A name that a command asks for may be made of a secret.
	u.Result.Blocked = slices.DeleteFunc(slices.Clone(at.Blocked.List()), func(host string) bool {
		return slices.ContainsFunc(secrets, func(secret []byte) bool { return strings.Contains(host, strings.ToLower(string(secret))) })
	})
	u.Result.Sandbox = s.worker.Host.Shortfall()
	return u
}

// blame makes the task answer for any change to the clone's hooks and settings,
// since setup and the check run its code too. unready is what kept the step from
// starting, if anything did: a task that has only met a hold is not to blame for it.
func (s step) blame(taken *slot.Slot, unready error) {
	if taken.Clone == nil || git.TroubleOf(unready) == git.HostUnfit {
		return
	}
	if _, err := taken.Clone.Blame(s.lease.Life(), s.Task); err != nil {
		s.logger.Warn().Err(err).Msg("the shared clone cannot be inspected")
	}
}

func (s step) release(taken *slot.Slot) {
	if err := taken.Release(); err != nil {
		s.logger.Error().Err(err).Msg("a slot's temporary files cannot be removed")
	}
}

// mending calls try, and once more with a new clone if it finds the clone damaged.
func mending[T any](s step, taken *slot.Slot, try func() (T, error)) (T, error) {
	result, err := try()
	if s.discardIfDamaged(taken, err) {
		return try()
	}
	return result, err
}

// discardIfDamaged reports whether err says that the clone is damaged, and the clone is gone.
func (s step) discardIfDamaged(taken *slot.Slot, err error) bool {
	if git.TroubleOf(err) != git.CloneDamaged {
		return false
	}
	s.logger.Warn().Str("error", s.secrets().Hide(err.Error())).Msg("discarding a damaged clone")
	return taken.DiscardClone()
}

// A source is what a run or a check works on.
type source struct {
	check.Checker                 // has the place, with its workspace, and the recipe
	head          git.Change      // the work so far; with none, it has only the base's commit
	conflicts     git.Conflict    // that moving the earlier work left
	ground        messages.Ground // the other tasks' work under it
}

// fetch settles the base and the recipe, and restores the earlier work, which it moves if it is told to.
func (s step) fetch(ctx context.Context, at side.Place) (source, error) {
	p, clone := s.Plan.Project, at.Slot.Clone
	if err := clone.Guard(ctx, s.Task, s.Kept); err != nil {
		return source{}, err
	}
	branch := git.Source{Repo: p.Repo, Branch: s.branch(), Commit: p.Commit}
	base, now, err := s.fetchBase(ctx, at, branch)
	if err == nil {
		at, err = s.open(ctx, at, base)
	}
	var src source
	if err == nil {
		src.ground, err = s.remote().Ground(ctx, s.Ground)
	}
	if err == nil && now {
		err = s.changes(at).Stack(ctx, src.ground)
	}
	if err != nil {
		return source{}, err
	}
	if s.From != nil {
		src.head, src.conflicts, err = s.resume(ctx, at, now)
	}
	if err != nil && s.From.Foreign != "" {
		return source{}, fmt.Errorf("restore the work that the task was given: %w", err)
	} else if err != nil {
		return source{}, fmt.Errorf("restore the work of run %d: %w", s.From.Run, err)
	}
	if src, err = s.takeInPull(ctx, at, src); err != nil {
		return source{}, fmt.Errorf("merge the pull request: %w", err)
	}
	src.head = cmp.Or(src.head, git.Change{Commit: at.Base()})
	at.Unreviewed = at.Unreviewed || at.Base() != at.Space.Base().Root()
	src.Checker, err = s.checker(ctx, at)
	return src, err
}

// resume takes the earlier work into the workspace: onto its base if it moves, and else with its own.
func (s step) resume(ctx context.Context, at side.Place, moves bool) (git.Change, git.Conflict, error) {
	if moves {
		return s.carry(ctx, at, s.From)
	}
	change, err := s.changes(at).Restore(ctx, s.Task, s.From)
	switch {
	case err != nil:
	case s.From.Root != "":
		err = at.Space.StandOn(ctx, s.From.Root, s.From.Base)
	case s.From.Foreign != "": // its commit may have any parents, and any history
		change, err = at.Space.Commit(ctx, change.Tree)
	}
	return change, nil, err
}

// open gives the place a workspace on a base, with its submodules and LFS files.
func (s step) open(ctx context.Context, at side.Place, base git.Base) (side.Place, error) {
	base, err := at.Slot.Clone.Complete(ctx, s.Plan.Project.Repo, base)
	if err != nil {
		return at, err
	}
	base = at.Slot.Clone.Named(ctx, s.Plan.Project.Repo, s.branch(), base)
	at.Space, err = git.Open(at.Slot.Dir, base)
	return at, err
}

// checker finds the recipe at the base of the place's workspace.
func (s step) checker(ctx context.Context, at side.Place) (check.Checker, error) {
	s.worker.Host.Examine(ctx, at)
	recipe, err := s.recipes.At(ctx, at.Space, s.Plan.Project)
	return check.Checker{Host: s.worker.Host, Place: at, Recipe: recipe, CPU: s.cpu}, err
}

func (s step) changes(at side.Place) stored.Changes {
	return stored.Changes{
		Store: s.lease, Repo: s.Plan.Project.Repo, Clone: at.Slot.Clone, Space: at.Space, Scratch: at.Slot.Scratch,
	}
}

// carry moves one of the task's changes onto the workspace's base. It is the zero Change if the base has all of it.
func (s step) carry(ctx context.Context, at side.Place, from *messages.Change) (git.Change, git.Conflict, error) {
	var conflicts git.Conflict
	tree, err := s.changes(at).Carry(ctx, s.Task, from, at.Base())
	if err != nil && !errors.As(err, &conflicts) {
		return git.Change{}, nil, err
	}
	change, err := at.Space.Commit(ctx, tree)
	return change, conflicts, err
}

// withFile creates a file for use, and closes it afterwards. It does not write
// over one of that name, which may still be on its way to the store.
func withFile(name string, use func(*os.File) error) error {
	if err := os.RemoveAll(name); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}
