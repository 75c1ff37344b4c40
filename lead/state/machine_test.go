package state_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

var (
	ok     = messages.Result{Outcome: messages.OutcomeOK, CostUSD: new(0.25)}
	change = &messages.Change{Base: "b", Tree: "t", Run: 1}
)

func never(string) bool { return false }

func TestAKeyMakesOneTaskForEachSource(t *testing.T) {
	r := newRig(t, "")
	r.submit("cli", `{"text":"a","key":"k"}`, `{"text":"b","key":"k"}`, "no key", "no key")
	r.submit("slack", `{"text":"c","key":"k"}`)
	r.restart(nil)
	r.submit("cli", `{"text":"d","key":"k"}`)
	if r.lastID() != 4 || r.show("1").Text != "a" || r.show("4").Source != "slack" {
		t.Fatalf("got %+v", r.Views.Status())
	}
}

func TestARefusalNamesItsCauseAndBlocksNothing(t *testing.T) {
	r := newRig(t, "sources: {team: {default_tier: team}}", "w1")
	r.Admin.AddBridge("operator", "team")
	r.submit("team", `{"text":`, `{"text":"x","priority":1,"reply_to":[7]}`, `{"text":"x","access_tier":"guest"}`,
		`{"text":"x","own":{"worker":"w1"}}`, "fine")
	for i, cause := range []string{"bad JSON", "priority must be", "admit", "only an operator"} {
		if task := r.show(fmt.Sprint(i + 1)); task.State != messages.Refused || !strings.Contains(string(task.Reason), cause) {
			t.Errorf("task %s is %s: %s; want a refusal for %q", task.ID, task.State, task.Reason, cause)
		}
	}
	r.want("5", messages.Queued, "w1", 1)
	if reply := r.Replies.Unsent(0)[1]; string(reply.ReplyTo) != "[7]" || !strings.Contains(reply.Message, "refused") {
		t.Errorf("the refusal's reply is %+v", reply)
	}
}

func TestUrgentGoesFirstAndOldestWithinAPriority(t *testing.T) {
	r := newRig(t, "", "w1")
	for _, priority := range []string{"normal", "low", "normal", "urgent", "normal", "urgent"} {
		r.submit("cli", `{"text":"x","priority":"`+priority+`"}`)
	}
	for _, id := range []string{"1", "4", "6", "3", "5", "2"} {
		r.want(id, messages.Queued, "w1", 1)
		r.finish(id, ok)
	}
}

func TestAnUrgentTaskTakesTheNextFreeSlotOfAnyWorker(t *testing.T) {
	r := newRig(t, "routing: {policy: least-loaded}", "w1", "w2")
	r.submit("cli", "1", "2", "3", "4")
	r.submit("cli", `{"text":"5","priority":"urgent"}`)
	r.want("5", messages.Queued, "w1", 0)
	r.finish("2", ok)
	r.want("5", messages.Queued, "w2", 1)
}

func TestWhichPlacementsMoveToAnIdleWorker(t *testing.T) {
	const channel = `{"text":"x","channel_id":"c"}`
	for name, c := range map[string]struct {
		yaml, task string
		moves      time.Duration // negative: never
	}{
		"load":    {"routing: {policy: least-loaded}", "x", 0},
		"channel": {"", channel, 30 * time.Second},
		"sender":  {"routing: {policy: sticky-sender, affinity_wait: 5s}", `{"text":"x","user_id":1}`, 5 * time.Second},
		"never":   {"routing: {affinity_wait: never}", channel, -1},
		"target":  {"", `{"text":"x","target_worker":"w1"}`, -1},
		"to":      {"routing: {rules: [{match: {source: cli}, to: w1}]}", "x", -1},
		"only":    {"routing: {rules: [{match: {source: cli}, only: w1}]}", "x", -1},
		"turn":    {"routing: {policy: round-robin}", "x", -1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.yaml, "w1")
			r.submit("cli", c.task, c.task)
			r.join("w2")
			r.restart(nil)
			if c.moves != 0 {
				r.pass(max(c.moves-time.Second, 0))
				r.commit()
				r.want("2", messages.Queued, "w1", 0)
			}
			if r.pass(time.Second); c.moves < 0 {
				r.pass(time.Hour)
				r.commit()
				r.want("2", messages.Queued, "w1", 0)
				return
			}
			r.commit()
			r.want("2", messages.Queued, "w2", 1)
		})
	}
}

func TestAWaitingTaskStartsWhenAPermittedWorkerClaims(t *testing.T) {
	r := newRig(t, "routing: {rules: [{match: {source: cli}, only: core-10}]}", "core-1")
	r.submit("cli", "x")
	if r.want("1", messages.Queued, "", 0); !strings.Contains(string(r.show("1").Reason), "core-10") {
		t.Fatalf("it waits because %q", r.show("1").Reason)
	}
	r.join("core-10")
	r.want("1", messages.Queued, "core-10", 1)
	if agent := r.show("1").Agent; agent != "codex" {
		t.Errorf("its agent is %q, not the first that the worker has", agent)
	}
}

func TestNewRulesApplyToWhatStillWaits(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "runs", "waits")
	c := load(t, "routing: {rules: [{match: {source: cli}, exclude: w1}]}")
	r.Configure(c.Settings, c.Digest)
	r.finish("1", ok)
	r.want("2", messages.Queued, "", 0)
}

func TestAPausedWorkersBacklogGoesElsewhereAndThePauseOutlivesIt(t *testing.T) {
	r := newRig(t, "", "w1", "w2")
	r.submit("cli", `{"text":"x","target_worker":"w1"}`, `{"text":"x","target_worker":"w1"}`)
	r.must(r.do(messages.Command{Verb: messages.Pause, Worker: "w1"}))
	r.want("2", messages.Queued, "w2", 1)
	r.join("w1")
	r.restart(r.snapshot(r.Machine))
	if w := r.Views.Fleet()[0]; w.Claiming || w.State != "paused" {
		t.Fatalf("got %+v", w)
	}
}

func TestALostWorkersCheckIsRepeatedWithoutItsAgent(t *testing.T) {
	r := newRig(t, oneProject, "w1")
	r.submit("cli", "x")
	r.finish("1", messages.Result{Outcome: messages.OutcomeOK, Answer: "fixed", Change: change, Checking: true})
	r.pass(messages.LostAfter + time.Second)
	r.Leases.Expire(never)
	r.sessions["w2"] = "s"
	r.must(r.Leases.Report("w2", &messages.Report{Session: "s", Hello: r.hello("w2", 1)}))
	if a := r.commit().Orders["w2"].Assign[0]; a.Kind != messages.StepCheck || a.From.Tree != "t" || a.Step != 2 {
		t.Fatalf("got %+v", a)
	}
	// The first worker's late verdict is not the current run's.
	r.join("w1")
	r.report("w1", messages.Update{StepID: messages.StepID{Task: "1", Step: 1}, Kind: messages.StepCheck, Phase: messages.Finished, Result: new(ok), Check: &messages.Check{Status: messages.Passed}})
	r.want("1", messages.Verifying, "w2", 1)
}

func TestATaskThatKillsThreeWorkersFails(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x")
	for run := 1; run <= 3; run++ {
		r.report("w1", messages.Update{StepID: messages.StepID{Task: "1", Step: run}, Kind: messages.StepRun, Phase: messages.Working})
		r.join("w1")
	}
	if r.want("1", messages.Failed, "w1", 3); r.show("1").CostUSD != nil {
		t.Error("a lost run's cost must be unknown")
	}
}

func TestACancelledRunKeepsItsSlotUntilItReportsItsCostAndWork(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x", "y")
	r.must(r.do(messages.Command{Verb: messages.Cancel, Task: "1"}))
	r.want("2", messages.Queued, "w1", 0)
	r.finish("1", messages.Result{Outcome: messages.OutcomeCancelled, CostUSD: new(2.0), Change: change})
	r.want("1", messages.Cancelled, "w1", 1)
	r.want("2", messages.Queued, "w1", 1)
	if task := r.show("1"); *task.CostUSD != 2 || task.Tree != "t" {
		t.Fatalf("got %+v", task)
	}
}

func TestDelegation(t *testing.T) {
	const yaml = "routing: {allow_delegation: true, policy: least-loaded, rules: [{match: {source: cli}, exclude: w4}]}"
	r := newRig(t, yaml, "w1", "w2", "w3", "w4")
	r.must(r.do(messages.Command{Verb: messages.Pause, Worker: "w3"}))
	r.submit("cli", "x")
	for to, why := range map[string]string{"w1": "already", "w9": "no worker", "w3": "not taking tasks", "w4": "exclude"} {
		if err := r.do(messages.Command{Verb: messages.Delegate, Task: "1", Worker: to}); !errors.Is(err, messages.ErrRefused) || !strings.Contains(err.Error(), why) {
			t.Errorf("to %s: %v; want a refusal with %q", to, err, why)
		}
	}
	if err := r.Admin.DelegateHeld("w2", &messages.Command{Verb: messages.Delegate, Task: "1", Worker: "w2"}); !errors.Is(err, messages.ErrRefused) {
		t.Errorf("a worker that does not hold it: %v", err)
	}
	for run, to := range []string{"w2", "w1", "w2"} {
		r.finish("1", messages.Result{Outcome: messages.OutcomeOK, Change: change, Delegate: to})
		r.want("1", messages.Queued, to, run+2)
	}
	r.finish("1", messages.Result{Outcome: messages.OutcomeOK, Change: change, Delegate: "w1"})
	if r.want("1", messages.Ready, "w2", 4); r.show("1").Tree != "t" || !strings.Contains(r.show("1").Why, "limit") {
		t.Fatalf("after the fourth hop: %+v", r.show("1"))
	}
}

func TestAFanOutEndsWithItsLastCopy(t *testing.T) {
	r := newRig(t, "", "w1", "w2")
	r.submit("cli", `{"text":"x","fan_out":true}`)
	r.finish("2", ok)
	r.want("1", messages.Running, "", 0)
	r.finish("3", messages.Result{Outcome: messages.OutcomeFailed})
	r.want("1", messages.Failed, "", 0)

	r.submit("cli", `{"text":"x","fan_out":true}`)
	r.must(r.do(messages.Command{Verb: messages.Cancel, Task: "4"}))
	r.want("5", messages.Cancelled, "w1", 1)
	r.want("6", messages.Cancelled, "w2", 1)
}

func TestANameIsRefusedOnlyWhileItsHolderLives(t *testing.T) {
	r := newRig(t, "", "w1")
	second := r.hello("w1", 1)
	second.Session, second.Install = "other", "elsewhere"
	ask := func() error { return r.Leases.Report("w1", &messages.Report{Session: "other", Hello: second}) }
	if err := ask(); !errors.Is(err, messages.ErrUnavailable) {
		t.Fatalf("before the holder is heard: %v", err)
	}
	r.pass(time.Second)
	r.report("w1")
	if err := ask(); !errors.Is(err, messages.ErrNameTaken) {
		t.Fatalf("after the holder is heard: %v", err)
	}
	r.pass(messages.LostAfter + time.Second)
	r.Leases.Expire(never)
	r.must(ask())
}

func TestAWorkerTouchesOnlyTheBlobsOfItsOwnRuns(t *testing.T) {
	r := newRig(t, "routing: {policy: least-loaded}", "w1", "w2")
	r.submit("cli", "x", "y")
	for blob, want := range map[string]bool{
		"task.1.1.log": true, "task.1.1.patch.3": true, "task.1.1.patch.0": false, "task.2.1.log": false, "task.1.2.log": false, "task.1.1.other": false,
		"task.1.01.log": false, "snapshot.1.1.log": false, "": false,
	} {
		if (r.Blobs.MayPut("w1", blob) == nil) != want {
			t.Errorf("MayPut(%q) is not %v", blob, want)
		}
	}
	if r.Blobs.MayFetch("w1", "task.1.1.bundle") != nil || r.Blobs.MayFetch("w1", "task.2.1.bundle") == nil || r.Blobs.MayFetch("w1", "") == nil {
		t.Error("MayFetch is wrong")
	}
}

// BenchmarkTask times the decisions for one task, from its submission to its end, behind backlogs that cannot start.
func BenchmarkTask(b *testing.B) {
	for _, backlog := range []int{100, 100_000} {
		b.Run(fmt.Sprint("waiting=", backlog), func(b *testing.B) {
			r := newRig(b, "routing: {policy: least-loaded, rules: [{match: {priority: low}, only: absent}]}", "w1", "w2")
			for range backlog {
				r.Intake.Submit("cli", &messages.Request{Submission: messages.Submission{Text: "x", Priority: messages.Low}}, r.now, nil)
			}
			r.commit()
			for b.Loop() {
				r.log = r.log[:0]
				clear(r.assigned)
				r.submit("cli", "x")
				for id, e := range r.assigned {
					step := messages.StepID{Task: id, Step: 1}
					r.report(e.Worker, messages.Update{StepID: step, Kind: messages.StepRun, Phase: messages.Started},
						messages.Update{StepID: step, Kind: messages.StepRun, Phase: messages.Finished, Result: new(ok)})
				}
				r.Archive.Forget(func(uint64) bool { return true })
			}
		})
	}
}

func TestAMemberIsOfTheTeamToTheLeadAndToRouteExplain(t *testing.T) {
	r := newRig(t, "")
	r.Admin.AddMember("operator", "ann")
	r.submit("ann", "x")
	if admitted, explained := r.show("1").Tier, r.Views.Routing().Sources["ann"].DefaultTier; admitted != messages.Team || explained != admitted {
		t.Fatalf("the lead takes %q, and explain %q", admitted, explained)
	}
}
