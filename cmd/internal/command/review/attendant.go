package review

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/own"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// An attendant gives the commands that start a run or a check. If the lead has
// no worker for that, it brings one, and shows the log to its end.
type attendant struct {
	*cli.Streams
	workers *host.Workers
	watcher *watch.Watcher
}

// start returns the task as the command left it or, if attended, as it ended.
func (a attendant) start(
	ctx context.Context, c *client.Client, command messages.Command,
) (task *messages.Task, attended bool, err error) {
	before, err := c.Show(ctx, command.Task)
	if err != nil {
		return nil, false, err
	}
	return a.give(ctx, c, command, before)
}

// give is start for a task that has just been shown. After a reply to a final one, it returns the new task.
func (a attendant) give(
	ctx context.Context, c *client.Client, command messages.Command, before *messages.Task,
) (task *messages.Task, attended bool, err error) {
	if command.Verb == messages.Rework {
		command.Key = rand.Text()
	}
	if command.Settings, err = own.Today(ctx, c, command); err != nil {
		return nil, false, err
	}
	err = a.workers.IfNeeded(ctx, c, func(worker string) error {
		command.Own = worker
		effect, err := c.Do(a.Hurry, command) // a run that may have begun must be attended, to be cancelled
		task, attended = effect.Task, worker != ""
		if err != nil || !attended {
			return err
		}
		switch title := display.Bold.Of("Task " + task.ID + ":"); {
		case task.ID != before.ID:
			if !a.JSON {
				a.Out.Printf("%s\n", task.ID)
			}
			a.Err.Printf("%s %s follows up task %s. Ctrl-C cancels.\n", title, task.Agent, before.ID)
			task, err = a.watcher.Attend(ctx, c, &messages.Task{ID: task.ID}, worker)
		case command.Verb == messages.Rework:
			a.Err.Printf("%s %s goes on from its work so far. Ctrl-C cancels.\n", title, before.Agent)
			task, err = a.watcher.Attend(ctx, c, before, worker)
		default:
			a.Err.Printf("%s its change is checked here, with no agent.\n", title)
			task, err = a.watcher.AttendCheck(ctx, c, before)
		}
		return err
	})
	return task, attended, err
}

// recheck is check for a recheck.
func (a attendant) recheck(
	ctx context.Context, c *client.Client, command messages.Command, wait bool,
) (task *messages.Task, ended bool, err error) {
	command.Verb = messages.CheckAgain
	return a.check(ctx, c, command, wait)
}

// check is start for a command that calls for a check. With wait, that has ended wherever it ran.
func (a attendant) check(
	ctx context.Context, c *client.Client, command messages.Command, wait bool,
) (task *messages.Task, ended bool, err error) {
	task, attended, err := a.start(ctx, c, command)
	if attended {
		a.Err.Printf("\n")
	}
	if err != nil || attended || !wait {
		return task, attended, err
	}
	tasks, err := a.watcher.Wait(ctx, c, []string{command.Task})
	if err != nil {
		return nil, false, err
	}
	return tasks[0], true, nil
}
