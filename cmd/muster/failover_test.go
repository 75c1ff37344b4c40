package main_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// These tests log how long each recovery took, for docs/operations.md. They assert no time.

// timed waits for a condition, and logs how long that took.
func (u *user) timed(what string, holds func() bool) {
	u.Helper()
	began := time.Now()
	u.eventually(what, holds)
	u.Logf("%s: %.1f s", what, time.Since(began).Seconds())
}

func (u *user) taskIs(c *client.Client, id string, state messages.State, worker string) func() bool {
	return func() bool {
		task, err := c.Show(u.Context(), id)
		return err == nil && task.State == state && string(task.Worker) == worker
	}
}

func TestAKilledWorkersTasksStartElsewhere(t *testing.T) {
	u := newUser(t)
	u.configure("")
	u.serve("lead")
	c, doomed := u.connect("operator", "op"), u.worker("w1", "--slots", "1")
	u.worker("w2")
	sleep, asleep := sleeper()
	script := `test $MUSTER_WORKER = w2 || { ` + sleep + ` & echo asleep; wait; }`
	for range 2 {
		u.muster("submit", script, "--target-worker", "w1")
	}
	u.eventually("the agent to start", func() bool { return strings.Contains(u.muster("logs", "1"), "asleep") })
	u.with("MUSTER_URL="+u.creds("worker", "w1"), "MUSTER_DATA="+u.path("twin")).start("worker").fails(1, "another worker named w1")

	u.check(doomed.cmd.Process.Kill())
	u.timed("the waiting task to end on another worker", u.taskIs(c, "2", messages.Done, "w2"))
	u.eventually("the running one too", u.taskIs(c, "1", messages.Done, "w2"))
	u.eventually("the first agent to be gone", func() bool { return !asleep() })
	equal(u, "the attempts used", u.show("1").Attempts, 0)
}

func TestAFrozenWorkersRunCarriesOnUnlessAnotherTookIt(t *testing.T) {
	u := newUser(t)
	u.configure("routing: {rules: [{match: {room_name: only}, only: w1}]}")
	u.serve("lead")
	c, frozen := u.connect("operator", "op"), u.worker("w1")
	u.worker("w2")
	script := `test $MUSTER_WORKER = w2 || ` + u.gate("marks/go") + `; echo $MUSTER_WORKER`
	u.muster("submit", script, "--room-name", "only")
	u.muster("submit", script, "--target-worker", "w1")
	u.eventually("both to run", u.taskIs(c, "2", messages.Running, "w1"))

	frozen.signal(syscall.SIGSTOP)
	u.timed("the free task to end on another worker", u.taskIs(c, "2", messages.Done, "w2"))
	frozen.signal(syscall.SIGCONT)
	u.timed("the bound task to carry on", u.taskIs(c, "1", messages.Running, "w1"))
	u.write("marks/go", "")
	u.eventually("it to end", u.taskIs(c, "1", messages.Done, "w1"))
	equal(u, "its runs", u.show("1").Runs, 1)
	u.contains(string(u.show("2").Answer), "w2")
}

func TestATaskLeavesAWorkerThatIsLoggedOut(t *testing.T) {
	u := newUser(t)
	u.configure("")
	u.check(os.Mkdir(u.path("bin"), 0o700))
	u.check(os.Chmod(u.write("bin/claude", `#!/bin/sh
test $MUSTER_WORKER = w1 && { echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":401,"result":"Invalid API key","total_cost_usd":0}'; exit 1; }
echo '{"type":"result","subtype":"success","is_error":false,"result":"hello","total_cost_usd":0}'`), 0o700))
	u = u.with("PATH=" + bin + ":" + u.path("bin"))
	u.serve("lead")
	u.worker("w1")
	u.worker("w2")
	task := u.finish("hello", "--agent", "claude", "--target-worker", "w1")
	equal(u, "its worker", task.Worker, "w2")
	equal(u, "the first outcome", task.History[0].Outcome, messages.OutcomeLoggedOut)
	u.contains(decode[[]messages.Worker](u, u.muster("workers", "--json"))[0].Resting["claude"], "Invalid API key")
}

func TestAClusterOutlastsALeadAndANodeButNotTwoNodes(t *testing.T) {
	u := newUser(t)
	u.configure("")
	c := u.newCluster()
	nodes, server := []*process{c.startNode(0), c.startNode(1), c.startNode(2)}, strings.Join(c.urls, ",")
	operator := c.connect()
	lead := func(name string) *process { return u.serve("lead", "--server", server, "--data", u.path(name)) }
	accepts := func(key string) func() bool {
		return func() bool {
			ctx, cancel := context.WithTimeout(u.Context(), time.Second)
			defer cancel()
			tickets, err := operator.SubmitAll(ctx, []messages.Submission{{Text: "x", Key: key}})
			if err == nil {
				_, err = operator.IDs(ctx, tickets)
			}
			return err == nil
		}
	}
	first, second, third := lead("first"), lead("second"), lead("third")
	third.signal(syscall.SIGSTOP)
	first.signal(syscall.SIGKILL)
	u.timed("a standby to replace a killed lead", accepts("1"))
	third.signal(syscall.SIGCONT)
	second.signal(syscall.SIGSTOP)
	u.timed("a standby to replace a frozen lead", accepts("2"))
	second.signal(syscall.SIGCONT)
	nodes[0].signal(syscall.SIGKILL)
	u.timed("two nodes to carry on", accepts("3"))

	nodes[1].signal(syscall.SIGKILL).exits(-1)
	u.start("submit", "x", "--key", "4", "--server", c.urls[2]).fails(1, "inbox", "majority")
	c.startNode(0)
	u.timed("a majority to take tasks again", accepts("4"))
	status, err := operator.Status(u.Context())
	u.check(err)
	equal(u, "the number of tasks", status.Tasks[messages.Queued], 4)
}
