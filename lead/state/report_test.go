package state_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

// nonsense holds the values that each type of a report may have, beside its zero.
var nonsense = map[reflect.Type][]any{
	reflect.TypeFor[string]():           {"w1", "main", "x\n\x00"},
	reflect.TypeFor[int]():              {-1, 1, 2, 3},
	reflect.TypeFor[bool]():             {true},
	reflect.TypeFor[float64]():          {-1.0, 0.5, 1e308},
	reflect.TypeFor[messages.Phase]():   {-1, 1, 2, 3, 4, 4, 4, 4, 5},
	reflect.TypeFor[messages.Outcome](): {"ok", "ok", "ok", "failed", "moved", "lost", "refused", "cancelled", "other"},
	reflect.TypeFor[messages.Fault]():   {"", "sure", "unsure", "other"},
	reflect.TypeFor[messages.Status]():  {"passed", "passed", "failed", "unable", "other"},
	reflect.TypeFor[messages.State]():   {"merged", "pr-open", "other"},
}

func garble(random *rand.Rand, v reflect.Value) {
	if random.IntN(4) == 0 {
		return
	}
	switch values := nonsense[v.Type()]; {
	case values != nil:
		v.Set(reflect.ValueOf(values[random.IntN(len(values))]).Convert(v.Type()))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		garble(random, v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		garble(random, v.Index(0))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			garble(random, field)
		}
	}
}

func TestNoReportBreaksTheLeadOrItsLog(t *testing.T) {
	count := uint64(*seeds)
	if testing.Short() {
		count = 1
	}
	verbs := []messages.Verb{
		messages.Approve, messages.Approve, messages.Approve, messages.Rework, messages.CheckAgain, messages.Pick,
	}
	const config = "projects: {api: {repo: /api, publish: pr}}\ndefault_preset: p\npresets: {p: {agent: echo}}"
	pushed := false
	for seed := uint64(0); seed < count || !pushed && seed < 20; seed++ { // not every seed comes that far
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := newRig(t, config, "w1")
			r.Admin.AddBridge("operator", "cli")
			for i := range 2000 {
				if i%40 == 0 {
					r.submit("cli", fmt.Sprint(i))
				}
				id := fmt.Sprint(r.lastID() - random.IntN(2))
				if random.IntN(10) == 0 {
					id = "" // a reading
				}
				var u messages.Update
				garble(random, reflect.ValueOf(&u).Elem())
				assigned := r.assigned[id]
				u.StepID = messages.StepID{Task: id, Step: assigned.Step}
				u.Kind, _ = assigned.Phase()
				if random.IntN(2) == 0 && u.Result != nil {
					makeSuccess(r, &u, assigned.Run)
				}
				sent := messages.Report{Session: r.sessions["w1"], Updates: []messages.Update{u}}
				report, err := messages.DecodeReport(messages.Encode(sent))
				r.must(err)
				r.must(r.Leases.Report("w1", report))
				r.commit()
				r.Leases.Receipt("w1", report)
				verb := verbs[random.IntN(len(verbs))]
				_ = r.do(messages.Command{Verb: verb, Task: id, Run: 1, Force: true, Publish: true, Feedback: "x"})
				messages.Encode(r.show(id))
				r.pass(time.Minute)
			}
			pushed = pushed || bytes.Contains(bytes.Join(r.log, nil), []byte(`"kind":"push"`))
			if live := r.snapshot(r.Machine); !bytes.Equal(r.snapshot(r.replay(nil)), live) {
				t.Fatal("the replay differs from the live state")
			}
		})
	}
	if !pushed && !testing.Short() {
		t.Error("no task came as far as a push")
	}
}

// makeSuccess lets an update take its task to the steps that follow, and leaves the rest of it nonsense.
func makeSuccess(r *rig, u *messages.Update, run int) {
	project, result := r.settings.Projects["api"], u.Result
	u.Phase, u.Checkpoint = messages.Finished, nil
	result.Outcome, result.Fault, result.Stale, result.Settings = messages.OutcomeOK, "", false, project.CheckDigest()
	if u.Kind == messages.StepPrepare {
		result.Settings = project.Digest()
	}
	if result.Change != nil {
		result.Change.Run, result.Change.MovedBy = run, 0
	}
}
