package link

import (
	"context"
	"sync"

	"github.com/muster/muster/messages"
)

// pushed takes orders that the lead sent unasked.
func (s *Session) pushed(orders *messages.Orders) {
	if orders.Session != s.id {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if orders.Seq <= s.steps.covered {
		orders.Assign = nil
	}
	s.obey(orders)
	signal(s.wake)
}

// reconnected asks for a heartbeat in place of the report in flight, whose
// answer went with the connection.
func (s *Session) reconnected() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beat = true
	s.abandon()
	signal(s.wake)
}

// obey needs s.mu.
func (s *Session) obey(orders *messages.Orders) {
	for _, a := range orders.Assign {
		s.accept(a)
	}
	for _, id := range orders.Stop {
		s.steps.stop(id, ErrStopped)
	}
	if orders.Drain {
		signal(s.leave)
	}
	s.beat = s.beat || orders.Ping
}

// accept starts a step unless the session has had it. A step with nothing to wait
// for ends here, so that all its updates share a report. It needs s.mu.
func (s *Session) accept(a *messages.Assignment) {
	if s.steps.knows(a.StepID) {
		return
	}
	s.steps.open[a.StepID] = nil
	s.queue.add(messages.Update{StepID: a.StepID, Kind: a.Kind, Phase: messages.Started})
	if s.draining {
		s.queue.add(Declined(a, ErrInterrupted.Error()))
	} else if last, done := s.worker.AtOnce(a); done {
		s.queue.add(last)
	} else {
		s.start(a)
	}
}

// Declined returns the last update of a step that the worker does not begin, and that may go on elsewhere.
func Declined(a *messages.Assignment, why string) messages.Update {
	result := &messages.Result{Outcome: messages.OutcomeInterrupted}
	if a.Kind.HasAgent() {
		result.CostUSD = new(0.0)
	}
	if a.Kind == messages.StepRun {
		result.Change = a.From
	}
	return messages.Update{StepID: a.StepID, Kind: a.Kind, Phase: messages.Finished, Result: result, Reason: why}
}

// start begins a step's work, and the delivery of what that puts and posts. It needs s.mu.
func (s *Session) start(a *messages.Assignment) {
	ctx, stop := context.WithCancelCause(s.life)
	lease := &Lease{session: s, id: a.StepID, stop: stop, outbox: newEntry(s.opts.Outbox, a, s.steps.epoch)}
	s.steps.open[a.StepID] = lease
	s.working.Add(1)
	s.running.Go(func() {
		defer stop(nil)
		var delivery sync.WaitGroup
		delivery.Go(func() { lease.deliver(false) })
		s.worker.Work(ctx, a, lease)
		s.working.Add(-1)
		delivery.Wait()
		lease.close()
	})
}
