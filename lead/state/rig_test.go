package state_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// A rig drives a Machine as the lead's loop does, with a log in memory.
type rig struct {
	testing.TB
	*state.Machine
	settings *policy.Settings
	now      time.Time
	log      [][]byte
	sessions map[string]string
	assigned map[string]messages.Event // the latest, by task
}

func load(tb testing.TB, yaml string) *config.Config {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "muster.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		tb.Fatal(err)
	}
	c, err := config.Load(path, config.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func newRig(tb testing.TB, yaml string, workers ...string) *rig {
	tb.Helper()
	r := &rig{TB: tb, settings: load(tb, yaml).Settings, now: time.Unix(1e9, 0), sessions: map[string]string{}, assigned: map[string]messages.Event{}}
	r.Machine = state.New(r.settings, false)
	r.SetTime(r.now)
	for _, name := range workers {
		r.join(name)
	}
	return r
}

// commit schedules, and stores what was decided.
func (r *rig) commit() state.Output {
	for r.Scheduler.Run() {
	}
	out := r.TakeOutput()
	out.Events = slices.Clone(out.Events)
	for i := range out.Events {
		e := &out.Events[i]
		r.log = append(r.log, messages.Encode(e))
		if _, phase := e.Phase(); phase == messages.Assigned {
			r.assigned[e.Task] = *e
		}
	}
	return out
}

// replay folds the log into a Machine, from a snapshot if one is given.
func (r *rig) replay(snapshot []byte) *state.Machine {
	r.Helper()
	m := state.New(r.settings, false)
	if snapshot != nil {
		r.must(m.ReadSnapshot(bytes.NewReader(snapshot)))
	}
	for _, line := range r.log[m.Seq():] {
		var e messages.Event
		r.must(messages.Decode(line, &e))
		r.must(m.Apply(&e))
	}
	return m
}

func (r *rig) restart(snapshot []byte) {
	r.Machine = r.replay(snapshot)
	r.SetTime(r.now)
	r.Leases.Renew()
}

func (r *rig) snapshot(m *state.Machine) []byte {
	var b bytes.Buffer
	r.must(m.WriteSnapshot(&b))
	return b.Bytes()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pass(d time.Duration) {
	r.now = r.now.Add(d)
	r.SetTime(r.now)
}

func (r *rig) hello(name string, slots int) *messages.Hello {
	programs := map[string]bool{}
	for _, program := range r.settings.Programs() {
		programs[program] = program == "codex"
	}
	return &messages.Hello{Protocol: messages.Protocol, Session: r.sessions[name], Install: name, Slots: slots, Programs: programs}
}

// join starts a new session of a worker.
func (r *rig) join(name string) {
	r.Helper()
	r.sessions[name] = fmt.Sprint(name, "-", r.Seq())
	r.must(r.Leases.Report(name, &messages.Report{Session: r.sessions[name], Hello: r.hello(name, 1)}))
	r.commit()
}

// submit takes submissions as JSON, in one commit.
func (r *rig) submit(source string, bodies ...string) {
	for _, body := range bodies {
		for _, p := range messages.ParseSubmissions([]byte(body)) {
			r.Intake.Submit(source, &messages.Request{Submission: p.Submission}, r.now, p.Err)
		}
	}
	r.commit()
}

func (r *rig) show(id string) *messages.Task { return r.Views.Show(flow.Operator("operator"), id) }

func (r *rig) lastID() (n int) {
	status := r.Views.Status()
	for _, open := range status.Tasks {
		n += open
	}
	return n + status.Finished
}

// end reports a task's latest step as begun and finished. It has worked with today's settings.
func (r *rig) end(id string, u messages.Update) {
	r.Helper()
	assigned := r.assigned[id]
	kind, _ := assigned.Phase()
	u.StepID, u.Kind, u.Phase = messages.StepID{Task: id, Step: assigned.Step}, kind, messages.Finished
	u.Result = new(*cmp.Or(u.Result, &messages.Result{Outcome: messages.OutcomeOK}))
	project := r.settings.Projects[string(r.show(id).Project)]
	if u.Result.Settings = project.CheckDigest(); kind == messages.StepPrepare {
		u.Result.Settings = project.Digest()
	}
	r.report(assigned.Worker, messages.Update{StepID: u.StepID, Kind: kind, Phase: messages.Started}, u)
}

func (r *rig) finish(id string, result messages.Result) {
	r.Helper()
	r.end(id, messages.Update{Result: &result})
}

func (r *rig) report(worker string, updates ...messages.Update) {
	r.Helper()
	r.must(r.Leases.Report(worker, &messages.Report{Session: r.sessions[worker], Updates: updates}))
	r.commit()
}

func (r *rig) do(c messages.Command) error {
	defer r.commit()
	switch c.Verb {
	case messages.Delegate, messages.Pause, messages.SetBudget:
		return r.Admin.Do("operator", &c)
	default:
		return r.Commands.Do(flow.Operator("operator"), &c)
	}
}

// want checks a task's state, its worker and how many runs it has had.
func (r *rig) want(id string, s messages.State, worker string, runs int) {
	r.Helper()
	if t := r.show(id); t.State != s || string(t.Worker) != worker || t.Runs != runs {
		r.Fatalf("task %s is %s on %q after %d runs (%s); want %s on %q after %d", id, t.State, t.Worker, t.Runs, t.Reason, s, worker, runs)
	}
}
