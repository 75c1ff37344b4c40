package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/own"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A publisher approves and publishes changes, for approve, publish and review.
type publisher struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher
}

func (p publisher) approve(ctx context.Context, c *client.Client, command messages.Command) (err error) {
	if command.Publish {
		return p.publish(ctx, c, command)
	}
	if command.Settings, err = own.Today(ctx, c, command); err != nil {
		return err
	}
	approved, err := decide(ctx, c, p.Streams, command)
	if err != nil {
		return err
	}
	return approved.report(p.Streams, func(task *messages.Task) {
		p.Out.Printf("Task %s is approved, at tree %.10s. `%s` publishes it.\n",
			task.ID, task.Tree, p.fleet.Hint("publish "+task.ID))
	})
}

// publish sends a command that starts publications, and reports how they ended.
func (p publisher) publish(ctx context.Context, c *client.Client, command messages.Command) (err error) {
	if command.Settings, err = own.Today(ctx, c, command); err != nil {
		return err
	}
	var started tally
	err = p.workers.IfNeeded(ctx, c, func(worker string) (err error) {
		command.Own = worker
		if started, err = decide(ctx, c, p.Streams, command); err != nil {
			return err
		}
		return p.await(ctx, c, started.tasks)
	})
	if err != nil && ctx.Err() != nil {
		what, args := "task "+command.Task, command.Task+strings.Join(command.Tasks, " ")
		if command.Task == "" {
			what = "the tasks"
		}
		if command.Batch != "" {
			args = "--batch " + command.Batch
		}
		return fmt.Errorf("stopped waiting, and %s may still be published; "+
			"`%s` finishes that, and never makes a second commit", what, p.fleet.Hint("publish "+args))
	} else if err != nil {
		return err
	}
	for _, task := range started.tasks {
		if !published(task) && !task.Publishing {
			started.failures = append(started.failures, p.notPublished(task))
		}
	}
	return started.report(p.Streams, func(task *messages.Task) {
		if published(task) {
			p.Out.Printf("Task %s is %s: %s\n", task.ID, display.Green.Of(task.State), display.Publication(task.Published))
		} else if task.Publishing {
			p.Out.Printf("Task %s is approved, and will be published later: %s.\n", task.ID, task.Reason)
		}
	})
}

// await puts in each task's place how its publication has ended.
func (p publisher) await(ctx context.Context, c *client.Client, tasks []*messages.Task) (err error) {
	for i, task := range tasks {
		done := p.Err.Busy("Publishing task " + task.ID)
		tasks[i], err = p.watcher.WaitForPublication(ctx, c, task.ID)
		done()
		if err != nil {
			return err
		}
	}
	return nil
}

func published(t *messages.Task) bool {
	return slices.Contains([]messages.State{messages.Shipped, messages.PROpen, messages.Merged, messages.Closed}, t.State)
}

// notPublished says why a publication failed or that it was withdrawn, and what may be done next.
func (p publisher) notPublished(t *messages.Task) error {
	switch {
	case t.MayHaveLanded:
		return fmt.Errorf("task %s is %s, and its push may have landed: look at the remote once it is back",
			t.ID, t.State)
	case t.State.Final() || t.State.Active() || t.Reason == "":
		return fmt.Errorf("task %s was not published: that was withdrawn, and it is %s", t.ID, t.State)
	}
	advice := "Its change is kept."
	if t.May(messages.Publish) {
		advice += fmt.Sprintf(" `%s` tries again.", p.fleet.Hint("publish "+t.ID))
	}
	if t.May(messages.Rework) {
		advice += fmt.Sprintf("\nAfter a conflict or a failed check, `%s` has the agent mend it on the new base.",
			p.fleet.Hint("reply "+t.ID+` "FEEDBACK"`))
	}
	return cli.WithAdvice(fmt.Errorf("task %s is %s, but was not published: %s", t.ID, t.State, t.Reason), advice)
}
