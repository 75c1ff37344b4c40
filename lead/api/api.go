// Package api answers what workers, people and bridges ask of the lead that leads.
//
// It reaches the state only through a Loop, so it tells nothing that is not stored.
package api

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/lead/upload"
	"github.com/muster/muster/messages"
)

const (
	// MaxAnswer keeps a message inside a stock server's limit of 1 MiB.
	MaxAnswer = 900 << 10
	// requestTimeout ends a request whose client has given up on it.
	requestTimeout = 5 * time.Second
)

// A Loop runs functions on the state, one at a time. Each method but Report returns once all
// that its function saw is stored. After an error the function may still run, so the caller
// must not touch what it writes.
type Loop interface {
	// Decide runs a function that may emit events.
	Decide(ctx context.Context, decide func(*state.Machine)) error
	// Read runs a function that emits none.
	Read(ctx context.Context, look func(*state.Machine)) error
	// Await is Read at the end of each turn, until look returns true.
	Await(ctx context.Context, look func(*state.Machine) bool) error
	// AwaitInbox is Read once a source's messages up to seq have been taken, or cannot be.
	AwaitInbox(ctx context.Context, source string, seq uint64, look func(m *state.Machine, taken bool)) error
	// Report returns at once. Unless it or the term fails, the loop calls answer when the report is stored.
	Report(ctx context.Context, worker string, r *messages.Report, answer func(receipt []byte, refusal error)) error
}

// Options are what the answers come from.
type Options struct {
	Loop    Loop
	Store   *store.Store
	Archive *store.Archive
	Uploads *upload.Keeper
	Keyring Keyring // nil on an outside server
	SignIns SignIns // nil if no dashboard is served
	// Config returns the file in force, and what is wrong with its latest edit.
	Config func() (path string, problem error)
	// Cut answers a backup.
	Cut func(context.Context, *CutRequest) (*store.Cut, error)
}

// SubjectCut takes a CutRequest from an operator, and is answered with a store.Cut.
const SubjectCut messages.Subject = "muster.cut"

// A CutRequest asks the lead to drop nothing for a while, or says that the backup has ended.
type CutRequest struct {
	Backup string `json:"backup"` // random for each
	Ended  bool   `json:"ended,omitempty"`
}

// A handler answers a request from the party that its subject names.
type handler func(ctx context.Context, party string, msg *nats.Msg) (*nats.Msg, error)

func handlers(o Options) map[messages.Subject]handler {
	tasks := &tasks{loop: o.Loop, archive: o.Archive}
	queries := &queries{loop: o.Loop, tasks: tasks, log: o.Store.Log, config: o.Config}
	credentials := &credentials{loop: o.Loop, keyring: o.Keyring, replies: o.Store.Replies}
	commands := &commands{
		loop: o.Loop, tasks: tasks, credentials: credentials, signIns: o.SignIns, uploads: o.Uploads, blobs: o.Store.Blobs,
	}
	blobs := &blobs{loop: o.Loop, store: o.Store.Blobs, uploads: o.Uploads}
	cut := func(ctx context.Context, _ string, r *CutRequest) (*store.Cut, error) { return o.Cut(ctx, r) }
	return map[messages.Subject]handler{
		messages.SubjectPut:      blobs.put,
		messages.SubjectUpload:   blobs.upload,
		messages.SubjectAttach:   blobs.attach,
		messages.SubjectGet:      decoded(blobs.get),
		messages.SubjectFetch:    decoded(blobs.fetch),
		messages.SubjectQuery:    decoded(queries.query),
		messages.SubjectHistory:  decoded(queries.history),
		messages.SubjectProjects: decoded(queries.projects),
		messages.SubjectCommand:  decoded(commands.fromMember),
		messages.SubjectAdmin:    decoded(commands.fromOperator),
		messages.SubjectHandOn:   decoded(commands.fromWorker),
		messages.SubjectReview:   decoded(commands.review),
		messages.SubjectBase:     decoded(commands.base),
		messages.SubjectEnrol:    decoded(credentials.enrol),
		SubjectCut:               decoded(cut),
	}
}

// Serve subscribes to all requests. Also after an error, end ctx and call stop, which returns once no handler runs.
func Serve(ctx context.Context, nc *nats.Conn, o Options) (stop func(), err error) {
	var running sync.WaitGroup
	reports := &reports{loop: o.Loop, unanswered: map[string]int{}}
	callbacks := map[messages.Subject]nats.MsgHandler{
		messages.SubjectReport: func(msg *nats.Msg) { reports.take(ctx, msg) },
	}
	for family, handle := range handlers(o) {
		callbacks[family] = newLanes(limitsOf(family), &running, func(msg *nats.Msg) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			answer, err := handle(ctx, messages.Party(msg.Subject), msg)
			respond(msg, answer, err)
		}).take
	}

	var subs []*nats.Subscription
	stop = func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only on a closed connection
		}
		running.Wait()
	}
	for family, callback := range callbacks {
		sub, err := nc.Subscribe(family.Of("*"), callback)
		if err != nil {
			return stop, err
		}
		running.Add(1)
		sub.SetClosedHandler(func(string) { running.Done() }) // after its last callback
		subs = append(subs, sub)
	}
	return stop, nil
}

// decoded makes a handler of a function on JSON. A chunk travels as headers and a body.
func decoded[Q, A any](handle func(context.Context, string, *Q) (A, error)) handler {
	return func(ctx context.Context, party string, msg *nats.Msg) (*nats.Msg, error) {
		var request Q
		if err := messages.DecodeRequest(msg.Data, &request); err != nil {
			return nil, messages.ErrInvalid.Errorf("bad JSON: %v", err)
		}
		answer, err := handle(ctx, party, &request)
		if err != nil {
			return nil, err
		}
		if chunk, ok := any(answer).(messages.Chunk); ok {
			return &nats.Msg{Header: chunk.Header(), Data: chunk.Data}, nil
		}
		return &nats.Msg{Data: messages.Encode(answer)}, nil
	}
}

// respond answers a request. An error that is not the lead's own refusal tells the client to try again.
func respond(msg, answer *nats.Msg, err error) {
	if err != nil {
		code := messages.ErrUnavailable
		errors.As(err, &code)
		answer = &nats.Msg{Header: nats.Header{messages.HeaderError: {string(code)}}, Data: []byte(err.Error())}
	}
	if errors.Is(msg.RespondMsg(answer), nats.ErrMaxPayload) {
		const tooLong = "the answer is %d bytes, more than the server's max_payload"
		respond(msg, nil, messages.ErrRefused.Errorf(tooLong, len(answer.Data)))
	}
}

// read returns what look finds in the state, once all of that is stored.
func read[T any](ctx context.Context, loop Loop, look func(*state.Machine) T) (T, error) {
	var found, none T
	if err := loop.Read(ctx, func(m *state.Machine) { found = look(m) }); err != nil {
		return none, err
	}
	return found, nil
}

// view is read for a function of the views alone.
func view[T any](ctx context.Context, loop Loop, look func(*state.Views) T) (T, error) {
	return read(ctx, loop, func(m *state.Machine) T { return look(m.Views) })
}

// decide returns the refusal of a decision, once its events are stored.
func decide(ctx context.Context, loop Loop, decision func(*state.Machine) error) error {
	var refusal error
	if err := loop.Decide(ctx, func(m *state.Machine) { refusal = decision(m) }); err != nil {
		return err
	}
	return refusal
}
