package watch

import (
	"strings"
	"testing"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
)

func TestAReasonThatComesBackIsToldOnce(t *testing.T) {
	var said strings.Builder
	note := New(&cli.Streams{Err: display.New(&said)}, nil).NoteWaiting()
	for _, reason := range []messages.Nullable{"a pause", "a try", "", "a pause", "a try"} {
		note(&messages.Task{ID: "1", State: messages.Approved, Publishing: true, Reason: reason})
	}
	note(&messages.Task{ID: "1", State: messages.Approved, Reason: "a failure"})
	if want := "Task 1 waits: a pause\nTask 1 waits: a try\n"; said.String() != want {
		t.Errorf("got %q, want %q", &said, want)
	}
}
