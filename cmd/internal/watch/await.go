package watch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// lookAhead is how many tasks await asks for at once.
const lookAhead = 500

// Await waits for tasks and prints their results: as a list, or else the one in full.
func (w *Watcher) Await(ctx context.Context, c *client.Client, ids []string, list bool) error {
	tasks, err := w.Wait(ctx, c, ids)
	switch {
	case err != nil:
		return err
	case list:
		w.streams.Print(tasks, func() { w.streams.Out.Results(tasks) })
		return Verdict(tasks...)
	default:
		return cmp.Or(w.Report(ctx, c, tasks[0]), Verdict(tasks...))
	}
}

// Wait returns the tasks once none of them waits, runs or is being checked.
func (w *Watcher) Wait(ctx context.Context, c *client.Client, ids []string) ([]*messages.Task, error) {
	waits := w.NoteWaiting()
	tasks := make([]*messages.Task, len(ids))
	for i, id := range ids {
		if i%lookAhead == 0 { // most of a long list has ended by its turn
			ahead, _ := c.ShowAll(ctx, ids[i:min(i+lookAhead, len(ids))]) // after an error, Watch asks again
			copy(tasks[i:], ahead)
		}
		if tasks[i] != nil && !tasks[i].State.Active() {
			continue
		}
		what := "Waiting for task " + id
		if left := len(ids) - i - 1; left > 0 {
			what += fmt.Sprintf(" and %d more", left)
		}
		done := w.streams.Err.Busy(what)
		task, err := c.Watch(ctx, id, func(t *messages.Task) bool {
			waits(t)
			return !t.State.Active()
		})
		done()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("stopped waiting, but the work goes on; `%s` stops a task",
				w.fleet.Hint("cancel ID"))
		} else if err != nil {
			return nil, err
		}
		tasks[i] = task
	}
	return tasks, nil
}

// WaitForPublication returns the task once it is no longer being published, or only
// once a task that it builds on has been. It says what else that waits for.
func (w *Watcher) WaitForPublication(ctx context.Context, c *client.Client, id string) (*messages.Task, error) {
	waits := w.NoteWaiting()
	return c.Watch(ctx, id, func(t *messages.Task) bool {
		goesOn := t.Publishing && !t.Held
		if goesOn {
			waits(t)
		}
		return !goesOn
	})
}
