package worker

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/slot"
)

const (
	// DefaultDiskAllowance stands for an Options.DiskAllowance of zero.
	DefaultDiskAllowance = 20 << 30

	tidyEvery = time.Minute
)

// DiskShortage says why a worker with its folder in dir would take no work, if it would not.
func DiskShortage(dir string) string { return slot.ShortageAt(dir).Why }

// A disk watches the room for a worker's folder, and keeps the folder tidy.
type disk struct {
	folder    *slot.Folder
	allowance int64
	measure   func(dir string) slot.Shortage
	stopsWork bool   // a shortage does, unless the worker's task could go nowhere else
	changed   func() // is told when unfit changes
	log       zerolog.Logger

	mu  sync.Mutex
	why string
}

// unfit says why the worker takes no work, as of the last look.
func (d *disk) unfit() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.why
}

// Short looks at the disk, and says why it lacks room, if it does.
func (d *disk) Short() string {
	why := d.measure(d.folder.Dir()).Why
	if !d.stopsWork {
		return why
	}
	d.mu.Lock()
	was := d.why
	d.why = why
	d.mu.Unlock()
	switch why {
	case was:
		return why
	case "":
		d.log.Info().Msg("the disk has room again")
	default:
		d.log.Error().Str("reason", why).Msg("taking no work")
	}
	d.changed()
	return why
}

// watch looks at the disk with each heartbeat, until ctx ends. Tidying may take
// long, so it has a goroutine of its own.
func (d *disk) watch(ctx context.Context) {
	short := make(chan struct{}, 1)
	var tidying sync.WaitGroup
	defer tidying.Wait()
	tidying.Go(func() { d.keepTidy(ctx, short) })
	for tick := time.Tick(messages.HeartbeatEvery); ; {
		select {
		case <-tick:
			if d.Short() != "" && len(short) == 0 {
				short <- struct{}{}
			}
		case <-ctx.Done():
			return
		}
	}
}

func (d *disk) keepTidy(ctx context.Context, short <-chan struct{}) {
	tidier := d.folder.Tidier()
	for tick := time.Tick(tidyEvery); ; {
		select {
		case <-tick:
		case <-short:
		case <-ctx.Done():
			return
		}
		freed, err := tidier.Tidy(ctx, d.allowance, d.measure(d.folder.Dir()).Bytes)
		if err != nil {
			d.log.Warn().Err(err).Msg("the worker's folder cannot be tidied")
		} else if freed > 0 {
			d.log.Info().Int64("bytes", freed).Msg("removed the worktrees, caches and clones that were idle longest")
		}
	}
}
