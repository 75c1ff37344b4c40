package format1_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/format1/format1test"
	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a server on the files of the first release. Its leads know it only by its address, as an outside one.
type rig struct {
	*testing.T
	ctx      context.Context
	dir      string
	server   *server.Server
	config   *config.Config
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

// newRig starts the server on a folder of the fixture, or on a new one.
func newRig(t *testing.T, folder string) *rig {
	dir := t.TempDir()
	format1test.Unpack(t, dir, "http://forge.invalid")
	return serve(t, dir, folder)
}

func serve(t *testing.T, dir, folder string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, dir: dir}
	o := server.Options{Dir: r.path(folder), Listen: "127.0.0.1:0", Log: zerolog.Nop()}
	for _, user := range []string{"operator.op", "bridge.chat", "member.bob", "worker.w1"} {
		id, _ := messages.ParseUser(user)
		o.Users = append(o.Users, server.User{Identity: id, Password: "secret"})
	}
	r.server = must(server.Start(o))(t)
	t.Cleanup(r.server.Stop)
	r.config = must(config.Load(r.path("muster.yaml"), config.Options{}))(t)
	r.operator = r.connect("operator.op")
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) connect(user string, options ...nats.Option) *client.Client {
	c := must(client.Connect("nats://"+user+":secret@"+r.server.Address(), options...))(r)
	r.Cleanup(c.Close)
	return c
}

// A term is a passing lead, which starts no work.
type term struct {
	ready chan struct{}
	ended chan error
	stop  func()
}

func (r *rig) startLead(options ...nats.Option) *term {
	ctx, cancel := context.WithCancel(r.ctx)
	t := &term{ready: make(chan struct{}), ended: make(chan error, 1)}
	o := lead.Options{
		Config: r.config, Passing: true, Log: zerolog.Nop(), Ready: func() { close(t.ready) },
		Lives: func(string) (lives, known bool) { return false, true },
	}
	nc := r.connect("operator.op", options...).Conn()
	var running sync.WaitGroup
	running.Go(func() { t.ended <- lead.Run(ctx, nc, o) })
	t.stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(t.stop)
	return t
}

// leads returns once the lead has taken the inbox.
func (r *rig) leads(t *term) *term {
	r.Helper()
	select {
	case <-t.ready:
	case err := <-t.ended:
		r.Fatalf("the lead ended: %v", err)
	}
	inbox := must(must(jetstream.New(r.operator.Conn()))(r).Stream(r.ctx, messages.InboxStream))(r)
	must(r.operator.IDs(r.ctx, []client.Ticket{{Key: "inbox-2", Seq: inbox.CachedInfo().State.LastSeq}}))(r)
	return t
}

// task returns the task that the command line submitted under a key.
func (r *rig) task(key string) *messages.Task {
	r.Helper()
	ids := must(r.operator.IDs(r.ctx, []client.Ticket{{Key: key}}))(r)
	return must(r.operator.Show(r.ctx, ids[0]))(r)
}

// released is what the first release printed.
type released struct {
	Tasks   []messages.Task   `json:"tasks"`
	Patches map[string]string `json:"patches"`
	Budgets messages.Budgets  `json:"budgets"`
	Workers []messages.Worker `json:"workers"`
}

func (r *rig) released(name string) (want released) {
	r.check(messages.Decode(must(os.ReadFile(r.path("expected/"+name+".json")))(r), &want))
	return want
}
