// Package clock measures time limits so that a pause is not a loss: while the
// process is suspended, its commands may be waiting for it, and their limits stand still.
package clock

import (
	"context"
	"time"
)

// slice is the most that one suspension takes from a limit.
const slice = 250 * time.Millisecond

// WithTimeout is [context.WithTimeoutCause] for time in which this process runs.
func WithTimeout(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for left := limit; left > 0; left -= slice {
			select {
			case <-time.After(min(left, slice)):
			case <-ctx.Done():
				return
			}
		}
		cancel(cause)
	}()
	return ctx, func() { cancel(nil) }
}
