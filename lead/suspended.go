package lead

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
)

// probeEvery is how often the lead looks for the silent workers of commands, and how long it waits for the server.
const probeEvery = time.Second

// commandWorkers tells a command that is suspended from one that has ended. Both
// are silent, but only the first keeps the steps of the worker that it brought.
type commandWorkers struct {
	nc    *nats.Conn
	loop  inputs
	lives func(worker string) (lives, known bool)

	mu           sync.Mutex
	disconnected []string
}

// ended returns the test for the state's Expire. silent lists the workers that are past their lease.
func (c *commandWorkers) ended(silent []string) func(worker string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	disconnected := c.disconnected
	c.disconnected = nil
	return func(worker string) bool {
		if lives, known := c.lives(worker); known {
			return !lives
		}
		return slices.Contains(silent, worker) && slices.Contains(disconnected, worker)
	}
}

// run asks the server whether each silent worker still subscribes to its orders.
func (c *commandWorkers) run(ctx context.Context) error {
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		var silent []string
		if err := c.loop.Read(ctx, func(m *state.Machine) { silent = m.Leases.Suspended() }); err != nil {
			return err
		}
		var probes sync.WaitGroup
		for _, worker := range silent {
			probes.Go(func() { c.probe(ctx, worker) })
		}
		probes.Wait()
	}
}

// probe sends orders for no session, which a worker ignores and does not answer.
func (c *commandWorkers) probe(ctx context.Context, worker string) {
	ctx, cancel := context.WithTimeout(ctx, probeEvery)
	defer cancel()
	_, err := c.nc.RequestWithContext(ctx, messages.SubjectAssign.Of(worker), messages.Encode(messages.Orders{}))
	if errors.Is(err, nats.ErrNoResponders) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.disconnected = append(c.disconnected, worker)
	}
}
