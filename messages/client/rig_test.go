package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a real server. The test plays the lead, so that it can lose, repeat and alter what a client gets.
type rig struct {
	*testing.T
	ctx      context.Context
	address  string
	lead     *nats.Conn
	js       jetstream.JetStream
	operator *client.Client
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	o := &server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	}
	for _, name := range []string{"operator.op", "observer.obs", "worker.w1"} {
		o.Users = append(o.Users, &server.User{Username: name, Password: "secret"})
	}
	s := must(server.NewServer(o))(t)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, address: s.Addr().String()}
	r.operator, r.lead = r.connect("operator.op"), r.connect("operator.op").Conn()
	r.js = must(jetstream.New(r.lead))(t)
	return r
}

func (r *rig) connect(user string) *client.Client {
	c := must(client.Connect("nats://" + user + ":secret@" + r.address))(r)
	r.Cleanup(c.Close)
	return c
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// serve answers a family of subjects, one request at a time.
func serve[Q any](r *rig, family messages.Subject, handle func(*Q) (any, error)) {
	must(r.lead.Subscribe(family.Of("*"), func(msg *nats.Msg) {
		var request Q
		if err := messages.Decode(msg.Data, &request); err != nil {
			r.Error(err)
		}
		result, err := handle(&request)
		answer := &nats.Msg{Data: messages.Encode(result)}
		if refusal, ok := errors.AsType[*messages.Error](err); ok {
			answer.Header, answer.Data = nats.Header{messages.HeaderError: {string(refusal.Code)}}, []byte(err.Error())
		} else if chunk, ok := result.(messages.Chunk); ok {
			answer = &nats.Msg{Header: chunk.Header(), Data: chunk.Data}
		}
		_ = msg.RespondMsg(answer) // fails once the test has ended
	}))(r)
	r.check(r.lead.Flush())
}

func (r *rig) stream(name string, family messages.Subject) jetstream.Stream {
	return must(r.js.CreateStream(r.ctx, jetstream.StreamConfig{Name: name, Subjects: []string{family.Of("*")}}))(r)
}
