package datadir_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *datadir.Dir {
	t.Helper()
	t.Parallel()
	d, err := datadir.Open(t.TempDir())
	check(t, err)
	return d
}

func visit(t *testing.T, d *datadir.Dir) *datadir.Visit {
	t.Helper()
	v, err := d.Visit(t.Context(), zerolog.Nop())
	check(t, err)
	t.Cleanup(v.Close)
	return v
}

func lead(ctx context.Context, d *datadir.Dir, ready func(url, address string)) error {
	defaults, err := config.Load("", config.Options{})
	if err != nil {
		return err
	}
	return d.Lead(ctx, datadir.LeadOptions{Config: defaults, Listen: "127.0.0.1:0", Log: zerolog.Nop(), Ready: ready})
}

func startLead(t *testing.T, d *datadir.Dir) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ready, ended := make(chan struct{}), make(chan error)
	go func() { ended <- lead(ctx, d, func(string, string) { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	return func() {
		cancel()
		check(t, <-ended)
	}
}

func submit(t *testing.T, c *client.Client, wantID string) *messages.Task {
	t.Helper()
	tickets, err := c.SubmitAll(t.Context(), []messages.Submission{{Text: "x", Agent: "echo"}})
	check(t, err)
	ids, err := c.IDs(t.Context(), tickets)
	check(t, err)
	if ids[0] != wantID {
		t.Fatalf("the task is %s, not %s", ids[0], wantID)
	}
	task, err := c.Show(t.Context(), wantID)
	check(t, err)
	return task
}

func TestTheHostingPassesBetweenCommandsAndALead(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	d := open(t)
	first := visit(t, d)
	if task := submit(t, first.Client, "1"); !strings.Contains(string(task.Reason), "no lead") {
		t.Errorf("with no lead it waits because %q", task.Reason)
	}
	second := visit(t, d)
	first.Close()
	submit(t, second.Client, "2")

	stop := startLead(t, d)
	if task := submit(t, second.Client, "3"); strings.Contains(string(task.Reason), "no lead") {
		t.Errorf("with a lead it waits because %q", task.Reason)
	}
	if err := lead(t.Context(), d, nil); err == nil || !strings.Contains(err.Error(), "another") {
		t.Errorf("a second lead: %v", err)
	}
	stop()
	submit(t, second.Client, "4")
}

func TestACredentialWorksAtOnceAndStaysTheSame(t *testing.T) {
	d := open(t)
	defer startLead(t, d)()
	v := visit(t, d)
	issue := func(role messages.Role, name string) (string, error) {
		effect, err := v.Do(t.Context(), messages.Command{Verb: messages.Issue, Identity: &messages.Identity{Role: role, Name: name}})
		return effect.URL, err
	}
	url, err := issue(messages.RoleMember, "ann")
	check(t, err)
	member, err := client.Connect(url)
	check(t, err)
	defer member.Close()
	// Issuing another reloads the server, which must not disturb the first.
	_, err = issue(messages.RoleBridge, "chat")
	check(t, err)
	if task := submit(t, member, "1"); task.Source != "ann" || task.Tier != messages.Team || task.State != messages.Queued {
		t.Errorf("a member's task is %+v", task)
	}
	if again, _ := issue(messages.RoleMember, "ann"); again != url {
		t.Error("the URL changed")
	}
	for name, want := range map[string]error{"ann": messages.ErrRefused, "cli": messages.ErrInvalid, "a.b": messages.ErrInvalid} {
		if _, err := issue(messages.RoleBridge, name); !errors.Is(err, want) {
			t.Errorf("bridge %s: %v", name, err)
		}
	}
}

func TestEachRunGetsAFolderOfItsOwnAndReusesAFreeOne(t *testing.T) {
	d := open(t)
	take := func() *datadir.Own {
		own, err := d.OwnWorker()
		check(t, err)
		t.Cleanup(own.Release)
		return own
	}
	a, b := take(), take()
	a.Release()
	if c := take(); a.Dir == b.Dir || a.Name == b.Name || c.Dir != a.Dir || c.Name != a.Name {
		t.Fatalf("got %+v, %+v, %+v", a, b, c)
	}
}
