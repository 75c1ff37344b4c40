package monitor

import (
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
)

// BenchmarkTask measures what metrics add to the lead's loop for one task.
func BenchmarkTask(b *testing.B) {
	server, err := Listen("127.0.0.1:0", zerolog.Nop())
	if err != nil {
		b.Fatal(err)
	}
	defer server.Close()
	l := server.Lead()
	l.Leading(true)
	events := []messages.Event{
		{Type: messages.TaskAccepted},
		{Type: messages.TaskRouted, Placement: &messages.Placement{}}, {Type: messages.RunAssigned},
		{Type: messages.RunStarted},
		{Type: messages.RunFinished, Result: &messages.Result{Outcome: messages.OutcomeOK}}, {Type: messages.TaskDone},
	}
	for n, now := 0, time.Now(); b.Loop(); n++ {
		id := strconv.Itoa(n)
		for i := range events {
			events[i].Task, events[i].Time = id, now
			l.Stored(&events[i])
		}
	}
}
