package main_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

func (u *user) awaitFile(name string) {
	u.Helper()
	u.eventually("the file "+name, func() bool {
		_, err := os.Stat(u.path(name))
		return err == nil
	})
}

// receiveHook gives the remote of publishing a pre-receive hook.
func (u *user) receiveHook(script string) {
	u.Helper()
	u.check(os.WriteFile(u.path("remote.git/hooks/pre-receive"), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

// aboutToPush publishes task 1 on the worker w1, which it holds in its push step
// before anything is sent, until the file "push" is written.
func (u *user) aboutToPush() (w1, publish *process) {
	u.Helper()
	u.publishing("push")
	u.serve("lead")
	// The first bundle that git reads is the change, and the second the prepared commit.
	script := fmt.Sprintf(`#!/bin/sh
PATH=%s
case "$*" in *unbundle*)
	if [ -e %[2]s ]; then echo >%[3]s; %[4]s; fi
	echo >%[2]s
esac
exec git "$@"
`, bin, u.path("prepared"), u.path("held"), u.gate("push"))
	slow := u.TempDir()
	u.check(os.WriteFile(filepath.Join(slow, "git"), []byte(script), 0o700))
	u.Cleanup(func() { u.write("push", "") })
	w1 = u.with("PATH="+slow+":"+bin, "GIT_AUTHOR_NAME=First").worker("w1")
	u.finish("echo one >state")
	publish = u.start("approve", "1", "--publish")
	u.awaitFile("held")
	return w1, publish
}

func TestAFrozenWorkerPushesNothingAfterANo(t *testing.T) {
	u := newUser(t)
	w1, publish := u.aboutToPush()
	w1.signal(syscall.SIGSTOP)
	u.start("reject", "1").fails(1)

	u.receiveHook("echo not today; exit 1")
	u.worker("w2")
	publish.fails(1, "not today")
	u.muster("reject", "1")

	u.receiveHook("true")
	u.write("push", "")
	w1.signal(syscall.SIGCONT).signal(syscall.SIGINT).exits(0) // after its steps have ended
	equal(u, "the history", u.remote("log --all --format=%s"), "Start")
	equal(u, "the state", u.show("1").State, messages.Rejected)
}

func TestAnotherWorkerPushesTheSameCommit(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			w1, publish := u.aboutToPush()
			w1.signal(signal)
			u.worker("w2")
			publish.exits(0)
			u.write("push", "")
			if signal == syscall.SIGSTOP {
				w1.signal(syscall.SIGCONT).signal(syscall.SIGINT).exits(0)
			}
			equal(u, "the authors", u.remote("log --all --format=%an"), "First\nTest")
			equal(u, "the commit", u.show("1").Published.Commit, u.remote("rev-parse HEAD"))
		})
	}
}

func TestAPublicationStartsOverIfTheBranchMovesBeforeItsPush(t *testing.T) {
	u := newUser(t)
	_, publish := u.aboutToPush()
	u.land("echo theirs >other")
	u.write("push", "")
	publish.exits(0)
	equal(u, "the history", u.remote("log --format=%s"), "echo one >state\nMeanwhile\nStart")
}

func TestAPushOutlastsItsRemote(t *testing.T) {
	u := newUser(t)
	_, publish := u.aboutToPush()
	back := u.outage()
	u.write("push", "")
	publish.says("Task 1 waits: ")
	u.start("rework", "1", "again").fails(1, "may have landed")
	back()
	publish.exits(0)
	equal(u, "the history", u.remote("log --format=%s"), "echo one >state\nStart")
}

func TestARefusedPushCanBeRepeated(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	u.receiveHook("echo the branch is protected; exit 1")
	u.serve("up")
	u.finish("echo one >state")
	u.start("approve", "1", "--publish").fails(1, "the branch is protected")
	task := u.show("1")
	equal(u, "the task", fmt.Sprint(task.State, " ", task.MayHaveLanded, task.May(messages.Reject)), "approved false true")
	u.receiveHook("true")
	u.muster("publish", "1")
	equal(u, "the file", u.remote("show HEAD:state"), "one")
}

func TestADraftNeedsAPersonOnceTheProjectPublishesByPush(t *testing.T) {
	u := newUser(t)
	var asked atomic.Bool
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Store(true)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer forge.Close()
	drafts := "pr, review: forge, forge: {url: '" + forge.URL + "', repo: o/r}"
	u.publishing(drafts)
	up := u.serve("up")
	u.muster("submit", "echo one >state")
	u.eventually("the draft's publication", asked.Load)
	up.signal(syscall.SIGKILL).exits(-1)

	config, err := os.ReadFile(u.path("muster.yaml"))
	u.check(err)
	u.write("muster.yaml", strings.Replace(string(config), drafts, "push", 1))
	u.serve("up")
	u.eventually("the draft to be given up", func() bool { return !u.show("1").Publishing })
	task := u.show("1")
	equal(u, "the state", task.State, messages.Ready)
	equal(u, "the approval", task.Approval, nil)
	equal(u, "the history", u.remote("log --all --format=%s"), "Start")

	u.muster("approve", "1", "--publish")
	u.contains(u.remote("log -1"), "echo one >state", "Approved-by: ")
}

func TestTasksLeaveAWorkerThatCannotUseTheirProject(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	u.serve("lead")
	u.with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+u.path("nowhere")+".insteadOf",
		"GIT_CONFIG_VALUE_0="+u.path("remote.git")).worker("broken")
	first := u.start("submit", "echo one >state", "--wait").says("Task 1 waits: ")
	u.contains(u.muster("workers"), "nowhere")
	u.worker("sound")
	first.exits(0)
	task := u.finish("echo two >state")
	equal(u, "where the next task went", fmt.Sprint(task.Worker, " ", task.Runs), "sound 1")
}

func TestASuspendedWorkersRunDoesNotTimeOut(t *testing.T) {
	u := newUser(t)
	u.configure("limits: {run_timeout: 10s}")
	u.serve("lead")
	w1 := u.worker("w1")
	submit := u.start("submit", "echo fixed >state; echo >"+u.path("marks/began")+"; "+u.gate("marks/go"), "--wait", "--json")
	u.awaitFile("marks/began")
	w1.signal(syscall.SIGSTOP)
	time.Sleep(messages.LostAfter + 2*messages.HeartbeatEvery) // the pause is the point
	w1.signal(syscall.SIGCONT)
	u.reaches("1", messages.Running)
	u.write("marks/go", "")
	equal(u, "the runs", submit.task(0).Runs, 1)
	u.contains(u.muster("diff", "1"), "+fixed")
}
