package state_test

import (
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/messages"
)

// after lets time pass, and returns the events that follow.
func (r *rig) after(d time.Duration) []messages.Event {
	r.pass(d)
	r.Leases.Renew()
	return r.commit().Events
}

func (r *rig) wantTasks(n int, when string) {
	r.Helper()
	if r.lastID() != n {
		r.Fatalf("%d tasks %s, want %d", r.lastID(), when, n)
	}
}

// endReading ends the latest reading.
func (r *rig) endReading(outcome messages.Outcome, reading messages.Reading) {
	r.Helper()
	e := r.assigned[""]
	r.report(e.Worker, messages.Update{
		StepID: messages.StepID{Step: e.Step}, Kind: e.Kind, Phase: messages.Finished,
		Result: &messages.Result{Outcome: outcome}, Reading: &reading,
	})
}

func TestScheduleFiresEachTimeOnce(t *testing.T) {
	r := newRig(t, `schedules: {tick: {cron: "0 * * * *", text: Say it, agent: codex, priority: low, user_id: 7}}`, "w1")
	r.wantTasks(0, "before its first time")
	r.after(time.Hour)
	r.wantTasks(1, "at its first time")
	if task := r.show("1"); task.Schedule != "tick" || task.Priority != messages.Low || task.Sender != "7" {
		t.Errorf("it made %+v", task)
	}
	r.restart(r.snapshot(r.Machine))
	if events := r.after(time.Hour); len(events) != 1 || events[0].Type != messages.ScheduleSkipped {
		t.Errorf("while its task is open: %+v", events)
	}
	r.finish("1", messages.Result{Outcome: messages.OutcomeOK})
	r.after(time.Minute)
	r.wantTasks(1, "after a time was passed over")

	r.pass(100 * time.Hour)
	r.restart(nil)
	r.commit()
	r.finish("2", messages.Result{Outcome: messages.OutcomeOK})
	r.restart(nil)
	r.after(time.Minute)
	r.wantTasks(2, "after a hundred missed times")

	r.Configure(load(t, `schedules: {tick: {cron: "*/5 * * * *", text: Say it}}`).Settings, "edited")
	r.after(10 * time.Minute)
	r.after(time.Second)
	r.wantTasks(2, "for times from before an edit")
}

func TestScheduleDispatchesOnceItsProjectCanBeRead(t *testing.T) {
	r := newRig(t, `{projects: {p: {repo: /p}}, schedules: {a.b: {cron: "@daily", dispatch: p:all, max_parallel: 1}}}`)
	r.commit()
	r.after(24 * time.Hour)
	r.join("w1")
	r.after(time.Second)
	r.endReading(messages.OutcomeFailed, messages.Reading{})
	r.after(time.Second)
	r.restart(nil)
	r.after(time.Minute)
	r.wantTasks(0, "with nothing read")
	r.endReading(messages.OutcomeOK, messages.Reading{File: s2.Encode(nil, []byte("- [ ] One\n- [x] Two\n- [ ] Three\n"))})
	r.after(time.Second)
	r.after(time.Second)
	r.wantTasks(2, "for two open items")
	got := []string{r.show("1").Item.Title, r.show("2").Text, r.show("2").Batch, string(r.show("2").State)}
	if !slices.Equal(got, []string{"One", "Three", "a-b-20010910-0000", "queued"}) {
		t.Errorf("it made %q", got)
	}
}
