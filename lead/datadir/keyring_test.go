package datadir_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A fleet is a lead on a directory, and its operator.
type fleet struct {
	*testing.T
	*client.Client
	ctx  context.Context
	stop func()
}

func newFleet(t *testing.T, d *datadir.Dir, o datadir.LeadOptions) *fleet {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	var err error
	o.Config, err = config.Load("", config.Options{})
	check(t, err)
	ready, ended := make(chan struct{}), make(chan error, 1)
	o.Listen, o.Log, o.Ready = cmp.Or(o.Listen, "127.0.0.1:0"), zerolog.Nop(), func(string, string) { close(ready) }
	go func() { ended <- d.Lead(ctx, o) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	f := &fleet{T: t, ctx: ctx, stop: sync.OnceFunc(func() {
		cancel()
		check(t, <-ended)
	})}
	t.Cleanup(f.stop)
	f.Client, err = d.Await(ctx)
	check(t, err)
	t.Cleanup(f.Close)
	return f
}

func (f *fleet) try(verb messages.Verb, user string) (messages.Effect, error) {
	id, _ := messages.ParseUser(user)
	return f.Do(f.ctx, messages.Command{Verb: verb, Identity: &id})
}

func (f *fleet) do(verb messages.Verb, user string) messages.Effect {
	f.Helper()
	effect, err := f.try(verb, user)
	check(f.T, err)
	return effect
}

func (f *fleet) connect(url string) *client.Client {
	f.Helper()
	c, err := client.Connect(url)
	check(f.T, err)
	f.Cleanup(c.Close)
	return c
}

func (f *fleet) eventually(what string, holds func() bool) {
	f.Helper()
	for ; !holds(); time.Sleep(10 * time.Millisecond) {
		if f.ctx.Err() != nil {
			f.Fatalf("gave up waiting for %s", what)
		}
	}
}

// ended checks that a client is thrown out, and that its URL no longer works.
func (f *fleet) ended(c *client.Client, url string) {
	f.Helper()
	if _, err := client.Connect(url); !errors.Is(err, nats.ErrAuthorization) {
		f.Errorf("connecting as %v: %v", c.Identity(), err)
	}
	f.eventually("the connection to close", c.Conn().IsClosed)
}

func (f *fleet) report(w *client.Client, leaving bool) error {
	hello := &messages.Hello{Protocol: messages.Protocol, Session: "s", Install: "i", Slots: 1, Programs: map[string]bool{}}
	for {
		receipt, err := w.Report(f.ctx, w.Identity().Name, &messages.Report{Session: "s", Hello: hello, Leaving: leaving})
		if len(receipt.Probe) == 0 && (!client.Temporary(err) || f.ctx.Err() != nil) {
			return err
		}
		for _, program := range receipt.Probe {
			hello.Programs[program] = false
		}
	}
}

func TestRevokingEndsACredentialAtOnceAndForGood(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	d := open(t)
	f := newFleet(t, d, datadir.LeadOptions{Listen: "localhost:0"}) // a host that the socket names otherwise
	for _, user := range []string{"operator.operator", "member.ann", "bridge.chat", "worker.w1", "observer.o", "join.pool"} {
		url := f.do(messages.Issue, user).URL
		c := f.connect(url)
		if listed := f.do(messages.Holders, "").Holders; listed[len(listed)-1].User() != user {
			t.Errorf("%s is not the last of %v", user, listed)
		}
		f.do(messages.Revoke, user)
		f.ended(c, url)
		if _, err := f.try(messages.Revoke, user); !errors.Is(err, messages.ErrNotFound) {
			t.Errorf("revoking %s again: %v", user, err)
		}
		f.connect(f.do(messages.Issue, user).URL)
		f.ended(c, url)
	}
}

func TestAJoinCredentialEnrolsWorkersThatCannotBeEachOther(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	d := open(t)
	f := newFleet(t, d, datadir.LeadOptions{})
	joinURL := f.do(messages.Issue, "join.pool").URL
	join, second := f.connect(joinURL), f.connect(f.do(messages.Issue, "join.pool-b").URL)
	kept := f.connect(f.do(messages.Issue, "worker.pool-kept").URL)
	enrol := func(join *client.Client, name, key string) (string, error) {
		return join.Enrol(f.ctx, messages.Enrolment{Name: name, Key: strings.Repeat(key, 16)})
	}

	// They enrol together, so each reload of the server meets the others' requests.
	urls := make([]string, 8)
	var enrolling sync.WaitGroup
	for i := range urls {
		enrolling.Go(func() {
			var err error
			if urls[i], err = enrol(join, fmt.Sprint("b-", i), "a"); err != nil {
				t.Error(err)
			}
		})
	}
	enrolling.Wait()
	first := f.connect(urls[0])
	if id := first.Identity(); id.User() != "worker.pool-b-0" {
		t.Fatalf("it is %v", id)
	}
	check(t, f.report(first, false))
	if again, err := enrol(join, "pool-b-0", "a"); again != urls[0] {
		t.Errorf("after a restart it gets another URL, or %v", err)
	}
	for _, refusal := range []struct {
		join      *client.Client
		name, key string
		want      error
	}{
		{join, "b-0", "b", messages.ErrNameTaken},
		{second, "0", "a", messages.ErrRefused},
		{join, "kept", "a", messages.ErrRefused},
		{join, "a.b", "a", messages.ErrInvalid},
		{join, "short", "", messages.ErrInvalid},
	} {
		if _, err := enrol(refusal.join, refusal.name, refusal.key); !errors.Is(err, refusal.want) {
			t.Errorf("enrolling %s: %v", refusal.name, err)
		}
	}
	home, err := enrol(join, "home", "a")
	if check(t, err); f.connect(home).Identity().Name != "pool-home" {
		t.Error("a join credential can take the name of another worker")
	}

	// Once it has left, a worker that has lost its key can have the name, and the old one cannot come back.
	check(t, f.report(first, true))
	var heir string
	f.eventually("the name to come free", func() bool {
		heir, err = enrol(join, "b-0", "b")
		return err == nil
	})
	f.ended(first, urls[0])

	w := f.connect(heir)
	if revoked := f.do(messages.Revoke, "join.pool").Holders; len(revoked) != 2+len(urls) {
		t.Errorf("revoked %v", revoked)
	}
	f.ended(join, joinURL)
	f.ended(w, heir)
	if err := f.report(w, false); !strings.Contains(fmt.Sprint(err), "revoked") {
		t.Errorf("a revoked worker is told: %v", err)
	}
	check(t, f.report(kept, false))
}

func TestNoPasswordIsStoredAndOnlyTheOwnerCanRead(t *testing.T) {
	t.Parallel()
	path := t.TempDir()
	check(t, os.Chmod(path, 0o755))
	d, err := datadir.Open(path)
	check(t, err)
	f := newFleet(t, d, datadir.LeadOptions{})
	const key = "a key that the worker made"
	join := f.do(messages.Issue, "join.pool").URL
	worker, err := f.connect(join).Enrol(f.ctx, messages.Enrolment{Name: "w", Key: key})
	check(t, err)
	secrets := []string{key}
	for _, text := range []string{join, worker, f.do(messages.Issue, "bridge.chat").URL} {
		u, err := url.Parse(text)
		check(t, err)
		password, _ := u.User.Password()
		secrets = append(secrets, password)
	}
	f.stop()
	check(t, filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		check(t, err)
		info, err := entry.Info()
		if check(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		text, _ := os.ReadFile(name)
		for _, secret := range secrets {
			if strings.Contains(string(text), secret) {
				t.Errorf("%s holds a secret", name)
			}
		}
		return nil
	}))
}

func TestAServerThatIsReachedFromElsewhereUsesTLS(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	d := open(t)
	visitor := visit(t, d) // meets a host with no TLS, one with, and one without again
	f := newFleet(t, d, datadir.LeadOptions{Advertise: []string{"localhost", "lead.test"}})
	submit(t, visitor.Client, "1")
	url := strings.Replace(f.do(messages.Issue, "member.ann").URL, "localhost", "127.0.0.1", 1)
	member := f.connect(url)
	submit(t, member, "2")
	if _, err := member.Conn().TLSConnectionState(); err != nil {
		t.Error(err)
	}

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(f.do(messages.Authority, "").CA))
	for name, works := range map[string]bool{"": true, "localhost": true, "lead.test": true, "other.test": false} {
		nc, err := nats.Connect(url, nats.Secure(&tls.Config{RootCAs: roots, ServerName: name}), nats.Timeout(time.Minute))
		if nc.Close(); works != (err == nil) {
			t.Errorf("a stock client that asks for %q: %v", name, err)
		}
	}

	// The password goes to no other server, whether that offers TLS or not.
	for want, o := range map[error]datadir.LeadOptions{client.ErrWrongServer: {Advertise: []string{"lead.test"}}, nats.ErrSecureConnWanted: {}} {
		elsewhere, err := datadir.Open(t.TempDir())
		check(t, err)
		impostor := newFleet(t, elsewhere, o).Conn().ConnectedAddr()
		if _, err := client.Connect(strings.Replace(url, member.Conn().ConnectedAddr(), impostor, 1)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	f.stop()
	submit(t, visitor.Client, "3")
	effect, err := visitor.Do(t.Context(), messages.Command{Verb: messages.Issue, Identity: &messages.Identity{Role: messages.RoleMember, Name: "ann"}})
	if check(t, err); strings.Replace(effect.URL, "localhost", "127.0.0.1", 1) != url {
		t.Error("with no lead running, the URL is another")
	}
}

// Each logs in while the server takes the credentials of the others.
func TestCredentialsThatAreIssuedTogetherAllWork(t *testing.T) {
	f := newFleet(t, open(t), datadir.LeadOptions{})
	var all sync.WaitGroup
	for i := range 60 {
		all.Go(func() {
			effect, err := f.try(messages.Issue, messages.Identity{Role: messages.RoleMember, Name: fmt.Sprint("m", i)}.User())
			if err != nil {
				t.Error(err)
				return
			}
			c, err := client.Connect(effect.URL)
			if err != nil {
				t.Error(err)
				return
			}
			defer c.Close()
			if _, err := c.Status(f.ctx); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if holders := f.do(messages.Holders, "").Holders; len(holders) != 60 {
		t.Errorf("%d of 60 were stored", len(holders))
	}
}
