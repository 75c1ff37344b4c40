package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/wall"
)

// succeed makes a scripted claude print its final event.
const succeed = `echo '{"type":"result","subtype":"success","result":"done","total_cost_usd":0.5}'`

func TestEcho(t *testing.T) {
	j := Job{Agent: messages.Agent{Kind: messages.KindEcho}, Prompt: " hello\n"}
	if r := Run(t.Context(), j); r.Outcome != messages.OutcomeOK || r.Answer != j.Prompt || cost(r) != "0" {
		t.Errorf("got %+v", r)
	}
	j.Prompt = "\xff" + strings.Repeat("é", messages.MaxAnswer)
	if r := Run(t.Context(), j); len(r.Answer) > messages.MaxAnswer || !utf8.ValidString(r.Answer) {
		t.Errorf("the answer has %d bytes, or is not text", len(r.Answer))
	}
}

func TestAnInstantAgentRunsWithNoFolder(t *testing.T) {
	for name := range kinds {
		a := messages.Agent{Kind: name}
		r := Run(t.Context(), Job{Agent: a, Prompt: "hello"})
		if Instant(a) != (r.Outcome == messages.OutcomeOK) {
			t.Errorf("%s: instant is %t, and with no folder it gives %+v", name, Instant(a), r)
		}
	}
}

func TestHowRunsEnd(t *testing.T) {
	for name, tc := range map[string]struct {
		kind, script string
		change       func(*Job)
		want         messages.Outcome
		reason       string
	}{
		"result, then no exit": {"claude", succeed + "; sleep 600", nil, messages.OutcomeOK, ""},
		"result, then a crash": {"claude", succeed + "; exit 3", nil, messages.OutcomeFailed, "code 3"},
		"a server is left":     {"claude", "sleep 600 & " + succeed, nil, messages.OutcomeOK, ""},
		"no result":            {"gemini", "true", nil, messages.OutcomeFailed, "no result"},
		"refusal in own words": {"gemini", "echo untrusted folder >&2; exit 55", nil, messages.OutcomeFailed, "code 55: untrusted folder"},
		"signed out":           {"codex", "echo Not logged in >&2; exit 1", nil, messages.OutcomeLoggedOut, "codex login"},
		"command fails":        {"command", "echo broken >&2; exit 4", nil, messages.OutcomeFailed, "code 4: broken"},
		"command times out":    {"command", "sleep 600", func(j *Job) { j.Timeout = time.Millisecond }, messages.OutcomeTimeout, "after 1ms"},
		"built-in times out":   {"codex", "sleep 600", func(j *Job) { j.Timeout = time.Millisecond }, messages.OutcomeTimeout, "after 1ms"},
		"not installed":        {"claude", "", func(j *Job) { j.Agent.Command, j.Env = nil, nil }, messages.OutcomeUnavailable, `"claude"`},
		"not at its path":      {"codex", "", func(j *Job) { j.Agent.Command = []string{j.Dir + "/codex"} }, messages.OutcomeUnavailable, "not installed"},
		"idle":                 {"codex", "sleep 600", func(j *Job) { j.IdleTimeout = time.Millisecond }, messages.OutcomeUnavailable, "idle_timeout"},
		"unknown kind":         {"other", "", nil, messages.OutcomeNotStarted, `"other"`},
		"model that is a flag": {"claude", succeed, func(j *Job) { j.Model = "--help" }, messages.OutcomeNotStarted, "dash"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "result, then no exit" {
				t.Skip("it waits for the agent to exit")
			}
			t.Parallel()
			j := scripted(t, tc.kind, tc.script)
			if tc.change != nil {
				tc.change(&j)
			}
			if r := Run(t.Context(), j); r.Outcome != tc.want || !strings.Contains(r.Reason, tc.reason) {
				t.Errorf("got %+v, want %s with %q", r, tc.want, tc.reason)
			}
		})
	}
}

type cancelOnWrite context.CancelFunc

func (c cancelOnWrite) Write(p []byte) (int, error) { c(); return len(p), nil }

func TestCancelledRunKeepsItsCost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j := scripted(t, "claude", "bye() { "+succeed+"; exit; }; trap bye INT; echo ready; while :; do sleep 0.05; done")
	j.Log = cancelOnWrite(cancel)
	if r := Run(ctx, j); r.Outcome != messages.OutcomeCancelled || cost(r) != "0.5" {
		t.Errorf("got %+v", r)
	}
}

func TestWithoutTheProxyAStoppedRunCostsWhatItsAgentRecorded(t *testing.T) {
	// Of the calls in a file, one is an earlier run's, and one is written twice.
	journal := func(folder, first, call string) string {
		line := func(id, year string) string { return "echo '" + fmt.Sprintf(call, id, year+"-01-01T00:00:00Z") + "'; " }
		return fmt.Sprintf(`d=$0/%s; mkdir -p $d; { echo '%s'; %s } >$d/s.jsonl`,
			folder, first, line("a", "2001")+line("b", "2999")+line("b", "2999"))
	}
	for _, tc := range []struct{ kind, script, want string }{
		{"codex", journal(".codex/sessions/2999", `{"type":"turn_context","payload":{"model":"gpt-6.1-sol"}}`,
			`{"type":"token_usage_record","payload":{"response_id":%q,"usage":{"input_tokens":1000000}},"timestamp":%q}`), "4"},
		{"gemini", journal(".gemini/tmp/p/chats", "{", `{"id":%q,"timestamp":%q,"model":"new","tokens":{"thoughts":1000000}}`), "20"},
		{"opencode", `echo '{"type":"step_finish","part":{"cost":0.25}}'; echo '{"type":"step_start"}'`, "0.25"},
		{"opencode", `echo '{"type":"step_finish","part":{"tokens":{"output":1000000}}}'`, "10"},
		{"claude", "true", "0"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		j := scripted(t, tc.kind, tc.script+"; echo ready; exec sleep 600")
		j.Agent.Command[3], j.Model, j.Log = j.Home, "openai/gpt-5", cancelOnWrite(cancel)
		if r := Run(ctx, j); r.Outcome != messages.OutcomeCancelled || cost(r) != tc.want {
			t.Errorf("%s costs %s, want %s: %+v", tc.kind, cost(r), tc.want, r)
		}
		cancel()
	}
}

func TestOpencodesMarkIsNoPartOfTheChange(t *testing.T) {
	j := scripted(t, "opencode", `printf '%s"a": 2}' "$MARK" | tee opencode.json >opencode.jsonc`)
	j.Env = append(j.Env, "MARK="+schemaMark)
	writeFiles(t, j.Dir, map[string]string{"opencode.json": ` {"a": 1}`, "opencode.jsonc": schemaMark + `"a": 1}`})
	Run(t.Context(), j)
	for name, want := range map[string]string{"opencode.json": ` {"a": 2}`, "opencode.jsonc": schemaMark + `"a": 2}`} {
		if got, err := os.ReadFile(filepath.Join(j.Dir, name)); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestEndlessBinaryLinePassesInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it passes 800 MB")
	}
	for _, kind := range []string{"claude", messages.KindCommand} {
		j := scripted(t, kind, `head -c 200000000 /dev/zero; head -c 200000 /dev/urandom; head -c 200000000 /dev/zero >&2; echo; `+succeed)
		j.Log = io.Discard
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := Run(t.Context(), j)
		runtime.ReadMemStats(&after)
		if r.Outcome != messages.OutcomeOK || !strings.Contains(r.Answer, "done") || !utf8.ValidString(r.Answer) || len(r.Answer) > messages.MaxAnswer {
			t.Errorf("%s: %s (%s), with an answer of %d bytes", kind, r.Outcome, r.Reason, len(r.Answer))
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 48<<20 {
			t.Errorf("%s: allocated %d bytes", kind, used)
		}
	}
}

func TestWithoutTheProxyAgentsGetOnlyTheirOwnKeys(t *testing.T) {
	for kind, want := range map[string]string{
		"claude": "anthropic named", "codex": "named openai", "gemini": "gemini named", "opencode": "named openai", "command": "named",
	} {
		j := scripted(t, kind, `env | sed -n 's/.*=secret-//p' | sort >"$MUSTER_OUT/answer"`)
		j.Model, j.Agent.Env, j.Agent.Direct = "openai/m", []string{"NAMED"}, true
		j.WorkerEnv = []string{"ANTHROPIC_API_KEY=secret-anthropic", "OPENAI_API_KEY=secret-openai",
			"GEMINI_API_KEY=secret-gemini", "GITHUB_TOKEN=secret-github", "NAMED=secret-named"}
		if got := strings.ReplaceAll(Run(t.Context(), j).Answer, "\n", " "); got != want {
			t.Errorf("%s sees %q, want %q", kind, got, want)
		}
	}
}

func TestModelIsPassedOnlyIfNamed(t *testing.T) {
	for _, kind := range messages.BuiltinAgents {
		for _, model := range []string{"", "m"} {
			j := newJob(t, kind)
			j.Model = model
			l, err := newLaunch(j, kinds[kind].(builtin))
			if err != nil {
				t.Fatal(err)
			}
			l.close()
			if slices.Contains(l.args, "--model="+model) != (model != "") {
				t.Errorf("with model %q: %q", model, l.args)
			}
		}
	}
}

func TestGeminiLoginIsLinkedOnlyWithoutAKey(t *testing.T) {
	person := t.TempDir()
	writeFiles(t, person, map[string]string{".gemini/oauth_creds.json": "{}"})
	j := scripted(t, "gemini", `cd "$GEMINI_CLI_HOME/.gemini"; { readlink oauth_creds.json; grep -c oauth settings.json; } >"$MUSTER_OUT/answer"`)
	j.WorkerEnv = []string{"HOME=" + person}
	if got := Run(t.Context(), j).Answer; got != person+"/.gemini/oauth_creds.json\n1" {
		t.Errorf("without a key: %q", got)
	}
	if exists(filepath.Join(j.Home, ".gemini/oauth_creds.json")) || !exists(filepath.Join(person, ".gemini/oauth_creds.json")) {
		t.Error("after the run, the link must be gone and the login must not")
	}
	j.WorkerEnv = append(j.WorkerEnv, "GEMINI_API_KEY=dummy")
	if got := Run(t.Context(), j).Answer; got != "0" {
		t.Errorf("with a key: %q", got)
	}
}

func TestSettingsAreNotWrittenThroughALink(t *testing.T) {
	j, outside := scripted(t, "gemini", "true"), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(j.Home, ".gemini")); err != nil {
		t.Fatal(err)
	}
	r := Run(t.Context(), j)
	if left, _ := os.ReadDir(outside); len(left) > 0 || r.Outcome != messages.OutcomeFailed || !strings.Contains(r.Reason, "no result") {
		t.Errorf("wrote %v outside; %+v", left, r)
	}
}

// confine gives a job the sandbox that a worker would, and returns its temporary folder.
func confine(t *testing.T, j *Job, k sandbox.Kernel, h sandbox.Host) (tmp string) {
	t.Helper()
	tmp, layer := t.TempDir(), t.TempDir()
	p := sandbox.New(k, h)
	if k.Mode == sandbox.Full {
		j.Home = filepath.Join(layer, sandbox.HomePart)
		p.Machine = sandbox.Machine{Layer: layer, Folders: map[string]string{sandbox.Work: j.Dir, sandbox.Out: j.Out, sandbox.Tmp: tmp}}
		j.Bounds.Wall = wall.New(wall.Host, func(string) string { return "" })
	} else {
		p = p.Writing(j.Dir, j.Home, j.Out, tmp)
	}
	j.Bounds.Sandbox = p
	j.Env = append(j.Env, "HOME="+p.Inside(j.Home), "TMPDIR="+p.Inside(tmp), "MUSTER_OUT="+p.Inside(j.Out))
	return tmp
}

func BenchmarkEcho(b *testing.B) {
	j := Job{Agent: messages.Agent{Kind: messages.KindEcho}, Prompt: "say hello to the fleet"}
	for b.Loop() {
		Run(b.Context(), j)
	}
}
