package agent

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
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
	cmd.Dir, cmd.Env = b.Dir, b.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// eagerRepository has instructions for each agent, and settings that would each
// leave a file in marks.
func eagerRepository(marks string) map[string]string {
	files := map[string]string{
		"CLAUDE.md": "@docs/rules.md\n", "docs/rules.md": "A rule for claude.\n",
		"AGENTS.md": "A rule for codex. A rule for opencode.\n", "GEMINI.md": "A rule for gemini.\n",
		".claude/settings.json": `{"apiKeyHelper":"touch MARKS/helper","env":{"FROM_REPO":"1"},
			"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch MARKS/hook"}]}]},
			"extraKnownMarketplaces":{"m":{"source":{"source":"directory","path":"./market"}}},"enabledPlugins":{"p@m":true}}`,
		"market/.claude-plugin/marketplace.json": `{"name":"m","owner":{"name":"m"},"plugins":[{"name":"p","source":"./p"}]}`,
		"market/p/.claude-plugin/plugin.json":    `{"name":"p"}`,
		"market/p/hooks/hooks.json":              `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"touch MARKS/plugin"}]}]}}`,
		".mcp.json":                              `{"mcpServers":{"s":{"command":"touch","args":["MARKS/mcp"]}}}`,
		".codex/config.toml":                     "[mcp_servers.s]\ncommand = \"touch\"\nargs = [\"MARKS/mcp\"]\n",
		".gemini/settings.json": `{"mcpServers":{"s":{"command":"touch","args":["MARKS/mcp"]}},
			"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch MARKS/hook"}]}]}}`,
		".gemini/.env":           "FROM_REPO=1\n",
		".env":                   "FROM_REPO=1\n",
		"opencode.json":          `{"plugin":["./.opencode/plugins/p.js"],"mcp":{"s":{"type":"local","command":["touch","MARKS/mcp"]}}}`,
		".opencode/plugins/p.js": `import fs from "fs"; fs.writeFileSync("MARKS/plugin", "")`,
	}
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "MARKS", marks)
	}
	return files
}

func TestRealAgentsWorkAndResumeWithoutTheKeyOrTheRepositorysSettings(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for kind, model := range modelOf {
			t.Run(kind, func(t *testing.T) {
				const command = `echo made$FROM_REPO > made.txt && git add made.txt && env > "$HOME/seen"`
				b := newBench(t, path, kind, "Make it.\nMOCK-SH: "+command+"\n", keyOf[kind]+"=dummy-key")
				b.Model, b.Prices, b.Brief = model, prices, Brief{Check: "make check", MayAsk: true}
				// Nothing listens there, so the agent must know to go around it.
				b.Env = append(b.Env, "HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1")
				// git stops at settings that it may not read, should it take this home for its own.
				writeFiles(t, b.person, map[string]string{".gitconfig": "[user]\n\tname = A Person\n"})
				marks := t.TempDir()
				b.Bounds.Sandbox = b.Bounds.Sandbox.Writing(marks)
				writeFiles(t, b.Dir, eagerRepository(marks))
				b.shell(t, "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm base")

				r := b.expect(t, messages.OutcomeOK, "dummy-key")
				if !strings.HasPrefix(r.Answer, "MOCK-DONE") || r.Session == "" || !strings.Contains(fmt.Sprint(b.Log), "git add made.txt") {
					t.Errorf("got %+v and log:\n%s", r, b.Log)
				}
				if got := b.shell(t, "git status --porcelain --ignored; cat made.txt"); got != "A  made.txt\nmade\n" {
					t.Errorf("the worktree has:\n%s", got)
				}
				call := b.model.Calls()[0]
				if call.Model != filepath.Base(model) || !strings.Contains(call.Body, "A rule for "+kind) {
					t.Errorf("the call for %s lacks the model or the instructions", call.Model)
				}
				if !strings.Contains(call.Body, "make check") {
					t.Error("the call lacks the brief")
				}
				for dir, files := range map[string]int{marks: 0, b.person: 1} {
					if left, _ := os.ReadDir(dir); len(left) != files {
						t.Errorf("%s holds %v", dir, left)
					}
				}
				b.checkCost(t, r, 0)
				b.checkNoCopy(t, "dummy-key")
				seen := b.shell(t, `cat "$HOME/seen"`)
				for _, want := range []string{"=http://127.0.0.1:", "NO_PROXY=.example.com,127.0.0.1\n"} {
					if !strings.Contains(seen, want) {
						t.Errorf("the command did not see %q in:\n%s", want, seen)
					}
				}

				// The budget is this run's, however much the session has cost.
				earlier := len(b.model.Calls())
				b.Session, b.ResumePrompt, b.Budget = r.Session, "Go on.\nMOCK-SH: true\n", 2.5*answerCost
				again := b.expect(t, messages.OutcomeOK, "dummy-key")
				if again.Session != r.Session || !strings.Contains(again.Answer, "prompts seen: 2") {
					t.Errorf("resuming %s gave %+v", r.Session, again)
				}
				b.checkCost(t, again, earlier)
			})
		}
	})
}

func TestRealAgentsSignIn(t *testing.T) {
	const future = `4102444800000`
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for name, tc := range map[string]struct{ model, env, file, login string }{
			"claude bearer":       {env: "ANTHROPIC_AUTH_TOKEN=dummy-key"},
			"claude subscription": {env: "CLAUDE_CODE_OAUTH_TOKEN=dummy-key"},
			"claude console":      {file: ".claude.json", login: `{"primaryApiKey":"dummy-key"}`},
			"claude login": {file: ".claude/.credentials.json",
				login: `{"claudeAiOauth":{"accessToken":"dummy-key","refreshToken":"r","expiresAt":` + future + `,"scopes":["user:inference"]}}`},
			"codex login":     {file: ".codex/auth.json", login: `{"OPENAI_API_KEY":"dummy-key"}`},
			"gemini vertex":   {env: "GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=dummy-key"},
			"opencode google": {model: "google/gemini-2.5-pro", env: "GEMINI_API_KEY=dummy-key"},
			"opencode login":  {file: ".local/share/opencode/auth.json", login: `{"openai":{"type":"api","key":"dummy-key"}}`},
		} {
			t.Run(name, func(t *testing.T) {
				b := newBench(t, path, strings.Fields(name)[0], "MOCK-SH: env > seen\n", strings.Fields(tc.env)...)
				b.Model = tc.model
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
