package agent

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
)

// watched returns a watch that has read the first n events of an agent's successful run.
func watched(t *testing.T, kind string, n int) *watch {
	t.Helper()
	w := &watch{idle: time.Minute, budget: 1, stream: &stream{log: io.Discard}}
	for _, line := range strings.Split(string(recording(t, kind+"-success")), "\n")[:n] {
		w.take(kinds[kind].(builtin), []byte(line))
	}
	return w
}

func TestALongToolIsNotIdleness(t *testing.T) {
	// So many events lead into the tool, and out of it.
	for kind, events := range map[string][2]int{"claude": {2, 3}, "codex": {3, 4}, "gemini": {3, 4}, "opencode": {1, 3}} {
		later := time.Now().Add(time.Hour)
		for name, tc := range map[string]struct {
			events int
			calls  proxy.Status
			idle   bool
		}{
			"in a tool":                       {events[0], proxy.Status{}, false},
			"in a tool that waits on a model": {events[0], proxy.Status{Waiting: true}, true},
			"after the tool":                  {events[1], proxy.Status{}, true},
			"while an answer arrives":         {events[1], proxy.Status{Waiting: true, LastSign: later}, false},
		} {
			refusal, stop := watched(t, kind, tc.events).look(later, tc.calls)
			if stop != tc.idle || stop && refusal.Outcome != messages.OutcomeUnavailable {
				t.Errorf("%s %s: %v, %v", kind, name, refusal, stop)
			}
		}
	}
}

func TestASpentBudgetLeavesTimeToFinish(t *testing.T) {
	// The proxy counts the one, and the agent itself the other.
	priced, own := watched(t, "codex", 3), watched(t, "opencode", 4)
	own.budget = answerCost
	for w, calls := range map[*watch]proxy.Status{priced: {Spent: true}, own: {}} {
		now := time.Now()
		_, atOnce := w.look(now, calls)
		if refusal, stop := w.look(now.Add(linger), calls); atOnce || !stop || refusal.Outcome != messages.OutcomeOverBudget {
			t.Errorf("got %v, and then %v, %v", atOnce, refusal, stop)
		}
	}
}

func TestASpentQuotaLeavesTimeToTurnToAnotherModel(t *testing.T) {
	spent := proxy.Status{Quota: &proxy.Refusal{Outcome: messages.OutcomeRateLimited}}
	for name, tc := range map[string]struct {
		events int
		then   proxy.Status
		stop   bool
	}{"it waits": {1, spent, true}, "it calls again": {1, proxy.Status{}, false}, "it is in a tool": {2, spent, false}} {
		w, now := watched(t, "claude", tc.events), time.Now()
		_, atOnce := w.look(now, spent)
		if refusal, stop := w.look(now.Add(linger), tc.then); atOnce || stop != tc.stop || stop && refusal != spent.Quota {
			t.Errorf("%s: got %v, and then %v, %v", name, atOnce, refusal, stop)
		}
	}
}

func TestASuspendedWorkerDoesNotFindItsAgentIdle(t *testing.T) {
	w, later := watched(t, "claude", 3), time.Now().Add(time.Hour)
	w.resumed(later)
	_, atOnce := w.look(later, proxy.Status{})
	if _, stop := w.look(later.Add(w.idle), proxy.Status{}); atOnce || !stop {
		t.Errorf("stopped at once: %t; after a silence: %t", atOnce, stop)
	}
}

func TestResuming(t *testing.T) {
	const (
		begin = `echo '{"type":"system","session_id":"s1"}'; `
		work  = `echo '{"type":"assistant","message":{"content":[{"type":"text","text":"working"}]}}'; `
	)
	for name, tc := range map[string]struct {
		resumed string
		change  func(*Job)
		want    string
	}{
		"resumed":               {succeed, nil, "ok: more"},
		"gone":                  {"exit 1", nil, "ok: more all"},
		"silent":                {"sleep 600", func(j *Job) { j.IdleTimeout = 3 * time.Second }, "ok: more all"},
		"fails after some work": {work + "exit 1", nil, "failed: more"},
		"signed out":            {"echo Not logged in >&2; exit 1", nil, "logged-out: more"},
		"in another folder":     {"sleep 600", func(j *Job) { j.Dir = filepath.Dir(j.Dir) }, "ok: all"},
		"unknown":               {"sleep 600", func(j *Job) { j.Session = "s2" }, "ok: all"},
		"not a name":            {"sleep 600", func(j *Job) { j.Session = "../sessions/s1" }, "ok: all"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "silent" {
				t.Skip("it waits for the idle timeout")
			}
			t.Parallel()
			j := scripted(t, "claude", `cat >>"$MUSTER_OUT/answer"; `+begin+
				`case "$*" in *--resume=s1) `+tc.resumed+`;; *) `+work+succeed+`;; esac`)
			j.Session = Run(t.Context(), j).Session
			if j.Prompt, j.ResumePrompt = "all ", "more "; tc.change != nil {
				tc.change(&j)
			}
			if r := Run(t.Context(), j); fmt.Sprintf("%s: %s", r.Outcome, r.Answer) != tc.want {
				t.Errorf("got %+v, want %s", r, tc.want)
			}
		})
	}
}

func TestOwnDeadline(t *testing.T) {
	for ours, want := range map[time.Duration]float64{0: 0, time.Second: 1, 45 * time.Second: 22, time.Minute: 30, 30 * time.Minute: 1770} {
		if got := ownDeadline(ours); got != want {
			t.Errorf("within %s it gets %g s, want %g", ours, got, want)
		}
	}
}
