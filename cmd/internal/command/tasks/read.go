package tasks

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/lead/source"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// readingsAtOnce bounds the readings that one command has under way.
const readingsAtOnce = 8

// readProjects has each reading done once, by a worker of its own if the fleet has none.
// A reading that fails has a result too, whose Error says why.
func readProjects(
	ctx context.Context, c *client.Client, workers *host.Workers, needs []source.Need,
) (source.Readings, error) {
	var mu sync.Mutex
	results := source.Readings{}
	return results, workers.IfNeeded(ctx, c, func(own string) error {
		left := map[source.Need]bool{}
		for _, need := range needs {
			if results[need] == nil {
				left[need] = true
			}
		}
		var group errgroup.Group
		group.SetLimit(readingsAtOnce)
		for need := range left {
			group.Go(func() error {
				result, err := c.Read(ctx, need.Request(), own)
				if errors.Is(err, messages.ErrRefused) { // it concerns this project alone
					result, err = &messages.ReadResult{Error: err.Error()}, nil
				}
				mu.Lock()
				defer mu.Unlock()
				results[need] = result
				return err
			})
		}
		return group.Wait()
	})
}
