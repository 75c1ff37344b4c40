package main_test

import (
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

// makeProgram makes a script in the user's home executable, and gives it a second name.
func (u *user) makeProgram(script, name string) {
	u.Helper()
	u.check(os.Chmod(u.path(script), 0o700))
	u.check(os.Link(u.path(script), u.path(name)))
}
