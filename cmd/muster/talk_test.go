package main_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/stats"
)

// asker is an agent that asks for a name until its prompt has one.
const asker = `case $(cat) in
	*Lighthouse*) echo Lighthouse >name;;
	*) echo draft >notes; echo "Which name?" >"$MUSTER_OUT/question";;
esac`

// configureAgents writes a project whose check fails on the state "worse", with agents that are scripts.
func (u *user) configureAgents(project, presets string, agents map[string]string) {
	text := fmt.Sprintf("projects: {api: {repo: repo, verify: 'test $(cat state) != worse', %s}}\npresets: {%s}\nagents:\n",
		project, presets)
	for name, script := range agents {
		text += fmt.Sprintf("  %s: {command: [sh, -c, %q], free: true}\n", name, script)
	}
	u.write("muster.yaml", text)
}

func TestAQuestionOfARunIsAnsweredLaterOrOnTheTerminal(t *testing.T) {
	u := newUser(t)
	u.contains(u.start("run", "name it", "--exec", asker).exits(1), "Task 1 asked", "Which name?", `muster reply 1 "ANSWER"`)
	u.contains(u.muster("ls", "--state", "asked"), "name it")
	u.contains(u.muster("__complete", "reply", ""), "1\tasked: name it")
	u.contains(u.muster("reply", "1", "Lighthouse"), "Task 1 ready", "exec asked", "Which name?", "answered", "Lighthouse")
	u.contains(u.muster("diff", "1"), "+draft", "+Lighthouse")

	u.terminal("run", "name it", "--exec", asker).sees("Which name?", "> ").types("Pier\r").
		sees("Which name?", "> ").types("Lighthouse\r").sees("Task 2", "ready").exits(0)
	u.terminal("run", "name it", "--exec", asker).sees("Which name?", "> ").types("\x03").exits(1)
	equal(u, "the state of a task that got no answer", u.show("3").State, messages.Asked)
}

func TestAReplyReachesARunElsewhereAndFollowsUpAFinalOne(t *testing.T) {
	u := newUser(t)
	const agent = `case $(cat) in
		*attached*) cat "$MUSTER_IN/a plan.txt" >plan;;
		*north*) echo north >way;;
		*) echo half >work; echo working; sleep 600;;
	esac`
	run := u.start("run", "go", "--exec", agent, "--json").says("working")
	u.contains(u.muster("reply", "1", "Go north"), "keeps its work so far")
	equal(u, "the files of the change", run.task(0).Stat.Files, 2)

	u.muster("discard", "1")
	next := u.start("reply", "1", "See the attached", "--attach", u.write("a plan.txt", "east\n"), "--json").task(0)
	equal(u, "the new task and the one that it follows", next.ID+" "+next.Follows, "2 1")
	u.contains(u.muster("diff", "2"), "+half", "+north", "+east")
	u.contains(u.muster("show", "2"), "in an earlier task", "Go north", "a plan.txt (5 bytes)")
}

func TestTheFleetAndItsDashboardTakeReplies(t *testing.T) {
	u := newUser(t)
	u.configureAgents("", "", map[string]string{"asker": asker, "sizer": `wc -c <"$MUSTER_IN/shot.png"`})
	server, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	equal(u, "the question", u.start("submit", "name it", "--agent", "asker", "--wait", "--json").task(1).Question, "Which name?")
	u.contains(v.page("", nil, http.StatusOK), "Questions", "Which name?")
	u.contains(v.page(server+"/metrics", nil, http.StatusOK), `muster_tasks{state="asked"} 1`, `muster_tasks_ended_total{state="asked"} 1`)
	page := v.page("tasks/1", nil, http.StatusOK)
	u.contains(page, "Which name?", `value="reply"`)
	equal(u, "whether a question can be approved", strings.Contains(page, `value="approve`), false)
	v.page("tasks/1", url.Values{"action": {"reply"}, "feedback": {"Lighthouse"}}, http.StatusOK)
	u.reaches("1", messages.Ready)
	u.contains(v.page("tasks/1", nil, http.StatusOK), "operator answered")

	shot := u.write("shot.png", strings.Repeat("x", 1<<20))
	u.contains(string(u.finish("how big?", "--agent", "sizer", "--attach", shot).Answer), "1048576")
	out := u.muster("reply", "2", "And now?", "--attach", u.write("repo/shot.png", "small"), "--wait")
	u.contains(out, "3\nTask 3 done", "Follows   task 2")
	u.start("submit", "x", "--attach", shot, "--attach", u.path("repo/shot.png")).fails(2, "rename one")
	u.start("reply", "1", "x", "--attach", u.home).fails(2, "not a plain file")

	u.muster("run", "fix it", "--exec", fix)
	page = v.page("tasks/4", nil, http.StatusOK)
	u.contains(page, `value="approve"`, "muster reply 4")
	equal(u, "whether a task of run is offered what needs a worker",
		strings.Contains(page, `value="reply"`) || strings.Contains(page, `value="approve-publish"`), false)
}

func TestARunsCandidatesWorkAtOnceAndAreReviewed(t *testing.T) {
	u := newUser(t)
	const finding = `[{"path": "state", "line": 1, "text": "too terse", "blocking": false}]`
	waits := `echo waiting; ` + u.gate("go") + "; "
	u.configureAgents("reviewer: critic", `critic: {agent: critic}, cheap: {agent: good}, away: {agent: codex, fallback: cheap}`,
		map[string]string{
			"bad": waits + "echo worse >state", "good": waits + fix, "crash": "exit 3",
			"critic": `echo reading; echo '` + finding + `' >"$MUSTER_OUT/findings.json"`,
		})
	flags := []string{"run", "fix it", "--config", u.path("muster.yaml"), "--candidates"}
	u.start(append(flags, "bad,god")...).fails(2, `did you mean "good"`)
	u.start(append(flags, "bad,codex")...).fails(2, "candidate codex", "not on PATH")
	u.contains(u.muster("__complete", "run", "--config", u.path("muster.yaml"), "--candidates", "bad,ch"), "bad,cheap")

	run := u.start(append(flags, "bad,away,crash")...).says("[1 bad] waiting").says("[2 cheap] waiting")
	u.write("go", "")
	u.contains(run.exits(0), "cheap is first, with run 2: it has the best verdict", "state:1: too terse", "1 finding")
	u.contains(u.muster("logs", "1"), "Run 1, candidate bad", "Run 2, candidate cheap", "Review after", "reading")
	u.contains(u.muster("logs", "1", "--json"), `"kind":"run","candidate":"bad"`, `"kind":"review"`)
}

func TestAPersonTakesAChangeOverAndStatsSayHowTasksFared(t *testing.T) {
	u := newUser(t)
	u.sh("git clone -q . ../mine; echo later >later; git add .; git commit -qm Later")
	u.configureAgents("", "once: {agent: a}, twice: {agent: a, mend: 1}", map[string]string{
		"a": `if [ -e notes ]; then ` + fix + `; else echo worse >state; echo kept >notes; fi; echo 1 >"$MUSTER_OUT/cost_usd"`,
	})
	u.serve("up")
	u.start("submit", "fix it", "--preset", "once", "--wait").exits(1)
	mine := u.path("mine")
	u.write("mine/state", "uncommitted\n")
	u.start("checkout", "1", "--repo", mine).fails(1, "uncommitted", "git stash")
	u.start("checkout", "1", "--repo", u.home).fails(2, "--repo")
	u.sh("git -C ../mine checkout -q state")
	u.start("amend", "1", "--repo", mine).fails(1, "changes nothing")
	u.contains(u.muster("checkout", "1", "--repo", mine, "--json"), `"branch":"task-1"`)

	// The project's branch moves on, and its commits must not become the task's change.
	u.sh(`echo more >more; git add .; git commit -qm More
		cd ../mine; ` + fix + `; git commit -qam Fix; git fetch -q; git rebase -q origin/HEAD`)
	task := u.start("amend", "1", "--repo", mine, "--wait", "--json").task(0)
	equal(u, "the base", string(task.Base)+"\n", u.sh("git rev-parse HEAD"))
	equal(u, "the files of the change", task.Stat.Files, 2)
	u.contains(u.muster("show", "1")+u.muster("logs", "1"), "amended by", "Check after run 2")
	u.muster("approve", "1", "--publish")
	equal(u, "what was published", u.sh("git show muster/fix-it:state muster/fix-it:notes"), "fixed\nkept\n")

	u.finish("mend it", "--preset", "twice")
	var got string
	for _, r := range decode[[]stats.Row](u, u.muster("stats", "--json", "--since", "1d")) {
		got += fmt.Sprintln(r.Project, r.Preset, r.Tasks, r.GreenAtFirst, r.GreenAtLast, r.Approved)
	}
	equal(u, "the statistics", got, "api once 1 0 0 1\napi twice 1 0 1 0\n")
	u.contains(u.muster("stats"), "GREEN AT LAST", "100% (1)")
	equal(u, "the statistics of no time", u.muster("stats", "--json", "--since", "0s"), "[]\n")
}

func TestAChangeOfARunIsAmendedWithNoServer(t *testing.T) {
	u := newUser(t)
	u.start("run", "fix it", "--exec", "echo worse >state", "--verify", isFixed).exits(1)
	u.contains(u.muster("checkout", "1"), "task-1", "muster amend 1 --wait")
	u.sh(fix + "; git commit -qam Fix")
	u.contains(u.muster("amend", "1"), "the change passed its check")
	u.contains(u.muster("diff", "1"), "-broken", "+fixed")
}
