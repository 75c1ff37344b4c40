package api

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
)

// reportsAtOnce is how many unanswered reports a worker may have. It sends one at a
// time, but repeats it when a commit is slow.
const reportsAtOnce = 8

// reports hands workers' reports to the loop, in the order of arrival.
type reports struct {
	loop Loop

	mu         sync.Mutex
	unanswered map[string]int // by worker
}

func (r *reports) take(ctx context.Context, msg *nats.Msg) {
	worker := messages.Party(msg.Subject)
	if !r.begin(worker) {
		respond(msg, nil, errBusy(worker))
		return
	}
	answer := func(receipt []byte, err error) {
		r.end(worker)
		respond(msg, &nats.Msg{Data: receipt}, err)
	}
	report, err := messages.DecodeReport(msg.Data)
	if err != nil {
		answer(nil, messages.ErrInvalid.Errorf("bad JSON: %v", err))
	} else if err := r.loop.Report(ctx, worker, report, answer); err != nil {
		answer(nil, err)
	}
}

func (r *reports) begin(worker string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unanswered[worker] == reportsAtOnce {
		return false
	}
	r.unanswered[worker]++
	return true
}

func (r *reports) end(worker string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unanswered[worker]--
	if r.unanswered[worker] == 0 {
		delete(r.unanswered, worker)
	}
}
