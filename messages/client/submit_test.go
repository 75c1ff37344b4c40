package client_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func (r *rig) stored(inbox jetstream.Stream, seq uint64) (submissions []messages.Submission) {
	r.check(messages.Decode(must(inbox.GetMsg(r.ctx, seq))(r).Data, &submissions))
	return submissions
}

func TestEachTicketNamesTheMessageThatHoldsItsTask(t *testing.T) {
	r := newRig(t)
	inbox := r.stream(messages.InboxStream, messages.SubjectSubmit)
	tickets := make([]client.Ticket, 100)
	var submitting sync.WaitGroup
	for i := range tickets {
		submitting.Go(func() {
			var err error
			if tickets[i], err = r.operator.Submit(r.ctx, messages.Submission{Text: strconv.Itoa(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	submitting.Wait()
	for i, ticket := range tickets {
		holds := func(s messages.Submission) bool { return s.Text == strconv.Itoa(i) && s.Key == ticket.Key }
		if ticket.Key == "" || !slices.ContainsFunc(r.stored(inbox, ticket.Seq), holds) {
			t.Errorf("task %d has the ticket %+v", i, ticket)
		}
	}
}

func TestManyTasksKeepTheirOrderWithinTheLimitsOfAMessage(t *testing.T) {
	r := newRig(t)
	inbox := r.stream(messages.InboxStream, messages.SubjectSubmit)
	var submissions []messages.Submission
	for i := range messages.MaxTasks + 10 {
		s := messages.Submission{Text: "x", Key: strconv.Itoa(i)}
		if i > messages.MaxTasks { // together, more than the server takes at once
			s.Text = strings.Repeat("x", 200<<10)
		}
		submissions = append(submissions, s)
	}
	tickets := must(r.operator.SubmitAll(r.ctx, submissions))(t)
	next := 0
	for seq := range tickets[len(tickets)-1].Seq {
		pack := r.stored(inbox, seq+1)
		for _, s := range pack {
			if s.Key != strconv.Itoa(next) || len(pack) > messages.MaxTasks {
				t.Fatalf("task %s is in place of %d, in a message of %d", s.Key, next, len(pack))
			}
			next++
		}
	}
	if next != len(submissions) {
		t.Errorf("%d of %d are stored", next, len(submissions))
	}
}

func TestNoTaskIsSentIfOneIsInvalid(t *testing.T) {
	r := newRig(t)
	r.stream(messages.InboxStream, messages.SubjectSubmit)
	_, err := r.operator.SubmitAll(r.ctx, []messages.Submission{{Text: "fine"}, {}})
	next := must(r.operator.Submit(r.ctx, messages.Submission{Text: "next"}))(t)
	if !errors.Is(err, messages.ErrInvalid) || next.Seq != 1 {
		t.Errorf("got %v, and then message %d", err, next.Seq)
	}
}
