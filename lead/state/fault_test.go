package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

var firstRun = messages.StepID{Task: "1", Step: 1}

// silence has the lead give up on every worker.
func (r *rig) silence() {
	r.pass(messages.LostAfter + time.Second)
	r.Leases.Expire(never)
	r.commit()
}

// comeBack sends a heartbeat of w1 that lists the first run, and returns the orders.
func (r *rig) comeBack(updates ...messages.Update) messages.Orders {
	r.Helper()
	report := &messages.Report{Session: r.sessions["w1"], Hello: r.hello("w1", 1), Steps: []messages.StepID{firstRun}, Updates: updates}
	r.must(r.Leases.Report("w1", report))
	r.commit()
	return r.Leases.Receipt("w1", report).Orders
}

func TestALostRunCarriesOnIfNobodyTookItsTask(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x")
	r.report("w1", messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Working})
	r.silence()
	if orders := r.comeBack(); len(orders.Stop) > 0 {
		t.Fatal("it is told to stop")
	}
	r.want("1", messages.Running, "w1", 1)
	r.finish("1", ok)
	if today := r.Views.Budgets().Today; today.Spent != 0.25 || today.Unknown != 0 || today.Reserved != 0 {
		t.Fatalf("got %+v", today)
	}
}

func TestAWorkerThatStartsAgainAndIsRefusedStrandsNoRun(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x")
	r.report("w1", messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Started})
	asHome := func(name string, runs ...messages.StepID) error {
		r.sessions[name] = "at home"
		hello := r.hello(name, 1)
		hello.Home = true
		return r.Leases.Report(name, &messages.Report{Session: hello.Session, Hello: hello, Steps: runs})
	}
	r.must(asHome("home"))
	if asHome("w1", firstRun) == nil {
		t.Fatal("a second home joined")
	}
	r.silence()
	r.join("w2")
	r.want("1", messages.Queued, "w2", 2)
}

func TestALateReportChangesOnlyTheMoney(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x")
	half := &messages.Change{Base: "b", Tree: "half", Run: 1, Checkpoint: 1}
	r.report("w1", messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Started}, messages.Update{StepID: firstRun, Kind: messages.StepRun, Checkpoint: half})
	r.silence()
	r.join("w2")
	if a := r.heartbeat("w2").Assign[0]; a.From.Tree != "half" || !a.Interrupted {
		t.Fatalf("got %+v", a)
	}
	late := messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Finished, Result: &messages.Result{Outcome: messages.OutcomeOK, CostUSD: new(2.0), Change: change}}
	for range 2 {
		if orders := r.comeBack(late); len(orders.Stop) != 1 {
			t.Fatal("it is not told to stop")
		}
	}
	if r.want("1", messages.Queued, "w2", 2); r.show("1").Tree != "half" || r.Views.Budgets().Today.Spent != 2 {
		t.Fatalf("got %+v, %+v", r.show("1"), r.Views.Budgets().Today)
	}
}

func TestARestartedWorkerDeliversWhatItHadFinished(t *testing.T) {
	r := newRig(t, "routing: {policy: least-loaded}", "w1", "w2")
	r.submit("cli", "x")
	r.sessions["w1"] = "next"
	r.comeBack(messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Finished, Result: new(ok)})
	r.want("1", messages.Done, "w1", 1)
}

func TestTheNeighboursOfAKillerSurviveIt(t *testing.T) {
	r := newRig(t, "")
	restart := func() {
		r.sessions["w1"] += "x"
		r.must(r.Leases.Report("w1", &messages.Report{Session: r.sessions["w1"], Hello: r.hello("w1", 4)}))
		r.commit()
	}
	restart()
	r.submit("cli", "killer", "neighbour", "neighbour")
	for r.show("1").State != messages.Failed {
		for _, id := range []string{"1", "2", "3"} {
			r.report("w1", messages.Update{StepID: messages.StepID{Task: id, Step: r.show(id).Runs}, Kind: messages.StepRun, Phase: messages.Started})
		}
		restart()
	}
	r.want("1", messages.Failed, "w1", 3)
	for _, id := range []string{"2", "3"} {
		r.finish(id, ok)
		r.want(id, messages.Done, "w1", 3)
	}
}

func TestATaskLeavesAWorkerWhoseAgentRests(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x")
	hello := r.hello("w1", 1)
	hello.Resting = map[string]string{"codex": "logged out"}
	r.must(r.Leases.Report("w1", &messages.Report{Session: r.sessions["w1"], Hello: hello, Steps: []messages.StepID{firstRun}, Updates: []messages.Update{
		{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Finished, Result: &messages.Result{Outcome: messages.OutcomeLoggedOut, CostUSD: new(0.0)}},
	}}))
	r.commit()
	r.want("1", messages.Queued, "", 1)
	r.pass(time.Second)
	r.join("w2")
	r.want("1", messages.Queued, "w2", 2)
}

func TestOnlyTheLatestLostWorkersAreKept(t *testing.T) {
	r := newRig(t, "", "paused")
	r.must(r.do(messages.Command{Verb: messages.Pause, Worker: "paused"}))
	for i := range 150 {
		r.join(fmt.Sprint("w", i))
		r.silence()
	}
	r.restart(nil)
	has := func(names map[string]bool, name string) bool { _, has := names[name]; return has }
	if w := r.Views.Present(); len(w) != 101 || !has(w, "paused") || !has(w, "w50") || has(w, "w49") {
		t.Fatalf("%d are kept", len(w))
	}
}

func TestAttemptsAreKeptAsLongAsTheirTask(t *testing.T) {
	r := newRig(t, oneProject+noMends, "w1")
	r.submit("cli", "x")
	r.checked("1", "t", failed)
	r.must(r.do(messages.Command{Verb: messages.Reject, Task: "1"}))
	archived := func(number uint64) bool { return number == 1 }
	r.Archive.Forget(archived)
	r.Archive.Prune(archived)
	r.submit("cli", "x")
	r.waitsFor("2", "--retry")
	r.Archive.Prune(func(uint64) bool { return false })
	r.submit("cli", "x")
	r.want("3", messages.Queued, "w1", 1)
}

func TestOnlyARunWhoseAgentStartedIsChargedForItsLoss(t *testing.T) {
	for phase, want := range map[messages.Phase]float64{messages.Started: 0, messages.Working: 5} {
		r := newRig(t, "", "w1")
		r.submit("cli", "x")
		r.report("w1", messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: phase})
		r.silence()
		if today := r.Views.Budgets().Today; today.Spent != want || today.Reserved != 0 {
			t.Errorf("lost in phase %d: %+v", phase, today)
		}
	}
}

func TestALostRunDoesNotCarryOnWithMoneyThatIsGone(t *testing.T) {
	r := newRig(t, "limits: {daily_budget: 6}\nrouting: {rules: [{match: {priority: low}, only: w1}]}", "w1")
	r.submit("cli", `{"text":"x","priority":"low"}`)
	r.silence()
	r.join("w2")
	r.submit("cli", "takes the money")
	if orders := r.comeBack(); len(orders.Stop) != 1 || r.Views.Budgets().Today.Reserved != 5 {
		t.Fatalf("got %+v, %+v", orders, r.Views.Budgets().Today)
	}
}

func TestTheAnswerToWorkingStopsARunThatWasCancelled(t *testing.T) {
	r := newRig(t, "", "w1")
	r.submit("cli", "x")
	r.must(r.do(messages.Command{Verb: messages.Cancel, Task: "1"}))
	report := &messages.Report{Session: r.sessions["w1"], Updates: []messages.Update{{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Working}}}
	r.must(r.Leases.Report("w1", report))
	if stop := r.Leases.Receipt("w1", report).Stop; len(stop) != 1 {
		t.Fatalf("it stops %v", stop)
	}
}

func TestAWorkerThatRestsForAProjectGetsOnlyOtherWork(t *testing.T) {
	r := newRig(t, "projects: {api: {repo: /api}, web: {repo: /web}}", "w1")
	hello := r.hello("w1", 1)
	api := r.settings.Projects["api"]
	hello.RestingProjects, hello.RestingUnder = map[string]string{"api": "no such host"}, map[string]string{"api": api.Digest()}
	r.must(r.Leases.Report("w1", &messages.Report{Session: hello.Session, Hello: hello}))
	r.submit("cli", `{"text":"x","project":"api"}`, `{"text":"x","project":"web"}`)
	r.waitsFor("1", "w1 cannot use project api just now: no such host")
	r.finish("2", ok)

	mended := load(t, "projects: {api: {repo: /mended}}")
	r.Configure(mended.Settings, mended.Digest)
	r.commit()
	r.want("1", messages.Queued, "w1", 1)
}

func TestAPublicationThatMeetsAFaultTriesTheNextWorker(t *testing.T) {
	r := newRig(t, oneProject, "w1", "w2")
	r.submit("cli", "x")
	r.checked("1", "t", passed)
	r.must(r.do(messages.Command{Verb: messages.Approve, Task: "1", Publish: true}))
	first := r.assigned["1"].Worker
	r.end("1", messages.Update{Reason: "no route", Result: &messages.Result{Outcome: messages.OutcomeFailed, Fault: messages.FaultSure}})
	r.waitsFor("1", "no route")
	r.pass(time.Second)
	if r.commit(); r.assigned["1"].Worker == first {
		t.Fatalf("it is on %s again", first)
	}
}

// runOwn starts a task of `muster run` on the worker run-1.
func (r *rig) runOwn(agent messages.Agent) {
	hello := r.hello("run-1", 1)
	hello.Own = true
	r.must(r.Leases.Report("run-1", &messages.Report{Hello: hello}))
	own := &messages.OwnRun{Worker: "run-1", Plan: messages.Plan{Agent: agent, Limits: r.settings.Limits.Limits}}
	r.submit("cli", string(messages.Encode(messages.Submission{Text: "x", Own: own})))
}

func TestASuspendedCommandKeepsItsRunUntilItHasEnded(t *testing.T) {
	r := newRig(t, "")
	r.runOwn(messages.Agent{Name: "codex"})
	r.report("run-1", messages.Update{StepID: firstRun, Kind: messages.StepRun, Phase: messages.Working})
	r.silence()
	r.want("1", messages.Running, "run-1", 1)
	r.waitsFor("1", "suspended")
	r.Leases.Expire(func(string) bool { return true })
	r.want("1", messages.Failed, "run-1", 1)
}

func TestAnUnreservedAgentCostsWhatItReports(t *testing.T) {
	r := newRig(t, "limits: {daily_budget: 1}")
	for i, cost := range []*float64{nil, new(0.5)} {
		r.runOwn(messages.Agent{Name: "exec", Unreserved: true})
		r.finish(fmt.Sprint(i+1), messages.Result{Outcome: messages.OutcomeOK, CostUSD: cost})
	}
	if today := r.Views.Budgets().Today; today.Spent != 0.5 || today.Unknown != 0 || *r.show("1").CostUSD != 0 {
		t.Fatalf("got %+v", today)
	}
}
