package rest

import (
	"context"
	"io"
	"testing"
	"time"

	"testing/synctest"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAgentsRestsLengthenAndEnd(t *testing.T) {
	var agents Agents
	now := time.Now()
	note := func(outcome messages.Outcome, reset time.Time) time.Duration {
		return max(0, agents.Note("a", agent.Result{Outcome: outcome, RetryAt: reset}, now).Sub(now))
	}
	resting := func() bool { return agents.Resting(now)["a"] != "" }
	equal(t, note(messages.OutcomeFailed, time.Time{}), 0)
	equal(t, resting(), false)

	first := note(messages.OutcomeLoggedOut, time.Time{})
	equal(t, note(messages.OutcomeLoggedOut, now.Add(-time.Hour)), first) // a run that was in flight with it
	equal(t, resting(), true)
	now = now.Add(first)
	equal(t, resting(), false)
	second := note(messages.OutcomeUnavailable, time.Time{})
	equal(t, second > first, true)

	now = now.Add(second)
	note(messages.OutcomeOK, time.Time{})
	equal(t, note(messages.OutcomeRateLimited, time.Time{}) < second, true)
	equal(t, note(messages.OutcomeRateLimited, now.Add(5*time.Hour)), 5*time.Hour)
	equal(t, note(messages.OutcomeRateLimited, now.AddDate(30, 0, 0)), latestReset)
}

// restFor returns how long a project rests for a trouble.
func restFor(t *testing.T, projects *Projects, p *messages.Project, trouble Trouble) time.Duration {
	t.Helper()
	began := time.Now()
	trouble.Why = "broken"
	equal(t, projects.Begin(t.Context(), p, trouble), true)
	equal(t, projects.Begin(t.Context(), p, trouble), false) // a step that was in flight with it
	why, settings := projects.Resting()
	equal(t, why[p.Name]+settings[p.Name], "broken"+p.Digest())
	projects.Wait()
	why, _ = projects.Resting()
	equal(t, len(why), 0)
	return time.Since(began)
}

func TestRestEndsSoonAfterTheOutage(t *testing.T) {
	for _, outage := range []time.Duration{0, 5 * time.Second, time.Minute, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			over, lifted := time.Now().Add(outage), 0
			rest := restFor(t, NewProjects(func() { lifted++ }), &messages.Project{Name: "p"}, Trouble{
				Probe: func(context.Context) error {
					if time.Now().Before(over) {
						return io.EOF
					}
					return nil
				},
			})
			if want := min(outage, longestProbing); rest < want || rest > want+want/10+soonestProbe || lifted != 1 {
				t.Errorf("an outage of %s gave a rest of %s, which was lifted %d times", outage, rest, lifted)
			}
		})
	}
}

func TestRestsWithNoProbeLengthenUntilSomethingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		projects, p := NewProjects(func() {}), &messages.Project{Name: "p"}
		sure := Trouble{Fault: messages.FaultSure}
		for name, change := range map[string]func(){
			"a success":      func() { projects.Worked(p) },
			"other settings": func() { p.Setup += "x" },
			"a quiet hour":   func() { time.Sleep(time.Hour) },
		} {
			for range 30 {
				restFor(t, projects, p, sure)
			}
			equal(t, restFor(t, projects, p, sure), longestWait)
			equal(t, restFor(t, projects, p, Trouble{Fault: messages.FaultUnsure}), longestUnsure)
			change()
			if rest := restFor(t, projects, p, sure); rest != soonestRetry {
				t.Errorf("after %s, the rest is %s", name, rest)
			}
		}
	})
}
