package lead

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/lead/upload"
)

// A term is one spell of leading, from a claim in the log until anything fails.
// It starts and stops the parts, and they do the work.
type term struct {
	id    string
	nc    *nats.Conn
	log   zerolog.Logger
	ready func()
	api   api.Options

	loop      *loop
	intake    *intake
	trimmer   *trimmer
	replies   *replies
	retention *retention
	sweeper   *sweeper
	commands  *commandWorkers
}

func newTerm(l *lead, r *recovered) *term {
	t := &term{id: r.header.Term, nc: l.nc, log: l.Log, ready: l.Ready}
	inputs := newInputs()
	backups := newBackups(r.store, inputs)
	uploads := upload.New(r.store.Blobs, uploadUsers{r.archive, inputs, backups}, time.Now)
	t.replies = newReplies(r.store.Replies, r.header.Replied)
	t.trimmer = newTrimmer(r.store, r.header.Inbox, backups, l.Log)
	t.intake = newIntake(r, l.config, inputs, t.replies, t.trimmer, uploads)
	t.retention = newRetention(r, l.config, inputs, backups, uploads, l.Passing)
	t.sweeper = newSweeper(r.store.Blobs, r.archive, inputs, backups, l.Log)
	t.commands = &commandWorkers{nc: l.nc, loop: inputs, lives: l.Lives}
	snapshots := &snapshots{
		store: r.store, archive: r.archive, backups: backups, horizon: t.retention.horizon,
		last: r.snapshot, unsaved: r.unsaved,
	}
	t.loop = &loop{
		machine: r.machine, store: r.store, config: l.config, passing: l.Passing,
		inputs: inputs, replies: t.replies, commands: t.commands, snapshots: snapshots,
		toArchive: t.retention.due, toSweep: t.sweeper.due,
		announcer: announcer{nc: l.nc, observer: l.Observer, log: l.Log},
		header:    r.header, committed: r.header,
	}
	t.api = api.Options{
		Loop: inputs, Store: r.store, Archive: r.archive, Keyring: l.Keyring, Config: l.config.status,
		SignIns: l.SignIns,
		Uploads: uploads, Cut: backups.answer,
	}
	return t
}

var errDisconnected = errors.New("the connection to the server was lost")

// run leads until ctx ends or something fails.
func (t *term) run(ctx context.Context) error {
	group, termCtx := errgroup.WithContext(ctx)
	termCtx, fail := context.WithCancelCause(termCtx)
	defer fail(nil)

	stop, err := t.serve(termCtx, fail)
	if err != nil {
		fail(err)
		stop()
		return err
	}
	disconnects := t.nc.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	defer t.nc.RemoveStatusListener(disconnects)
	group.Go(func() error {
		select {
		case <-disconnects:
			return errDisconnected
		case <-termCtx.Done():
			return context.Cause(termCtx)
		}
	})
	for _, part := range []func(context.Context) error{
		t.intake.read, t.intake.feed, t.trimmer.run, t.replies.run, t.retention.run, t.sweeper.run, t.commands.run,
	} {
		group.Go(func() error {
			err := part(termCtx)
			if termCtx.Err() != nil {
				return context.Cause(termCtx)
			}
			return err
		})
	}
	var loopErr error
	group.Go(func() error {
		loopErr = t.loop.run(termCtx, t.ready)
		if loopErr != nil {
			return loopErr
		}
		return context.Cause(termCtx)
	})
	err = group.Wait()
	stop()
	if ctx.Err() != nil && loopErr == nil {
		t.close(ctx)
	}
	return err
}

// serve answers requests and other leads. Also after an error, end ctx and call stop.
func (t *term) serve(ctx context.Context, fail context.CancelCauseFunc) (stop func(), err error) {
	stopRequests, err := api.Serve(ctx, t.nc, t.api)
	var subs []*nats.Subscription
	stop = func() {
		stopRequests()
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only on a closed connection
		}
	}
	if err != nil {
		return stop, err
	}
	for subject, callback := range map[string]nats.MsgHandler{
		subjectLeader: func(msg *nats.Msg) { _ = msg.Respond(nil) }, // fails if it was no request
		store.SubjectClaim: func(msg *nats.Msg) {
			if store.TermOf(msg.Data) != t.id {
				fail(store.ErrDeposed)
			}
		},
	} {
		sub, err := t.nc.Subscribe(subject, callback)
		if err != nil {
			return stop, err
		}
		subs = append(subs, sub)
	}
	return stop, t.loop.store.Log.CheckLast(ctx) // another may have claimed before this one listened
}

// closeTimeout bounds the tidying at a clean stop, none of which is needed for safety.
const closeTimeout = 5 * time.Second

// close sends what is still owed to bridges, and makes the next start quick. All parts have stopped.
func (t *term) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	err := t.replies.sendAll(ctx)
	if err == nil {
		err = t.sweeper.close(ctx, t.loop)
	}
	if err == nil {
		err = t.loop.close(ctx, t.retention.archiveAll)
	}
	if err != nil {
		t.log.Warn().Err(err).Msg("stopped without a snapshot")
		return
	}
	t.trimmer.close(ctx)
}
