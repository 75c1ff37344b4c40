package api

import (
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
)

// limits bound the requests of one kind, and so their memory.
type limits struct {
	atOnce int // in progress for one party. All parties together may have four times as many
	// A party may have this many requests, of this many bytes in all, that are not answered yet.
	requests, bytes int
}

func limitsOf(family messages.Subject) limits {
	if family == messages.SubjectEnrol { // those that wait together share the work
		return limits{atOnce: 1024, requests: 2048, bytes: 4 << 20}
	}
	return limits{atOnce: 32, requests: 1024, bytes: 16 << 20}
}

// lanes give each party a queue of its own for one kind of request, so that its flood
// delays only itself. What does not fit the queue is refused at once.
type lanes struct {
	limits  limits
	serve   func(*nats.Msg)
	running *sync.WaitGroup
	room    chan struct{} // holds a token for each request in progress

	mu      sync.Mutex
	byParty map[string]*lane
}

type lane struct {
	queue   []*nats.Msg
	serving int
	bytes   int
}

func newLanes(limits limits, running *sync.WaitGroup, serve func(*nats.Msg)) *lanes {
	return &lanes{
		limits: limits, serve: serve, running: running,
		room: make(chan struct{}, 4*limits.atOnce), byParty: map[string]*lane{},
	}
}

// take never waits: the subscription's buffer is shared by all parties.
func (l *lanes) take(msg *nats.Msg) {
	party := messages.Party(msg.Subject)
	if !l.add(party, msg) {
		respond(msg, nil, errBusy(party))
	}
}

func errBusy(party string) error {
	return messages.ErrUnavailable.Errorf("%s has too many requests under way; wait for their answers", party)
}

func (l *lanes) add(party string, msg *nats.Msg) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.byParty[party]
	if own == nil {
		own = &lane{}
		l.byParty[party] = own
	} else if own.serving+len(own.queue) >= l.limits.requests || own.bytes+msg.Size() > l.limits.bytes {
		return false
	}
	own.bytes += msg.Size()
	if own.serving == l.limits.atOnce {
		own.queue = append(own.queue, msg)
		return true
	}
	own.serving++
	l.running.Go(func() {
		for ; msg != nil; msg = l.next(party, msg) {
			l.room <- struct{}{}
			l.serve(msg)
			<-l.room
		}
	})
	return true
}

// next notes that a request is answered, and returns the one that takes its place, if any.
func (l *lanes) next(party string, answered *nats.Msg) *nats.Msg {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.byParty[party]
	own.bytes -= answered.Size()
	if len(own.queue) > 0 {
		msg := own.queue[0]
		own.queue[0], own.queue = nil, own.queue[1:]
		return msg
	}
	own.serving--
	if own.serving == 0 {
		delete(l.byParty, party)
	}
	return nil
}
