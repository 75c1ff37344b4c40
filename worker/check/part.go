package check

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/worker/side"
)

// A part is one execution of the check for a verdict. It runs beside the others if
// it is started, and else when it is waited for. It is safe for concurrent use.
type part[T any] struct {
	work   func(ctx context.Context, beside bool) T
	ctx    context.Context
	cancel context.CancelFunc
	begun  atomic.Bool

	ended  context.Context // is done once there is a result
	end    context.CancelFunc
	result T
}

func newPart[T any](ctx context.Context, work func(ctx context.Context, beside bool) T) *part[T] {
	p := &part[T]{work: work}
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.ended, p.end = context.WithCancel(context.Background())
	return p
}

func (p *part[T]) started() bool { return p.begun.Load() }

// start runs it in the background, unless it has begun.
func (p *part[T]) start() {
	if !p.begun.Swap(true) {
		go p.run(true)
	}
}

func (p *part[T]) run(beside bool) {
	defer p.end()
	defer p.cancel()
	p.result = p.work(p.ctx, beside)
}

// wait returns its result, and first runs it if it has not begun.
func (p *part[T]) wait() T {
	if !p.begun.Swap(true) {
		p.run(false)
	}
	<-p.ended.Done()
	return p.result
}

// stop ends it, and returns what it came to. It is safe twice, and p may be nil.
func (p *part[T]) stop() (result T) {
	if p == nil {
		return result
	}
	p.cancel()
	if !p.begun.Swap(true) {
		p.end()
	}
	<-p.ended.Done()
	return p.result
}

// startWhenIdle starts the parts one by one, each once there is room for it. The
// function that it returns ends that, and leaves those running that have started.
func (c Checker) startWhenIdle(ctx context.Context, parts []interface{ start() }) (enough func()) {
	ctx, cancel := context.WithCancel(ctx)
	var starter sync.WaitGroup
	starter.Go(func() {
		for _, p := range parts {
			if !c.awaitRoom(ctx) {
				return
			}
			p.start()
		}
	})
	return func() {
		cancel()
		starter.Wait()
	}
}

// awaitRoom reports whether one more check may run beside the others. It says no only once ctx has ended.
func (c Checker) awaitRoom(ctx context.Context) bool {
	if !c.Host.Apart(c.Place.Plan.Project) {
		<-ctx.Done()
		return false
	}
	return c.CPU.AwaitIdle(ctx)
}

// lanes hands out a slot's check sides. Its zero value has them all free.
type lanes struct {
	mu   sync.Mutex
	busy []side.Name
}

// take returns the first free side, which is the likeliest to be warm. A verdict never has
// more parts under way than there are sides. l may be nil, if the checks take turns.
func (l *lanes) take() (name side.Name, release func()) {
	if l == nil {
		return side.Check, func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	name = side.Checks[slices.IndexFunc(side.Checks, func(n side.Name) bool { return !slices.Contains(l.busy, n) })]
	l.busy = append(l.busy, name)
	return name, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.busy = slices.DeleteFunc(l.busy, func(n side.Name) bool { return n == name })
	}
}
