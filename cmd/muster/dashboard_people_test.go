package main_test

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

func TestASignInHasTheNameAndTheRightsOfItsCredential(t *testing.T) {
	u := newUser(t)
	u.write("muster.yaml", `projects: {api: {repo: repo, verify: 'test -s state', publish: push}}
agents: {shell: {command: [sh], free: true}}
presets: {usual: {agent: shell}}
default_preset: usual
sources: {gus: {default_tier: guest}}
`)
	u.start("dashboard").fails(1, "no dashboard is served", "muster up")
	up := u.start("up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--config", u.path("muster.yaml")).says("signs you in at")
	root := regexp.MustCompile(`http://[\d.:]+\d`).FindString(up.out.String())
	link := u.link("member", "alice")
	alice, guest, olga := u.visit(link), u.visit(u.link("member", "gus")), u.visit(u.link("operator", "olga"))
	u.serves(link, http.StatusUnauthorized, "has been used")
	u.with("MUSTER_URL="+u.creds("observer", "ops")).start("dashboard").fails(1, "no permission")

	alice.page("new", url.Values{"text": {": >state"}}, http.StatusOK)
	task := u.reaches("1", messages.Ready)
	equal(u, "the source and the tier", task.Source+" "+string(task.Tier), "alice team")
	forced := url.Values{"action": {"approve"}, "tree": {string(task.Tree)}, "force": {"on"}}
	u.lacks(guest.page("tasks/1", nil, http.StatusOK), `name="action"`)
	u.contains(guest.page("tasks/1", forced, http.StatusConflict), "may not review")
	u.contains(alice.page("tasks/1", forced, http.StatusConflict), "takes an owner")
	olga.page("tasks/1", forced, http.StatusOK)
	equal(u, "who approved", u.show("1").Approval.By, "olga")
	u.contains(olga.page("", nil, http.StatusOK), "Approved, and not landed")

	up.signal(syscall.SIGTERM).exits(0)
	u.lacks(up.out.String()+up.err.String(), "token", alice.base.Path)
	u.serve("up", "--http", strings.TrimPrefix(root, "http://"))
	u.contains(alice.page("", nil, http.StatusOK), "member <b>alice</b>")
	u.muster("creds", "revoke", "member", "alice")
	u.creds("member", "alice")
	alice.page("", nil, http.StatusUnauthorized)
	u.with("MUSTER_URL="+u.creds("member", "gus")).muster("dashboard", "--sign-out")
	guest.page("", nil, http.StatusUnauthorized)
	olga.page("", nil, http.StatusOK)
}

func TestOnATerminalTheLinkIsShownAndOpened(t *testing.T) {
	u := newUser(t)
	u.terminal("up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0").sees("Dashboard: ", "/?token=")
	u.check(os.Mkdir(u.path("desktop"), 0o700))
	u.sh(`printf '#!/bin/sh\necho "$1" >~/opened\n' >~/desktop/open`)
	u.makeProgram("desktop/open", "desktop/xdg-open")
	u.with("DISPLAY=:9", "PATH="+u.path("desktop")+":"+bin).terminal("dashboard").sees("/?token=", "as operator")
	var opened string
	u.eventually("the browser", func() bool { opened = u.sh("cat ~/opened || :"); return strings.HasSuffix(opened, "\n") })
	u.contains(u.visit(strings.TrimSpace(opened)).page("", nil, http.StatusOK), "Nothing needs you")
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

func TestTheDashboardTakesFilesAndShowsCandidatesSideBySide(t *testing.T) {
	u := newUser(t)
	u.configureAgents("", "", map[string]string{"short": `wc -c <"$MUSTER_IN/a.png" >state`, "long": "echo one >state; echo two >more"})
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, field := range [][2]string{{"text", "try"}, {"candidates", "short"}, {"candidates", "long"}} {
		u.check(form.WriteField(field[0], field[1]))
	}
	for _, name := range []string{"a.png", "b.html"} {
		file, err := form.CreateFormFile("files", name)
		u.check(err)
		_, err = file.Write([]byte(markup))
		u.check(err)
	}
	u.check(form.Close())
	response, err := v.Post(v.base.String()+"new", form.FormDataContentType(), &body)
	u.check(err)
	u.check(response.Body.Close())
	task := u.reaches("1", messages.Ready)
	for i, want := range []string{"image/png ", "application/octet-stream attachment; filename=b.html"} {
		response, err := v.Get(v.base.String() + "tasks/1/attached/" + task.Attachments[i].Blob)
		u.check(err)
		u.check(response.Body.Close())
		equal(u, "how a file is served", response.Header.Get("Content-Type")+" "+response.Header.Get("Content-Disposition"), want)
	}

	page := v.page("tasks/1?beside", nil, http.StatusOK)
	u.contains(page, "<img src=\""+v.base.Path+"tasks/1/attached/", "1. short", "2. long", "<td>31</td>", "<td>two</td>", `value="pick 2"`)
	u.lacks(v.page("tasks/1?run=2", nil, http.StatusOK), `value="approve`)
	v.page("tasks/1?run=3", nil, http.StatusNotFound)
}

func TestARunIsComparedWithoutWhatTheBranchBrought(t *testing.T) {
	u := newUser(t)
	u.sh(sumJS("a - b") + "; git add .; git commit -qm Sum; git clone -q --bare . ../remote.git")
	u.write("muster.yaml", strings.Replace(reviewConfig, "%s", `echo "// more" >>sum.js`, 1))
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	v := u.visit(link)
	u.finish(sumJS("a + b"))
	u.muster("rework", "1", "more", "--wait")
	u.land(`echo "// from the branch" | cat - sum.js >new; cat new >sum.js`)
	u.muster("recheck", "1", "--wait")
	task := u.show("1")
	if task.History[0].Change.Base == task.History[1].Change.Base {
		u.Fatal("both runs have one base")
	}
	page := v.page("tasks/1?from=1", nil, http.StatusOK)
	u.contains(page, `<tr class="add"><td></td><td>33</td><td>// more</td>`)
	equal(u, "the changed rows", strings.Count(page, `<tr class="add"`)+strings.Count(page, `<tr class="del"`), 1)
}

// makeProgram makes a script in the user's home executable, and gives it a second name.
func (u *user) makeProgram(script, name string) {
	u.Helper()
	u.check(os.Chmod(u.path(script), 0o700))
	u.check(os.Link(u.path(script), u.path(name)))
}
