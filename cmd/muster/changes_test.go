package main_test

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

// undoing fixes the state in its first run, and breaks it again in any later one.
const undoing = `if [ "$MUSTER_RUN" = 1 ]; then ` + fix + `; else echo broken >state; fi`

// completions returns what a shell is offered after these words.
func (u *user) completions(words ...string) string {
	u.Helper()
	var offered []string
	for line := range strings.Lines(u.muster(slices.Concat([]string{"__complete"}, words, []string{""})...)) {
		if word, _, described := strings.Cut(line, "\t"); described {
			offered = append(offered, word)
		}
	}
	return strings.Join(offered, " ")
}

// lacks is the reverse of contains.
func (u *user) lacks(text string, unwanted ...string) {
	u.Helper()
	for _, words := range unwanted {
		if strings.Contains(text, words) {
			u.Errorf("%q is in:\n%.4000s", words, text)
		}
	}
}

// land commits in the user's checkout, and pushes that to the remote of publishing.
func (u *user) land(script string) {
	u.Helper()
	u.sh(script + "; git add .; git commit -qm Meanwhile; git push -q ../remote.git HEAD")
}

func TestPickBringsBackAChangeThatAReworkUndid(t *testing.T) {
	u := newUser(t)
	first := u.start("run", "fix it", "--exec", undoing, "--verify", isFixed, "--json").task(0)
	report := u.start("rework", "1", "try another way").exits(1)
	u.contains(report, "ready: it has no change now", "pick 1 --run 1", "check passed", "try another way")
	u.lacks(report, "approve 1", "(current)", "--verify")
	u.start("approve", "1").fails(1, "no change to approve")
	equal(u, "the current patch", u.muster("diff", "1"), "")
	u.contains(u.muster("diff", "1", "--run", "1"), "+fixed")
	u.contains(u.muster("diff", "1", "--run", "1", "--json"), `"run":1`, string(first.Tree), "+fixed")
	equal(u, "the tasks to approve", u.completions("approve"), "")
	equal(u, "the tasks to pick from", u.completions("pick"), "--run 1")
	equal(u, "the runs to pick", u.completions("pick", "1", "--run"), "1")

	for _, command := range []string{"diff", "pick"} {
		u.start(command, "1", "--run", "2").fails(1, "no change from run 2")
		u.start(command, "1", "--run", "0").fails(2, "above zero")
	}
	u.start("pick", "1").fails(2, `"run"`)
	picked := u.start("pick", "1", "--run", "1", "--json").task(0)
	equal(u, "the tree", picked.Tree, first.Tree)
	equal(u, "whether it is green", picked.Succeeded(), true)
	u.contains(u.muster("pick", "1", "--run", "1"), "check passed (current)", "approve 1 --tree")
	equal(u, "the tasks to approve", u.completions("approve"), "1")
	u.muster("approve", "1", "--publish")
	equal(u, "the published file", u.sh("git show muster/fix-it:state"), "fixed\n")
}

func TestRecheckMovesAChangeOntoTheBranchUnlessItConflicts(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	root, _ := u.serve("up", "--http", "127.0.0.1:0").site()
	before := u.finish("echo one >state")
	u.muster("approve", "1")
	u.land("echo new >other")
	moved := u.start("recheck", "1", "--wait", "--json").task(0)
	equal(u, "the base", string(moved.Base), u.remote("rev-parse HEAD"))
	equal(u, "the runs", moved.Runs, 1)
	u.contains(u.muster("logs", "1"), "Run 1, on home", "Check after run 1, on home")
	u.contains(u.muster("logs", "1", "--json"), `"run":1,"check":2`)
	u.start("recheck", "1", "--tree", string(before.Tree)).fails(1, "look at the change again")

	u.land("echo theirs >state")
	u.contains(u.start("recheck", "1", "--wait").exits(1), "conflict", "reply 1")
	equal(u, "the tree after a conflict", u.show("1").Tree, moved.Tree)
	u.contains(u.muster("recheck", "1"), "being checked again")
	u.contains(u.serves(root+"/metrics", http.StatusOK, `muster_tasks{state="verifying"} 0`),
		`muster_tasks_ended_total{state="ready"} 1`+"\n")
}

func TestACheckThatCannotJudgeNeedsForceUntilItCan(t *testing.T) {
	u := newUser(t)
	report := u.start("run", "fix it", "--exec", fix, "--verify", "judge").exits(1)
	u.contains(report, "could not judge", "--force", "recheck 1 --wait")
	u.contains(u.muster("ls"), "unable")
	u.start("approve", "1").fails(1, "--force")
	equal(u, "the attempts", u.show("1").Attempts, 0)

	// The command brings a worker for a task of `muster run`, and so waits for the result.
	u.check(os.Mkdir(u.path("tools"), 0o700))
	u.check(os.Chmod(u.write("tools/judge", "#!/bin/sh\necho judged; "+isFixed+"\n"), 0o700))
	head := u.sh("git commit -q --allow-empty -m Later; git rev-parse HEAD; git checkout -qb other HEAD~")
	recheck := u.with("PATH="+u.path("tools")+":"+bin).start("recheck", "1", "--json")
	task := recheck.task(0)
	equal(u, "the status", task.Verify.Status, messages.Passed)
	equal(u, "the base", string(task.Base)+"\n", head)
	u.contains(recheck.err.String(), "judged")
	u.muster("approve", "1", "--publish")
	equal(u, "the parent of what is published", u.sh("git rev-parse muster/fix-it~"), head)
}

func TestCtrlCStopsARecheckAndLeavesTheTaskOpen(t *testing.T) {
	u := newUser(t)
	u.muster("run", "fix it", "--exec", fix, "--verify", "[ ! -e slow ] || { echo half$((0+1))way; sleep 600; }")
	u.sh("echo >slow; git add .; git commit -qm Slow")
	u.start("recheck", "1").says("half1way").signal(syscall.SIGINT).fails(1, "keeps its change")
	u.reaches("1", messages.Ready)
	u.contains(u.muster("diff", "1"), "+fixed")
}

func TestTheDashboardOffersWhatTheLeadAllows(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	first := u.finish("echo one >state")
	page := v.page("tasks/1", nil, http.StatusOK)
	u.contains(page, `value="approve"`, `value="recheck"`, `value="reject"`)
	u.lacks(page, `value="pick`, `value="publish"`, `value="cancel"`)

	second := u.start("rework", "1", "both", "--wait", "--json").task(0)
	u.contains(v.page("tasks/1", nil, http.StatusOK), `value="pick 1"`, ">both<")
	u.contains(v.page("tasks/1?run=1", nil, http.StatusOK), "raw/"+first.Patch, "not the current change")
	u.contains(v.page("raw/"+first.Patch, nil, http.StatusOK), "+one")
	v.page("raw/task.1.9.patch", nil, http.StatusNotFound)
	v.page("tasks/1", url.Values{"action": {"pick 1"}, "tree": {string(first.Tree)}}, http.StatusConflict)
	v.page("tasks/1", url.Values{"action": {"pick 1"}, "tree": {string(second.Tree)}}, http.StatusOK)
	equal(u, "the tree", u.show("1").Tree, first.Tree)

	v.page("tasks/1", url.Values{"action": {"recheck"}, "tree": {string(first.Tree)}}, http.StatusOK)
	u.reaches("1", messages.Ready)
	u.contains(v.page("tasks/1", nil, http.StatusOK), "Log: Check after run 2", "tasks/1/checks/3")
	u.contains(v.page("tasks/1/checks/3", nil, http.StatusOK), "test -s state")
	v.page("tasks/1", url.Values{"action": {"discard"}, "tree": {string(first.Tree)}}, http.StatusOK)
	page = v.page("tasks/1", nil, http.StatusOK)
	u.contains(page, "Follow up in a new task")
	equal(u, "the buttons of a final task", strings.Count(page, `name="action"`), 1)
}

// dropLastChunk removes the end of a blob from a server's store.
func (u *user) dropLastChunk(server, blob string) {
	u.Helper()
	nc, err := nats.Connect(server)
	u.check(err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	u.check(err)
	stream, err := js.Stream(u.Context(), "BLOBS")
	u.check(err)
	subject := strings.TrimSuffix(stream.CachedInfo().Config.Subjects[0], ">") + blob
	last, err := stream.GetLastMsgForSubject(u.Context(), subject)
	u.check(err)
	u.check(stream.DeleteMsg(u.Context(), last.Sequence))
}

func TestNoCommandPassesOffAPartOfABlobAsTheWhole(t *testing.T) {
	u := newUser(t)
	u.configure("")
	server := u.outsideServer()
	_, link := u.serve("up", "--server", server, "--http", "127.0.0.1:0").site()
	u = u.with("MUSTER_URL=" + server)
	task := u.finish(`echo first >a; i=0; while [ $((i+=1)) -lt 90000 ]; do echo "line $i"; done >state`)
	u.dropLastChunk(server, task.Patch)
	u.dropLastChunk(server, task.Logs()[0].Blob)

	diff := u.start("diff", "1")
	diff.fails(1, task.Patch, "restore")
	equal(u, "what a pipe got of the patch", diff.out.String(), "")
	u.start("diff", "1", "--json").fails(1, "restore")
	u.start("logs", "1").fails(1, "task.1.1.log", "restore")
	u.start("logs", "1", "-f").fails(1, "restore")
	v := u.visit(link)
	for _, path := range []string{"tasks/1", "raw/" + task.Patch, "raw/task.1.1.log"} {
		u.contains(v.page(path, nil, http.StatusInternalServerError), "restore")
	}
	u.contains(v.page("tasks/1/runs/1", nil, http.StatusOK), `class="bad"`, "restore")
}
