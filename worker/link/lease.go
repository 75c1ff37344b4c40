package link

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// trusted is how long a heartbeat vouches for a step. The rest of the lease is
// for the write that follows to begin.
const trusted = messages.LostAfter / 3

// A Lease is one step's hold on its assignment, and its way to the lead. It is safe for concurrent use.
type Lease struct {
	session *Session
	id      messages.StepID
	stop    context.CancelCauseFunc
	outbox  *entry
}

// Life outlasts the step's context, so that a stopped step can store its work.
// It ends when nothing more can be delivered.
func (l *Lease) Life() context.Context { return l.session.life }

// Put has what file holds beyond offset stored in one of the step's blobs, before
// any update that is posted later. It returns the offset after that, and does
// not wait. The file may then grow or be removed, but not be written over.
func (l *Lease) Put(blob string, file *os.File, offset int64) (int64, error) {
	return l.outbox.addBlob(blob, file, offset)
}

// Post has updates reported, after the blobs that were put. It does not wait,
// and a task's updates outlast the worker.
func (l *Lease) Post(updates ...messages.Update) {
	l.warn(l.outbox.addUpdates(updates), "a result is kept in memory only")
}

// Announce reports an update that comes before any that is posted, and returns nil
// once the lead has taken it and has not stopped the step. It does not outlast
// the worker, since what it announces has not happened yet. ctx is the step's.
func (l *Lease) Announce(ctx context.Context, u messages.Update) error {
	select {
	case <-l.session.submit(u):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Confirm returns nil if the step is still this worker's. If the lead has not been
// heard lately, as after a freeze, it asks, and waits for the answer. ctx is the step's.
func (l *Lease) Confirm(ctx context.Context) error {
	return l.session.awaitBeat(ctx, func(sent time.Time) bool {
		// While the machine sleeps, only the wall clock goes on.
		return max(time.Since(sent), time.Since(sent.Round(0))) < trusted
	})
}

// Get writes a whole blob to out, and checks it. It waits for an absent lead until ctx ends.
func (l *Lease) Get(ctx context.Context, blob string, sum messages.Sum, out io.Writer) error {
	reader := l.session.client.Blob(blob)
	err := l.outlast(ctx, func() error {
		_, err := reader.CopyTo(ctx, out)
		return err
	})
	if err != nil {
		return err
	}
	return reader.Check(sum)
}

// Base asks for the result of the step's base, or records it.
func (l *Lease) Base(ctx context.Context, query messages.BaseQuery) (messages.BaseAnswer, error) {
	query.StepID = l.id
	return l.session.client.Base(ctx, l.session.opts.Name, query)
}

// outlast repeats a request to the store for as long as it fails for want of a
// lead. A lead that has given the step up for lost refuses it, but may take the
// step back at the next heartbeat. So a refusal counts only after one.
func (l *Lease) outlast(ctx context.Context, try func() error) error {
	var confirmed time.Time
	for {
		err := whileAway(ctx, try)
		refused := time.Now()
		if !errors.Is(err, messages.ErrRefused) || refused.Sub(confirmed) < trusted {
			return err
		}
		if err := l.session.awaitBeat(ctx, refused.Before); err != nil {
			return err
		}
		confirmed = time.Now()
	}
}

func whileAway(ctx context.Context, try func() error) error {
	return backoff.Retry(func() error {
		err := try()
		if err != nil && !client.Temporary(err) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(patiently(), ctx))
}

func (l *Lease) warn(err error, message string) {
	if err != nil {
		l.session.opts.Log.Warn().Err(err).Str("task_id", l.id.Task).Int("step", l.id.Step).Msg(message)
	}
}
