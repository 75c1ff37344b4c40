package monitor

import (
	"testing"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
)

func TestOnlyRunsAndChecksKeepASlotBusy(t *testing.T) {
	server, err := Listen("127.0.0.1:0", zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	w := server.Worker(2)
	run, push := messages.StepID{Task: "1", Step: 1}, messages.StepID{Task: "2", Step: 3}
	w.Taken(&messages.Report{Updates: []messages.Update{
		{StepID: run, Kind: messages.StepRun, Phase: messages.Started},
		{StepID: push, Kind: messages.StepPush, Phase: messages.Started},
	}})
	for _, steps := range [][]messages.StepID{{run, push}, {run}} {
		w.Taken(&messages.Report{Hello: &messages.Hello{}, Steps: steps})
		if busy := w.last.Load().busy; busy != 1 {
			t.Errorf("with %v, %d slots are busy", steps, busy)
		}
	}
}
