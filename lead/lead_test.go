package lead_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

func TestTasksSurviveTheArchiveSnapshotsAndCrashes(t *testing.T) {
	f := newFleet(slow(t))
	stop, _ := f.startLead()
	f.submit(700, "a")
	f.work(700)
	stop() // archives, and writes a snapshot

	f.submit(700, "b") // while no lead runs
	_, crash := f.startLead()
	f.work(900)
	crash()
	f.startLead()
	f.work(1400)

	if ids := must(f.operator.IDs(f.ctx, f.submit(2, "a")))(t); !slices.Equal(ids, []string{"1", "2"}) {
		t.Errorf("repeats of archived tasks have the ids %v", ids)
	}
	next := 1400
	for task, err := range f.operator.List(f.ctx, messages.ListQuery{All: true}) {
		if f.check(err); task.ID != fmt.Sprint(next) || task.State != messages.Done || string(task.Answer) != task.Text {
			t.Fatalf("in place of task %d: %+v", next, task)
		}
		next--
	}
	done := 0
	for _, e := range f.history() {
		if e.Type == messages.TaskDone {
			done++
		}
	}
	if next != 0 || done != 1400 {
		t.Errorf("%d tasks are not listed, and %d ended", next, done)
	}
	if _, err := f.operator.Do(f.ctx, messages.Command{Verb: messages.Cancel, Task: "1"}); !errors.Is(err, messages.ErrRefused) {
		t.Errorf("cancelling an archived task: %v", err)
	}
	if _, err := f.operator.Show(f.ctx, "1401"); !errors.Is(err, messages.ErrNotFound) {
		t.Errorf("showing no task: %v", err)
	}
	if _, err := f.operator.ShowAll(f.ctx, []string{"1", "1401"}); !errors.Is(err, messages.ErrNotFound) {
		t.Errorf("showing a task and no task: %v", err)
	}
}

func TestShowAllGivesWhatShowDoes(t *testing.T) {
	f := newFleet(slow(t))
	stop, _ := f.startLead()
	f.submit(600, "a")
	f.work(600)
	stop() // archives
	f.startLead()
	f.submit(10, "b")
	for _, size := range []int{messages.MaxInlineText, 2 * messages.MaxInlineText} { // the first fill more than one answer
		long := slices.Repeat([]messages.Submission{{Text: strings.Repeat("x", size)}}, 1<<20/size)
		must(f.operator.IDs(f.ctx, must(f.operator.SubmitAll(f.ctx, long))(t)))(t)
	}
	var ids []string
	for _, task := range must(f.operator.ListAll(f.ctx, messages.ListQuery{All: true}))(t) {
		ids = append(ids, task.ID)
	}
	ids = append(ids, "605", "1", "605")
	tasks := must(f.operator.ShowAll(f.ctx, ids))(t)
	if len(tasks) != len(ids) {
		t.Fatalf("got %d tasks for %d ids", len(tasks), len(ids))
	}
	for i, task := range tasks {
		if want := must(f.operator.Show(f.ctx, ids[i]))(t); task.ID != ids[i] || task.Text != want.Text || task.State != want.State {
			t.Fatalf("in place of task %s: task %s, %s, with %d bytes of text", ids[i], task.ID, task.State, len(task.Text))
		}
	}
}

func TestAStandbyTakesOver(t *testing.T) {
	f := newFleet(t)
	_, crash := f.startLead()
	f.startLead()
	must(f.operator.IDs(f.ctx, f.submit(10, "a")))(t)
	crash()
	f.submit(10, "b")
	f.work(20)
	f.history()
}

func TestADeposedLeadCanWriteNothing(t *testing.T) {
	f := newFleet(t)
	logs := make([]*store.Log, 2)
	for i := range logs {
		logs[i] = must(store.Open(f.ctx, f.operator.Conn(), ""))(t).Log
		f.check(logs[i].Replay(f.ctx, 0, func(*store.Commit) error { return nil }))
		f.check(logs[i].Claim(f.ctx, store.Header{Term: fmt.Sprint(i)}))
	}
	for range 2 {
		if err := logs[0].Commit(f.ctx, store.Header{Term: "0"}, nil); !errors.Is(err, store.ErrDeposed) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestHalfACommitDoesNotCount(t *testing.T) {
	f := newFleet(t)
	stop, _ := f.startLead()
	must(f.operator.IDs(f.ctx, f.submit(1, "a")))(t)
	seq := len(f.history()) + 1
	stop()
	event := fmt.Appendf(nil, `{"seq":%d,"type":"task.cancelled","task":"1","time":"2100-01-01T00:00:00Z"}`+"\n", seq)
	part := fmt.Appendf(nil, `{"term":"dead","seq":%d}`+"\n%s", seq, s2.Encode(nil, event))
	must(f.operator.Conn().Request("muster.log.part", part, time.Minute))(t)

	f.startLead()
	f.work(1)
	for _, e := range f.history() {
		if e.Type == messages.TaskCancelled {
			t.Fatal("history has the unfinished commit")
		}
	}
	if task := must(f.operator.Show(f.ctx, "1"))(t); task.State != messages.Done {
		t.Fatalf("task 1 is %s", task.State)
	}
}

func TestTextsOfEverySizeArriveWhole(t *testing.T) {
	f := newFleet(t)
	_, crash := f.startLead()
	// Each control character takes six bytes of JSON, so these fill several messages of the log.
	submissions := slices.Repeat([]messages.Submission{{Text: strings.Repeat("\x01", messages.MaxInlineText)}}, 40)
	submissions = append(submissions, messages.Submission{Text: strings.Repeat("\x01", messages.MaxText)})
	body := messages.Encode(submissions[:40])
	must(f.operator.Conn().Request(messages.SubjectSubmit.Of("cli"), body, time.Minute))(t)
	must(f.operator.Submit(f.ctx, submissions[40]))(t)
	f.work(41)
	crash()
	f.startLead()
	for _, i := range []int{0, 39, 40} {
		if task := must(f.operator.Show(f.ctx, fmt.Sprint(i+1)))(t); task.Text != submissions[i].Text {
			t.Errorf("task %s has %d bytes of text", task.ID, len(task.Text))
		}
	}
	f.history()
}

func TestABridgeGetsTheRepliesSentWhileItWasAway(t *testing.T) {
	f := newFleet(t)
	_, crash := f.startLead()
	must(f.operator.Do(f.ctx, messages.Command{Verb: messages.Issue, Identity: &messages.Identity{Role: messages.RoleBridge, Name: "chat"}}))(t)
	bridge := f.connect("bridge.chat")
	must(bridge.Submit(f.ctx, messages.Submission{Text: "hello", ReplyTo: []byte(`{"thread":1}`)}))(t)
	f.work(1)
	crash()
	f.startLead()

	var states []messages.State
	enough := errors.New("enough")
	err := bridge.Replies(f.ctx, func(r *messages.Reply) error {
		if states = append(states, r.State); string(r.ReplyTo) != `{"thread":1}` {
			t.Errorf("reply_to is %s", r.ReplyTo)
		}
		if r.State == messages.Done && strings.HasSuffix(r.Message, "hello") {
			return enough
		}
		return nil
	})
	if want := []messages.State{messages.Queued, messages.Running, messages.Done}; !errors.Is(err, enough) || !slices.Equal(states, want) {
		t.Fatalf("got %v, %v", states, err)
	}
	js := must(jetstream.New(f.operator.Conn()))(t)
	for must(js.Stream(f.ctx, messages.RepliesStream))(t).CachedInfo().State.Msgs != 1 { // the two that it acknowledged go
		time.Sleep(time.Millisecond)
	}
}

func TestTailGivesEachEventOnceFromThePastIntoTheLiveFeed(t *testing.T) {
	f := newFleet(t)
	f.startLead()
	f.submit(50, "a")
	f.work(50)
	var last uint64
	enough := errors.New("enough")
	err := f.connect("observer.obs").Tail(f.ctx, time.Now().Add(-time.Hour), func(e *messages.Event) error {
		if last++; e.Seq != last {
			return fmt.Errorf("event %d is at place %d", e.Seq, last)
		}
		switch {
		case e.Type == messages.TaskAccepted && e.Task == "100":
			return enough
		case e.Type == messages.TaskDone:
			must(f.operator.Submit(f.ctx, messages.Submission{Text: "more"}))(t)
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Fatal(err)
	}
}

func TestDataOfAnotherFormatIsRefusedByName(t *testing.T) {
	f := newFleet(t)
	js := must(jetstream.New(f.operator.Conn()))(t)
	must(js.CreateStream(f.ctx, jetstream.StreamConfig{Name: "LOG", Metadata: map[string]string{"muster.format": "99"}}))(t)
	err := lead.Run(f.ctx, f.operator.Conn(), lead.Options{Config: f.config, Log: zerolog.Nop()})
	if !errors.Is(err, store.ErrUnusable) || !strings.Contains(err.Error(), "format 99") {
		t.Fatalf("got %v", err)
	}
}

func TestTheServerRequiresCredentials(t *testing.T) {
	f := newFleet(t)
	for _, login := range []string{"", "operator.op:wrong@"} {
		if _, err := nats.Connect("nats://" + login + f.server.Address()); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connecting as %q: %v", login, err)
		}
	}
}

func TestLookingWithABrokenConfigurationRefusesNoTaskThatWaits(t *testing.T) {
	f := newFleet(t)
	stop, _ := f.startLead()
	stop()
	tickets := f.submit(1, "a")

	ctx, leave := context.WithCancel(f.ctx)
	ended := make(chan error)
	nc := f.connect("operator.op").Conn()
	go func() {
		ended <- lead.Run(ctx, nc, lead.Options{Config: f.config, Passing: true, ConfigError: errors.New("line 3 is bad"), Log: zerolog.Nop()})
	}()
	if _, err := f.operator.IDs(f.ctx, tickets); err == nil || !strings.Contains(err.Error(), "line 3 is bad") {
		t.Errorf("got %v", err)
	}
	leave()
	f.check(<-ended)

	f.startLead()
	f.work(1)
	if task := must(f.operator.Show(f.ctx, "1"))(t); task.State != messages.Done {
		t.Fatalf("task 1 is %s", task.State)
	}
}

func TestWhatNobodyWillReadIsDropped(t *testing.T) {
	f := newFleet(slow(t))
	stopFirst, _ := f.startLead()
	stopFirst()
	s := must(store.Open(f.ctx, f.operator.Conn(), ""))(t)
	must(s.Blobs.Write(f.ctx, "snapshot.half", strings.NewReader("a lead died here")))(t)
	f.check(s.Replies.Send(f.ctx, []messages.Reply{{Task: messages.Task{Source: "chat"}, Seq: 1}}))
	f.config.Settings.Retention = time.Second
	f.startLead()
	if left := must(s.Blobs.Names(f.ctx, "snapshot."))(t); len(left) > 0 {
		t.Fatalf("%v is left", left)
	}
	js := must(jetstream.New(f.operator.Conn()))(t)
	for must(js.Stream(f.ctx, messages.RepliesStream))(t).CachedInfo().State.Msgs > 0 { // until f.ctx ends
		<-time.After(50 * time.Millisecond)
	}
}
