package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

func TestWhatDoesNotFitWaitsAndBlocksNothing(t *testing.T) {
	r := newRig(t, "limits: {batch_budget: 10, daily_budget: 12}\nrouting: {policy: least-loaded}", "w1", "w2", "w3")
	r.submit("cli", `[{"text":"1","batch":"b"},{"text":"2","batch":"b"},{"text":"3","batch":"b"},{"text":"4"},{"text":"5","agent":"echo"}]`)
	r.waitsFor("3", "batch b ($10.00)")
	r.waitsFor("4", "daily budget")
	r.want("5", messages.Queued, "w3", 1)

	r.finish("1", messages.Result{Outcome: messages.OutcomeOK}) // at an unknown cost
	r.finish("2", ok)
	r.restart(nil)
	r.commit()
	r.want("4", messages.Queued, "w1", 1)
	if b := r.Views.Budgets().Batches[0]; b.Spent != 5.25 || b.Unknown != 5 || b.Held != 1 {
		t.Fatalf("got %+v", b)
	}
	r.must(r.do(messages.Command{Verb: messages.SetBudget, Raise: &messages.Raise{Batch: "b", USD: 10.25}}))
	r.waitsFor("3", "daily budget")
	r.pass(24 * time.Hour)
	r.commit()
	r.want("3", messages.Queued, "w2", 1)
}

func TestABridgeCannotRaiseOrSpendTheOperatorsBatch(t *testing.T) {
	r := newRig(t, "sources: {chat: {default_tier: team}}")
	r.submit("cli", `{"text":"x","batch":"b","batch_budget":100}`)
	r.submit("chat", `{"text":"x","batch":"b","batch_budget":1000}`)
	if b := r.Views.Budgets().Batches; b[0].Name != "b" || *b[0].Limit != 100 || b[1].Name != "chat/b" || *b[1].Limit != 25 {
		t.Fatalf("got %+v", b)
	}
}

func TestALongBatchIsHeldOnceAndNotAgainAtEachEnd(t *testing.T) {
	r := newRig(t, "", "w1", "w2", "w3")
	const n = 200
	for range n {
		r.submit("cli", `{"text":"x","agent":"echo","batch":"b","max_parallel":2}`)
	}
	for id := 1; id <= n; id++ {
		r.finish(fmt.Sprint(id), ok)
	}
	if r.Views.Status().Finished != n || r.Seq() > 10*n {
		t.Fatalf("%d tasks finished in %d events", r.Views.Status().Finished, r.Seq())
	}
}

func TestARevisionHasTwoAttempts(t *testing.T) {
	r := newRig(t, oneProject+noMends, "w1")
	r.submit("cli", "Fix it")
	r.checked("1", "t", messages.Check{Status: messages.TimedOut})
	r.must(r.do(messages.Command{Verb: messages.Reject, Task: "1", Infra: true}))
	r.submit("cli", "fix it")
	r.finish("2", messages.Result{Outcome: messages.OutcomeFailed})
	r.must(r.do(messages.Command{Verb: messages.Discard, Task: "2"}))
	r.submit("cli", "fix it")
	r.checked("3", "t", failed)
	r.must(r.do(messages.Command{Verb: messages.Reject, Task: "3"}))
	r.restart(r.snapshot(r.Machine))

	r.submit("cli", " FIX\n it ", "fix it well", `{"text":"fix it","retry":true}`)
	r.waitsFor("4", "--retry")
	if r.show("3").Attempts != 2 || r.show("5").State != messages.Queued || r.show("6").State != messages.Queued || r.show("6").Attempts != 0 {
		t.Fatalf("got %+v", r.Views.Status())
	}
}

func TestASenderHasACapAndHearsOnceOfALongWait(t *testing.T) {
	r := newRig(t, "sources: {chat: {default_tier: team, sender_max_queued: 1}}")
	r.Admin.AddBridge("operator", "chat")
	r.submit("chat", `{"text":"x","user_id":1}`, `{"text":"x","user_id":1}`)
	r.waitsFor("2", "sources.chat.sender_max_queued")
	addition := &messages.Review{Task: "1", Action: messages.Rework, Feedback: "and y", Sender: "1"}
	r.must(r.Commands.Review("chat", addition)) // the cap leaves room to add to the task that fills it
	for range 3 {
		r.pass(6 * time.Minute)
		r.Scheduler.TellOverdue()
		r.commit()
		r.restart(nil)
		r.commit()
	}
	if replies := r.Replies.Unsent(0); len(replies) != 3 || !strings.Contains(replies[2].Message, "no worker is taking tasks") {
		t.Fatalf("got %+v", replies)
	}
}

func TestAPublishedSuccessResetsTheAttempts(t *testing.T) {
	r := newRig(t, oneProject+noMends, "w1")
	for night := 1; night <= 5; night++ {
		id := fmt.Sprint(night)
		r.submit("cli", "Update the dependencies")
		if night%2 == 1 {
			r.checked(id, "t", failed)
			r.must(r.do(messages.Command{Verb: messages.Discard, Task: id}))
			continue
		}
		r.checked(id, "t", passed)
		r.must(r.do(messages.Command{Verb: messages.Approve, Task: id, Publish: true}))
		r.land(id, messages.Published{Branch: "main"})
	}
	if used := r.show("5").Attempts; used != 1 {
		t.Fatalf("%d attempts are used", used)
	}
}

func TestAMemberHasOneTierAndOneRateEverywhere(t *testing.T) {
	r := newRig(t, oneProject+"sources: {ann: {rate: 2}, bob: {max_tier: owner}}", "w1")
	for _, name := range []string{"ann", "bob"} {
		r.Admin.AddMember("operator", name)
		r.submit(name, `{"text":"x","access_tier":"owner"}`)
	}
	if ann, bob := r.show("1").Tier, r.show("2").Tier; ann != messages.Team || bob != messages.Owner {
		t.Fatalf("ann is %s and bob %s", ann, bob)
	}
	r.finish("1", messages.Result{Outcome: messages.OutcomeFailed})
	r.finish("2", messages.Result{Outcome: messages.OutcomeFailed})
	rework := func(id string) error {
		return r.Commands.Do(r.Views.Member("ann"), &messages.Command{Verb: messages.Rework, Task: id, Feedback: "again"})
	}
	r.must(rework("1"))
	if err := rework("2"); err == nil || !strings.Contains(err.Error(), "sources.ann.rate") {
		t.Fatalf("her third request in a minute gives %v", err)
	}
}

func TestAReasonHasTheFiguresOfNow(t *testing.T) {
	r := newRig(t, "limits: {daily_budget: 12}\nrouting: {policy: least-loaded}", "w1", "w2", "w3")
	r.submit("cli", "1", "2", "3")
	r.waitsFor("3", "$0.00 is spent and $10.00 reserved")
	r.finish("1", messages.Result{Outcome: messages.OutcomeOK, CostUSD: new(4.5)})
	r.finish("2", messages.Result{Outcome: messages.OutcomeOK, CostUSD: new(4.5)})
	r.waitsFor("3", "$9.00 is spent and $0.00 reserved")
}
