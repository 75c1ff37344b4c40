package workertest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

// An Answer is a script's to a report. With no receipt and no error, the report is taken as usual.
type Answer func(*messages.Report) (*messages.Receipt, error)

// A Wire is a lead that takes the reports and chunks of the worker w1 over a real
// NATS server, and gives the orders that a test tells it to.
type Wire struct {
	*Lead
	Conn *nats.Conn

	// These need the lead's lock.
	Answer  Answer
	PutErr  error // what every put is answered with
	Session string
	Reports []messages.Report // that it took

	url    string
	seq    uint64
	pushed []messages.Orders // that may be on their way
}

// NewWire starts a server and its lead.
func NewWire(tb testing.TB) *Wire {
	tb.Helper()
	ns := Must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true}))(tb)
	ns.Start()
	tb.Cleanup(func() { ns.Shutdown(); ns.WaitForShutdown() })
	Equal(tb, ns.ReadyForConnections(time.Minute), true)
	l := &Wire{Lead: newLead(tb), url: ns.ClientURL()}
	l.Conn = Must(nats.Connect(l.url))(tb)
	tb.Cleanup(l.Conn.Close)
	for subject, handle := range map[messages.Subject]func(*nats.Msg) (*nats.Msg, error){
		messages.SubjectReport: l.onReport, messages.SubjectPut: l.onPut,
		messages.SubjectFetch: l.onFetch, messages.SubjectBase: l.onBase,
	} {
		Must(l.Conn.Subscribe(subject.Of("*"), func(msg *nats.Msg) {
			l.mu.Lock()
			defer l.mu.Unlock()
			answer, err := handle(msg)
			if code := messages.ErrInvalid; err != nil {
				errors.As(err, &code)
				answer = &nats.Msg{Header: nats.Header{messages.HeaderError: {string(code)}}, Data: []byte(err.Error())}
			}
			_ = msg.RespondMsg(answer) // the test may be over
		}))(tb)
	}
	NoError(tb, l.Conn.Flush())
	return l
}

func (l *Wire) onReport(msg *nats.Msg) (*nats.Msg, error) {
	var report messages.Report
	if err := messages.Decode(msg.Data, &report); err != nil {
		return nil, err
	}
	if l.Answer != nil {
		if receipt, err := l.Answer(&report); receipt != nil || err != nil {
			return &nats.Msg{Data: messages.Encode(receipt)}, err
		}
	}
	l.Session, l.Reports = report.Session, append(l.Reports, report)
	for _, u := range report.Updates {
		l.take(u)
	}
	receipt := messages.Receipt{Orders: messages.Orders{Session: l.Session, Seq: l.covered()}}
	return &nats.Msg{Data: messages.Encode(receipt)}, nil
}

// covered returns the Seq before that of the first push that may be on its way,
// since a receipt that overtook it would void it.
func (l *Wire) covered() uint64 {
	l.pushed = slices.DeleteFunc(l.pushed, func(o messages.Orders) bool {
		return !slices.ContainsFunc(o.Assign, func(a *messages.Assignment) bool { return l.Updates[a.StepID] == nil })
	})
	if len(l.pushed) > 0 {
		return l.pushed[0].Seq - 1
	}
	return l.seq
}

func (l *Wire) onBase(msg *nats.Msg) (*nats.Msg, error) {
	var query messages.BaseQuery
	err := messages.Decode(msg.Data, &query)
	return &nats.Msg{Data: messages.Encode(l.answerBase(query))}, err
}

func (l *Wire) onPut(msg *nats.Msg) (*nats.Msg, error) {
	if l.PutErr != nil {
		return nil, l.PutErr
	}
	chunk := messages.ReadChunk(msg.Header, msg.Data)
	data, err := s2.Decode(nil, chunk.Data)
	l.write(chunk.Blob, chunk.Offset, data)
	return &nats.Msg{}, err
}

// onFetch takes a cursor for an offset.
func (l *Wire) onFetch(msg *nats.Msg) (*nats.Msg, error) {
	var query messages.ChunkQuery
	err := messages.Decode(msg.Data, &query)
	var chunk messages.Chunk
	if rest := l.Blobs[query.Blob][query.Cursor:]; len(rest) > 0 {
		rest = rest[:min(len(rest), messages.MaxChunk)]
		chunk = messages.Chunk{
			Blob: query.Blob, Offset: int64(query.Cursor), Data: s2.Encode(nil, rest),
			Cursor: query.Cursor + uint64(len(rest)),
		}
	}
	return &nats.Msg{Header: chunk.Header(), Data: chunk.Data}, err
}

// Script has reports answered so from now on.
func (l *Wire) Script(answer Answer) { l.With(func() { l.Answer = answer }) }

// Away has every report and put answered with err, or as usual if that is nil.
func (l *Wire) Away(err error) {
	l.With(func() {
		l.PutErr, l.Answer = err, func(*messages.Report) (*messages.Receipt, error) { return nil, err }
	})
}

// Push sends orders, with the session and the next Seq unless they have their own.
func (l *Wire) Push(orders messages.Orders) messages.Orders {
	l.mu.Lock()
	defer l.mu.Unlock()
	if orders.Session == "" {
		l.seq++
		orders.Session, orders.Seq = l.Session, l.seq
		l.pushed = append(l.pushed, orders)
	}
	l.publish(orders)
	return orders
}

func (l *Wire) publish(orders messages.Orders) {
	NoError(l, l.Conn.Publish(messages.SubjectAssign.Of("w1"), messages.Encode(orders)))
}

// Assign pushes assignments.
func (l *Wire) Assign(assignments ...messages.Assignment) messages.Orders {
	var orders messages.Orders
	for _, a := range assignments {
		orders.Assign = append(orders.Assign, &a)
	}
	return l.Push(orders)
}

// Run assigns a step, and returns its ending.
func (l *Wire) Run(a messages.Assignment) Ending {
	l.Helper()
	l.Assign(a)
	return l.Ending(a)
}

// AwaitHello waits for a heartbeat, from now on, of which the condition holds.
func (l *Wire) AwaitHello(what string, holds func(*messages.Report) bool) {
	l.Helper()
	seen := -1
	l.Await(what, func() bool {
		if seen < 0 {
			seen = len(l.Reports)
		}
		l.publish(messages.Orders{Session: l.Session, Ping: true})
		fits := func(r messages.Report) bool { return r.Hello != nil && holds(&r) }
		return slices.ContainsFunc(l.Reports[seen:], fits)
	})
}

// AwaitFarewell waits for the report with which the worker leaves.
func (l *Wire) AwaitFarewell() {
	l.Helper()
	l.Await("the farewell", func() bool { return l.Reports[len(l.Reports)-1].Leaving })
}

// A Worker is one that is running.
type Worker struct {
	*worker.Worker
	Options worker.Options
	Client  *client.Client
	Cancel  context.CancelFunc
	Wait    func() error
}

// Connect returns a connection of the worker w1.
func (l *Wire) Connect() *client.Client {
	c := Must(client.Connect(strings.Replace(l.url, "//", "//worker.w1:x@", 1)))(l)
	l.Cleanup(c.Close)
	return c
}

// Start starts a worker. change may be nil.
func (l *Wire) Start(change func(*worker.Options)) Worker {
	o := worker.Options{
		Name: "w1", Dir: WorkerDir(l), Slots: 16, Env: append([]string{"HOME=" + l.TempDir()}, Env...),
		Log:        zerolog.Nop(),
		Unconfined: sandboxtest.Best() == sandbox.Off, FilesOnly: sandboxtest.Best() == sandbox.Files,
	}
	if change != nil {
		change(&o)
	}
	c := l.Connect()
	w := Must(worker.New(c, o))(l)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	wait := sync.OnceValue(func() error { return <-done })
	l.Cleanup(func() { cancel(); _ = wait() }) // a test that cares has looked at it
	return Worker{w, o, c, cancel, wait}
}

// Join starts a worker, and waits until it has joined.
func (l *Wire) Join(change func(*worker.Options)) Worker {
	l.Helper()
	w := l.Start(change)
	select {
	case <-w.Joined():
	case <-time.After(2 * time.Minute):
		l.Fatal("gave up waiting for the worker to join")
	}
	return w
}
