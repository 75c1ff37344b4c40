package lead

import (
	"context"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
)

// An input is one piece of work for the loop, which calls its methods in this order.
// Beside those in this file there are submissions, from the intake, and a backup's cut.
type input interface {
	// decide may emit events. Nothing that it sees is stored yet.
	decide(*loop)
	// look sees the state as the turn's commit will store it, and may tell nobody yet.
	// If it returns false, it is called again at the end of the next turn.
	look(*loop) bool
	// stored runs once that commit is on disk, and before the next begins. It never runs if that fails.
	stored()
}

// inputs is the way into the loop. It implements api.Loop.
type inputs chan input

func newInputs() inputs { return make(inputs, 64) }

func (c inputs) send(ctx context.Context, in input) error {
	select {
	case c <- in:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// call sends an input, and waits until it closes done.
func (c inputs) call(ctx context.Context, in input, done <-chan struct{}) error {
	if err := c.send(ctx, in); err != nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A decision changes the state for a caller who waits.
type decision struct {
	apply func(*loop)
	done  chan struct{}
}

func (d *decision) decide(l *loop)  { d.apply(l) }
func (d *decision) look(*loop) bool { return true }
func (d *decision) stored()         { close(d.done) }

func (c inputs) change(ctx context.Context, apply func(*loop)) error {
	d := &decision{apply: apply, done: make(chan struct{})}
	return c.call(ctx, d, d.done)
}

func (c inputs) Decide(ctx context.Context, decide func(*state.Machine)) error {
	return c.change(ctx, func(l *loop) { decide(l.machine) })
}

// A question is asked of the state at the end of each turn, until it has its answer or its caller has left.
type question struct {
	ask       func(*loop) (answered bool)
	left      <-chan struct{}
	abandoned bool
	done      chan struct{}
}

func (q *question) decide(*loop) {}

func (q *question) look(l *loop) bool {
	select {
	case <-q.left:
		q.abandoned = true
		return true
	default:
		return q.ask(l)
	}
}

func (q *question) stored() {
	if !q.abandoned {
		close(q.done)
	}
}

func (c inputs) ask(ctx context.Context, ask func(*loop) bool) error {
	q := &question{ask: ask, left: ctx.Done(), done: make(chan struct{})}
	return c.call(ctx, q, q.done)
}

func (c inputs) Read(ctx context.Context, look func(*state.Machine)) error {
	return c.ask(ctx, func(l *loop) bool {
		look(l.machine)
		return true
	})
}

func (c inputs) Await(ctx context.Context, look func(*state.Machine) bool) error {
	return c.ask(ctx, func(l *loop) bool { return look(l.machine) })
}

func (c inputs) AwaitInbox(ctx context.Context, source string, seq uint64, look func(*state.Machine, bool)) error {
	return c.ask(ctx, func(l *loop) bool {
		taken := seq < l.header.Inbox.Of(source).Seq
		if taken || l.halted {
			look(l.machine, taken)
		}
		return taken || l.halted
	})
}

// A report is a worker's, and is answered with a receipt.
type report struct {
	worker string
	report *messages.Report
	answer func(receipt []byte, refusal error)

	receipt []byte
	refusal error
}

func (r *report) decide(l *loop) { r.refusal = l.machine.Leases.Report(r.worker, r.report) }

func (r *report) look(l *loop) bool {
	receipt := l.machine.Leases.Receipt(r.worker, r.report)
	r.receipt = messages.Encode(&receipt)
	for len(r.receipt) > api.MaxAnswer && halve(&receipt.Orders) != nil { // the next heartbeat brings the rest
		receipt.Ping = true
		r.receipt = messages.Encode(&receipt)
	}
	return true
}

func (r *report) stored() { r.answer(r.receipt, r.refusal) }

func (c inputs) Report(ctx context.Context, worker string, r *messages.Report, answer func([]byte, error)) error {
	return c.send(ctx, &report{worker: worker, report: r, answer: answer})
}

// start is the first input of a term. It is called when the lead is ready.
type start func()

func (start) decide(*loop)    {}
func (start) look(*loop) bool { return true }
func (s start) stored()       { s() }

// signal wakes the reader of a channel of capacity 1, and never blocks.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
