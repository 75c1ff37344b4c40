package agent

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
	"github.com/muster/muster/worker/runner"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

// The files in testdata are the real agents' output against the model stand-in.

func recording(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// replay judges an agent that printed the output and exited with 0.
func replay(kind string, output []byte, log io.Writer) Result {
	s := &stream{log: log, before: new(proxy.Usage)}
	w := &lines{each: func(line []byte) { kinds[kind].(builtin).read(line, s) }}
	_, _ = w.Write(output)
	w.flush()
	r := Job{}.judge(s, runner.Exit{}, "")
	r.CostUSD = s.cost(proxy.Prices{"gemini-2.5": {Input: 1, Output: 10}})
	return r
}

func TestRecordedOutcomes(t *testing.T) {
	for want, names := range map[messages.Outcome]string{
		messages.OutcomeOK:          "claude-success codex-success codex-websocket-fallback gemini-success opencode-success",
		messages.OutcomeLoggedOut:   "claude-401 claude-nokey codex-401 gemini-401 opencode-401",
		messages.OutcomeRateLimited: "claude-429 claude-quota-oauth codex-429 codex-quota gemini-429 gemini-quota opencode-429",
		messages.OutcomeOverBudget:  "claude-budget",
		messages.OutcomeFailed:      "claude-maxturns claude-sigint claude-sigterm codex-sigint gemini-maxturns gemini-sigterm opencode-sigterm",
		messages.OutcomeUnavailable: `claude-529 claude-refused claude-hang-bounded codex-500 codex-529
			gemini-500 gemini-529 gemini-refused opencode-529 opencode-refused`,
	} {
		for name := range strings.FieldsSeq(names) {
			kind, _, _ := strings.Cut(name, "-")
			r := replay(kind, recording(t, name), io.Discard)
			if r.Outcome != want || r.Session == "" || (r.Reason == "") != (want == messages.OutcomeOK) {
				t.Errorf("%s: got %+v, want %s", name, r, want)
			}
		}
	}
}

func cost(r Result) string {
	if r.CostUSD == nil {
		return "unknown"
	}
	return fmt.Sprint(*r.CostUSD)
}

func TestRecordedSuccess(t *testing.T) {
	for kind, want := range map[string]string{"claude": "0.0075", "codex": "unknown", "gemini": "0.003", "opencode": "0.0075"} {
		var log bytes.Buffer
		output := append([]byte("a warning\r\n\n"), recording(t, kind+"-success")...)
		r := replay(kind, bytes.TrimSpace(output), &log)
		if cost(r) != want || r.Outcome != messages.OutcomeOK || !strings.HasPrefix(r.Answer, "MOCK-DONE") {
			t.Errorf("%s: got %+v at a cost of %s", kind, r, cost(r))
		}
		steps := strings.Split(log.String(), "\n")
		if steps[0] != "a warning" || !strings.Contains(steps[1], "echo hello > hello.txt") || !strings.HasPrefix(steps[2], "MOCK-DONE") {
			t.Errorf("%s: the log is\n%s", kind, &log)
		}
	}
}

func TestSuccessThatIsAnError(t *testing.T) {
	for answer, want := range map[string]messages.Outcome{
		"Claude AI usage limit reached|1798884799":            messages.OutcomeRateLimited,
		"You've hit your 5-hour limit · resets 10:13am (UTC)": messages.OutcomeRateLimited,
		"API Error: Rate limit reached":                       messages.OutcomeRateLimited,
		`API Error: 429 {"type":"error"}`:                     messages.OutcomeRateLimited,
		"Invalid API key · Please run /login":                 messages.OutcomeLoggedOut,
		"API Error: 529 Overloaded":                           messages.OutcomeUnavailable,
		"Fixed the rate limit test; a 429 is now retried.":    messages.OutcomeOK,
		"Invalid API key errors now name the variable.":       messages.OutcomeOK,
		"Not logged in.\n\nThat is what the page shows.":      messages.OutcomeOK,
	} {
		event := messages.Encode(object{"type": "result", "subtype": "success", "result": answer})
		if r := replay("claude", event, io.Discard); r.Outcome != want {
			t.Errorf("from claude, %q is %s, want %s", answer, r.Outcome, want)
		}
		j := scripted(t, messages.KindCommand, "cat")
		j.Prompt = answer
		if r := Run(t.Context(), j); r.Outcome != want {
			t.Errorf("from a command, %q is %s, want %s", answer, r.Outcome, want)
		}
	}
}

func TestLinesDoNotDependOnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		writes := rapid.SliceOf(rapid.StringOf(rapid.SampledFrom([]rune("ab\n")))).Draw(t, "writes")
		var got []string
		w := &lines{each: func(line []byte) { got = append(got, string(line)) }}
		for _, text := range writes {
			_, _ = io.WriteString(w, text)
		}
		w.flush()
		if want := slices.Collect(strings.Lines(strings.Join(writes, ""))); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzStreams(f *testing.F) {
	for _, kind := range messages.BuiltinAgents {
		f.Add(recording(f, kind+"-success"))
		f.Add(recording(f, kind+"-401"))
	}
	f.Add([]byte(`{"type":"result","subtype":"success","total_cost_usd":-1,"message":7}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		for _, kind := range messages.BuiltinAgents {
			var log bytes.Buffer
			r := replay(kind, output, &log)
			switch {
			case r.Outcome == "", (r.Outcome == messages.OutcomeOK) != (r.Reason == ""):
				t.Errorf("%s: outcome %q with reason %q", kind, r.Outcome, r.Reason)
			case r.CostUSD != nil && *r.CostUSD < 0, r.Session != "" && !sessionName.MatchString(r.Session):
				t.Errorf("%s: cost %s, session %q", kind, cost(r), r.Session)
			case !utf8.Valid(log.Bytes()):
				t.Errorf("%s: the log is not text: %q", kind, &log)
			}
		}
	})
}
