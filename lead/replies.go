package lead

import (
	"context"
	"slices"
	"sync"

	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// maxUnsent is how many replies may wait for one source before the intake passes it over.
// A reply takes a sync of its own, so tasks can be refused far faster than that is told.
const maxUnsent = 512

// replies stores the replies to bridges, beside the loop, so that no commit waits for them.
// Sources take turns, one reply each.
type replies struct {
	store *store.Replies
	added chan struct{}
	eased chan struct{} // a source is no longer backed up

	mu      sync.Mutex
	queues  map[string][]*messages.Reply // by source; none is empty
	sources []string                     // in the order of their turns
	last    uint64                       // the Seq of the last that was added
}

func newReplies(s *store.Replies, sent uint64) *replies {
	return &replies{
		store: s, added: make(chan struct{}, 1), eased: make(chan struct{}, 1),
		queues: map[string][]*messages.Reply{}, last: sent,
	}
}

// add takes the replies of a turn that is stored.
func (r *replies) add(replies []messages.Reply) {
	if len(replies) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range replies {
		source := replies[i].Source
		if r.queues[source] == nil {
			r.sources = append(r.sources, source)
		}
		r.queues[source], r.last = append(r.queues[source], &replies[i]), replies[i].Seq
	}
	signal(r.added)
}

// sentUpTo returns the event up to which every reply is stored. The next lead sends all later ones, some again.
func (r *replies) sentUpTo() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	seq := r.last
	for _, source := range r.sources {
		seq = min(seq, r.queues[source][0].Seq-1)
	}
	return seq
}

func (r *replies) backedUp(source string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.queues[source]) >= maxUnsent
}

func (r *replies) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.added:
		}
		if err := r.sendAll(ctx); err != nil {
			return err
		}
	}
}

// sendAll returns once none waits. One goroutine at a time may call it.
func (r *replies) sendAll(ctx context.Context) error {
	for reply := r.first(); reply != nil; reply = r.first() {
		if err := r.store.Send(ctx, []messages.Reply{*reply}); err != nil {
			return err
		}
		r.dropFirst()
	}
	return nil
}

func (r *replies) first() *messages.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.sources) == 0 {
		return nil
	}
	return r.queues[r.sources[0]][0]
}

func (r *replies) dropFirst() {
	r.mu.Lock()
	defer r.mu.Unlock()
	source := r.sources[0]
	r.sources = slices.Delete(r.sources, 0, 1)
	queue := r.queues[source]
	queue[0], queue = nil, queue[1:]
	if len(queue) == 0 {
		delete(r.queues, source)
		return
	}
	r.queues[source], r.sources = queue, append(r.sources, source)
	if len(queue) == maxUnsent-1 {
		signal(r.eased)
	}
}
