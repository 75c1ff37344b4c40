package link

import (
	"slices"

	"github.com/muster/muster/messages"
)

// maxReport is about the most encoded bytes of updates in one report, unless it has only one.
const maxReport = 512 << 10

// A queue holds the updates that no receipt has taken, in order.
type queue struct {
	updates []messages.Update
	taken   int // how many have left it
	waiters []waiter
}

// A waiter wants to know when so many updates have been taken.
type waiter struct {
	count int
	done  chan struct{}
}

func (q *queue) add(updates ...messages.Update) { q.updates = append(q.updates, updates...) }

// whenTaken returns a channel that is closed once all that is in the queue now has been taken.
func (q *queue) whenTaken() <-chan struct{} {
	w := waiter{q.taken + len(q.updates), make(chan struct{})}
	q.waiters = append(q.waiters, w)
	return w.done
}

// front returns the updates of the next report: at least one, if there is any.
func (q *queue) front() []messages.Update {
	size := 0
	for i := range q.updates {
		size += sizeOf(&q.updates[i])
		if size > maxReport && i > 0 {
			return q.updates[:i]
		}
	}
	return q.updates
}

// take forgets the first n updates.
func (q *queue) take(n int) {
	q.updates, q.taken = slices.Delete(q.updates, 0, n), q.taken+n
	for len(q.waiters) > 0 && q.waiters[0].count <= q.taken {
		close(q.waiters[0].done)
		q.waiters = q.waiters[1:]
	}
}

// sizeOf bounds the encoded size of an update. It spares the plain ones, which come by the thousand, their encoding.
func sizeOf(u *messages.Update) int {
	const fields, escape = 384, 6 // JSON takes up to six bytes for one
	r := u.Result
	if u.Kind != messages.StepRun || u.Checkpoint != nil || r != nil && (r.Change != nil || len(r.Flags) > 0) {
		return len(messages.Encode(u))
	}
	text := len(u.Reason)
	if r != nil {
		text += len(r.Question) + len(r.Answer) + len(r.Session) + len(r.Delegate) + len(r.Changelog)
	}
	return fields + escape*text
}
