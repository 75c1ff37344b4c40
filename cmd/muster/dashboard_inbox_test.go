package main_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

var inboxParts = regexp.MustCompile(`<header><h2>([^<]+)|class="id">(\d+)`)

// inbox returns the title of each group, followed by the ids of its tasks.
func (v *visitor) inbox() string {
	v.Helper()
	var parts []string
	for _, part := range inboxParts.FindAllStringSubmatch(v.page("", nil, http.StatusOK), -1) {
		parts = append(parts, part[1]+part[2])
	}
	return strings.Join(parts, " ")
}

func TestTheInboxApprovesOnlyWhatItListed(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	u.finish("echo 1 >one")
	u.finish("echo 2 >two")
	red := u.start("submit", ": >state", "--wait", "--json").task(1)
	ticks := url.Values{"action": {"approve"}, "change": {"3 " + string(red.Tree)}}
	for _, box := range regexp.MustCompile(`name="change" value="([^"]+)"`).FindAllStringSubmatch(v.page("", nil, http.StatusOK), -1) {
		ticks.Add("change", box[1])
	}
	u.muster("rework", "2", "more", "--wait")
	u.contains(v.page("", ticks, http.StatusConflict), "1 of 3 are approved", "task 2 no longer has", "task 3 is not a plain green")
	equal(u, "the states", u.show("1").State+u.show("2").State+u.show("3").State, "approvedreadyready")

	// With no script, a reply that is typed is not lost to another button.
	decision := url.Values{"action": {"discard"}, "tree": {string(u.show("2").Tree)}, "feedback": {"half a thought"}}
	u.contains(v.page("tasks/2", decision, http.StatusConflict), "half a thought</textarea>")
	decision.Del("feedback")
	u.contains(v.page("tasks/2", decision, http.StatusOK), "<title>Task 3 ", "Task 2</a>: discarded")
	u.contains(v.page("tasks/2", url.Values{"action": {"reply"}, "feedback": {"late"}}, http.StatusConflict), "starts a new task")

	u.sh(`printf '#!/bin/sh\necho not today; exit 1\n' >../remote.git/hooks/refuse`)
	u.makeProgram("remote.git/hooks/refuse", "remote.git/hooks/pre-receive")
	u.start("publish", "1").exits(1)
	u.contains(v.page("", nil, http.StatusOK), "Failed runs and publications")
	u.contains(v.page("fleet", nil, http.StatusOK), "1 approved and not landed", "Green at first", "<td>usual</td>")
}

func TestTheInboxHasTheDependentTasksThatNeedAPerson(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	u.finish(`echo 1 >one; echo "Add the *first*" >$MUSTER_OUT/message`)
	u.finish("echo 2 >two", "--after", "1")
	u.contains(v.page("", nil, http.StatusOK), "passed; builds on #1")
	u.contains(v.page("tasks/1", nil, http.StatusOK), "Commit message", "Add the *first*")
	u.contains(v.page("tasks/2", nil, http.StatusOK), "It builds on", "echo 1 &gt;one", "It has a change that has not landed")

	// What waits for a task that can still go on needs nobody.
	u.start("submit", "exit 1", "--wait").exits(1)
	u.muster("submit", "echo 4 >four", "--after", "3")
	u.muster("approve", "2")
	equal(u, "the inbox", v.inbox(), "To review 1 Failed runs and publications 3 Approved, and not landed 2")
	u.muster("discard", "1", "3")
	u.eventually("both to be stranded", func() bool { return v.inbox() == "Built on a task that was closed 2 4" })
	u.contains(v.page("tasks/4", url.Values{"action": {"cancel"}}, http.StatusOK),
		"Task 4</a>: cancelled", "<title>Task 2 ", "task 1, which it builds on, was discarded")
}

func TestATaskOfRunDoesNotHideWhatBecameOfTheOthers(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	own := u.start("run", "mine", "--exec", "echo 1 >one", "--verify", "true", "--json").task(0)
	ticks := url.Values{"action": {"approve-publish"}, "change": {"1 " + string(own.Tree), "2 " + string(u.finish("echo 2 >two").Tree)}}
	u.contains(u.visit(link).page("", ticks, http.StatusConflict), "2 of 2 are approved", "`muster publish 1`")
	u.reaches("2", messages.Shipped)
}

func TestTheInboxSaysThatAForgeCannotBeFollowed(t *testing.T) {
	u := newUser(t)
	forge := httptest.NewServer(http.NotFoundHandler())
	defer forge.Close()
	u.write("muster.yaml", "projects: {shop: {repo: '"+forge.URL+"/acme/shop.git', issues: agent, review: forge}}\n")
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	u.eventually("the notice", func() bool {
		return strings.Contains(v.page("", nil, http.StatusOK), "pull requests of shop cannot be followed")
	})
}
