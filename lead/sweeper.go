package lead

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// sweepAfter is how long a needless blob stays, for whoever had just begun to read it.
// It also lets one round serve many tasks.
const sweepAfter = 2 * time.Second

// The sweeper drops the blobs that nothing will read again, such as superseded
// checkpoints. It works beside the loop, and its fields are its one goroutine's.
type sweeper struct {
	blobs   *store.Blobs
	archive *store.Archive
	loop    inputs
	backups *backups
	log     zerolog.Logger
	due     chan struct{}

	tasks    map[string]bool // to look at
	unneeded []string
}

// A judge runs a function on the state, and returns once the log has shown that no other lead has
// taken over. The state of a deposed lead knows nothing of the blobs that are stored under the next.
type judge func(ctx context.Context, look func(*state.Machine) (found bool)) error

func newSweeper(blobs *store.Blobs, archive *store.Archive, loop inputs, b *backups, log zerolog.Logger) *sweeper {
	return &sweeper{
		blobs: blobs, archive: archive, loop: loop, backups: b, log: log,
		due: make(chan struct{}, 1), tasks: map[string]bool{},
	}
}

// run outlasts a failure: all of its work can be done later.
func (s *sweeper) run(ctx context.Context) error {
	inLoop := func(ctx context.Context, look func(*state.Machine) bool) error {
		return s.loop.change(ctx, func(l *loop) { l.mustCommit = look(l.machine) || l.mustCommit })
	}
	for {
		if len(s.tasks)+len(s.unneeded) == 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-s.due:
			}
		}
		if err := s.loop.Decide(ctx, s.takeTasks); err != nil {
			return err
		}
		s.warn(ctx, s.find(ctx, inLoop))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(sweepAfter):
		}
		s.warn(ctx, s.drop(ctx))
	}
}

// close does what is left, on a loop that has stopped.
func (s *sweeper) close(ctx context.Context, l *loop) error {
	s.takeTasks(l.machine)
	err := s.find(ctx, func(ctx context.Context, look func(*state.Machine) bool) error {
		if !look(l.machine) {
			return nil
		}
		return l.store.Log.Commit(ctx, l.header, nil)
	})
	if err != nil {
		return err
	}
	return s.drop(ctx)
}

func (s *sweeper) takeTasks(m *state.Machine) {
	for _, id := range m.Blobs.TakeSweeps() {
		s.tasks[id] = true
	}
}

// find lists the tasks' blobs, and only then asks which are needed.
func (s *sweeper) find(ctx context.Context, judge judge) error {
	stored := map[string][]string{}
	for id := range s.tasks {
		names, err := s.blobs.Names(ctx, "task."+id+".")
		if err != nil {
			return err
		}
		if len(names) > 0 {
			stored[id] = names
		}
	}
	var unneeded []string
	err := judge(ctx, func(m *state.Machine) bool {
		maps.DeleteFunc(stored, func(id string, names []string) bool {
			some, inMemory := m.Blobs.Unneeded(id, names)
			unneeded = append(unneeded, some...)
			return inMemory
		})
		return len(unneeded) > 0
	})
	if err != nil {
		return err
	}
	for id, names := range stored {
		number, _ := state.Number(id)
		archived, err := s.archive.Get(ctx, []uint64{number})
		if err != nil {
			return err
		} else if task := archived[0]; task != nil {
			names = slices.DeleteFunc(names, func(blob string) bool { return shows(task, blob) })
			unneeded = append(unneeded, names...)
		}
	}
	s.unneeded = append(s.unneeded, unneeded...)
	clear(s.tasks)
	return nil
}

// shows reports whether a blob is a log of a finished task, or holds one of its changes.
func shows(task *messages.Task, blob string) bool {
	holds := func(run messages.Run) bool { return run.Change != nil && messages.OfChange(blob, run.Change.Patch) }
	if task.LeftOut != nil && blob == task.LeftOut.Blob(task.ID) {
		return true
	}
	return strings.HasSuffix(blob, string(messages.BlobLog)) ||
		messages.OfChange(blob, task.Patch) || slices.ContainsFunc(task.History, holds)
}

func (s *sweeper) drop(ctx context.Context) error {
	for dropped := true; dropped && len(s.unneeded) > 0; {
		dropped = false
		err := s.backups.unlessReading(func() error {
			dropped = true
			return s.blobs.Delete(ctx, s.unneeded[0])
		})
		if err != nil {
			return err
		} else if dropped {
			s.unneeded = s.unneeded[1:]
		}
	}
	return nil
}

func (s *sweeper) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.Warn().Err(err).Msg("could not drop superseded blobs; will try again")
	}
}
