package worker

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/slot"
)

func TestFullDiskStopsWorkAndIsTidiedUntilThereIsRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for heartbeats")
	}
	t.Parallel()
	folder, err := slot.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	idle := filepath.Join(folder.Dir(), "clones", "idle")
	if err := os.MkdirAll(idle, 0o700); err != nil {
		t.Fatal(err)
	}
	changed := make(chan struct{})
	d := &disk{folder: folder, allowance: DefaultDiskAllowance, stopsWork: true, changed: func() { changed <- struct{}{} }}
	d.measure = func(string) slot.Shortage {
		if _, err := os.Stat(idle); err == nil {
			return slot.Shortage{Bytes: 1, Why: "the disk is full"}
		}
		return slot.Shortage{}
	}
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { d.watch(ctx) })
	defer watching.Wait()
	defer cancel()

	declines := func(kind messages.StepKind) string {
		plan := &messages.Plan{Project: &messages.Project{}}
		last, _ := (&member{disk: d}).AtOnce(&messages.Assignment{Kind: kind, Plan: plan})
		return last.Reason
	}
	<-changed
	if run, push := declines(messages.StepRun), declines(messages.StepPush); run != "the disk is full" || push != "" {
		t.Errorf("with a full disk, a run is declined with %q and a push with %q", run, push)
	}
	<-changed
	if why := declines(messages.StepRun); why != "" {
		t.Errorf("with room again, a run is declined with %q", why)
	}
}
