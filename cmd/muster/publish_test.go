package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

// publishing configures a project on a bare remote that is published in that way.
func (u *user) publishing(mode string) {
	u.Helper()
	u.sh("git clone -q --bare . ../remote.git")
	u.write("muster.yaml", `projects: {api: {repo: remote.git, verify: 'test -s state', publish: `+mode+`, read: [`+u.path("gates")+`]}}
agents: {shell: {command: [sh, -c, 'read -r line; [ "$MUSTER_RUN" = 1 ] || line="echo both >state"; eval "$line"'], free: true}}
presets: {usual: {agent: shell}}
default_preset: usual
`)
	u.check(os.Mkdir(u.path("gates"), 0o700))
}

func (u *user) remote(args string) string {
	u.Helper()
	return strings.TrimSpace(u.sh("git -C ../remote.git " + args))
}

// host starts a worker on a folder of its own, and returns it once it has joined.
func (u *user) host(name, url string) *process {
	u.Helper()
	return u.with("MUSTER_URL="+url, "MUSTER_DATA="+u.path(name)).start("worker").says("joined the fleet")
}

func (u *user) reaches(id string, state messages.State) (task messages.Task) {
	u.Helper()
	u.eventually("task "+id+" to be "+string(state), func() bool {
		task = u.show(id)
		return task.State == state
	})
	return task
}

func TestARunIsPublishedAsABranchOfTheCheckout(t *testing.T) {
	u := newUser(t)
	u.muster("run", "Mend the state", "--exec", "echo fixed >state")
	u.muster("approve", "1", "--publish")
	equal(u, "the state", u.show("1").State, messages.Shipped)
	u.contains(u.sh("git log --format='%an: %B' HEAD..muster/mend-the-state"), "Test: Mend the state\n", "Muster-Task: 1\n", "Approved-by: ")
	equal(u, "the files", u.sh("git show muster/mend-the-state:state; cat state; git status --short"), "fixed\nbroken\n")
}

func TestAConflictIsReworkedAndPushedAfterItsWorkerIsGone(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	u.serve("lead")
	maker := u.host("w1", u.creds("worker", "w1"))
	u.finish("echo one >state")
	u.finish("echo two >state")
	u.muster("drain", "w1")
	maker.exits(0)
	u.check(os.RemoveAll(u.path("w1")))

	u.host("w2", u.creds("worker", "w2"))
	u.muster("approve", "1", "--publish")
	u.start("approve", "2", "--publish").fails(1, "conflicts in", "muster reply 2")
	equal(u, "the commits", u.remote("rev-list --count HEAD"), "2")
	u.muster("rework", "2", "keep both")
	equal(u, "the new base", string(u.reaches("2", messages.Ready).Base), u.remote("rev-parse HEAD"))
	u.muster("approve", "2", "--publish")
	equal(u, "the history", u.remote("log --format=%s"), "echo two >state\necho one >state\nStart")
	equal(u, "the file", u.remote("show HEAD:state"), "both")
}

func TestAWorkerKilledAfterItsPushLeavesOneCommit(t *testing.T) {
	for _, mode := range []string{"branch", "push"} {
		t.Run(mode, func(t *testing.T) {
			u := newUser(t)
			u.publishing(mode)
			u.check(os.WriteFile(u.path("remote.git/hooks/post-receive"), []byte("#!/bin/sh\n"+u.gate("pushed")), 0o700))
			u.serve("lead")
			url := u.creds("worker", "w1")
			first := u.host("w1", url)
			u.finish("echo one >state")
			publish := u.start("approve", "1", "--publish")
			u.eventually("the push", func() bool { return u.remote("rev-list --count --all") == "2" })
			first.signal(syscall.SIGKILL).exits(-1)
			u.write("pushed", "")
			u.host("w1", url)
			publish.exits(0)
			equal(u, "the new commits", u.remote("rev-list --all --min-parents=1"), u.show("1").Published.Commit)
		})
	}
}

func TestAResultOutlastsItsLeadAndThenItsWorker(t *testing.T) {
	u := newUser(t)
	u.publishing("branch")
	lead := u.serve("lead")
	url := u.creds("worker", "w1")
	first := u.host("w1", url)
	u.muster("submit", "echo $((40+2)); "+u.gate("gates/go")+"; echo paid >state; echo unheard$((1+1))")
	u.start("logs", "-f", "1").says("42").signal(syscall.SIGINT).exits(1)
	lead.signal(syscall.SIGKILL).exits(-1)
	u.write("gates/go", "")
	u.eventually("the result to be on disk", func() bool {
		names, _ := filepath.Glob(u.path("w1/workers/w1/outbox/*/manifest.json"))
		data, _ := os.ReadFile(strings.Join(names, ""))
		return strings.Contains(string(data), `"status":"passed"`)
	})
	first.signal(syscall.SIGKILL).exits(-1)

	u.serve("lead", "--listen", lead.address())
	u.host("w1", url)
	task := u.reaches("1", messages.Ready)
	equal(u, "the number of runs", task.Runs, 1)
	equal(u, "the check", task.Verify.Status, messages.Passed)
	u.contains(u.muster("diff", "1")+u.muster("logs", "1"), "+paid", "unheard2")
}

func TestAFleetOutlastsTheDrainOfItsHome(t *testing.T) {
	u := newUser(t)
	u.configure("")
	u.start("up", "--disk", "20").fails(2, "such as 50GB")
	u.serve("up", "--disk", "1GB").says("joined")
	u.muster("drain", "home")
	u.worker("w1")
	equal(u, "the worker", u.finish("echo hello").Worker, "w1")
}
