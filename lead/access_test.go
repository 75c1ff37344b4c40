package lead_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// A stock is a NATS client that knows nothing of muster but its URL.
type stock struct {
	*nats.Conn
	f      *fleet
	denied chan error
}

func (f *fleet) stock(user string) *stock {
	f.Helper()
	s := &stock{f: f, denied: make(chan error, 1024)}
	s.Conn = must(nats.Connect("nats://"+user+":secret@"+f.server.Address(), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.denied <- err })))(f)
	f.Cleanup(s.Close)
	return s
}

// either waits until a message arrives or the server denies, and reports whether it arrived.
func (s *stock) either(what string, arrived <-chan *nats.Msg) bool {
	s.f.Helper()
	select {
	case msg := <-arrived:
		if msg.Header.Get("Status") == "503" {
			s.f.Errorf("%s is allowed, but nothing answers", what)
		}
		return true
	case err := <-s.denied:
		if !errors.Is(err, nats.ErrPermissionViolation) {
			s.f.Errorf("%s: %v", what, err)
		}
	case <-s.f.ctx.Done():
		s.f.Fatalf("%s met silence", what)
	}
	return false
}

// asks reports whether a request is answered.
func (s *stock) asks(subject, body string) bool {
	s.f.Helper()
	answers := make(chan *nats.Msg, 16)
	sub := must(s.ChanSubscribe(nats.NewInbox(), answers))(s.f)
	s.f.check(s.PublishRequest(subject, sub.Subject, []byte(body)))
	return s.either("a request on "+subject, answers)
}

// hears reports whether a subscription gets a message of the lead's account.
// That sends one only if it is expected to arrive: others would damage the fleet.
func (s *stock) hears(pattern string, expected bool) bool {
	s.f.Helper()
	heard := make(chan *nats.Msg, 1024)
	sub := must(s.ChanSubscribe(pattern, heard))(s.f)
	defer func() { _ = sub.Unsubscribe() }()
	s.f.check(s.FlushWithContext(s.f.ctx))
	if expected {
		s.f.check(s.f.operator.Conn().Publish(strings.Replace(pattern, ">", "x.y.z", 1), []byte("{}")))
	}
	return s.either("a subscription to "+pattern, heard)
}

func (f *fleet) addBridges() {
	for _, name := range []string{"chat", "other"} {
		must(f.operator.Do(f.ctx, messages.Command{Verb: messages.Issue, Identity: &messages.Identity{Role: messages.RoleBridge, Name: name}}))(f)
	}
}

func TestEveryRoleAgainstEveryAction(t *testing.T) {
	f := newFleet(t)
	f.startLead()
	f.addBridges()

	// In a subject, {} is the role's own name. An operator may do all of it.
	actions := []struct{ does, subject, who string }{
		{"ask", "muster.submit.{}", "member bridge"},
		{"ask", "muster.review.{}", "bridge"},
		{"ask", "muster.attach.{}", "member bridge"},
		{"ask", "muster.projects.{}", "member bridge"},
		{"ask", "muster.query.{}", "member"},
		{"ask", "muster.command.{}", "member"},
		{"ask", "muster.get.{}", "member"},
		{"ask", "muster.history.{}", "member observer"},
		{"ask", "muster.report.{}", "worker"},
		{"ask", "muster.put.{}", "worker"},
		{"ask", "muster.fetch.{}", "worker"},
		{"ask", "muster.handon.{}", "worker"},
		{"ask", "muster.base.{}", "worker"},
		{"ask", "muster.enrol.{}", "join"},
		{"ask", "muster.admin.{}", ""},
		{"ask", "muster.leader", ""},
		{"hear", "muster.event.>", "member observer"},
		{"hear", "muster.assign.{}", "worker"},
		{"hear", "muster.reply.{}", "bridge"},
		{"ask", "MUSTER.API.CONSUMER.INFO.REPLIES.{}", "bridge"},
		{"ask", "MUSTER.API.CONSUMER.MSG.NEXT.REPLIES.{}", "bridge"},

		// What only the lead may say, and only the lead may hear.
		{"ask", "muster.event.task.done.1", ""},
		{"ask", "muster.assign.{}", ""},
		{"ask", "muster.reply.{}", ""},
		{"ask", "muster.log.commit", ""},
		{"ask", "muster.blob.task.1.1.patch", ""},
		{"hear", ">", ""},
		{"hear", "muster.>", ""},
		{"hear", "muster.log.*", ""},
		{"hear", "muster.submit.{}", ""},
		{"hear", "muster.report.{}", ""},
		{"hear", "muster.enrol.{}", ""},
		{"hear", "muster.assign.*", ""},
		{"hear", "muster.reply.*", ""},
		{"hear", "$JS.EVENT.>", ""},

		// The rest of JetStream, and the server's own subjects.
		{"ask", "$JS.API.STREAM.INFO.LOG", ""},
		{"ask", "$JS.API.CONSUMER.MSG.NEXT.REPLIES.{}", ""},
		{"ask", "MUSTER.API.STREAM.MSG.GET.LOG", ""},
		{"ask", "MUSTER.API.DIRECT.GET.INBOX", ""},
		{"ask", "MUSTER.API.STREAM.PURGE.REPLIES", ""},
		{"ask", "MUSTER.API.STREAM.CREATE.MINE", ""},
		{"ask", "MUSTER.API.CONSUMER.CREATE.REPLIES.{}", ""},
		{"ask", "MUSTER.API.CONSUMER.DELETE.REPLIES.{}", ""},
		{"ask", "$JS.ACK.REPLIES.other.1.1.1.1.0", ""},
		{"ask", "$JS.ACK._.x.REPLIES.other.1.1.1.1.0", ""},
		{"ask", "$SYS.REQ.SERVER.PING", ""},
	}
	// An operator does not try what nothing answers, or what would damage the fleet.
	tried := func(subject string) bool {
		return !slices.ContainsFunc([]string{"MUSTER.API", "$JS.ACK", "$SYS", "NEXT", "event.task", "assign.{}", "reply.{}", "log.", "blob."},
			func(part string) bool { return strings.Contains(subject, part) })
	}
	roles := map[messages.Role]bool{}
	for _, user := range []string{"operator.op", "member.ann", "observer.obs", "bridge.chat", "worker.w1", "join.pool"} {
		id, _ := messages.ParseUser(user)
		roles[id.Role] = true
		s := f.stock(user)
		for _, action := range actions {
			operator := id.Role == messages.RoleOperator
			if operator && (!tried(action.subject) || action.does == "hear" && action.who == "") {
				continue
			}
			for _, name := range []string{id.Name, "other", "w2", messages.SourceCLI} {
				subject := strings.ReplaceAll(action.subject, "{}", name)
				if name != id.Name && subject == action.subject {
					break
				}
				want := operator || name == id.Name && slices.Contains(strings.Fields(action.who), string(id.Role))
				var got bool
				if action.does == "ask" {
					got = s.asks(subject, `{"no_wait": true, "batch": 1}`)
				} else {
					got = s.hears(subject, want)
				}
				if got != want {
					t.Errorf("whether %s may %s %s is %v", user, action.does, subject, got)
				}
			}
		}
	}
	if len(roles) != len(messages.Roles) {
		t.Errorf("only %v were tried", roles)
	}
}

func TestOnlyAnOperatorChangesTheFleetOrItsCredentials(t *testing.T) {
	f := newFleet(t)
	f.startLead()
	for user, subject := range map[string]string{"member.ann": "muster.command.ann", "worker.w1": "muster.handon.w1"} {
		s := f.stock(user)
		for _, verb := range []messages.Verb{
			messages.Pause, messages.Resume, messages.SetPin, messages.Unpin, messages.Drain, messages.SetBudget,
			messages.Issue, messages.Revoke, messages.Holders, messages.Authority,
		} {
			command := messages.Command{Verb: verb, Worker: "w2", Identity: &messages.Identity{Role: messages.RoleBridge, Name: "mine"}}
			answer := must(s.RequestWithContext(f.ctx, subject, messages.Encode(command)))(t)
			if code := answer.Header.Get(messages.HeaderError); code != string(messages.ErrRefused) {
				t.Errorf("%s asks to %s and gets %q: %s", user, verb, code, answer.Data)
			}
		}
	}
}

// Each role aims the answers to its own requests, and the server's traces of
// them, at subjects that are not its own. An operator, who shares the lead's
// account, is the control: its aim lands.
func TestNoRoleForgesByWayOfAReplySubjectOrAHeader(t *testing.T) {
	f := newFleet(t)
	f.startLead()
	f.addBridges()
	js := must(jetstream.New(f.operator.Conn()))(t)
	targets := []string{"muster.submit.victim", "muster.report.victim", "muster.assign.victim", "muster.event.task.done.victim", "muster.reply.victim", "muster.admin.victim", "muster.log.victim"}
	landed := make(chan *nats.Msg, 4096)
	const control = "muster.event.task.done.control"
	for _, target := range append([]string{control}, targets...) {
		must(f.operator.Conn().ChanSubscribe(target, landed))(t)
	}
	f.check(f.operator.Conn().FlushWithContext(f.ctx))

	for _, user := range []string{"member.ann", "observer.obs", "bridge.chat", "worker.w1", "join.pool"} {
		id, _ := messages.ParseUser(user)
		s := f.stock(user)
		var subjects []string
		for _, family := range messages.Grants[id.Role].Sends {
			subjects = append(subjects, family.Of(id.Name))
		}
		if id.Role == messages.RoleBridge { // a pull delivers bytes that the bridge chose
			subjects = append(subjects, "MUSTER.API.CONSUMER.INFO.REPLIES.chat", "MUSTER.API.CONSUMER.MSG.NEXT.REPLIES.chat")
		}
		for _, subject := range subjects {
			for _, target := range targets {
				must(js.Publish(f.ctx, "muster.reply.chat", []byte(`{"text": "forged"}`)))(t)
				f.check(s.PublishMsg(&nats.Msg{Subject: subject, Reply: target, Data: []byte(`{"batch": 1, "no_wait": true}`)}))
				for _, header := range []nats.Header{
					{"Nats-Trace-Dest": {target}},
					{"Nats-Schedule": {"@at 2000-01-01T00:00:00Z"}, "Nats-Schedule-Target": {target}},
					{"Nats-Subject": {target}, "Nats-Request-Info": {`{"acc": "MUSTER", "user": "operator.op", "reply": "` + target + `"}`}},
				} {
					f.check(s.PublishMsg(&nats.Msg{Subject: subject, Header: header, Data: []byte(`{"text": "x", "source": "victim"}`)}))
				}
			}
			// Once this is answered, all before it have been taken.
			must(s.RequestWithContext(f.ctx, subject, []byte(`{"batch": 1, "no_wait": true}`)))(t)
		}
	}

	f.check(f.stock("operator.op").PublishRequest("muster.projects.op", control, []byte("{}")))
	select {
	case msg := <-landed:
		if msg.Subject != control || len(landed) > 0 {
			t.Errorf("%d forgeries landed; the first on %s: %s", len(landed)+1, msg.Subject, msg.Data)
		}
	case <-f.ctx.Done():
		t.Fatal("the control did not land")
	}
	must(f.operator.IDs(f.ctx, f.submit(1, "last")))(t)
	for _, e := range f.history() {
		if e.Source == "victim" {
			t.Errorf("%s has source %s", e.Type, e.Source)
		}
	}
}

func TestABridgeCannotSuppressOrPurgeAnothersTask(t *testing.T) {
	f := newFleet(t)
	stop, _ := f.startLead() // makes the inbox
	stop()
	other, chat := f.stock("bridge.other"), f.stock("bridge.chat")
	for i, header := range []nats.Header{{"Nats-Rollup": {"all"}}, {"Nats-TTL": {"1s"}}, {"Nats-Batch-Id": {"b"}, "Nats-Batch-Sequence": {"1"}}, nil} {
		body := fmt.Appendf(nil, `{"text": "x", "key": "k%d"}`, i)
		must(chat.RequestWithContext(f.ctx, "muster.submit.chat", body))(t)
		must(other.RequestMsgWithContext(f.ctx, &nats.Msg{Subject: "muster.submit.other", Header: header, Data: body}))(t)
	}
	f.startLead()
	must(f.operator.IDs(f.ctx, f.submit(1, "last")))(t)
	accepted := 0
	for _, e := range f.history() {
		if e.Type == messages.TaskAccepted && e.Source == "chat" {
			accepted++
		}
	}
	if accepted != 4 {
		t.Errorf("%d of 4 tasks were accepted", accepted)
	}
}
