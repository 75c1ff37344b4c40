package worker

import (
	"context"
	"errors"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent"
)

// pushed takes orders that the lead sent unasked.
func (w *Worker) pushed(orders *messages.Orders) {
	if orders.Session != w.session {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if orders.Seq <= w.covered {
		orders.Assign = nil
	}
	if orders.Seq < w.covered {
		orders.Jobs = nil
	}
	w.obey(orders)
	signal(w.wake)
}

// reconnected asks for a heartbeat in place of the report in flight, whose
// answer went with the connection.
func (w *Worker) reconnected() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.beat = true
	w.abandon()
	signal(w.wake)
}

// obey needs w.mu.
func (w *Worker) obey(orders *messages.Orders) {
	for i := range orders.Assign {
		w.accept(&orders.Assign[i])
	}
	for _, id := range orders.Stop {
		if stop := w.runs[id]; stop != nil {
			stop(errCancelled)
		}
	}
	for i := range orders.Jobs {
		w.acceptJob(&orders.Jobs[i])
	}
	if orders.Drain {
		signal(w.leave)
	}
	w.beat = w.beat || orders.Ping
}

// accept starts a run unless the worker has had it. A run with nothing to wait
// for ends here, so that all its updates share a report. It needs w.mu.
func (w *Worker) accept(a *messages.Assignment) {
	if _, known := w.runs[a.RunID]; known || w.ended[a.RunID] {
		return
	}
	w.runs[a.RunID] = nil
	w.updates = append(w.updates, messages.Update{RunID: a.RunID, Type: messages.RunStarted})
	if w.opts.Started != nil {
		w.opts.Started()
	}
	switch {
	case w.draining:
		w.updates = append(w.updates, finished(a.RunID, unstarted(messages.OutcomeInterrupted, errInterrupted)))
	case a.Plan == nil:
		w.updates = append(w.updates, finished(a.RunID, unstarted(messages.OutcomeNotStarted, errors.New("the assignment has no plan"))))
	case agent.Instant(a.Plan.Agent) && a.Plan.Project == nil && a.TextBlob == "":
		w.updates = append(w.updates, finished(a.RunID, agent.Run(w.life, agent.Job{Agent: a.Plan.Agent, Prompt: a.Text})))
	case w.unfit != "":
		w.updates, w.beat = append(w.updates, finished(a.RunID, unstarted(messages.OutcomeInterrupted, errors.New(w.unfit)))), true
	default:
		ctx, stop := context.WithCancelCause(w.life)
		w.runs[a.RunID] = stop
		w.dispatch(a.RunID, func() {
			defer stop(nil)
			w.execute(ctx, a)
		})
	}
}

// unstarted is the result of a run that ended before its agent, at no cost.
func unstarted(outcome messages.Outcome, cause error) agent.Result {
	return agent.Result{Outcome: outcome, Reason: cause.Error(), CostUSD: new(0.0)}
}

// finished returns the update that ends the agent's part of a run.
func finished(id messages.RunID, r agent.Result) messages.Update {
	return messages.Update{
		RunID:  id,
		Type:   messages.RunFinished,
		Reason: messages.Head(r.Reason, messages.MaxReason),
		Result: &messages.Result{
			Outcome:  r.Outcome,
			CostUSD:  r.CostUSD,
			Answer:   messages.Head(r.Answer, messages.MaxAnswer),
			Session:  messages.Head(r.Session, maxName),
			Delegate: messages.Head(r.Delegate, maxName),
		},
	}
}
