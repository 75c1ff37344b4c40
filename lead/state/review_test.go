package state_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

const oneProject = "projects: {api: {repo: /api}}\n"

// noMends makes a failed check go straight to review.
const noMends = "presets: {plain: {mend: 0}}\ndefault_preset: plain\n"

// checked ends the task's current run with a change to a tree, and a verdict on it.
func (r *rig) checked(id, tree string, check messages.Check) {
	r.Helper()
	made := &messages.Change{Base: "b", Tree: tree, Run: r.show(id).Runs}
	r.finish(id, messages.Result{Outcome: messages.OutcomeOK, CostUSD: new(1.0), Session: "s", Checking: true, Change: made})
	r.end(id, messages.Update{Check: &check})
}

// heartbeat returns all that the lead wants the worker to begin.
func (r *rig) heartbeat(worker string) messages.Orders {
	r.Helper()
	report := &messages.Report{Session: r.sessions[worker], Hello: r.hello(worker, 1)}
	r.must(r.Leases.Report(worker, report))
	r.commit()
	return r.Leases.Receipt(worker, report).Orders
}

// land takes a task through both steps of its publication.
func (r *rig) land(id string, where messages.Published) {
	r.Helper()
	r.end(id, messages.Update{Push: &messages.Push{Commit: "c"}})
	r.end(id, messages.Update{Published: &where})
}

func (r *rig) refuses(c messages.Command, why string) {
	r.Helper()
	if err := r.do(c); err == nil || !strings.Contains(err.Error(), why) {
		r.Fatalf("%s gives %v; want a refusal with %q", c.Verb, err, why)
	}
}

func (r *rig) waitsFor(id, why string) {
	r.Helper()
	if task := r.show(id); !strings.Contains(string(task.Reason), why) {
		r.Fatalf("task %s is %s: %q; want %q", id, task.State, task.Reason, why)
	}
}

var (
	passed = messages.Check{Status: messages.Passed}
	failed = messages.Check{Status: messages.CheckFailed, Output: "FAIL: TestX"}
)

func TestAFailedCheckEscalates(t *testing.T) {
	r := newRig(t, oneProject+"presets: {cheap: {agent: codex, model: s, mend: 0, escalate: strong}, strong: {agent: codex, model: l, mend: 0}}\ndefault_preset: cheap", "w1")
	r.submit("cli", "x")
	r.checked("1", "t", failed)
	if a := r.heartbeat("w1").Assign[0]; a.Plan.Model != "l" || a.From.Tree != "t" || !strings.Contains(a.Notes[0].Text, "TestX") {
		t.Fatalf("got %+v", a)
	}
	r.checked("1", "u", failed)
	r.want("1", messages.Ready, "w1", 2)
}

func TestApprovalIsOfOneTree(t *testing.T) {
	r := newRig(t, oneProject+noMends, "w1")
	r.submit("cli", "x")
	approve := messages.Command{Verb: messages.Approve, Task: "1", Tree: "aaaaaaa"}
	r.refuses(approve, "queued")
	r.checked("1", "aaaaaaa1", failed)
	r.refuses(approve, "--force")
	r.refuses(messages.Command{Verb: messages.Publish, Task: "1"}, "only an approved")
	approve.Force = true
	r.must(r.do(approve))

	rework := messages.Command{Verb: messages.Rework, Task: "1", Feedback: "better", Key: "k"}
	r.must(errors.Join(r.do(rework), r.do(rework)))
	if a := r.heartbeat("w1").Assign[0]; len(a.Notes) != 1 || a.Notes[0].Text != "better" || a.Session != "s" || r.show("1").Approval != nil {
		t.Fatalf("got %+v", a)
	}
	r.checked("1", "bbbbbbb2", messages.Check{Status: messages.Passed, ChecksChanged: "it deletes a test"})
	r.refuses(approve, "is now bbbbbbb2")
	r.refuses(messages.Command{Verb: messages.Approve, Task: "1"}, messages.FlagChecksChanged)

	r.submit("cli", "y")
	r.finish("2", messages.Result{Outcome: messages.OutcomeOK, Change: change, Flags: []messages.Flag{{Name: messages.FlagLeak}}})
	r.refuses(messages.Command{Verb: messages.Approve, Task: "2", Force: true}, "secret")
}

func TestTrainsGoOneAtATimeAndOnlyToChosenWorkers(t *testing.T) {
	r := newRig(t, "projects: {api: {repo: /api, publish: push, publish_on: w2}}", "w1")
	for _, id := range []string{"1", "2"} {
		r.submit("cli", "task "+id)
		r.checked(id, "t", passed)
	}
	r.refuses(messages.Command{Verb: messages.Approve, Task: "1", Publish: true}, "publish_on")
	r.join("w2")
	for _, id := range []string{"1", "2"} {
		r.must(r.do(messages.Command{Verb: messages.Approve, Task: id, Publish: true}))
	}
	r.restart(nil)
	given := r.heartbeat("w2").Assign
	if len(given) != 1 || given[0].Task != "1" || given[0].Kind != messages.StepPrepare {
		t.Fatalf("got %+v", given)
	}
	r.waitsFor("2", "other changes are being published")
	r.report("w1", messages.Update{StepID: given[0].StepID, Kind: given[0].Kind, Phase: messages.Finished, Result: new(ok), Push: &messages.Push{}})
	if r.show("1").MayHaveLanded {
		t.Fatal("a worker that does not hold the step has finished it")
	}
	r.land("1", messages.Published{Commit: "c", Branch: "main"})
	r.want("1", messages.Shipped, "w1", 1)
	r.end("2", messages.Update{Reason: "a conflict", Result: &messages.Result{Outcome: messages.OutcomeFailed, Stale: true}})
	r.want("2", messages.Approved, "w1", 1)
	r.waitsFor("2", "a conflict")
	r.must(r.do(messages.Command{Verb: messages.Rework, Task: "2", Feedback: "rebase"}))
	if !r.heartbeat("w1").Assign[0].Move {
		t.Fatal("the rework stays on the old base")
	}
}

func TestAnItemHasOneTaskAtATime(t *testing.T) {
	r := newRig(t, oneProject, "w1")
	const item = `{"text":"Add a flag","item":{"title":"Add a flag","line":3}}`
	r.submit("cli", item, item, "add a flag!")
	r.waitsFor("2", "in flight as task 1")
	if a, b := r.show("1").Branch, r.show("3").Branch; a != "muster/add-a-flag" || b != "muster/add-a-flag-3" {
		t.Errorf("the branches are %s and %s", a, b)
	}
	r.must(r.do(messages.Command{Verb: messages.Cancel, Task: "1"}))
	r.submit("cli", item)
	r.want("4", messages.Queued, "w1", 0)
}

func TestAFailedTaskIsNotReworkedBesideItsSuccessor(t *testing.T) {
	r := newRig(t, oneProject, "w1")
	const item = `{"text":"Add a flag","item":{"title":"Add a flag","line":3}}`
	r.submit("cli", item)
	r.finish("1", messages.Result{Outcome: messages.OutcomeFailed})
	r.submit("cli", item)
	rework := messages.Command{Verb: messages.Rework, Task: "1", Feedback: "again"}
	r.refuses(rework, "dispatched again as task 2")
	r.finish("2", messages.Result{Outcome: messages.OutcomeFailed})
	r.must(r.do(rework))
	r.restart(nil)
	r.submit("cli", item)
	r.waitsFor("3", "in flight as task 1")
}

func TestReworkOfAPullRequestStartsFromItsHead(t *testing.T) {
	r := newRig(t, "projects: {api: {repo: /api, publish: pr}}", "w1")
	r.submit("cli", "x")
	r.checked("1", "t", passed)
	r.must(r.do(messages.Command{Verb: messages.Approve, Task: "1", Publish: true}))
	r.land("1", messages.Published{Branch: "muster/x", Pull: &messages.PullRequest{Number: 1}})
	rework := func(comments messages.Update) {
		for _, a := range r.heartbeat("w1").Assign { // it follows the pull request
			r.report("w1", messages.Update{StepID: a.StepID, Kind: a.Kind, Phase: messages.Finished, Result: new(ok)})
		}
		r.must(r.do(messages.Command{Verb: messages.Rework, Task: "1", Feedback: "more"}))
		r.end("1", comments)
	}
	rework(messages.Update{Reason: "the token is not valid", Result: &messages.Result{Outcome: messages.OutcomeFailed}})
	r.want("1", messages.Failed, "w1", 1)

	rework(messages.Update{Reading: &messages.Reading{Comments: "why?"}})
	if a := r.heartbeat("w1").Assign[0]; a.PullBranch != "muster/x" || a.From != nil {
		t.Fatalf("got %+v", a)
	}
	r.finish("1", ok)
	r.want("1", messages.PROpen, "w1", 2)

	rework(messages.Update{})
	r.checked("1", "u", passed)
	rework(messages.Update{})
	if a := r.heartbeat("w1").Assign[0]; a.PullBranch != "muster/x" || a.From.Tree != "u" || !a.Move {
		t.Fatalf("got %+v", a)
	}
}

func TestABridgeReviewsOnlyWhatItMay(t *testing.T) {
	r := newRig(t, oneProject+"admit: [team, guest]\nsources: {chat: {review: true}, other: {review: true}}", "w1")
	for i, source := range []string{"chat", "mute"} {
		r.submit(source, "task of "+source)
		r.checked(fmt.Sprint(i+1), "t", passed)
	}
	for why, c := range map[string]struct {
		source string
		messages.Review
	}{
		"review: true": {"mute", messages.Review{Task: "2", Action: messages.Reject, Sender: "u", Tier: messages.Team}},
		"no task":      {"other", messages.Review{Task: "1", Action: messages.Reject, Sender: "u", Tier: messages.Team}},
		"tier guest":   {"chat", messages.Review{Task: "1", Action: messages.Approve, Tree: "t", Sender: "u"}},
		"was shown":    {"chat", messages.Review{Task: "1", Action: messages.Approve, Sender: "u", Tier: messages.Team}},
		"is now t":     {"chat", messages.Review{Task: "1", Action: messages.Approve, Tree: "old", Sender: "u", Tier: messages.Team}},
		"action must":  {"chat", messages.Review{Task: "1", Action: messages.Delegate, Sender: "u", Tier: messages.Team}},
	} {
		if err := r.Commands.Review(c.source, &c.Review); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v; want %q", err, why)
		}
	}
	r.must(r.Commands.Review("chat", &messages.Review{Task: "1", Action: messages.Approve, Tree: "t", Sender: "u", Tier: messages.Team}))
	if task := r.show("1"); !task.Publishing || task.Approval.By != "chat:u" {
		t.Fatalf("got %+v", task)
	}
}

func TestAReadingIsLoggedAndOutlivesItsLeadAndItsWorker(t *testing.T) {
	r := newRig(t, oneProject, "w1")
	request := &messages.ReadRequest{ID: "r", Kind: messages.StepTodo, Project: "api"}
	ask := func() {
		r.must(r.Readings.Ask(flow.Operator("operator"), request, ""))
		r.commit()
	}
	ask()
	r.restart(r.snapshot(r.Machine))
	ask()
	if given := r.heartbeat("w1").Assign; len(given) != 1 || given[0].Kind != messages.StepTodo {
		t.Fatalf("got %+v", given)
	}
	r.silence()
	r.join("w2")
	ask()
	a := r.heartbeat("w2").Assign[0]
	r.report("w2", messages.Update{StepID: a.StepID, Kind: a.Kind, Phase: messages.Finished, Result: new(ok), Reading: &messages.Reading{Commit: "c"}})
	if result := r.Readings.Result(request); result == nil || result.Commit != "c" {
		t.Fatalf("got %+v", result)
	}
}
