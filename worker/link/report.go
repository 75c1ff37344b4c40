package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

var errNotJoined = errors.New("the lead did not take the heartbeat")

// report sends one report after another until the session has left, the lead
// has refused it or its life ends.
func (s *Session) report() error {
	heartbeat := time.NewTicker(messages.HeartbeatEvery)
	defer heartbeat.Stop()
	pause := patiently()
	away := false
	for s.life.Err() == nil {
		var retry <-chan time.Time
		wake := s.wake
		if report, idle := s.nextReport(); report != nil {
			err := s.send(report)
			switch {
			case refused(err):
				return fmt.Errorf("worker %s: %w", s.opts.Name, err)
			case report.Leaving, idle && err != nil: // with nothing to deliver, an absent lead is not worth a wait
				return nil
			case err != nil:
				if !away && closed(s.joined) {
					s.opts.Log.Warn().Err(err).Msg("the lead is away")
				}
				s.syncOutbox()
				away, wake, retry = true, nil, time.After(pause.NextBackOff())
			case away:
				away = false
				pause.Reset()
			}
		}
		select {
		case <-wake:
		case <-retry:
		case <-heartbeat.C:
			s.mu.Lock()
			s.beat = true
			s.mu.Unlock()
		case <-s.life.Done():
		}
	}
	return nil
}

// patiently paces the tries of something that waits for the lead without end.
func patiently() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(5*time.Millisecond),
		backoff.WithMaxInterval(250*time.Millisecond),
		backoff.WithMaxElapsedTime(0),
	)
}

// refused reports whether err is final, however long the worker waits.
func refused(err error) bool {
	var answer *messages.Error
	return errors.As(err, &answer) && !client.Temporary(err) || errors.Is(err, nats.ErrConnectionClosed)
}

// nextReport returns what there is to tell the lead, or nil, and whether the
// session has only to leave.
func (s *Session) nextReport() (report *messages.Report, idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle = s.draining && len(s.steps.open) == 0
	updates := s.queue.front()
	if !idle && !s.beat && len(updates) == 0 {
		return nil, false
	}
	report = &messages.Report{Session: s.id, Updates: updates, Leaving: idle && !s.beat}
	if s.beat || slices.ContainsFunc(updates, goesElsewhere) {
		s.beat = false
		report.Hello, report.Steps = s.hello(), s.steps.list()
		report.Traces = s.worker.Traces()
	}
	return report, idle
}

// goesElsewhere reports whether the lead will assign the update's step again, and
// so must hear with it of any rest that the step began.
func goesElsewhere(u messages.Update) bool {
	return u.Result != nil && (u.Result.Fault != "" || u.Result.Outcome == messages.OutcomeInterrupted)
}

// hello needs s.mu.
func (s *Session) hello() *messages.Hello {
	h := s.worker.Describe(s.programs)
	h.Protocol, h.Session, h.Epoch, h.Draining = messages.Protocol, s.id, s.steps.epoch, s.draining
	// The folder may come from another fleet, and this one might give a new step the id of an orphan.
	if s.steps.orphans > 0 {
		h.Unfit = "it is delivering results from before its restart"
	}
	return h
}

// send delivers one report and acts on its receipt.
func (s *Session) send(report *messages.Report) error {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	s.mu.Lock()
	s.abandon = cancel
	s.mu.Unlock()

	sent := time.Now()
	receipt, err := s.client.Report(ctx, s.opts.Name, report)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.beat = true // orders may have been lost too
		return err
	}
	signal(s.heard)
	s.obey(&receipt.Orders)
	if len(receipt.Closed) > 0 {
		s.worker.Forget(receipt.Closed)
	}
	asked := len(s.programs)
	for _, program := range receipt.Probe {
		if !slices.Contains(s.programs, program) {
			s.programs = append(s.programs, program)
		}
	}
	switch {
	case receipt.Epoch != s.steps.epoch && len(s.steps.open) == 0:
		s.steps.epoch, s.beat = receipt.Epoch, true
	case len(s.programs) > asked, receipt.Unknown && report.Hello == nil:
		s.beat = true
	case receipt.Unknown:
		s.beat = true
		return errNotJoined
	default:
		s.taken(report, receipt.Seq, sent)
	}
	if s.beat || s.draining || len(s.queue.updates) > 0 {
		signal(s.wake)
	}
	return nil
}

// taken forgets what a report held, and the steps that it ended. It needs s.mu.
func (s *Session) taken(report *messages.Report, seq uint64, sent time.Time) {
	if s.opts.Taken != nil {
		s.opts.Taken(report)
	}
	for i := range report.Updates {
		if u := &report.Updates[i]; u.Last() {
			s.steps.end(u.StepID)
		}
	}
	s.queue.take(len(report.Updates))
	if report.Hello == nil {
		return
	}
	s.steps.cover(seq)
	close(s.nextBeat)
	s.beaten, s.nextBeat = sent, make(chan struct{})
	if !closed(s.joined) {
		s.opts.Log.Info().Int("slots", report.Hello.Slots).Msg("joined the fleet")
		close(s.joined)
	}
}

// submit puts updates in the next reports, and returns a channel that is closed once the lead has taken them.
func (s *Session) submit(updates ...messages.Update) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.add(updates...)
	signal(s.wake)
	return s.queue.whenTaken()
}

// awaitBeat returns once the lead has taken a heartbeat whose time of sending is
// recent enough, and its orders have been obeyed. It asks for one if need be.
func (s *Session) awaitBeat(ctx context.Context, recent func(sent time.Time) bool) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		beaten, next := s.beaten, s.nextBeat
		s.mu.Unlock()
		if recent(beaten) {
			break
		}
		s.Beat()
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// syncOutbox makes what is undelivered outlast a loss of power.
func (s *Session) syncOutbox() {
	s.mu.Lock()
	leases := slices.Collect(maps.Values(s.steps.open))
	s.mu.Unlock()
	for _, lease := range leases {
		if lease != nil {
			lease.warn(lease.outbox.sync(), "a result may not be on disk")
		}
	}
}
