package lead_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fleet is a real server with one user in each role, and a second bridge and worker.
type fleet struct {
	*testing.T
	ctx      context.Context
	dir      string // the server's
	server   *server.Server
	config   *config.Config
	keyring  api.Keyring
	operator *client.Client
}

var users = []string{"operator.op", "member.ann", "observer.obs", "bridge.chat", "bridge.other", "worker.w1", "worker.w2", "join.pool"}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	t.Parallel()
	return startFleet(t)
}

// another starts a second fleet in the same test.
func (f *fleet) another() *fleet { return startFleet(f.T) }

func startFleet(t *testing.T) *fleet {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	f := &fleet{T: t, ctx: ctx, dir: t.TempDir()}
	o := server.Options{Dir: f.dir, Listen: "127.0.0.1:0", Log: zerolog.Nop()}
	for _, user := range users {
		id, _ := messages.ParseUser(user)
		o.Users = append(o.Users, server.User{Identity: id, Password: "secret"})
	}
	f.server = must(server.Start(o))(t)
	t.Cleanup(f.server.Stop)
	f.configure("")
	f.operator = f.connect("operator.op")
	return f
}

// configure gives the leads that start from now on these settings too.
func (f *fleet) configure(more string) {
	const usual = "sources: {chat: {default_tier: team, review: true}}\n" +
		"presets: {p: {agent: echo}}\ndefault_preset: p\n"
	path := filepath.Join(f.TempDir(), "muster.yaml")
	f.check(os.WriteFile(path, []byte(usual+more), 0o600))
	f.config = must(config.Load(path, config.Options{}))(f)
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

func (f *fleet) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) connect(user string) *client.Client {
	f.Helper()
	return f.connectAt(f.server.Address(), user)
}

func (f *fleet) connectAt(address, user string) *client.Client {
	f.Helper()
	c := must(client.Connect("nats://" + user + ":secret@" + address))(f)
	f.Cleanup(c.Close)
	return c
}

// startLead returns once the lead is ready. crash cuts it off with no chance to tidy.
func (f *fleet) startLead() (stop, crash func()) {
	f.Helper()
	return f.leadOn(f.connect("operator.op"))
}

func (f *fleet) leadOn(c *client.Client) (stop, crash func()) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.ctx)
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- lead.Run(ctx, c.Conn(), lead.Options{
			Config: f.config, Keyring: f.keyring, Log: zerolog.Nop(), Ready: func() { close(ready) },
		})
	}()
	select {
	case <-ready:
	case err := <-ended:
		f.Fatalf("the lead ended: %v", err)
	}
	wait := sync.OnceFunc(func() { f.Log("the lead ended:", <-ended) })
	stop = func() {
		cancel()
		wait()
	}
	f.Cleanup(stop)
	return stop, func() {
		c.Close()
		wait()
	}
}

func (f *fleet) submit(n int, prefix string) []client.Ticket {
	f.Helper()
	submissions := make([]messages.Submission, n)
	for i := range submissions {
		submissions[i] = messages.Submission{Text: fmt.Sprint(prefix, i), Key: fmt.Sprint(prefix, i)}
	}
	return must(f.operator.SubmitAll(f.ctx, submissions))(f)
}

// work finishes tasks as worker w1, by heartbeats alone, until that many in all are final.
func (f *fleet) work(until int) {
	f.Helper()
	w := f.connect("worker.w1")
	report := &messages.Report{Session: "s", Hello: &messages.Hello{
		Protocol: messages.Protocol, Session: "s", Install: "i", Slots: 200, Programs: map[string]bool{},
	}}
	for must(f.operator.Status(f.ctx))(f).Finished < until {
		receipt, err := w.Report(f.ctx, "w1", report)
		if client.Temporary(err) {
			continue
		}
		f.check(err)
		for _, program := range receipt.Probe {
			report.Hello.Programs[program] = false
		}
		report.Updates, report.Steps = nil, nil
		for _, a := range receipt.Assign {
			result := &messages.Result{Outcome: messages.OutcomeOK, Answer: a.Text}
			report.Steps = append(report.Steps, a.StepID)
			report.Updates = append(report.Updates,
				messages.Update{StepID: a.StepID, Kind: a.Kind, Phase: messages.Started},
				messages.Update{StepID: a.StepID, Kind: a.Kind, Phase: messages.Finished, Result: result})
		}
	}
}

// history returns the stored events, having checked that none is missing.
func (f *fleet) history() (events []messages.Event) {
	f.Helper()
	f.check(f.operator.History(f.ctx, time.Unix(1, 0), func(e *messages.Event) error {
		if events = append(events, *e); e.Seq != uint64(len(events)) {
			return fmt.Errorf("event %d is at place %d", e.Seq, len(events))
		}
		return nil
	}))
	return events
}
