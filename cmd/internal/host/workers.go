// Package host runs a lead or a worker inside a command's own process.
package host

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker"
)

// Workers starts workers in this process, confined as --sandbox says.
type Workers struct {
	streams *cli.Streams
	fleet   *connect.Fleet
	sandbox string
}

// NewWorkers returns Workers for that fleet.
func NewWorkers(streams *cli.Streams, fleet *connect.Fleet) *Workers {
	return &Workers{streams: streams, fleet: fleet}
}

// IfNeeded calls do with "", which leaves the work to the fleet. If the lead
// has no worker for it, IfNeeded brings one and calls do again with its name,
// for Command.Own. That worker stops when do returns.
func (w *Workers) IfNeeded(ctx context.Context, c *client.Client, do func(own string) error) error {
	err := do("")
	if !errors.Is(err, messages.ErrNoWorker) {
		return err
	}
	if c.Identity().Role != messages.RoleOperator {
		return cli.WithAdvice(err,
			"Only an operator's command can bring a worker of its own: ask one to start a worker, or to run this.")
	}
	return w.Bring(ctx, c, func(_ context.Context, own string) error { return do(own) })
}

// Bring runs a worker that takes only what is addressed to it by name, for
// as long as beside runs.
func (w *Workers) Bring(
	ctx context.Context, c *client.Client, beside func(ctx context.Context, own string) error,
) error {
	dir, err := w.fleet.Dir()
	if err != nil {
		return err
	}
	own, err := dir.OwnWorker()
	if err != nil {
		return err
	}
	defer own.Release()
	o := worker.Options{Name: own.Name, Dir: own.Dir, Own: true, Log: w.streams.Logger(zerolog.ErrorLevel)}
	o.Slots = messages.MaxCandidates // it serves one task, which has no more steps at once
	if err := w.Contain(&o, dir); err != nil {
		return err
	}
	return WorkBeside(ctx, c, o, func(ctx context.Context) error { return beside(ctx, own.Name) })
}
