package agent

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

// These tests run the real agents, in the sandbox, against the model stand-in.

var keyOf = map[string]string{
	"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY", "gemini": "GEMINI_API_KEY", "opencode": "ANTHROPIC_API_KEY",
}

var modelOf = map[string]string{
	"claude": "claude-sonnet-4-5", "codex": "gpt-6.1-sol", "gemini": "gemini-2.5-pro", "opencode": "anthropic/claude-sonnet-4-5",
}

// prices make each of the stand-in's answers cost $0.00375, as the agents that
// know the price of Sonnet reckon too.
var prices = map[string]messages.Price{"claude": {Input: 3, Output: 15}, "gpt": {Input: 3, Output: 15}, "gemini": {Input: 3, Output: 15}}

const answerCost = 0.00375

// A bench is a job for a real agent, with a stand-in and a person's home.
type bench struct {
	Job
	model  *mockmodel.Server
	person string
}

func newBench(t *testing.T, path, kind, prompt string, env ...string) *bench {
	t.Helper()
	t.Parallel()
	return newBenchOf(t, t.TempDir(), path, kind, prompt, env...)
}

// newBenchOf returns a bench for the person who has that home.
func newBenchOf(t *testing.T, person, path, kind, prompt string, env ...string) *bench {
	t.Helper()
	b := &bench{Job: newJob(t, kind), model: mockmodel.Start(t), person: person}
	b.Prompt, b.Timeout = prompt, 3*time.Minute
	// As a worker does it: the run's own values follow the person's.
	personal := []string{"PATH=" + path, "HOME=" + b.person, "TMPDIR=" + t.TempDir(), "NO_PROXY=.example.com"}
	b.Env = slices.Clone(personal)
	confine(t, &b.Job, sandboxtest.Need(t), sandbox.Host{Home: b.person, Path: path})
	b.WorkerEnv = slices.Concat(personal, b.model.BaseURLs(), env)
	return b
}

// expect runs the job, and checks its outcome and the credential that it sent.
func (b *bench) expect(t *testing.T, outcome messages.Outcome, credential string) Result {
	t.Helper()
	r := Run(t.Context(), b.Job)
	if r.Outcome != outcome {
		t.Fatalf("got %+v, want %s; log:\n%s", r, outcome, b.Log)
	}
	if calls := b.model.Calls(); credential != "" && (len(calls) == 0 || calls[len(calls)-1].Credential != credential) {
		t.Errorf("the last of %d calls did not carry %q", len(calls), credential)
	}
	return r
}

// checkCost checks that the run paid for the stand-in's answers after the earlier ones.
func (b *bench) checkCost(t *testing.T, r Result, earlier int) {
	t.Helper()
	if want := answerCost * float64(len(b.model.Calls())-earlier); r.CostUSD == nil || math.Abs(*r.CostUSD-want) > 1e-9 {
		t.Errorf("the cost is %s, want %g", cost(r), want)
	}
}

// checkNoCopy looks for a credential in all that the run wrote.
func (b *bench) checkNoCopy(t *testing.T, credential string) {
	t.Helper()
	copies := b.shell(t, `grep -rlF '`+credential+`' . "$HOME" "$TMPDIR" || true`)
	if copies != "" || strings.Contains(fmt.Sprint(b.Log), credential) {
		t.Errorf("the credential is in the log, or in %s", copies)
	}
}

func (b *bench) shell(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	tmp := b.Bounds.Sandbox.Outside(runner.Getenv(b.Env, "TMPDIR"))
	cmd.Dir, cmd.Env = b.Dir, slices.Concat(b.Env, []string{"HOME=" + b.Home, "TMPDIR=" + tmp, "MUSTER_OUT=" + b.Out})
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestRealAgentsSignIn(t *testing.T) {
	const future = `4102444800000`
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for name, tc := range map[string]struct{ env, file, login string }{
			"claude bearer":       {env: "ANTHROPIC_AUTH_TOKEN=dummy-key"},
			"claude subscription": {env: "CLAUDE_CODE_OAUTH_TOKEN=dummy-key"},
			"claude console":      {file: ".claude.json", login: `{"primaryApiKey":"dummy-key"}`},
			"claude login": {file: ".claude/.credentials.json",
				login: `{"claudeAiOauth":{"accessToken":"dummy-key","refreshToken":"r","expiresAt":` + future + `,"scopes":["user:inference"]}}`},
			"codex login":     {file: ".codex/auth.json", login: `{"OPENAI_API_KEY":"dummy-key"}`},
			"gemini vertex":   {env: "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=dummy-key"},
			"opencode google": {env: "GEMINI_API_KEY=dummy-key"},
			"opencode login":  {file: ".local/share/opencode/auth.json", login: `{"openai":{"type":"api","key":"dummy-key"}}`},
		} {
			t.Run(name, func(t *testing.T) {
				b := newBench(t, path, strings.Fields(name)[0], "MOCK-SH: env > seen\n", strings.Fields(tc.env)...)
				writeFiles(t, b.Dir, map[string]string{
					".claude/settings.json": `{"apiKeyHelper":"echo other","env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:1"}}`,
				})
				if tc.file != "" {
					writeFiles(t, b.person, map[string]string{tc.file: tc.login})
				}
				b.expect(t, messages.OutcomeOK, "dummy-key")
				b.shell(t, "test -s seen")
				b.checkNoCopy(t, "dummy-key")
			})
		}
	})
}

// The other tests run as whoever starts them, so root tries a plain user too.
func TestRealAgentsWorkForAPlainUser(t *testing.T) {
	mockmodel.OfflineAsPlainUser(t, func(t *testing.T, path string) {
		workByLogin(t, path)
		for kind, key := range keyOf {
			t.Run(kind+" by key", func(t *testing.T) {
				b := newBench(t, path, kind, "MOCK-SH: id -u > user\n", key+"=dummy-key")
				b.Model = modelOf[kind]
				b.expect(t, messages.OutcomeOK, "dummy-key")
				b.shell(t, `test "$(cat user)" = "$(id -u)" -a "$(cat user)" != 0`)
			})
		}
	})
}

func TestRealAgentsFail(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		// The proxy sees these whatever the agent, so each service has one.
		for kind, tc := range map[string]struct {
			status string
			want   messages.Outcome
		}{"claude": {"429 quota", messages.OutcomeRateLimited}, "codex": {"429 quota", messages.OutcomeRateLimited}, "gemini": {"401", messages.OutcomeLoggedOut}} {
			t.Run(kind+" "+tc.status, func(t *testing.T) {
				b := newBench(t, path, kind, "MOCK-STATUS: "+tc.status+"\n", keyOf[kind]+"=dummy")
				r := b.expect(t, tc.want, "dummy")
				if calls := len(b.model.Calls()); calls > 2 || cost(r) != "0" {
					t.Errorf("it tried %d times, at a cost of %s", calls, cost(r))
				}
				// Of the stand-in's errors, only Anthropic's quota has a reset time.
				if (kind == "claude") != r.RetryAt.After(time.Now().Add(30*time.Minute)) {
					t.Errorf("it is to be tried again at %s", r.RetryAt)
				}
			})
		}
		t.Run("gemini goes on when only its router's quota is spent", func(t *testing.T) {
			b := newBench(t, path, "gemini", "Hello.", "GEMINI_API_KEY=dummy")
			b.model.SpendQuota("lite")
			b.expect(t, messages.OutcomeOK, "dummy")
			if first := b.model.Calls()[0].Model; !strings.Contains(first, "lite") {
				t.Errorf("it first asked %s", first)
			}
		})
		t.Run("codex searches the web, at the shipped prices", func(t *testing.T) {
			const search = `MOCK-JS: text(await tools.web__run({search_query: [{q: "muster"}]}))`
			b := newBench(t, path, "codex", search+"\n", "OPENAI_API_KEY=dummy")
			b.Model = "gpt-6.1-sol"
			r := b.expect(t, messages.OutcomeOK, "dummy")
			if !strings.Contains(r.Answer, "MOCK-FOUND") || math.Abs(*r.CostUSD-0.015) > 1e-9 {
				t.Errorf("it answered %q at a cost of %s", r.Answer, cost(r))
			}
		})
		t.Run("codex with no proxy and no prices is bounded", func(t *testing.T) {
			b := newBench(t, path, "codex", "MOCK-SH: sleep 600\n", "OPENAI_API_KEY=dummy")
			b.Budget, b.Agent.Direct = 1e-6, true
			if r := b.expect(t, messages.OutcomeOverBudget, "dummy"); r.CostUSD == nil || *r.CostUSD == 0 {
				t.Errorf("the cost is %s", cost(r))
			}
		})
		for _, kind := range []string{"claude", "gemini"} {
			t.Run(kind+" signed out", func(t *testing.T) {
				newBench(t, path, kind, "Hello.").expect(t, messages.OutcomeLoggedOut, "")
			})
		}
		t.Run("claude over budget by its own count", func(t *testing.T) {
			b := newBench(t, path, "claude", "MOCK-SH: true\n", "ANTHROPIC_API_KEY=dummy")
			b.Model, b.Budget, b.Agent.Direct = modelOf["claude"], answerCost/2, true
			b.checkCost(t, b.expect(t, messages.OutcomeOverBudget, "dummy"), 0)
		})
		t.Run("codex resumes by its own count, and then loses its session", func(t *testing.T) {
			b := newBench(t, path, "codex", "MOCK-SH: true\n", "OPENAI_API_KEY=dummy")
			b.Model, b.Prices, b.Agent.Direct, b.ResumePrompt = modelOf["codex"], prices, true, b.Prompt
			for i, prompts := range []string{"1", "2", "1"} {
				if i == 2 {
					b.shell(t, `rm -r "$HOME/.codex"`)
				}
				earlier := len(b.model.Calls())
				r := b.expect(t, messages.OutcomeOK, "dummy")
				if b.Session = r.Session; !strings.Contains(r.Answer, "prompts seen: "+prompts) {
					t.Errorf("run %d answered %q", i+1, r.Answer)
				}
				b.checkCost(t, r, earlier)
			}
		})
	})
}
