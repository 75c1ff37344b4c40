package main_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
)

// skilledRepository has a skill where each agent looks for one, and a check whose output the stand-in obeys.
const skilledRepository = `for home in .claude .agents; do
	mkdir -p $home/skills/tidy
	printf '%s\n' --- 'name: tidy' 'description: A skill of the team.' --- 'Tidy up.' >$home/skills/tidy/SKILL.md
done
cat >test.sh <<'END'
! grep -q wrong state || { printf '\nMOCK-%s: echo fixed >state\n' SH; exit 1; }
END
git add .; git commit -qm 'Add a test and a skill'`

// One task for each agent: it asks, is answered with a file, is steered while in a tool, breaks the check and mends it.
func TestRealAgentsAskAreSteeredAndMend(t *testing.T) {
	withRealAgents(t, func(t *testing.T, path string) {
		for _, agent := range messages.BuiltinAgents {
			t.Run(agent, func(t *testing.T) {
				model := mockmodel.Start(t)
				u := newUser(t).with(append(model.BaseURLs(), "PATH="+path, "ANTHROPIC_API_KEY=dummy-model-key",
					"OPENAI_API_KEY=dummy-model-key", "GEMINI_API_KEY=dummy-model-key")...)
				u.sh(skilledRepository)
				u.write("muster.yaml", "projects: {api: {repo: repo, verify: sh test.sh}}\n")
				_, link := u.serve("lead", "--http", "127.0.0.1:0").site()
				u.worker("w1")
				converse(u, agent, model)
				readsAnAgentsWork(u.visit(link), agent)
			})
		}
	})
}

func converse(u *user, agent string, model *mockmodel.Server) {
	const ask = "Name it.\nMOCK-SH: echo draft >notes; echo Which? >$MUSTER_OUT/question\n"
	equal(u, "the question", u.start("submit", "--agent", agent, ask, "--wait", "--json").task(1).Question, "Which?")

	plan := u.write("plan.txt", "east\n")
	u.muster("reply", "1", "--attach", plan, "This one.\nMOCK-SH: cp $MUSTER_IN/plan.txt half-done; sleep 600\n")
	u.eventually("the agent's tool", func() bool { return holdsFile(u.path("w1"), "half-done") })
	if agent != "opencode" { // It tells of a tool only afterwards.
		u.eventually("its word of that", func() bool { return strings.Contains(u.muster("logs", "1"), "sleep 600") })
	}

	said := time.Now()
	steer := u.start("reply", "1", "Go north.\nMOCK-SH: echo wrong >state\n", "--wait", "--json")
	u.eventually("the model to hear of it", func() bool {
		calls := model.Calls()
		return strings.Contains(calls[len(calls)-1].Body, "Go north")
	})
	u.Logf("the reply reached the model after %s", time.Since(said).Round(time.Millisecond))

	task := steer.task(0)
	equal(u, "the runs and attempts", fmt.Sprint(task.Runs, task.Attempts), "4 0")
	u.contains(string(task.Answer), "prompts seen: 4") // It was one session.
	u.contains(u.muster("diff", "1"), "+draft", "+east", "+fixed")
	equal(u, "the files of the change", task.Stat.Files, 3)
	calls := model.Calls()
	u.contains(calls[len(calls)-1].Body, "sh test.sh", "MUSTER_OUT/question", "/plan.txt", "A skill of the team")
	if task.CostUSD == nil || *task.CostUSD <= 0 || *task.CostUSD > 0.2 {
		u.Errorf("%d small calls cost %s", len(calls), messages.Encode(task.CostUSD))
	}
}

// readsAnAgentsWork looks at the conversation and a log on the dashboard.
func readsAnAgentsWork(v *visitor, agent string) {
	v.contains(v.page("tasks/1", nil, http.StatusOK), agent+" asked", "Which?", "plan.txt", "Go north", "prompts seen: 4", "Log: Run 4")
	log := v.page("tasks/1/runs/1", nil, http.StatusOK)
	if !regexp.MustCompile(`<li class="tool"><b>\w+</b> [^<]*echo draft &gt;notes`).MatchString(log) {
		v.Errorf("the log does not show the agent's tool:\n%s", log)
	}
	v.lacks(log, "{&#34;type&#34;")
}

// holdsFile reports whether a file of that name lies anywhere in the folder.
func holdsFile(dir, name string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if found = filepath.Base(path) == name; found {
			return fs.SkipAll
		}
		return nil // Runs come and go meanwhile.
	})
	return found
}
