package store

import (
	"context"
	"time"

	"github.com/muster/muster/messages"
)

const recallLimit = 5 * time.Second

// Recall is Get for the lead's loop, which it holds up for a few seconds at the most.
// At any earlier moment, one more task could have left memory.
func (a *Archive) Recall(numbers []uint64) ([]*messages.Task, error) {
	ctx, cancel := context.WithTimeout(context.Background(), recallLimit)
	defer cancel()
	return a.Get(ctx, numbers)
}
