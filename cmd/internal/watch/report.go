package watch

import (
	"cmp"
	"context"
	"fmt"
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
		w.streams.Next(w.steps(task)...)
	})
	return nil
}

// steps lists what can be done with a task, the likeliest first.
func (w *Watcher) steps(t *messages.Task) (steps []cli.Suggestion) {
	add := func(verb, flags, does string) { steps = append(steps, w.fleet.Suggest(verb+" "+t.ID+flags, does)) }
	switch {
	case len(t.Copies) > 0:
		return []cli.Suggestion{w.fleet.Suggest("show "+t.Copies[0], "look at one copy")}
	case t.State.Active():
		add("logs -f", "", "watch it work")
		add("cancel", "", "stop it")
		return steps
	case t.Patch != "" && t.State != messages.Discarded:
		add("diff", "", "read the change")
	}
	if t.Runs > 0 && (!t.Succeeded() || len(steps) == 0) {
		add("logs", "", "see what happened")
	}
	if n := len(t.History); n > 0 && t.State == messages.Failed &&
		(t.History[n-1].Outcome == messages.OutcomeNotStarted || t.History[n-1].Outcome == messages.OutcomeLoggedOut) {
		steps = append(steps, w.fleet.Suggest("doctor", "check the project and the agent, on the worker's machine"))
	}
	approval := fmt.Sprintf(" --tree %.10s --publish", t.Tree)
	switch {
	case t.State == messages.Approved:
		add("publish", "", "publish it")
	case t.State != messages.Ready || t.Flagged(messages.FlagLeak):
	case t.Doubt() != "":
		add("approve", approval+" --force", "take it anyway")
	default:
		add("approve", approval, "take it")
	}
	if !t.State.Final() && !t.Publishing {
		add("rework", ` "FEEDBACK"`, "ask for more")
	}
	switch t.State {
	case messages.Ready:
		add("reject", "", "turn it down")
	case messages.Failed:
		add("discard", "", "close it")
	default:
	}
	return steps
}
