package worker

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/slot"
)

// forget removes the files and the agents' homes of the tasks that the lead says are closed, until ctx ends.
func forget(ctx context.Context, folder *slot.Folder, closed <-chan []string, log zerolog.Logger) {
	for {
		select {
		case tasks := <-closed:
			// It is not cut short, since a worktree that it leaves half done is lost.
			err := folder.Forget(tasks, func(dir string) error { return side.Forget(context.WithoutCancel(ctx), dir) })
			if err != nil {
				log.Warn().Err(err).Msg("a closed task's files cannot be removed")
			}
		case <-ctx.Done():
			return
		}
	}
}
