package main_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
)

// One task for each agent: it asks, is answered, is steered while in a tool, breaks the check and mends it.
func TestRealAgentsAskAreSteeredAndMend(t *testing.T) {
	if os.Getenv("MUSTER_TEST_AGENTS") != "" && !testing.Short() {
		if err := install(); err != nil {
			t.Fatal(err)
		}
	}
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for _, agent := range messages.BuiltinAgents {
			t.Run(agent, func(t *testing.T) {
				model := mockmodel.Start(t)
				u := newUser(t).with(append(model.BaseURLs(), "PATH="+path,
					"ANTHROPIC_API_KEY=dummy-model-key", "OPENAI_API_KEY=dummy-model-key", "GEMINI_API_KEY=dummy-model-key")...)
				// The stand-in does what the check's output says.
				u.write("repo/test.sh", `! grep -q wrong state || { printf '\nMOCK-%s: echo fixed >state\n' SH; exit 1; }`)
				u.sh("git add .; git commit -qm 'Add a test'")
				u.write("muster.yaml", "projects: {api: {repo: repo, verify: sh test.sh}}\n")
				u.serve("lead")
				u.worker("w1")
				reaches := func(state messages.State) (task messages.Task) {
					u.Helper()
					u.muster("logs", "-f", "1")
					u.eventually("the task to settle", func() bool { task = u.show("1"); return !task.State.Active() })
					if task.State != state {
						u.Fatalf("the task is %s\n%s", messages.Encode(task), u.muster("logs", "1"))
					}
					return task
				}

				u.muster("submit", "--agent", agent, "Name it.\nMOCK-SH: echo draft >notes; echo Which? >$MUSTER_OUT/question\n")
				equal(u, "the question", reaches(messages.Asked).Question, "Which?")
				u.muster("reply", "1", "This one.\nMOCK-SH: echo half >half-done; sleep 600\n")
				u.eventually("the agent's tool", func() bool { return holdsFile(u.path("w1"), "half-done") })
				u.muster("reply", "1", "Go north.\nMOCK-SH: echo wrong >state\n")
				u.eventually("the mend", func() bool { return u.show("1").Runs == 4 || !u.show("1").State.Active() })
				task := reaches(messages.Ready)

				equal(u, "the verdict, runs and attempts", fmt.Sprint(task.Verify.Status, " ", task.Runs, task.Attempts), "passed 4 0")
				u.contains(string(task.Answer), "prompts seen: 4") // It was one session.
				u.contains(u.muster("diff", "1"), "+draft", "+half", "+fixed")
				calls := model.Calls()
				u.contains(calls[len(calls)-1].Body, "sh test.sh", "MUSTER_OUT/question")
				if task.CostUSD == nil || *task.CostUSD <= 0 || *task.CostUSD > 0.2 {
					u.Errorf("%d small calls cost %s", len(calls), messages.Encode(task.CostUSD))
				}
			})
		}
	}, "MUSTER_TEST_BINARY="+filepath.Join(bin, "muster"))
}

// holdsFile reports whether a file of that name lies anywhere in the folder.
func holdsFile(dir, name string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if found = strings.HasSuffix(path, "/"+name); found {
			return fs.SkipAll
		}
		return nil // Runs come and go meanwhile.
	})
	return found
}
