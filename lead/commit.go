package lead

import (
	"bytes"
	"context"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/messages"
)

// A turn is what the loop decided between two commits. Nobody hears of it until it is stored.
type turn struct {
	events  []messages.Event
	lines   bytes.Buffer // the events, encoded
	orders  []nats.Msg
	bodies  bytes.Buffer // of the orders
	replies []messages.Reply
	inputs  []input
	// stored takes the result of its commit. It is nil unless that is in flight.
	stored chan error
}

// commit ends the turn, and starts to store it. The last one must have been announced.
func (l *loop) commit(ctx context.Context) {
	out, turn := l.machine.TakeOutput(), &l.turn
	turn.setEvents(out.Events)
	l.noteReplies()
	l.header.Seq = l.machine.Seq()
	if len(turn.events) > 0 || out.Fence || l.mustCommit {
		l.committed, l.mustCommit = l.header, false
		l.snapshots.logged(turn.lines.Len())
		header, stored := l.header, make(chan error, 1)
		turn.stored = stored
		// A stop waits for the commit, so that the state is then known to match the log.
		go func() { stored <- l.store.Log.Commit(context.WithoutCancel(ctx), header, turn.lines.Bytes()) }()
	}

	for worker, orders := range out.Orders {
		turn.order(worker, orders)
	}
	turn.replies, l.collected = l.machine.Replies.Unsent(l.collected), l.machine.Seq()
	held := l.waiting[:0]
	for _, in := range l.waiting {
		if in.look(l) {
			turn.inputs = append(turn.inputs, in)
		} else {
			held = append(held, in)
		}
	}
	clear(l.waiting[len(held):])
	l.waiting = held
	if turn.stored == nil {
		l.announce()
	}
}

// noteReplies takes in how far the replies have been sent. That rides with the next commit.
func (l *loop) noteReplies() {
	l.header.Replied = l.replies.sentUpTo()
	l.machine.Replies.Sent(l.header.Replied)
}

// land takes the result of the commit in flight.
func (l *loop) land(err error) error {
	l.turn.stored = nil
	if err == nil {
		l.announce()
	}
	return err
}

// settle returns once no commit is in flight.
func (l *loop) settle() error {
	if l.turn.stored == nil {
		return nil
	}
	return l.land(<-l.turn.stored)
}

// announce lets the world know of a turn that is stored.
func (l *loop) announce() {
	turn := &l.turn
	for i := range turn.orders {
		l.announcer.publish(turn.orders[i].Subject, turn.orders[i].Data)
	}
	l.replies.add(turn.replies) // before the intake hears that it may go on
	for _, in := range turn.inputs {
		in.stored()
	}
	l.announcer.events(turn.events, turn.lines.Bytes())
	clear(turn.orders)
	clear(turn.inputs)
	turn.orders, turn.inputs, turn.replies = turn.orders[:0], turn.inputs[:0], nil

	if _, finished := l.machine.Archive.Size(); finished >= archiveBatch {
		signal(l.toArchive)
	}
	if l.machine.Blobs.Unswept() {
		signal(l.toSweep)
	}
}

// setEvents starts the turn afresh.
func (turn *turn) setEvents(events []messages.Event) {
	turn.events = append(turn.events[:0], events...)
	turn.lines.Reset()
	turn.bodies.Reset()
	for i := range turn.events {
		messages.EncodeLine(&turn.lines, &turn.events[i])
	}
}

// order adds orders, in as many messages as they need.
func (turn *turn) order(worker string, orders *messages.Orders) {
	start := turn.bodies.Len()
	messages.EncodeLine(&turn.bodies, orders)
	data := turn.bodies.Bytes()[start:]
	if len(data) > api.MaxAnswer {
		if rest := halve(orders); rest != nil {
			turn.bodies.Truncate(start)
			turn.order(worker, orders)
			turn.order(worker, rest)
			return
		}
	}
	turn.orders = append(turn.orders, nats.Msg{Subject: messages.SubjectAssign.Of(worker), Data: data})
}

// halve takes half of the work out of the orders and returns it, or nil if they hold one piece.
func halve(orders *messages.Orders) *messages.Orders {
	if len(orders.Assign) < 2 {
		return nil
	}
	half, rest := (len(orders.Assign)+1)/2, *orders
	orders.Assign, rest.Assign = orders.Assign[:half], orders.Assign[half:]
	return &rest
}
