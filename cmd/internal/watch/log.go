package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A LogCopier copies a task's logs, each byte once. Those that have ended come
// in order, and those that grow at the same time come as they do.
type LogCopier struct {
	client *client.Client
	open   Opener
	begun  map[string]bool // by blob: the logs that are copied or left out
	copies []*logCopy      // of those that may still grow
}

type logCopy struct {
	name string
	blob *client.Blob
	w    io.WriteCloser
}

// An Opener returns where one of a task's logs goes. Several may be open at once.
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
	logs := task.Logs()
	for n, log := range logs {
		if !l.begun[log.Blob] {
			l.begun[log.Blob] = true
			l.copies = append(l.copies, &logCopy{log.Blob, l.client.Blob(log.Blob), l.open(task, log)})
		}
		i := slices.IndexFunc(l.copies, func(c *logCopy) bool { return c.name == log.Blob })
		if i < 0 {
			continue
		}
		c := l.copies[i]
		if _, err := c.blob.CopyTo(ctx, c.w); err != nil {
			return err
		}
		if err := c.blob.Check(log.Sum); err != nil {
			return err
		}
		// The last run of a cancelled task still writes for a moment.
		if log.Sum != "" || !log.Open && n < len(logs)-1 {
			l.copies = slices.Delete(l.copies, i, i+1)
			if err := c.w.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close ends the last lines.
func (l *LogCopier) Close() (err error) {
	for _, c := range l.copies {
		err = errors.Join(err, c.w.Close())
	}
	l.copies = nil
	return err
}

// PrintTo returns an Opener that prints to p, with a heading for each log of a task that
// has several. While candidates work, each line starts with whose it is.
func PrintTo(p *display.Printer, indent string) Opener {
	return func(task *messages.Task, log messages.Log) io.WriteCloser {
		if len(task.History)+len(task.Rechecks) > 1 || len(task.Candidates) > 0 {
			p.Printf("%s\n", display.Bold.Of(log.Title()+", on "+log.Worker))
		}
		racing := task.State.Active() && len(task.Candidates) > 1 && task.Candidates[0].Rank == 0
		switch {
		case !racing:
			return p.Stream(indent, display.LogLine)
		case log.Check > 0:
			return p.Stream(fmt.Sprintf("%s[%s %d] ", indent, log.Kind, log.Check), display.LogLine)
		default:
			return p.Stream(fmt.Sprintf("%s[%d %s] ", indent, log.Run, cmp.Or(log.Candidate, log.Agent)), display.LogLine)
		}
	}
}
