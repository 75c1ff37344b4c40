package main_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

// withRealAgents is mockmodel.Offline with bin filled.
func withRealAgents(t *testing.T, body func(t *testing.T, path string)) {
	t.Helper()
	if os.Getenv("MUSTER_TEST_AGENTS")+os.Getenv(builtVariable) != "" && !testing.Short() {
		if err := install(); err != nil {
			t.Fatal(err)
		}
	}
	mockmodel.Offline(t, body, builtVariable+"="+filepath.Join(bin, "muster"))
}

// brokenSum makes a repository whose check fails.
const brokenSum = `git init -q
echo 'echo $((a - b))' >sum.sh
git add . && git -c user.name=test -c user.email=test@example.com commit -qm 'Add Sum'`

// The tests of worker/agent try each agent; this one follows a task through the whole program.
func TestRealAgentsFixAFailingTest(t *testing.T) {
	// It does nothing if it can see the key.
	const fix = "env | grep -q 'dummy-model-ke[y]' || sed -i 's/a - b/a + b/' sum.sh"
	muster := filepath.Join(bin, "muster")
	withRealAgents(t, func(t *testing.T, path string) {
		repo, home := t.TempDir(), t.TempDir()
		env := append(mockmodel.Start(t).BaseURLs(), "PATH="+path, "HOME="+home, "MUSTER_DATA="+filepath.Join(home, "data"),
			"ANTHROPIC_API_KEY=dummy-model-key", "OPENAI_API_KEY=dummy-model-key", sandboxtest.Setting())
		do := func(t *testing.T, code int, program string, args ...string) (stdout, stderr string) {
			t.Helper()
			var out, log strings.Builder
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			cmd := exec.CommandContext(ctx, program, args...)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = repo, env, &out, &log
			if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
				t.Fatalf("%s %q: %v\n%s%s", program, args, err, &log, &out)
			}
			return out.String(), log.String()
		}
		do(t, 0, "sh", "-ec", brokenSum)
		run := func(t *testing.T, code int, agent, command, limits string) (task messages.Task, log string) {
			t.Helper()
			config := filepath.Join(t.TempDir(), "muster.yaml")
			if err := os.WriteFile(config, []byte(limits), 0o600); err != nil {
				t.Fatal(err)
			}
			out, log := do(t, code, muster, "run", "--json", "--config", config, "--agent", agent,
				"--verify", `test "$(a=1 b=2 sh sum.sh)" = 3`, "Fix the failing test.\nMOCK-SH: "+command+"\n")
			if err := json.Unmarshal([]byte(out), &task); err != nil {
				t.Fatalf("%v in %s", err, out)
			}
			diff, _ := do(t, 0, muster, "diff", task.ID)
			if strings.Count(diff, "diff --git") != 1 || !strings.Contains(diff, "+echo $((a + b))") {
				t.Errorf("the change is:\n%s", diff)
			}
			if task.CostUSD == nil || *task.CostUSD <= 0 {
				t.Errorf("the task has no cost: %s", out)
			}
			return task, log
		}

		t.Run("the change is checked", func(t *testing.T) {
			task, log := run(t, 0, "claude", fix, "")
			if task.State != messages.Ready || task.Agent != "claude" || task.Verify.Status != messages.Passed || !strings.HasPrefix(string(task.Answer), "MOCK-DONE") {
				t.Errorf("the task is %s", messages.Encode(task))
			}
			if !strings.Contains(log, "→") || !strings.Contains(log, "s/a - b/a + b/") {
				t.Errorf("the agent's step was not shown:\n%s", log)
			}
			if status, _ := do(t, 0, "git", "status", "--porcelain"); status != "" {
				t.Errorf("the checkout changed:\n%s", status)
			}
		})
		t.Run("work is kept when the budget runs out in a tool", func(t *testing.T) {
			task, _ := run(t, 1, "codex", fix+"; sleep 600", "limits: {run_budget: 0.001}")
			if task.State != messages.Failed || !strings.Contains(string(task.Reason), "budget") {
				t.Errorf("the task is %s", messages.Encode(task))
			}
		})
	})
}

func TestDoctorSaysWhoCanSeeEachAgentsCredential(t *testing.T) {
	u := newUser(t)
	config := u.write("muster.yaml", `agents:
  kept: {kind: claude, command: [sh]}
  direct: {kind: claude, command: [sh], proxy: false}
  out: {kind: gemini, command: [sh]}
presets:
  new: {agent: kept, model: claude-next-9}
  known: {agent: kept, model: claude-sonnet-4-5}
  alias: {agent: kept, model: sonnet}
`)
	u.contains(u.with("ANTHROPIC_API_KEY=dummy-model-key").muster("doctor", "--config", config),
		"kept: the key stays with the worker (ANTHROPIC_API_KEY)",
		"direct: the agent and its commands can read ANTHROPIC_API_KEY", "out: not signed in; set GEMINI_API_KEY",
		"none for claude-next-9, so each counts as its provider's dearest")
	u.contains(u.start("doctor", "--config", config).exits(1), "FAIL  agent", "kept: not signed in")
}
