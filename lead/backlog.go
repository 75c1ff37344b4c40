package lead

import (
	"maps"
	"slices"
	"sync"

	"github.com/muster/muster/lead/store"
)

// The backlog keeps the data of messages up to these many bytes, and of the rest only their numbers.
const (
	keptBytes          = 16 << 20
	keptBytesPerSource = 4 << 20
)

// The backlog is the messages of the inbox that have been read and not taken, in a queue for each source.
type backlog struct {
	from  store.Position // where the term began
	added chan struct{}

	mu     sync.Mutex
	queues []*queue // in the order of their turns; none is empty
	unread uint64   // the first message that has not been added
	kept   int
	ahead  map[string]store.Place // as in the last position
}

type queue struct {
	source  string
	letters []letter
	taken   int // submissions of the first
	kept    int
}

type letter struct {
	store.Letter
	dropped bool // its Data must be read again
}

func newBacklog(from store.Position) *backlog {
	b := &backlog{from: from, added: make(chan struct{}, 1), unread: from.Seq, ahead: map[string]store.Place{}}
	maps.Copy(b.ahead, from.Ahead)
	return b
}

// add takes the next message of the inbox.
func (b *backlog) add(next store.Letter) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unread = next.Seq + 1
	place := b.from.Of(next.Source)
	if next.Seq < place.Seq { // an earlier lead took it out of turn
		return
	}
	i := slices.IndexFunc(b.queues, func(q *queue) bool { return q.source == next.Source })
	if i < 0 {
		i, b.queues = len(b.queues), append(b.queues, &queue{source: next.Source})
	}
	q := b.queues[i]
	if next.Seq == place.Seq {
		q.taken = place.Taken
	}
	size := len(next.Data)
	dropped := b.kept+size > keptBytes || q.kept+size > keptBytesPerSource
	if dropped {
		next.Data = nil
	}
	b.kept, q.kept = b.kept+len(next.Data), q.kept+len(next.Data)
	q.letters = append(q.letters, letter{next, dropped})
	signal(b.added)
}

// next returns the first message of the source whose turn it is, and how many of its submissions are taken.
func (b *backlog) next(passOver func(source string) bool) (first letter, taken int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, q := range b.queues {
		if !passOver(q.source) {
			return q.letters[0], q.taken, true
		}
	}
	return letter{}, 0, false
}

// advance ends a source's turn at a place in its first message, or just after that, and returns the new position.
func (b *backlog) advance(source string, to store.Place) store.Position {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.queues, func(q *queue) bool { return q.source == source })
	q := b.queues[i]
	q.taken = to.Taken
	if first := &q.letters[0]; to.Seq > first.Seq {
		b.kept, q.kept = b.kept-len(first.Data), q.kept-len(first.Data)
		*first, q.letters = letter{}, q.letters[1:]
	}
	b.queues = slices.Delete(b.queues, i, i+1)
	if len(q.letters) > 0 {
		b.queues = append(b.queues, q)
	}
	b.ahead[source] = to
	return b.position()
}

func (b *backlog) position() store.Position {
	floor := store.Place{Seq: b.unread}
	for _, q := range b.queues {
		if q.letters[0].Seq < floor.Seq {
			floor = store.Place{Seq: q.letters[0].Seq, Taken: q.taken}
		}
	}
	maps.DeleteFunc(b.ahead, func(_ string, place store.Place) bool { return !floor.Before(place) })
	position := store.Position{Seq: floor.Seq, Taken: floor.Taken, Limited: b.from.Limited}
	if len(b.ahead) > 0 {
		position.Ahead = maps.Clone(b.ahead)
	}
	return position
}
