package lead

import (
	"context"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

const (
	// eventsPerCommit ends the gathering of inputs, so that a flood cannot delay the first of them for long.
	eventsPerCommit = 2048
	// tickEvery is how often leases and waits are looked at. No commit waits for it.
	tickEvery = 200 * time.Millisecond
)

// The loop owns the Machine and writes the log. It has no lock: other goroutines send it inputs.
type loop struct {
	machine *state.Machine
	store   *store.Store
	config  *configuration
	passing bool

	inputs    inputs
	replies   *replies
	commands  *commandWorkers
	snapshots *snapshots
	toArchive chan<- struct{}
	toSweep   chan<- struct{}
	announcer announcer

	header     store.Header // as of the inputs so far
	committed  store.Header // as of the last commit, which may be in flight
	mustCommit bool         // also with no events
	halted     bool         // the rest of the inbox is left for another lead
	collected  uint64       // the replies to events up to this are in a turn, or past it
	waiting    []input      // for the end of the turn
	turn       turn         // the last that has ended
}

// run calls ready once its first turn is stored. When ctx ends, it stores all that it has decided and returns nil.
func (l *loop) run(ctx context.Context, ready func()) error {
	l.machine.SetTime(time.Now())
	if l.passing {
		l.machine.Blobs.TakeSweeps() // a command does not wait for a look at what earlier leads left
	}
	l.machine.Leases.EnterEpoch(l.store.Epoch())
	l.machine.Leases.Renew()
	l.expire()
	if !l.passing {
		l.configure()
	}
	l.announcer.began(l.machine.Seq())
	defer l.announcer.ended()
	l.take(start(ready))

	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for lastTick := time.Now(); ; {
		more := l.machine.Scheduler.Run()
		l.commit(ctx)
		if err := l.saveIfDue(ctx); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return l.settle()
		}
		took, err := l.workAhead()
		if err != nil {
			return err
		}
		var busy <-chan struct{}
		if more || took {
			busy = always
		}
		select {
		case <-ctx.Done():
		case <-busy:
			l.machine.SetTime(time.Now())
		case in := <-l.inputs:
			l.machine.SetTime(time.Now())
			l.take(in)
		case <-l.config.edited:
			l.machine.SetTime(time.Now())
			l.configure()
		case <-ticker.C:
			lastTick = l.tick(lastTick)
		}
		l.gather()
	}
}

// workAhead decides on inputs for the next turn until the commit in flight is
// stored. It looks at no lease: a log that stalls is not the workers' silence.
func (l *loop) workAhead() (took bool, err error) {
	for l.turn.stored != nil {
		inputs := l.inputs
		if l.machine.Undelivered() >= eventsPerCommit {
			inputs = nil
		}
		select {
		case err := <-l.turn.stored:
			return took, l.land(err)
		case in := <-inputs:
			took = true
			l.machine.SetTime(time.Now())
			l.take(in)
			l.gather()
			l.machine.Scheduler.Run()
		}
	}
	return false, nil
}

// gather takes the inputs that are waiting.
func (l *loop) gather() {
	for len(l.inputs) > 0 && l.machine.Undelivered() < eventsPerCommit {
		l.take(<-l.inputs)
	}
}

var always = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (l *loop) take(in input) {
	in.decide(l)
	l.waiting = append(l.waiting, in)
}

func (l *loop) tick(last time.Time) time.Time {
	now := time.Now()
	l.machine.SetTime(now)
	if now.Sub(last) > messages.HeartbeatEvery { // the silence was the lead's own
		l.machine.Leases.Renew()
	}
	l.expire()
	l.machine.Scheduler.TellOverdue()
	return now
}

func (l *loop) expire() { l.machine.Leases.Expire(l.commands.ended(l.machine.Leases.Suspended())) }

func (l *loop) configure() {
	current, err := l.config.get()
	l.machine.Configure(current.Settings, current.Digest)
	if err != nil {
		l.machine.RejectConfig(err)
	}
}

// saveIfDue is called as a turn ends.
func (l *loop) saveIfDue(ctx context.Context) error {
	tasks, _ := l.machine.Archive.Size()
	if !l.snapshots.due(tasks) {
		return nil
	}
	if err := l.settle(); err != nil {
		return err
	}
	l.committed = l.header
	return l.snapshots.save(ctx, l.machine, l.header)
}

// close stores how far the replies have come, in a snapshot if one is worth its cost.
// Call it after run has returned nil.
func (l *loop) close(ctx context.Context, archiveAll func(context.Context, *state.Machine) error) error {
	l.noteReplies()
	if l.snapshots.dueAtStop() {
		if err := archiveAll(ctx, l.machine); err != nil {
			return err
		}
		return l.snapshots.save(ctx, l.machine, l.header)
	}
	if l.header.Replied == l.committed.Replied {
		return nil
	}
	return l.store.Log.Commit(ctx, l.header, nil)
}
