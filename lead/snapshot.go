package lead

import (
	"context"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
)

const (
	// A snapshot is due once the log since the last one would take longer to
	// replay than a few snapshots to load, so its cost for each task is constant.
	snapshotAfter   = 64 << 20
	snapshotPerTask = 4 << 10
	// snapshotAtStop is lower: the next command may have to start a lead just to look.
	snapshotAtStop = 64 << 10
)

// snapshots saves the state when that is due. Only the loop calls it.
type snapshots struct {
	store   *store.Store
	archive *store.Archive
	backups *backups
	horizon func() time.Time // the log keeps what is later

	last    string // the blob of the last one
	unsaved int    // bytes of log since then
	expired bool   // tasks have left the archive since then
}

func (s *snapshots) logged(bytes int) { s.unsaved += bytes }

// noteExpiry makes a snapshot due, or a replay would bring the expired tasks back.
func (s *snapshots) noteExpiry() { s.expired = true }

// due reports whether to save a state with that many tasks.
func (s *snapshots) due(tasks int) bool {
	due := s.expired || s.unsaved >= max(snapshotAfter, tasks*snapshotPerTask)
	return due && !s.backups.reading()
}

func (s *snapshots) dueAtStop() bool { return s.unsaved >= snapshotAtStop && !s.backups.reading() }

// save writes a snapshot, and drops what that makes needless. Call it only
// while the state matches the log.
func (s *snapshots) save(ctx context.Context, m *state.Machine, header store.Header) error {
	blob, place, err := s.store.SaveSnapshot(ctx, header, s.archive, m.WriteSnapshot)
	if err != nil {
		return err
	}
	old := s.last
	s.last, s.unsaved, s.expired = blob, 0, false
	if old != "" {
		if err := s.store.Blobs.Delete(ctx, old); err != nil {
			return err
		}
	}
	return s.store.Log.Trim(ctx, place, s.horizon())
}
