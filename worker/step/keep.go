package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/side"
)

// A keeper makes stored changes of what is in a step's workspace.
type keeper struct {
	step      step
	at        side.Place
	start     git.Change     // that the step began with
	leftovers []git.Leftover // of earlier runs
}

// A kept is what a run has left.
type kept struct {
	change  check.Inspected  // zero unless the agent's last state was stored
	stored  *messages.Change // that state or else the last before it; nil if it is the base's
	flags   []messages.Flag
	leftOut *messages.LeftOut
}

// keep captures the worktree, stores the change and flags it. It goes on when the
// run is stopped. After an error the run has left latest, the last change before.
func (k keeper) keep(tree *git.Worktree, latest *messages.Change) (kept, error) {
	ctx := k.step.lease.Life()
	work := kept{stored: latest}
	var secrets git.Redactor
	if known := k.at.Log.Secrets(); len(known) > 0 {
		secrets = known
	}
	change, left, err := tree.Capture(ctx, secrets)
	if err == nil {
		var own kept
		if own, err = k.save(ctx, change, 0); err == nil {
			work = own
		}
	}
	if work.stored != nil {
		work.flags = work.stored.Flags
	}
	inSubmodules, unread := tree.SubmoduleEdits(ctx)
	for _, l := range inSubmodules {
		_, _ = io.WriteString(k.at.Log, l.Patch) // it is stored too
	}
	left = append(left, inSubmodules...)
	var unkept error
	work.leftOut, unkept = k.keepLeftOut(ctx, work.change.Change, left)
	// A pull request may have the task's change, and a rework of it need not add to that.
	if err == nil && work.leftOut != nil && work.stored == nil && (len(left) > 0 || k.step.PullBranch == "") {
		err = nothingKept(work.leftOut)
	}
	inGit, unseen := k.inspectGit(ctx, tree)
	work.flags = slices.Concat(work.flags, inGit)
	return work, errors.Join(err, unread, unkept, unseen)
}

// save stores a captured change without its secrets: the run's last, or a checkpoint.
func (k keeper) save(ctx context.Context, captured git.Change, checkpoint int) (kept, error) {
	change, leaked, err := k.redact(ctx, captured)
	if err != nil || change.Tree == "" {
		return kept{}, err
	}
	seen, err := check.Inspect(ctx, k.at.Space, change)
	if err != nil {
		return kept{}, err
	}
	leak, err := k.leak(ctx, seen, leaked)
	if err != nil {
		return kept{}, err
	}
	stored := &messages.Change{Run: k.step.Run, Checkpoint: checkpoint}
	return kept{change: seen, stored: stored}, k.store(ctx, seen, stored, leak)
}

// store has a change's patch and bundle stored, and fills in the record that names them.
func (k keeper) store(
	ctx context.Context, change check.Inspected, record *messages.Change, leak []messages.Flag,
) error {
	record.Base, record.Tree, record.Stat = k.at.Base(), change.Tree, statOf(change.Files)
	if root := k.at.Space.Base().Root(); root != record.Base {
		record.Root = root
	}
	record.On = k.step.Ground.Version
	record.Flags = hideInFlags(k.at.Log.Secrets(), slices.Concat(leak, change.Flags))
	var group errgroup.Group
	put := func(kind messages.BlobKind, sum *messages.Sum, write func(context.Context, git.Change, io.Writer) error) {
		group.Go(func() (err error) {
			file := filepath.Join(k.at.Slot.Scratch, string(kind))
			*sum, err = k.step.put(record.Blob(k.step.Task, kind), file, func(out io.Writer) error {
				return write(ctx, change.Change, out)
			})
			return err
		})
	}
	put(messages.BlobPatch, &record.PatchSum, k.at.Space.Patch)
	put(messages.BlobBundle, &record.BundleSum, k.at.Space.Bundle)
	if ids := git.Originals(change.Edits); len(ids) > 0 && record.Checkpoint == 0 {
		put(messages.BlobOriginals, new(messages.Sum), func(ctx context.Context, _ git.Change, out io.Writer) error {
			return k.at.Space.WriteObjects(ctx, ids, out)
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("store the change: %w", err)
	}
	return nil
}

// put has a whole blob stored, by way of a file of that name.
func (s step) put(blob, name string, write func(io.Writer) error) (messages.Sum, error) {
	var sum messages.Summer
	err := withFile(name, func(file *os.File) error {
		// git writes to the file itself, so that a full disk fails it in so many words.
		if err := write(file); err != nil {
			return err
		}
		if _, err := io.Copy(&sum, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
			return err
		}
		_, err := s.lease.Put(blob, file, 0)
		return err
	})
	return sum.Sum(), err
}

func statOf(files []git.FileStat) messages.Stat {
	stat := messages.Stat{Files: len(files)}
	for _, file := range files {
		stat.Added += file.Added
		stat.Removed += file.Removed
		if len(stat.Paths) < messages.MaxStatFiles {
			file.Path = messages.Head(file.Path, maxName)
			stat.Paths = append(stat.Paths, messages.FileStat(file))
		}
	}
	return stat
}

// inspectGit flags the hooks and settings that changed while the agent worked,
// and retires its worktree if any did.
func (k keeper) inspectGit(ctx context.Context, tree *git.Worktree) ([]messages.Flag, error) {
	own, err := tree.Tampered(ctx)
	if err != nil {
		return nil, err
	}
	shared, err := k.at.Slot.Clone.Blame(ctx, k.step.Task)
	if len(own)+len(shared) == 0 {
		return nil, err
	}
	var found check.Findings
	for _, what := range shared {
		found.Add(messages.FlagGitChanged, what+" in the shared clone (now on hold)")
	}
	for _, what := range own {
		found.Add(messages.FlagGitChanged, what)
	}
	flags := found.Flags()
	k.at.Log.Note("%s: %s", flags[0].Name, flags[0].Detail)
	return flags, errors.Join(err, tree.Retire())
}
