package lead_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// checkpointed has w1 store checkpoints of a new task, and go on with its run.
func (f *fleet) checkpointed(count int, size int64) *worker {
	f.Helper()
	w := f.worker("worker.w1", "w1", false)
	f.submit(1, "a")
	w.begin()
	for n := range count {
		// A line of the log keeps the server from dropping its files whole.
		must(w.Append(f.ctx, "w1", "task.1.1.log", int64(n), strings.NewReader("\n")))(f)
		w.update(messages.Update{Checkpoint: w.capture(n+1, size)})
	}
	return w
}

func (f *fleet) hasBlobs(want ...string) bool {
	names := must(f.openStore().Blobs.Names(f.ctx, "task.1."))(f)
	slices.Sort(names)
	return slices.Equal(names, want)
}

var lastChange = []string{"task.1.1.bundle", "task.1.1.log", "task.1.1.patch"}

func (f *fleet) megabytes() (sum int64) {
	_ = filepath.WalkDir(f.dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil { // else the server has just removed it
			sum += info.Size()
		}
		return nil
	})
	return sum >> 20
}

func TestSupersededCheckpointsLeaveTheDisk(t *testing.T) {
	f := newFleet(slow(t))
	f.configure(oneProject)
	f.startLead()
	w := f.checkpointed(8, 5<<20)
	f.eventually("only the last checkpoint is left", func() bool {
		return f.hasBlobs("task.1.1.bundle.8", "task.1.1.log", "task.1.1.patch.8")
	})
	w.finishRun(w.capture(0, 5<<20))
	f.eventually("only the change is left", func() bool { return f.hasBlobs(lastChange...) })
	f.eventually("the disk has shrunk", func() bool { return f.megabytes() < 20 })
	t.Logf("%d MB are left of 90", f.megabytes())
}

func TestALeadThatStopsSweepsFirst(t *testing.T) {
	f := newFleet(t)
	f.configure(oneProject)
	stop, _ := f.startLead()
	w := f.checkpointed(2, 10)
	w.finishRun(w.capture(0, 10))
	stop()
	if !f.hasBlobs(lastChange...) {
		t.Fatal("the checkpoints are still there")
	}
}

func TestNothingIsSweptUnderABackupNorLeftAfterIt(t *testing.T) {
	f := newFleet(slow(t))
	f.configure(oneProject)
	_, crash := f.startLead()
	backup := api.CutRequest{Backup: "b"}
	f.check(f.operator.Ask(f.ctx, api.SubjectCut, backup, new(store.Cut)))
	w := f.checkpointed(1, 10)
	w.finishRun(w.capture(0, 10))
	time.Sleep(5 * time.Second) // two rounds
	if f.hasBlobs(lastChange...) {
		t.Fatal("the checkpoint has gone")
	}
	crash()
	f.startLead()
	f.eventually("the next lead has swept", func() bool { return f.hasBlobs(lastChange...) })
}

func TestADeposedLeadSweepsNothing(t *testing.T) {
	f := newFleet(slow(t))
	f.configure(oneProject)
	l := f.newLink()
	stop, _ := f.leadOn(f.connectAt(l.address, "operator.op"))
	w := f.checkpointed(1, 10)
	w.finishRun(w.capture(0, 10))

	// Another lead takes over, of which this one does not hear, and a rework stores its change.
	claim := l.holdNext(store.SubjectClaim, false)
	defer claim.release()
	log := f.openStore().Log
	f.check(log.Replay(f.ctx, 0, func(*store.Commit) error { return nil }))
	f.check(log.Claim(f.ctx, store.Header{Term: "next"}))
	<-claim.caught
	must(f.openStore().Blobs.Write(f.ctx, "task.1.2.patch", strings.NewReader("new")))(t)
	stop()
	if names := must(f.openStore().Blobs.Names(f.ctx, "task.1.2."))(t); len(names) != 1 {
		t.Fatal("the rework's change has gone")
	}
}
