package watch

import (
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A Log copies the logs of a task's runs, in order, each byte once.
type Log struct {
	Client *client.Client
	Open   func(*messages.Task, messages.Run) io.WriteCloser
	skip   int // so many runs are left out

	run  int // the run that blob and w belong to
	blob *client.Blob
	w    io.WriteCloser
}

// CatchUp copies what has been stored since the last call.
func (l *Log) CatchUp(ctx context.Context, task *messages.Task) error {
	for _, run := range task.History {
		if run.Number < l.run || run.Number <= l.skip {
			continue
		}
		if run.Number > l.run {
			if err := l.Close(); err != nil {
				return err
			}
			l.run, l.w = run.Number, l.Open(task, run)
			l.blob = l.Client.Blob(messages.RunID{Task: task.ID, Run: run.Number}.Blob(messages.BlobLog))
		}
		if _, err := l.blob.CopyTo(ctx, l.w); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the last line.
func (l *Log) Close() error {
	if l.w == nil {
		return nil
	}
	return l.w.Close()
}

// PrintRun returns a Log's Open that prints to p, with a heading for each
// run of a task that has had several.
func PrintRun(p *display.Printer, indent string) func(*messages.Task, messages.Run) io.WriteCloser {
	return func(task *messages.Task, run messages.Run) io.WriteCloser {
		if len(task.History) > 1 {
			p.Printf("%s\n", display.Bold.Of(fmt.Sprintf("Run %d, on %s", run.Number, run.Worker)))
		}
		return p.Stream(indent, display.LogLine)
	}
}
