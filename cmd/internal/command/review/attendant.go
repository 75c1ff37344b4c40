package review

import (
	"context"
	"crypto/rand"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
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
	if command.Verb == messages.Rework {
		command.Key = rand.Text()
	}
	err = a.workers.IfNeeded(ctx, c, func(own string) error {
		command.Own = own
		effect, err := c.Do(a.Hurry, command) // a run that may have begun must be attended, to be cancelled
		task, attended = effect.Task, own != ""
		if err != nil || !attended {
			return err
		}
		title := display.Bold.Of("Task " + before.ID + ":")
		if command.Verb == messages.Rework {
			a.Err.Printf("%s %s goes on from its change. Ctrl-C cancels.\n", title, before.Agent)
			task, err = a.watcher.Attend(ctx, c, before)
		} else {
			a.Err.Printf("%s its change is checked here, with no agent.\n", title)
			task, err = a.watcher.AttendCheck(ctx, c, before)
		}
		return err
	})
	return task, attended, err
}

// recheck is start for a recheck. With wait, it has ended wherever it ran.
func (a attendant) recheck(
	ctx context.Context, c *client.Client, command messages.Command, wait bool,
) (task *messages.Task, ended bool, err error) {
	command.Verb = messages.CheckAgain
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
