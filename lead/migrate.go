package lead

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/muster/muster/lead/format1"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/policy"
)

// migrate fills the machine from a log of format 1, whose last snapshot is at place,
// and saves it in today's. It writes nothing until all has been read and converted.
//
// The new snapshot's record is the one write that changes what the log means, and
// the log fences it like any other. After a kill before it, the next lead starts again.
func (r *recovered) migrate(ctx context.Context, place uint64, settings *policy.Settings) error {
	old := format1.New()
	if err := r.fold(ctx, place, old, old.Sent); err != nil {
		return err
	}
	if old.HasPast() {
		if err := r.store.Log.Sift(ctx, old.Skim, old.Recall); err != nil {
			return err
		}
	}
	if err := r.machine.ReadSnapshot(old.Convert(settings)); err != nil {
		return fmt.Errorf("%w: convert it from format 1: %w", store.ErrUnusable, err)
	}
	if err := r.finishReading(ctx); err != nil {
		return err
	}
	r.header.Term = rand.Text()
	blob, _, err := r.store.SaveSnapshot(ctx, r.header, r.archive, r.machine.WriteSnapshot)
	r.snapshot, r.unsaved = blob, 0
	return err
}
