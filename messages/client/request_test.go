package client_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func TestARequestWaitsForALeadAndRepeatsWhileItIsUnavailable(t *testing.T) {
	r := newRig(t)
	var tries atomic.Int32
	ended := 0
	r.operator.Waiting = func() func() { // nobody answered, so now the lead starts
		serve(r, messages.SubjectQuery, func(*messages.Query) (any, error) {
			if tries.Add(1) < 3 {
				return nil, messages.ErrUnavailable.Errorf("not yet")
			}
			return messages.FleetStatus{Finished: 7}, nil
		})
		return func() { ended++ }
	}
	if status := must(r.operator.Status(r.ctx))(t); status.Finished != 7 || tries.Load() != 3 || ended != 1 {
		t.Errorf("got %+v after %d tries, and the wait ended %d times", status, tries.Load(), ended)
	}
}

func TestARefusalIsNotRepeated(t *testing.T) {
	r := newRig(t)
	var tries atomic.Int32
	serve(r, messages.SubjectQuery, func(q *messages.Query) (any, error) {
		tries.Add(1)
		return nil, messages.Code(q.Show).Errorf("the lead's words")
	})
	for _, code := range []messages.Code{messages.ErrNotFound, messages.ErrRefused, messages.ErrDamaged} {
		_, err := r.operator.Show(r.ctx, string(code))
		if !errors.Is(err, code) || err.Error() != "the lead's words" || client.Temporary(err) || tries.Swap(0) != 1 {
			t.Errorf("%s: %v", code, err)
		}
	}
}

func TestACallEndsWithItsContext(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(r.ctx)
	r.operator.Waiting = func() func() {
		cancel()
		return func() {}
	}
	if _, err := r.operator.Workers(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestARoleIsRefusedWhatTheServerWouldDrop(t *testing.T) {
	r := newRig(t)
	observer := r.connect("observer.obs")
	_, submitErr := observer.Submit(r.ctx, messages.Submission{Text: "x"})
	_, doErr := observer.Do(r.ctx, messages.Command{Verb: messages.Cancel, Task: "1"})
	for _, err := range []error{submitErr, doErr, observer.Replies(r.ctx, nil)} {
		if !errors.Is(err, messages.ErrRefused) {
			t.Errorf("got %v", err)
		}
	}
}

func TestNoErrorOfConnectHoldsThePassword(t *testing.T) {
	r := newRig(t)
	for _, password := range []string{"hunter2/x", "hunter2%zz", "hunter2#x", "hunter2,x"} {
		_, err := client.Connect("nats://operator.op:" + password + "@" + r.address)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", password, err)
		}
	}
}

func TestAListGoesOnPastPagesThatFoundNothing(t *testing.T) {
	r := newRig(t)
	serve(r, messages.SubjectQuery, func(q *messages.Query) (any, error) {
		return map[string]messages.TaskPage{
			"":  {Tasks: []messages.Task{{ID: "9"}, {ID: "8"}}, More: true},
			"8": {More: true, Reached: "4"},
			"4": {Tasks: []messages.Task{{ID: "3"}}, More: true},
			"3": {Tasks: []messages.Task{{ID: "1"}}},
		}[q.List.Before], nil
	})
	for limit, want := range map[int]string{0: "9831", 3: "983"} {
		got := ""
		for _, task := range must(r.operator.ListAll(r.ctx, messages.ListQuery{Limit: limit}))(t) {
			got += task.ID
		}
		if got != want {
			t.Errorf("limit %d gives %s", limit, got)
		}
	}
}

func TestAReadingIsAskedForUnderOneID(t *testing.T) {
	r := newRig(t)
	asked := map[string]int{}
	serve(r, messages.SubjectAdmin, func(c *messages.Command) (any, error) {
		if asked[c.Read.ID]++; asked[c.Read.ID] < 3 {
			return messages.Effect{}, nil
		}
		return messages.Effect{Read: &messages.ReadResult{Error: strconv.Itoa(len(asked))}}, nil
	})
	if result := must(r.operator.Read(r.ctx, messages.ReadRequest{Kind: messages.StepTodo, Project: "api"}, ""))(t); result.Error != "1" {
		t.Errorf("it asked under %s ids", result.Error)
	}
}

var errEnough = errors.New("enough")

func TestATailReadsFromTheLogWhatTheFeedLoses(t *testing.T) {
	r := newRig(t)
	var stored atomic.Uint64
	stored.Store(2)
	serve(r, messages.SubjectHistory, func(q *messages.HistoryQuery) (any, error) {
		page := messages.HistoryPage{Cursor: max(q.Cursor, q.After)}
		if page.Cursor < stored.Load() {
			page.Cursor++
			page.Events = []messages.Event{{Seq: page.Cursor}}
		}
		return page, nil
	})
	announce := func(seqs ...uint64) {
		for _, seq := range seqs {
			e := messages.Event{Seq: seq, Type: messages.TaskDone, Task: "1"}
			r.check(r.lead.Publish(e.Subject(), messages.Encode(e)))
		}
	}
	var got []uint64
	err := r.operator.Tail(r.ctx, time.Unix(1, 0), func(e *messages.Event) error {
		switch got = append(got, e.Seq); e.Seq {
		case 2:
			announce(2, 3) // the first is a repeat
		case 3:
			stored.Store(6)
			announce(6, 7)
		case 7:
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) || !slices.Equal(got, []uint64{1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v: %v", got, err)
	}
}

func TestAReplyComesAgainUntilItIsDelivered(t *testing.T) {
	r := newRig(t)
	source := r.operator.Identity().Source()
	config := jetstream.ConsumerConfig{Durable: source, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: 1}
	must(r.stream(messages.RepliesStream, messages.SubjectReply).CreateConsumer(r.ctx, config))(t)
	for seq := range uint64(3) {
		must(r.js.Publish(r.ctx, messages.SubjectReply.Of(source), messages.Encode(messages.Reply{Seq: seq + 1})))(t)
	}
	var got []uint64
	for _, failAt := range []uint64{2, 3} {
		err := r.operator.Replies(r.ctx, func(reply *messages.Reply) error {
			if got = append(got, reply.Seq); reply.Seq == failAt {
				return errEnough
			}
			return nil
		})
		if !errors.Is(err, errEnough) {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, []uint64{1, 2, 2, 3}) {
		t.Errorf("got %v", got)
	}
}
