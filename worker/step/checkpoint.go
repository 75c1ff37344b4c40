package step

import (
	"context"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// checkpointLimit ends a checkpoint that something in the worktree holds up.
const checkpointLimit = 5 * time.Minute

// startCheckpoints stores the work in progress whenever it has changed, until stop
// is called. That returns the latest stored change: a checkpoint, the earlier work or nil.
func (k keeper) startCheckpoints(ctx context.Context, tree *git.Worktree) (stop func() *messages.Change) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan *messages.Change, 1)
	go func() { done <- k.checkpoints(ctx, tree) }()
	return func() *messages.Change {
		cancel()
		return <-done
	}
}

func (k keeper) checkpoints(ctx context.Context, tree *git.Worktree) *messages.Change {
	s := k.step
	latest, seen, number := s.From, "", 0 // seen is the tree of latest, with its secrets
	if latest != nil {
		seen = latest.Tree
	}
	for tick := time.Tick(s.worker.Pace.Checkpoint); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return latest
		}
		limited, cancel := context.WithTimeout(ctx, checkpointLimit)
		change, err := tree.CaptureLive(limited)
		var work kept
		if err == nil && change.Tree != "" && change.Tree != seen {
			number++ // also after a failure, which may have written to this number's blobs
			work, err = k.save(limited, change, number)
		}
		cancel()
		if err != nil && ctx.Err() == nil {
			s.logger.Warn().Err(err).Msg("a checkpoint is left for the next minute")
		}
		if err == nil && work.stored != nil {
			latest, seen = work.stored, change.Tree
			s.post(k.at.Log, messages.Update{StepID: s.StepID, Kind: s.Kind, Checkpoint: latest})
		}
	}
}
