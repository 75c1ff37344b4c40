package main_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/lead/format1/format1test"
	"github.com/muster/muster/messages"
)

// An oldForge stands in for the Gitea that holds the pull requests of the first release's fleet.
type oldForge struct {
	mu    sync.Mutex
	pulls []*oldPull
}

type oldPull struct {
	Number  int       `json:"number"`
	Repo    string    `json:"repo"`
	State   string    `json:"state"`
	Merged  bool      `json:"merged"`
	Body    string    `json:"body"`
	Updated time.Time `json:"updated_at"`
	Head    struct {
		Ref string `json:"ref"`
	} `json:"head"`
}

func (f *oldForge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	repo, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/v1/repos/team/"), "/")
	var sent struct{ Head, Body string }
	_ = json.NewDecoder(r.Body).Decode(&sent) // a GET has none
	if r.Method == http.MethodPost {
		pull := &oldPull{Number: len(f.pulls) + 1, Repo: repo, State: "open"}
		pull.Head.Ref, f.pulls, path = sent.Head, append(f.pulls, pull), "pulls/"+strconv.Itoa(pull.Number)
	}
	i := slices.IndexFunc(f.pulls, func(p *oldPull) bool {
		return p.Repo == repo && (path == "pulls/"+strconv.Itoa(p.Number) || path == "pulls/main/"+p.Head.Ref)
	})
	switch {
	case i >= 0:
		f.pulls[i].Body = cmp.Or(sent.Body, f.pulls[i].Body)
		_ = json.NewEncoder(w).Encode(f.pulls[i])
	case path == "pulls" && r.FormValue("page") == "1":
		listed := slices.DeleteFunc(slices.Clone(f.pulls), func(p *oldPull) bool { return p.Repo != repo })
		slices.SortStableFunc(listed, func(a, b *oldPull) int { return b.Updated.Compare(a.Updated) })
		_ = json.NewEncoder(w).Encode(listed)
	case path == "pulls", strings.HasSuffix(path, "/reviews"), strings.HasSuffix(path, "/comments"):
		fmt.Fprint(w, "[]")
	default:
		http.NotFound(w, r)
	}
}

// inherit gives the user the fleet of the first release, and returns the ids of its tasks by key.
func (u *user) inherit() (*user, *oldForge, map[string]string) {
	forge := &oldForge{}
	server := httptest.NewServer(forge)
	u.Cleanup(server.Close)
	format1test.Unpack(u.T, u.home, server.URL)
	pulls, err := os.ReadFile(u.path("pulls.json"))
	u.check(err)
	forge.mu.Lock()
	forge.pulls = decode[[]*oldPull](u, string(pulls))
	forge.mu.Unlock()

	u = u.with("MUSTER_DATA="+u.path("data"), "GITEA_TOKEN=dummy")
	u.muster("submit", "a repeat, which waits until the inbox is taken", "--key", "inbox-2")
	ids := map[string]string{}
	for _, task := range decode[[]messages.Task](u, u.muster("ls", "--all", "--json")) {
		ids[string(task.Key)] = task.ID
	}
	return u, forge, ids
}

func TestAFleetOfTheFirstReleaseGoesOn(t *testing.T) {
	u, forge, ids := newUser(t).inherit()
	u.contains(u.muster("diff", ids["old-reworked"], "--run", "1"), "+one")
	u.contains(u.muster("diff", ids["old-shipped"]), "+one")
	u.muster("logs", ids["old-red"])
	u.serve("lead")
	u.worker("w1", "--slots", "16") // on its old folder, whose outbox holds a result
	u.worker("w2")
	u.worker("old")
	u.muster("resume", "old")
	git := func(project, args string) string { return u.sh("git -C ../" + project + ".git " + args) }

	// What was under way ends by itself.
	task := u.reaches(ids["undelivered"], messages.Ready)
	equal(u, "the runs of a task whose result was in an outbox", task.Runs, 1)
	u.contains(u.muster("diff", task.ID), "+paid")
	for key, runs := range map[string]int{
		"assigned": 1, "delegated": 2, "old-running": 2, "new-running": 2, "old-checking": 1, "new-checking": 1,
		"old-queued": 1, "old-lost": 2, "old-lost-check": 1, "old-check-again": 2, "new-check-again": 2,
		"old-rework-waits": 2, "old-pull-waits": 2, "old-escalation-waits": 2,
	} {
		task := u.reaches(ids[key], messages.Ready)
		equal(u, "the runs of "+key, task.Runs, runs)
		equal(u, "the check of "+key, task.Verify.Status, messages.Passed)
	}
	u.contains(u.muster("diff", ids["old-rework-waits"]), "+two")
	for _, key := range []string{"old-fan-out", "new-fan-out", "inbox-2"} {
		u.reaches(ids[key], messages.Done)
	}
	for _, half := range []string{"old", "new"} {
		task := u.reaches(ids[half+"-stalled"], messages.Shipped)
		heads := git("lib", "branch --format='%(objectname)' --list '*"+half+"-stalled*'")
		equal(u, "the branches of a change that was pushed before the upgrade", heads, task.Published.Commit+"\n")
		equal(u, "a draft's approval", u.reaches(ids[half+"-stalled-draft"], messages.PROpen).Approval, nil)
	}

	// What awaited a person takes their decision.
	u.contains(string(u.show(ids["old-held"]).Reason), "budget of batch old")
	u.muster("budget", "--batch", "old", "--limit", "6")
	u.reaches(ids["old-held"], messages.Ready)
	u.muster("approve", ids["old-ready"], "--publish")
	u.muster("publish", ids["new-approved"])
	u.muster("publish", ids["old-forced"])
	u.start("approve", ids["new-flagged"]).fails(1, "checks-changed")
	u.muster("pick", ids["old-reworked"], "--run", "1")
	u.reaches(ids["old-reworked"], messages.Ready)
	u.muster("approve", ids["old-reworked"], "--publish")
	u.muster("rework", ids["old-stale"], "do: echo both >state")
	u.reaches(ids["old-stale"], messages.Ready)
	u.muster("approve", ids["old-stale"], "--publish")
	files := git("api", "show main:old-ready main:new-approved main:old-reworked main:state")
	equal(u, "the files", files, "one\none\none\nboth\n")
	u.muster("rework", ids["new-failed"], "do: echo whole >new-failed")
	u.reaches(ids["new-failed"], messages.Ready)
	u.muster("reject", ids["new-red"])

	u.muster("approve", ids["old-pull-more"], "--publish")
	task = u.show(ids["old-pull-more"])
	equal(u, "the pull request's file", git("shop", "show "+task.Published.Branch+":old-pull-more"), "two\n")
	forge.mu.Lock()
	pull := forge.pulls[task.Published.Pull.Number-1]
	pull.State, pull.Merged, pull.Updated = "closed", true, time.Now()
	forge.mu.Unlock()
	u.reaches(task.ID, messages.Merged)
	u.muster("backup", u.path("again.backup"))
}

func TestABackupOfTheFirstReleaseIsRestored(t *testing.T) {
	u, _, ids := newUser(t).inherit()
	u = u.with("MUSTER_DATA=" + u.path("restored"))
	u.muster("restore", u.path("fleet.backup"))
	u.serve("lead")
	u.worker("w3")
	u.muster("approve", ids["new-ready"], "--publish")
	equal(u, "the file", u.sh("git -C ../api.git show main:new-ready"), "one\n")
}
