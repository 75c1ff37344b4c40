package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

func TestABackupOfALiveFleetRestoresItWhole(t *testing.T) {
	u := newUser(t)
	u.configure("")
	up := u.serve("up")
	bridge := u.connect("bridge", "chat")
	_, err := bridge.Submit(u.Context(), messages.Submission{Text: "echo fixed >state; echo hello", Key: "k"})
	u.check(err)
	u.eventually("the change", func() bool { return strings.Contains(u.muster("ls"), "ready") })
	u.muster("submit", "echo waits", "--target-worker", "nobody", "--agent", "codex")
	diff, worker := u.muster("diff", "1"), u.creds("worker", "w1")
	u.muster("backup", u.path("backup"))
	u.finish("echo after the backup")
	u.start("restore", u.path("backup")).fails(1, "has had tasks")
	up.signal(syscall.SIGTERM).exits(0)

	whole, err := os.ReadFile(u.path("backup"))
	u.check(err)
	fresh := u.with("MUSTER_DATA=" + u.path("fresh"))
	fresh.start("restore", u.write("half", string(whole[:len(whole)-9]))).fails(2, "damaged")
	fresh.start("restore", u.path("muster.yaml")).fails(2, "not a backup")
	fresh.muster("restore", u.path("backup"))

	live := u.with("MUSTER_DATA=" + u.path("live"))
	live.serve("up")
	live.muster("restore", u.path("backup"))

	outside, server := u.with("MUSTER_DATA="+u.path("outside")), u.outsideServer()
	outside.muster("restore", u.path("backup"), "--server", server) // which has no lead yet
	outside.serve("up", "--server", server)
	equal(u, "the diff on an outside server", outside.muster("diff", "1", "--server", server), diff)

	fresh.serve("up")
	login, _, _ := strings.Cut(worker, "@")
	fresh.contains(fresh.creds("worker", "w1"), login)
	for _, restored := range []*user{fresh, live} {
		equal(u, "the diff", restored.muster("diff", "1"), diff)
		u.contains(restored.muster("logs", "1"), "hello")
		equal(u, "the waiting task's state", restored.show("2").State, messages.Queued)
		equal(u, "the waiting reply's state", restored.ending(restored.connect("bridge", "chat")).State, messages.Ready)
		equal(u, "the next id", restored.finish("echo new").ID, "3")
	}
}

func TestARunFromAfterTheBackupNeverEndsARestoredFleetsTask(t *testing.T) {
	u := newUser(t)
	u.configure("")
	lead := u.serve("lead")
	survivor := u.worker("w1", "--slots", "3")
	u.muster("submit", "test -e "+u.path("marks/restored")+" || sleep 1000; echo again; exit")
	u.eventually("task 1 to run", func() bool { return u.show("1").State == messages.Running })
	u.muster("backup", u.path("backup"))
	u.muster("submit", "echo old; "+u.gate("marks/restored"))
	u.start("logs", "-f", "2").says("old\n").signal(syscall.SIGINT).exits(1)
	lead.signal(syscall.SIGKILL).exits(-1)

	fresh := u.with("MUSTER_DATA=" + u.path("fresh"))
	fresh.muster("restore", u.path("backup"))
	survivor.signal(syscall.SIGSTOP)
	fresh.serve("lead", "--listen", lead.address())
	equal(u, "the id that is given out again", fresh.muster("submit", "echo new"), "2\n")
	u.write("marks/restored", "")
	survivor.signal(syscall.SIGCONT)
	u.eventually("both to end", func() bool { return !fresh.show("1").State.Active() && !fresh.show("2").State.Active() })
	equal(u, "the answer of the task that was running", fresh.show("1").Answer, "again")
	equal(u, "that of the new task", fresh.show("2").Answer, "new")
	u.contains(fresh.muster("logs", "2"), "new")
}

func TestFinishedTasksGoAfterTheRetentionAndOthersStay(t *testing.T) {
	u := newUser(t)
	u.configure("retention: 4s")
	up := u.serve("up")
	u.finish("echo fixed >state")
	u.finish("echo only an answer", "--key", "k")
	log := messages.RunBlobs("2", 1) + string(messages.BlobLog)
	operator := u.connect("operator", "op")
	u.eventually("task 2 and its log to go", func() bool {
		size, err := operator.Blob(log).CopyTo(u.Context(), new(strings.Builder))
		return err == nil && size == 0
	})
	u.start("show", "2").fails(1, "no task")
	equal(u, "the task of a key that has gone", u.finish("echo again >state", "--key", "k").ID, "3")
	up.signal(syscall.SIGTERM).exits(0)
	u.contains(u.muster("diff", "1"), "+fixed")
}

// The file has a snapshot, an archive, blobs and a log after the snapshot. Never make it again: add one for each format.
func TestWhatFormat1StoredOpensWhole(t *testing.T) {
	u := newUser(t)
	stored, err := filepath.Abs("testdata/format1.backup")
	u.check(err)
	u.muster("restore", stored)
	equal(u, "the number of tasks", len(decode[[]messages.Task](u, u.muster("ls", "--all", "--json"))), 62)
	equal(u, "the first task's state", u.show("1").State, messages.Approved)
	equal(u, "an archived answer", u.show("30").Answer, "archived")
	equal(u, "the last task's state", u.show("62").State, messages.Queued)
	equal(u, "the batch's spending", decode[messages.Budgets](u, u.muster("budget", "--json")).Batches[0].Spent, 0.5)
	equal(u, "the task of a key", strings.TrimSpace(u.muster("submit", "again", "--key", "first")), "1")
	u.contains(u.muster("diff", "1"), "+fixed")
	u.contains(u.muster("logs", "1"), "hello")
}
