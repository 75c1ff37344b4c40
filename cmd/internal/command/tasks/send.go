package tasks

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A sender submits tasks, for submit and dispatch.
type sender struct {
	*cli.Streams
	fleet   *connect.Fleet
	watcher *watch.Watcher
}

// send submits tasks and prints them, or with wait their results: as a list, or else the one.
func (s sender) send(ctx context.Context, c *client.Client, submissions []messages.Submission, list, wait bool) error {
	tickets, err := submitInOrder(ctx, c, submissions)
	if err != nil {
		return err
	}
	ids, err := c.IDs(ctx, tickets)
	if err != nil {
		s.Err.Printf("The inbox holds %s, which the lead will take when it runs. Do not submit again.\n",
			display.Count(len(tickets), "task"))
		return err
	}
	if !s.JSON {
		for _, id := range ids {
			s.Out.Printf("%s\n", id)
		}
	}
	s.noteLoweredBudget(ctx, c, submissions, ids)
	if wait {
		return s.watcher.Await(ctx, c, ids, list)
	}
	tasks, err := c.ShowAll(ctx, ids)
	if err != nil {
		return err
	}
	if s.JSON && list {
		s.Out.JSON(tasks)
	} else if s.JSON {
		s.Out.JSON(tasks[0])
	}
	if batch := tasks[0].Batch; list && batch != "" {
		s.Err.Printf("They are in the batch %s, whose spending `%s` shows.\n", batch, s.fleet.Hint("budget"))
	}
	s.watcher.NoteWaiting()(tasks[0])
	var refusals []error
	for _, t := range tasks {
		if t.State == messages.Refused {
			refusals = append(refusals, fmt.Errorf("task %s was refused: %s", t.ID, t.Reason))
		}
	}
	return errors.Join(refusals...)
}

// noteLoweredBudget says so if the lead gave a batch less than was asked for. The
// tasks are in by now, so it is no error if that cannot be found out.
func (s sender) noteLoweredBudget(ctx context.Context, c *client.Client, sent []messages.Submission, ids []string) {
	if len(sent) == 0 || sent[0].BatchBudget == 0 || c.Identity().Role == messages.RoleOperator {
		return
	}
	task, err := c.Show(ctx, ids[0])
	if err != nil {
		return
	}
	budgets, _ := c.Budgets(ctx)
	for _, b := range budgets.Batches {
		if b.Name == task.Batch && b.Limit != nil && *b.Limit < sent[0].BatchBudget {
			s.Err.Printf("%s the batch may spend %s, not %s. Only an operator can give it more than batch_budget.\n",
				display.Yellow.Of("Note:"), display.Dollars(*b.Limit), display.Dollars(sent[0].BatchBudget))
		}
	}
}
