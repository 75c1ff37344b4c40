package worker

import (
	"context"
	"time"

	"github.com/muster/muster/messages"
)

// How long a worker that has stopped its steps waits for the lead to take what
// they left: if the lead is silent, and in all. The rest stays on disk.
const (
	leavePatience = messages.HeartbeatEvery + time.Second
	leaveLimit    = time.Minute
)

// drainAfter waits for ctx to end or for the order, and winds the work down. It
// returns when the worker has left, or should stop trying to.
func (w *Worker) drainAfter(ctx, life context.Context) {
	select {
	case <-ctx.Done():
	case <-w.session.DrainOrdered():
		w.opts.Log.Info().Stringer("grace", w.opts.Grace).Msg("draining on the lead's order")
	case <-life.Done():
		return
	}
	w.session.Drain()
	select {
	case <-time.After(w.opts.Grace):
	case <-w.opts.Hurry:
	case <-life.Done():
		return
	}
	w.session.Interrupt()
	for limit := time.After(leaveLimit); ; {
		select {
		case <-w.session.Heard():
		case <-limit:
			w.opts.Log.Warn().Msg("leaving before the lead has taken everything")
			return
		case <-time.After(leavePatience):
			if !w.session.Working() {
				w.opts.Log.Warn().Msg("leaving without an answer from the lead")
				return
			}
		case <-life.Done():
			return
		}
	}
}
