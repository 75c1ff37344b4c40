package client

import (
	"bytes"
	"context"
	"runtime"
	"sync"

	"github.com/muster/muster/messages"
)

// packBytes bounds a message of several submissions, well inside a stock
// server's limit of 1 MiB.
const packBytes = 256 << 10

// A packer sends one message at a time, which holds all that arrived while the
// last was in flight.
type packer struct {
	mu      sync.Mutex
	packs   []*pack
	sending bool
	usual   int // the size of the last pack
}

type pack struct {
	body  bytes.Buffer // a JSON array, still open
	tasks int
	sent  chan struct{}
	seq   uint64
	err   error
	// awaited counts the submissions whose caller has yet to hear of them.
	awaited sync.WaitGroup
}

func (p *pack) fits(body []byte) bool {
	return p.body.Len()+len(body) <= packBytes && p.tasks < messages.MaxTasks
}

func (p *pack) wait(ctx context.Context) (seq uint64, err error) {
	select {
	case <-p.sent:
		return p.seq, p.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// add queues the bodies and returns the pack that each is in.
func (p *packer) add(bodies [][]byte, publish func([]byte) (uint64, error)) []*pack {
	p.mu.Lock()
	defer p.mu.Unlock()
	packs := make([]*pack, len(bodies))
	for i, body := range bodies {
		separator := byte(',')
		if n := len(p.packs); n == 0 || !p.packs[n-1].fits(body) {
			p.packs, separator = append(p.packs, &pack{sent: make(chan struct{})}), '['
			p.packs[n].body.Grow(p.usual)
		}
		packs[i] = p.packs[len(p.packs)-1]
		packs[i].tasks++
		packs[i].awaited.Add(1)
		packs[i].body.WriteByte(separator)
		packs[i].body.Write(body)
	}
	if !p.sending {
		p.sending = true
		go p.send(publish)
	}
	return packs
}

func (p *packer) send(publish func([]byte) (uint64, error)) {
	for next := p.take(); next != nil; next = p.take() {
		next.body.WriteByte(']')
		next.seq, next.err = publish(next.body.Bytes())
		close(next.sent)
		// Those who waited tend to submit again at once. Let them, or the first would take a message to itself.
		next.awaited.Wait()
		runtime.Gosched()
	}
}

func (p *packer) take() *pack {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.packs) == 0 {
		p.sending = false
		return nil
	}
	next := p.packs[0]
	p.usual = next.body.Len() + 1
	p.packs[0], p.packs = nil, p.packs[1:]
	return next
}
