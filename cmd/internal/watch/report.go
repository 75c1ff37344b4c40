package watch

import (
	"cmp"
	"context"
	"slices"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// Verdict returns cli.ErrFailed unless every task succeeded. A fan-out has if all its copies have.
func Verdict(tasks ...*messages.Task) error {
	if slices.ContainsFunc(tasks, func(t *messages.Task) bool { return !t.Succeeded() }) {
		return cli.ErrFailed
	}
	return nil
}

// Conclude reports on a task that was attended, and fails unless it succeeded.
func (w *Watcher) Conclude(c *client.Client, task *messages.Task) error {
	w.streams.Err.Printf("\n")
	return cmp.Or(w.Report(w.streams.Hurry, c, task), Verdict(task))
}

// Report prints a task, its fan-out copies and the commands that lead on from it.
func (w *Watcher) Report(ctx context.Context, c *client.Client, task *messages.Task) error {
	copies, err := c.ShowAll(ctx, task.Copies)
	if err != nil {
		return err
	}
	w.streams.Print(struct {
		messages.Task
		Results []*messages.Task `json:"results,omitempty"`
	}{*task, copies}, func() {
		w.streams.Out.Task(task)
		if len(copies) > 0 {
			w.streams.Out.Printf("\n%s\n", display.Bold.Of("Copies"))
			w.streams.Out.Results(copies)
		}
		w.streams.Next(w.suggestions(task)...)
	})
	return nil
}
