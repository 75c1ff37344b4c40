// Package link is a worker's session with the lead: its orders, heartbeats and
// reports, the lease of each step, and the outbox, in which results outlast an
// absent lead and the worker itself.
package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// Why a step's context has ended.
var (
	ErrStopped     = errors.New("the lead stopped the run")
	ErrInterrupted = errors.New("the worker is shutting down")
)

// A Worker is what a session speaks for. Describe and AtOnce are called with the
// session's lock, so they must be quick and may not call it.
type Worker interface {
	// Describe returns a new Hello, which covers those programs. The session fills in its own part.
	Describe(programs []string) *messages.Hello
	// Traces returns the tasks whose files it still has, and Forget is told those of them that are closed.
	Traces() []string
	Forget(tasks []string)
	// AtOnce returns the last update of a step that has nothing to wait for, and false for any other.
	AtOnce(*messages.Assignment) (messages.Update, bool)
	// Work does a step, and posts its last update before it returns. When ctx
	// ends, with one of this package's causes, the step stops and keeps its work.
	Work(context.Context, *messages.Assignment, *Lease)
}

// Options configure a Session.
type Options struct {
	Name   string // the worker's
	Outbox string // a folder, which need not exist
	Log    zerolog.Logger
	// Taken, if set, sees each report that the lead has taken. It must be quick, and may not keep it.
	Taken func(*messages.Report)
}

// A Session is one start of a worker. It is safe for concurrent use.
type Session struct {
	client *client.Client
	worker Worker
	opts   Options
	id     string

	joined  chan struct{}
	wake    chan struct{} // there may be something to report
	heard   chan struct{} // the lead has answered
	leave   chan struct{} // the lead has ordered a drain
	running sync.WaitGroup
	working atomic.Int32 // steps that have yet to post their last update

	// life outlasts a step's context, so that a stopped step can store its work.
	// It ends when nothing more can be delivered.
	life context.Context

	mu       sync.Mutex
	steps    ledger
	queue    queue
	programs []string           // that the lead asked about
	beat     bool               // the next report is a heartbeat
	beaten   time.Time          // when the last heartbeat that the lead took was sent
	nextBeat chan struct{}      // is closed when it takes another
	abandon  context.CancelFunc // gives up on the report in flight
	draining bool
}

// New returns a session that has not begun.
func New(c *client.Client, w Worker, o Options) *Session {
	return &Session{
		client: c, worker: w, opts: o, id: rand.Text(),
		joined:   make(chan struct{}),
		wake:     make(chan struct{}, 1),
		heard:    make(chan struct{}, 1),
		leave:    make(chan struct{}, 1),
		steps:    newLedger(),
		beat:     true,
		nextBeat: make(chan struct{}),
		abandon:  func() {},
	}
}

// Run takes orders and reports until the session has drained and left, or ctx
// ends. It outlasts any absence of the lead or the server, and returns an error
// if the lead refuses the worker or the connection is closed. When it returns,
// all its steps have. It may be called once.
func (s *Session) Run(ctx context.Context) error {
	life, end := context.WithCancel(ctx)
	defer end()
	s.life = life
	unsubscribe, err := s.client.Orders(s.opts.Name, s.pushed, s.reconnected)
	if err != nil {
		return fmt.Errorf("listen for orders: %w", err)
	}
	defer unsubscribe()
	s.inherit()
	err = s.report()
	s.Drain() // from here on, no order starts a goroutine
	s.Interrupt()
	end()
	s.running.Wait()
	return err
}

// Joined is closed once the lead has taken the worker into the fleet.
func (s *Session) Joined() <-chan struct{} { return s.joined }

// DrainOrdered gives way once the lead has ordered a drain, which is for the caller to begin.
func (s *Session) DrainOrdered() <-chan struct{} { return s.leave }

// Heard gives way whenever the lead has answered.
func (s *Session) Heard() <-chan struct{} { return s.heard }

// Working reports whether any step has yet to post its last update.
func (s *Session) Working() bool { return s.working.Load() > 0 }

// Beat sends a heartbeat soon, since the worker's description has changed.
func (s *Session) Beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beat = true
	signal(s.wake)
}

// Drain takes no more steps, and has the session leave once the lead has the results of all.
func (s *Session) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining, s.beat = true, true
	signal(s.wake)
}

// Interrupt stops every step.
func (s *Session) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.steps.open {
		s.steps.stop(id, ErrInterrupted)
	}
}

// signal leaves a token in c, unless one is waiting there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
