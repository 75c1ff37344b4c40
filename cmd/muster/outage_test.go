package main_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

// outage takes the remote of publishing away, until back is called.
func (u *user) outage() (back func()) {
	u.Helper()
	u.check(os.Rename(u.path("remote.git"), u.path("away")))
	return func() { u.check(os.Rename(u.path("away"), u.path("remote.git"))) }
}

func TestWhatWaitsOutAnOutageSaysWhyAndWhatIsAttendedDoesNot(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	u.serve("up")
	u.finish("echo one >state")
	u.finish("echo two >other")
	back := u.outage()

	submit := u.start("submit", "echo three >third", "--wait").says("Task 3 waits: ")
	publish := u.start("approve", "1", "--publish").says("Task 1 waits: ")
	withdrawn := u.start("approve", "2", "--publish").says("Task 2 waits: ")
	u.contains(u.muster("show", "3"), "remote.git")
	u.contains(u.start("preflight").exits(1), "remote.git")
	u.start("dispatch", "api").fails(1, "remote.git")
	u.muster("reject", "2")
	withdrawn.fails(1, "withdrawn")

	back()
	submit.exits(0)
	publish.exits(0)
	equal(u, "the files", u.remote("ls-tree --name-only HEAD"), "state")
	equal(u, "the attempts", u.show("3").Attempts, 0)
}

func TestRunDoesNotWaitOutAFault(t *testing.T) {
	u := newUser(t)
	closed := u.listen("127.0.0.1")
	u.check(closed.Close())
	repo := fmt.Sprintf("git://%s/api.git", closed.Addr())
	task := u.start("run", "fix it", "--exec", fix, "--repo", repo, "--json").task(1)
	equal(u, "the state", task.State, messages.Failed)
	equal(u, "the attempts", task.Attempts, 0)
	u.contains(string(task.Reason), "127.0.0.1")
}

func TestOnlyForceClosesAPushThatMayHaveLanded(t *testing.T) {
	u := newUser(t)
	u.publishing("push")
	// The remote goes away in the middle of the push, and never answers.
	hook := fmt.Sprintf("#!/bin/sh\necho >%s\n%s\nkill -9 $PPID\n", u.path("pushing"), u.gate("gone"))
	u.check(os.WriteFile(u.path("remote.git/hooks/pre-receive"), []byte(hook), 0o700))
	u.serve("up")
	u.finish("echo one >state")
	publish := u.start("approve", "1", "--publish")
	u.eventually("the push", func() bool {
		_, err := os.Stat(u.path("pushing"))
		return err == nil
	})
	u.start("discard", "1", "--force").fails(1, "too late")
	u.outage()
	u.write("gone", "")

	publish.says("Task 1 waits: ")
	u.contains(u.muster("show", "1"), "may have landed")
	u.start("reject", "1").fails(1, "discard 1 --force")
	u.contains(u.muster("discard", "1", "--force"), "discarded", "may have landed")
	publish.fails(1, "may have landed")
	equal(u, "whether it may have landed", u.show("1").MayHaveLanded, true)
}

func TestExecCostsOnlyWhatItReports(t *testing.T) {
	u := newUser(t)
	u.write("repo/muster.yaml", "limits: {daily_budget: 6}\n")
	for range 2 {
		equal(u, "the cost", *u.start("run", "look", "--exec", ":", "--json").task(0).CostUSD, 0)
	}
	u.muster("run", "spend", "--exec", `echo 0.5 >"$MUSTER_OUT/cost_usd"`)
	equal(u, "what today has spent", u.budgets().Today.Spent, 0.5)
}

func TestARunThatIsSuspendedPastItsLeaseLosesNothing(t *testing.T) {
	for _, fleet := range []string{"alone", "with a lead"} {
		t.Run(fleet, func(t *testing.T) {
			u := newUser(t)
			u.configure("")
			if fleet != "alone" {
				u.serve("lead")
			}
			agent := fix + "; echo halfway; " + u.gate("marks/go")
			p := u.start("run", "fix it", "--exec", agent, "--json", "--config", u.path("muster.yaml"))
			p.says("halfway").signal(syscall.SIGSTOP)
			time.Sleep(messages.LostAfter + 2*messages.HeartbeatEvery) // the pause is the point
			p.signal(syscall.SIGCONT)
			u.write("marks/go", "")
			task := p.task(0)
			equal(u, "the runs", task.Runs, 1)
			u.contains(u.muster("diff", "1"), "+fixed")
		})
	}
}
