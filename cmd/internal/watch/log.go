package watch

import (
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A LogCopier copies a task's logs, in order, each byte once.
type LogCopier struct {
	client *client.Client
	open   Opener
	begun  map[string]bool // by blob: the logs that are copied or left out

	name string // of the log that blob and w belong to
	blob *client.Blob
	w    io.WriteCloser
}

// An Opener returns where one of a task's logs goes.
type Opener func(*messages.Task, messages.Log) io.WriteCloser

// NewLogCopier returns a copier that has copied nothing. Close it when done.
func NewLogCopier(c *client.Client, open Opener) *LogCopier {
	return &LogCopier{client: c, open: open, begun: map[string]bool{}}
}

// leaveOut has the copier pass over the logs that the task has now.
func (l *LogCopier) leaveOut(task *messages.Task) *LogCopier {
	for _, log := range task.Logs() {
		l.begun[log.Blob] = true
	}
	return l
}

// CatchUp copies what has been stored since the last call. The error is
// messages.ErrDamaged if a log that has ended is not whole.
func (l *LogCopier) CatchUp(ctx context.Context, task *messages.Task) error {
	for _, log := range task.Logs() {
		if !l.begun[log.Blob] {
			if err := l.Close(); err != nil {
				return err
			}
			l.begun[log.Blob] = true
			l.name, l.blob, l.w = log.Blob, l.client.Blob(log.Blob), l.open(task, log)
		}
		if log.Blob != l.name {
			continue
		}
		if _, err := l.blob.CopyTo(ctx, l.w); err != nil {
			return err
		}
		if err := l.blob.Check(log.Sum); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the last line.
func (l *LogCopier) Close() error {
	if l.w == nil {
		return nil
	}
	return l.w.Close()
}

// PrintTo returns an Opener that prints to p, with a heading for each log of a task that has several.
func PrintTo(p *display.Printer, indent string) Opener {
	return func(task *messages.Task, log messages.Log) io.WriteCloser {
		if log.Check > 0 {
			p.Printf("%s\n", display.Bold.Of(fmt.Sprintf("Check after run %d, on %s", log.Run, log.Worker)))
		} else if len(task.History)+len(task.Rechecks) > 1 {
			p.Printf("%s\n", display.Bold.Of(fmt.Sprintf("Run %d, on %s", log.Run, log.Worker)))
		}
		return p.Stream(indent, display.LogLine)
	}
}
