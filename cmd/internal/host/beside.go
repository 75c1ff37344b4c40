package host

import (
	"cmp"
	"context"

	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker"
)

// background starts a service that the caller's own work depends on. That work
// runs under the returned context, which ends with ctx or when the service
// does. The service outlasts ctx: it runs until stop, which waits for it and
// returns its error, or else the error of the work.
func background(
	ctx context.Context, service func(context.Context) error,
) (work context.Context, stop func(workErr error) error) {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	work, ended := context.WithCancel(ctx)
	result := make(chan error, 1)
	go func() {
		defer ended()
		result <- service(life)
	}()
	return work, func(workErr error) error {
		end()
		return cmp.Or(<-result, workErr)
	}
}

// LeadBeside starts a lead, calls beside once the fleet can be used, and stops
// the lead only when that has returned, so that workers can still report while
// they stop. The context of beside ends with ctx, or if the lead fails.
func LeadBeside(
	ctx context.Context, dir *datadir.Dir, o datadir.LeadOptions,
	beside func(ctx context.Context, address string) error,
) error {
	ready := make(chan string, 1)
	o.Ready = func(_, address string) {
		select {
		case ready <- address:
		default:
		}
	}
	ctx, stop := background(ctx, func(ctx context.Context) error { return dir.Lead(ctx, o) })
	select {
	case address := <-ready:
		return stop(beside(ctx, address))
	case <-ctx.Done():
		return stop(nil)
	}
}

// WorkBeside starts a worker, calls beside once it has joined, and stops the
// worker when that has returned. The context of beside ends with ctx, or if the
// worker fails.
func WorkBeside(ctx context.Context, c *client.Client, o worker.Options, beside func(context.Context) error) error {
	w, err := worker.New(c, o)
	if err != nil {
		return err
	}
	ctx, stop := background(ctx, w.Run)
	select {
	case <-w.Joined():
		return stop(beside(ctx))
	case <-ctx.Done():
		return stop(ctx.Err())
	}
}
