// Package watch waits for tasks, and prints their logs, changes and results.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A Watcher waits for tasks, and tells the user how they fare.
type Watcher struct {
	streams *cli.Streams
	fleet   *connect.Fleet
}

// New returns a watcher of that fleet's tasks.
func New(streams *cli.Streams, fleet *connect.Fleet) *Watcher { return &Watcher{streams, fleet} }

// stopPatience is how long a worker gets to stop a cancelled run and store its
// work. By then the lead has given up on one that is silent.
const stopPatience = messages.LostAfter + 5*time.Second

// Follow copies a task's log as it grows, says why the task waits, and returns
// the task once it has stopped. It outlasts any absence of the lead.
func (w *Watcher) Follow(ctx context.Context, log *LogCopier, id string) (*messages.Task, error) {
	var failure error
	stopped, waits := UntilStopped(), w.NoteWaiting()
	task, err := log.client.Watch(ctx, id, func(t *messages.Task) bool {
		waits(t)
		failure = log.CatchUp(ctx, t)
		if failure != nil {
			return !client.Temporary(failure)
		}
		return stopped(t)
	})
	return task, cmp.Or(err, failure)
}

// UntilStopped returns a test of whether a task has ended and its runs have
// stored their work. A cancelled task ends at once, and its run a little later.
func UntilStopped() func(*messages.Task) bool {
	var ended time.Time
	return func(t *messages.Task) bool {
		if t.State.Active() {
			return false
		}
		ended = cmp.Or(ended, time.Now())
		running := slices.ContainsFunc(t.History, func(r messages.Run) bool { return r.Outcome == "" })
		return !running || time.Since(ended) > stopPatience
	}
}

// recentReasons is how many reasons are not told again. A fault alternates between a pause and a try.
const recentReasons = 4

// NoteWaiting returns a function that tells of each new reason for which a task waits.
func (w *Watcher) NoteWaiting() func(*messages.Task) {
	var told []messages.Nullable
	return func(t *messages.Task) {
		if t.Waits() && !slices.Contains(told, t.Reason) {
			w.streams.Err.Printf("Task %s waits: %s\n", t.ID, t.Reason)
			told = append(told[max(0, len(told)+1-recentReasons):], t.Reason)
		}
	}
}

// Attend shows a task's logs, but for those that it has already, until it stops. At
// Ctrl-C it cancels the task. On a terminal it has the person answer the agent's
// questions, for own, the worker that the command brought.
func (w *Watcher) Attend(
	ctx context.Context, c *client.Client, before *messages.Task, own string,
) (*messages.Task, error) {
	for {
		task, err := w.attend(ctx, c, before)
		if err != nil || task.State != messages.Asked {
			return task, err
		}
		answered, err := w.takeAnswer(ctx, c, task, own)
		if err != nil || answered == nil {
			return task, err
		}
		if before = task; answered.ID != task.ID { // somebody closed it meanwhile, so a new one follows it up
			before = &messages.Task{ID: answered.ID}
		}
	}
}

func (w *Watcher) attend(ctx context.Context, c *client.Client, before *messages.Task) (*messages.Task, error) {
	id, log := before.ID, w.newLogs(c, before)
	task, err := w.Follow(ctx, log, id)
	if err != nil && w.streams.Stop.Err() != nil {
		w.streams.Err.Printf("Cancelling task %s and storing its work so far.\n", id)
		// A refusal means that the task has just ended by itself.
		_, err = c.Do(w.streams.Hurry, messages.Command{Verb: messages.Cancel, Task: id})
		if err == nil || errors.Is(err, messages.ErrRefused) {
			task, err = w.Follow(w.streams.Hurry, log, id)
		}
	}
	return task, cmp.Or(err, log.Close())
}

// AttendCheck is Attend for a check that runs alone. Ctrl-C leaves the task open.
func (w *Watcher) AttendCheck(ctx context.Context, c *client.Client, before *messages.Task) (*messages.Task, error) {
	log := w.newLogs(c, before)
	task, err := w.Follow(ctx, log, before.ID)
	if err != nil && w.streams.Stop.Err() != nil {
		err = fmt.Errorf("stopped the check, and task %s keeps its change; `%s` starts again",
			before.ID, w.fleet.Hint("recheck "+before.ID))
	}
	return task, cmp.Or(err, log.Close())
}

func (w *Watcher) newLogs(c *client.Client, before *messages.Task) *LogCopier {
	return NewLogCopier(c, PrintTo(w.streams.Err, "│ ")).leaveOut(before)
}
