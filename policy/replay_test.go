package policy_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// A recording is the log of the lead's real state machine. Commands and reports
// that the lead refuses are part of the traffic, so their errors are dropped.
type recording struct {
	machine *state.Machine
	events  []messages.Event
	runs    []messages.Event // each run.assigned
}

func record(s *policy.Settings) *recording {
	r := &recording{machine: state.New(s, false)}
	r.machine.Configure(s, "first")
	return r
}

func (r *recording) schedule() {
	for more := true; more; {
		more = r.machine.Scheduler.Run()
	}
	for _, e := range r.machine.TakeOutput().Events {
		if r.events = append(r.events, e); e.Type == messages.RunAssigned {
			r.runs = append(r.runs, e)
		}
	}
}

func (r *recording) greet(name string, hello messages.Hello, claude bool) {
	hello.Protocol, hello.Session, hello.Home = messages.Protocol, "s", name == "home"
	hello.Programs = map[string]bool{"claude": claude, "codex": false, "gemini": false, "opencode": false}
	_ = r.machine.Leases.Report(name, &messages.Report{Session: "s", Hello: &hello})
}

func (r *recording) submit(source string, s messages.Submission) {
	r.machine.Intake.Submit(source, &messages.Request{Submission: s}, time.Time{}, nil)
}

func (r *recording) step(t *rapid.T, s *policy.Settings) {
	name, id := one(t, names...), strconv.Itoa(rapid.IntRange(1, 30).Draw(t, "id"))
	switch one(t, "submit", "run", "submit", "run", "command", "submit", "greet", "leave", "command", "reload") {
	case "submit":
		task := drawTask(t, s)
		r.submit(task.Source, *task.Submission)
	case "run":
		if len(r.runs) == 0 {
			return
		}
		run := one(t, r.runs[max(0, len(r.runs)-5):]...)
		u := one(t,
			messages.Update{Kind: messages.StepRun, Result: &messages.Result{Outcome: messages.OutcomeOK, Delegate: one(t, "", name)}},
			messages.Update{Kind: messages.StepRun, Result: &messages.Result{Outcome: messages.OutcomeOK, Checking: true, Change: &messages.Change{Run: run.Run}}},
			messages.Update{Kind: messages.StepCheck, Result: &messages.Result{Outcome: messages.OutcomeOK}, Check: &messages.Check{Status: messages.Passed}})
		u.StepID, u.Phase = messages.StepID{Task: run.Task, Step: run.Step}, messages.Finished
		_ = r.machine.Leases.Report(run.Worker, &messages.Report{Session: "s", Updates: []messages.Update{u}})
	case "greet":
		r.greet(name, messages.Hello{Slots: one(t, 1, 2), Draining: one(t, false, false, true), Labels: map[string]string{"zone": one(t, "eu", "us")}}, one(t, true, false))
	case "leave":
		_ = r.machine.Leases.Report(name, &messages.Report{Session: "s", Leaving: true})
	case "command":
		c := &messages.Command{
			Verb: one(t, messages.Cancel, messages.Delegate, messages.Pause, messages.Resume, messages.SetPin, messages.Unpin),
			Task: id, Worker: name, Pin: &messages.Pin{Channel: one(t, channels[1:]...), Workers: someNames(t), Dedicated: one(t, false, true)},
		}
		if c.Verb == messages.Cancel {
			_ = r.machine.Commands.Do(flow.Operator("ops"), c)
		} else {
			_ = r.machine.Admin.Do("ops", c)
		}
	case "reload":
		r.machine.Configure(s, id)
	}
}

func (r *recording) replay(candidate *policy.Settings, from int) (*policy.Replay, []string) {
	replay := policy.NewReplay(candidate, new(r.machine.Views.Routing()))
	var listed []string
	for i := range r.events[from:] {
		if d := replay.Fold(&r.events[from+i]); d != nil {
			listed = append(listed, fmt.Sprint(d.Task, " ", d.Was, d.Would))
		}
	}
	return replay, listed
}

func TestReplayingTheFileInForceListsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSettings(t)
		s.Tiers, s.Routing.AllowDelegation = messages.Tiers, true
		r := record(s)
		for _, name := range names[1:] {
			r.greet(name, messages.Hello{Slots: 1}, true)
		}
		for i := range 150 {
			r.machine.SetTime(time.Unix(int64(i)*5, 0))
			if r.step(t, s); one(t, true, true, false) {
				r.schedule()
			}
		}
		if _, listed := r.replay(s, 0); listed != nil {
			t.Fatalf("listed %v", listed)
		}
	})
}

func TestATaskThatIsKeptApartTakesNoTurnInAReplay(t *testing.T) {
	s := policy.Defaults()
	s.Routing.Policy = policy.RoundRobin
	r := record(s)
	for _, name := range []string{"w1", "w2", "w3", "w4"} {
		r.greet(name, messages.Hello{Slots: 9}, true)
	}
	r.submit("a", messages.Submission{Tier: messages.Owner})
	for range 2 { // it is kept apart from its second loss
		r.schedule()
		run := r.runs[len(r.runs)-1]
		started := messages.Update{StepID: messages.StepID{Task: run.Task, Step: run.Step}, Kind: messages.StepRun, Phase: messages.Started}
		_ = r.machine.Leases.Report(run.Worker, &messages.Report{Session: "s", Updates: []messages.Update{started}, Leaving: true})
	}
	r.submit("a", messages.Submission{Tier: messages.Owner})
	r.schedule()
	apart := slices.ContainsFunc(r.events, func(e messages.Event) bool { return e.Placement != nil && e.Basis == messages.ByApart })
	if _, listed := r.replay(s, 0); listed != nil || !apart {
		t.Fatalf("listed %v; kept apart: %v", listed, apart)
	}
}

func TestReplayListsWhatWouldHaveGoneElsewhereOrWaited(t *testing.T) {
	r := record(policy.Defaults())
	r.greet("w1", messages.Hello{Slots: 9}, true)
	r.greet("w2", messages.Hello{Slots: 9}, true)
	r.schedule()
	joined := len(r.events)
	for _, source := range []string{"a", "b", "c", "c"} {
		r.submit(source, messages.Submission{Tier: messages.Owner})
		r.schedule()
	}
	r.submit("a", messages.Submission{Tier: messages.Owner, FanOut: true})
	r.schedule()

	candidate := policy.Defaults()
	for i, only := range []string{"w2", "w9"} {
		candidate.Routing.Rules = append(candidate.Routing.Rules, policy.Rule{
			Index: i, Policy: policy.LeastLoaded, Only: &policy.Selector{Names: policy.Set{only: true}},
			Match: []policy.Condition{{Key: policy.KeySource, Values: policy.Set{sources[i]: true}}},
		})
	}
	want := []string{"1 [w1] [w2]", "2 [w1] []", "5 [w1 w2] [w2]"}
	for _, from := range []int{0, joined} {
		if replay, got := r.replay(candidate, from); !slices.Equal(got, want) || replay.Tasks != 5 || replay.Partial != (from > 0) {
			t.Errorf("from event %d: %v, of %d tasks, partial %v", from, got, replay.Tasks, replay.Partial)
		}
	}

	// A policy that was not in force takes turns of its own.
	candidate = policy.Defaults()
	candidate.Routing.Policy = policy.RoundRobin
	if _, got := r.replay(candidate, 0); !slices.Equal(got, []string{"2 [w1] [w2]", "4 [w1] [w2]"}) {
		t.Errorf("round-robin: %v", got)
	}
}
