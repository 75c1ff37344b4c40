package worker

import (
	"cmp"
	"context"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

const (
	checkpointEvery = time.Minute
	// checkpointLimit ends a checkpoint that something in the worktree holds up.
	checkpointLimit = 5 * time.Minute
)

// checkpoints stores the work in progress whenever it has changed, until stop returns.
func (r *run) checkpoints(ctx context.Context, tree *git.Worktree) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		tick := time.Tick(cmp.Or(r.worker.opts.checkpointEvery, checkpointEvery))
		for n := 1; ; {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
			used, err := r.checkpoint(ctx, tree, n)
			if err != nil && ctx.Err() == nil {
				r.logger.Warn().Err(err).Msg("a checkpoint is left for the next minute")
			}
			if used {
				n++
			}
		}
	}()
	return func() { cancel(); <-done }
}

// checkpoint reports whether it has written to the blobs of number n.
func (r *run) checkpoint(ctx context.Context, tree *git.Worktree, n int) (used bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkpointLimit)
	defer cancel()
	change, err := tree.CaptureLive(ctx)
	if err == nil {
		change, _, err = r.redact(ctx, change)
	}
	if err != nil || change.Tree == "" || r.change != nil && r.change.Tree == change.Tree {
		return false, err
	}
	stored, err := r.store(ctx, change, r.stat(ctx, change), n)
	if err == nil {
		r.change = stored
		r.post(messages.Update{RunID: r.RunID, Type: messages.RunCheckpointed, Checkpoint: stored})
	}
	return true, err
}
