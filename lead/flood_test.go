package lead_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func emptyTasks(n int) string { return "[" + strings.Repeat("{},", n-1) + "{}]" }

// send stores a message as a stock client would, and returns the server's refusal.
func (f *fleet) send(source, body string) error {
	js := must(jetstream.New(f.operator.Conn()))(f)
	_, err := js.Publish(f.ctx, messages.SubjectSubmit.Of(source), []byte(body))
	return err
}

func (f *fleet) stream(name string) *jetstream.StreamInfo {
	f.Helper()
	return must(must(jetstream.New(f.operator.Conn()))(f).Stream(f.ctx, name))(f).CachedInfo()
}

// eventually fails the test when the fleet's time is up.
func (f *fleet) eventually(what string, holds func() bool) {
	f.Helper()
	for !holds() {
		select {
		case <-f.ctx.Done():
			f.Fatal("gave up waiting until " + what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (f *fleet) bridge(name string) *client.Client {
	f.Helper()
	id := &messages.Identity{Role: messages.RoleBridge, Name: name}
	must(f.operator.Do(f.ctx, messages.Command{Verb: messages.Issue, Identity: id}))(f)
	return f.connect(id.User())
}

func (f *fleet) firstReply(bridge *client.Client) (first messages.Reply) {
	f.Helper()
	enough := errors.New("enough")
	err := bridge.Replies(f.ctx, func(r *messages.Reply) error {
		first = *r
		return enough
	})
	if !errors.Is(err, enough) {
		f.Fatal(err)
	}
	return first
}

func (f *fleet) finished() int { return must(f.operator.Status(f.ctx))(f).Finished }

func slow(t *testing.T) *testing.T {
	if testing.Short() {
		t.Skip("slow")
	}
	return t
}

func TestAMessageOfTooManyTasksIsRefusedAsOne(t *testing.T) {
	f := newFleet(t)
	f.startLead()
	bridge := f.bridge("other")
	f.check(f.send("other", emptyTasks(200_000)))
	if reply := f.firstReply(bridge); !strings.Contains(reply.Message, "200000 tasks, and the limit is 10000") {
		t.Errorf("the reply is %q", reply.Message)
	}
	if ids := must(f.operator.IDs(f.ctx, f.submit(1, "next")))(t); ids[0] != "2" {
		t.Errorf("the next task is %s", ids[0])
	}
}

func TestTheClientSplitsWhatIsOverTheLimit(t *testing.T) {
	f := newFleet(slow(t))
	f.startLead()
	const count = 2*messages.MaxTasks + 1
	tiny := slices.Repeat([]messages.Submission{{Text: "x", Key: "k"}}, count)
	tiny[count-1].Key = "last"
	tickets := must(f.operator.SubmitAll(f.ctx, tiny))(t)
	if ids := must(f.operator.IDs(f.ctx, tickets[count-2:]))(t); !slices.Equal(ids, []string{"1", "2"}) {
		t.Errorf("the ids are %v", ids)
	}
}

func TestWhatWasAcknowledgedBeforeTheLimitsIsTakenWhole(t *testing.T) {
	f := newFleet(slow(t))
	f.openStore() // no lead has set them
	const tasks, singles = messages.MaxTasks + 500, messages.MaxWaiting + 10
	f.check(f.send("other", emptyTasks(tasks)))
	for range singles {
		f.check(f.send("other", "{}"))
	}
	_, crash := f.startLead()
	crash()
	f.startLead()
	f.eventually("all are taken", func() bool { return f.finished() == tasks+singles })
	f.eventually("the limit is set", func() bool {
		return f.stream(messages.InboxStream).Config.MaxMsgsPerSubject == messages.MaxWaiting
	})
}

func TestASourceThatFillsItsInboxBlocksOnlyItself(t *testing.T) {
	f := newFleet(slow(t))
	stop, _ := f.startLead()
	f.eventually("the limit is set", func() bool { return f.stream(messages.InboxStream).Config.MaxMsgsPerSubject > 0 })
	stop()
	for range messages.MaxWaiting {
		f.check(f.send("other", "{}"))
	}
	if err := f.send("other", "{}"); !strings.Contains(fmt.Sprint(err), "maximum messages per subject") {
		t.Fatalf("one more: %v", err)
	}
	tickets := f.submit(1, "a")

	stored := make(chan error)
	go func() { // the Go client waits for room
		_, err := f.connect("bridge.other").Submit(f.ctx, messages.Submission{Text: "x"})
		stored <- err
	}()
	f.startLead()
	f.check(<-stored)
	must(f.operator.IDs(f.ctx, tickets))(t)
	f.eventually("all are taken", func() bool { return f.finished() == messages.MaxWaiting+1 })
}

// flood gives a bridge, which reads no reply, far more refusals than the lead can tell it of during a test.
func (f *fleet) flood() {
	f.Helper()
	f.bridge("other")
	for range 100 {
		f.check(f.send("other", emptyTasks(messages.MaxTasks)))
	}
}

func TestAFloodDelaysNoOtherSourcesTasksOrReplies(t *testing.T) {
	f := newFleet(slow(t))
	f.startLead()
	chat := f.bridge("chat")
	f.flood()
	before := f.stream(messages.RepliesStream).State.Msgs
	must(chat.Submit(f.ctx, messages.Submission{Text: "hello"}))(t)
	if reply := f.firstReply(chat); reply.State != messages.Queued {
		t.Fatalf("the reply is %q", reply.Message)
	}
	refused := f.finished()
	told := f.stream(messages.RepliesStream).State.Msgs
	if told-before > 2000 || refused > int(told)+6000 {
		t.Errorf("%d of the flood's replies went first; %d are refused and %d told", told-before, refused, told)
	}

	// What is taken out of turn does not count against its source either.
	for i := range messages.MaxWaiting + 100 {
		must(f.operator.Submit(f.ctx, messages.Submission{Text: "x", Key: fmt.Sprint(i % 10)}))(t)
	}
}

func TestWhatIsTakenOutOfTurnIsTakenOnceAfterACrashAndARestore(t *testing.T) {
	f := newFleet(slow(t))
	_, crash := f.startLead()
	f.bridge("other")
	const flood, singles = 6000, 600
	for range 5 {
		f.check(f.send("other", emptyTasks(flood/5)))
	}
	for range singles { // with no keys, which would hide a repeat
		f.check(f.send("ann", "{}"))
	}
	f.eventually("the inbox has gaps", func() bool { return f.stream(messages.InboxStream).State.Msgs < singles })
	crash()
	f.startLead()
	var backup bytes.Buffer
	f.check(lead.Backup(f.ctx, f.operator, nil, &backup))

	restored := f.another()
	f.check(lead.Restore(f.ctx, restored.operator.Conn(), &backup))
	restored.startLead()
	f.check(restored.send("ann", "{}"))
	for fleet, want := range map[*fleet]int{f: flood + singles, restored: flood + singles + 1} {
		f.eventually("all are taken", func() bool { return fleet.finished() >= want })
		if ids := must(fleet.operator.IDs(f.ctx, fleet.submit(1, "last")))(t); ids[0] != fmt.Sprint(want+1) {
			t.Errorf("the task after %d is %s", want, ids[0])
		}
	}
}

func TestTheLongTextOfARefusedTaskLeavesTheStore(t *testing.T) {
	f := newFleet(t)
	stop, _ := f.startLead()
	long := strings.Repeat("x", messages.MaxText)
	twice := slices.Repeat([]messages.Submission{{Text: long[:20<<10], Key: "k"}}, 2)
	for _, source := range []string{"other", "cli"} {
		f.check(f.send(source, string(messages.Encode(twice))))
	}
	tickets := must(f.operator.SubmitAll(f.ctx, []messages.Submission{{Text: long, Project: "unknown"}}))(t)
	task := must(f.operator.Show(f.ctx, must(f.operator.IDs(f.ctx, tickets))(t)[0]))(t)
	if task.State != messages.Refused || len(task.Text) > messages.MaxInlineText {
		t.Fatalf("the task is %s, with %d bytes of text", task.State, len(task.Text))
	}
	f.eventually("all are taken", func() bool { return f.finished() == 2 })
	stop()
	if texts := must(f.openStore().Blobs.Names(f.ctx, "text."))(t); len(texts) != 1 {
		t.Errorf("one task has a long text, and the store has %v", texts)
	}
	if left := f.stream(messages.InboxStream).State.Bytes; left > 0 {
		t.Errorf("the inbox holds %d bytes", left)
	}
}

func TestAFloodOfRequestsDelaysNoOtherParty(t *testing.T) {
	f := newFleet(t)
	f.startLead()
	ann := f.connect("member.ann").Conn()
	answers := must(ann.SubscribeSync(ann.NewInbox()))(t)
	keys := &messages.KeysQuery{Source: "ann", Keys: []string{"k"}, After: 1 << 40}
	never := messages.Encode(messages.Query{Keys: keys})
	for range 2000 { // each waits for a message that does not come
		f.check(ann.PublishRequest(messages.SubjectQuery.Of("ann"), answers.Subject, never))
	}
	if answer := must(answers.NextMsgWithContext(f.ctx))(t); !bytes.Contains(answer.Data, []byte("too many requests")) {
		t.Errorf("the first answer is %q", answer.Data)
	}
	soon, cancel := context.WithTimeout(f.ctx, 4*time.Second) // before the first of those times out
	defer cancel()
	must(f.operator.Status(soon))(t)
}

func (f *fleet) openStore() *store.Store { return must(store.Open(f.ctx, f.operator.Conn(), ""))(f) }
