package lead_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// backlog stores that many replies for the bridge named chat.
func (f *fleet) backlog(n int) *store.Replies {
	f.Helper()
	s := must(store.Open(f.ctx, f.operator.Conn(), ""))(f)
	replies := make([]messages.Reply, n)
	for i := range replies {
		replies[i] = messages.Reply{Task: messages.Task{Source: "chat"}, Seq: uint64(i + 1)}
	}
	f.check(s.Replies.AddBridge(f.ctx, "chat"))
	f.check(s.Replies.Send(f.ctx, replies))
	return s.Replies
}

func TestAQuickBridgeGetsAWholeBacklogInOrder(t *testing.T) {
	const count = 2000
	f := newFleet(slow(t))
	f.backlog(count)
	var last uint64
	enough := errors.New("enough")
	err := f.connect("bridge.chat").Replies(f.ctx, func(r *messages.Reply) error {
		if last++; r.Seq != last || last == count {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || last != count {
		t.Fatalf("ended at reply %d: %v", last, err)
	}
}

func TestAReplyThatIsLongOnItsWayKeepsItsPlace(t *testing.T) {
	f := newFleet(slow(t))
	f.backlog(3)
	l := f.newLink()
	time.AfterFunc(4*time.Second, l.holdNext("muster.reply.chat", true).release) // by then the client has given up on its request
	var got []uint64
	enough := errors.New("enough")
	err := f.connectAt(l.address, "bridge.chat").Replies(f.ctx, func(r *messages.Reply) error {
		if got = append(got, r.Seq); len(got) == 3 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || !slices.Equal(got, []uint64{1, 2, 3}) {
		t.Fatalf("got %v: %v", got, err)
	}
}

func TestRepliesEndWhenTheBridgeIsRemoved(t *testing.T) {
	f := newFleet(t)
	replies := f.backlog(1)
	err := f.connect("bridge.chat").Replies(f.ctx, func(*messages.Reply) error { return replies.RemoveBridge(f.ctx, "chat") })
	if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		t.Fatalf("got %v", err)
	}
}
