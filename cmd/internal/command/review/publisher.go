package review

import (
	"context"
	"fmt"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A publisher approves and publishes changes, for approve, publish and review.
type publisher struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
}

func (p publisher) approve(ctx context.Context, c *client.Client, command messages.Command) error {
	if command.Publish {
		return p.publish(ctx, c, command)
	}
	effect, err := c.Do(ctx, command)
	if err != nil {
		return err
	}
	task := effect.Task
	p.Print(task, func() {
		p.Out.Printf("Task %s is approved, at tree %.10s. `%s` publishes it.\n",
			task.ID, task.Tree, p.fleet.Hint("publish "+task.ID))
	})
	return nil
}

// publish sends a command that starts a publication, and reports how that ended.
func (p publisher) publish(ctx context.Context, c *client.Client, command messages.Command) error {
	var task *messages.Task
	id := command.Task
	done := p.Err.Busy("Publishing task " + id)
	err := p.workers.IfNeeded(ctx, c, func(own string) error {
		command.Own = own
		_, err := c.Do(ctx, command)
		if err == nil {
			task, err = c.Watch(ctx, id, func(t *messages.Task) bool { return !t.Publishing })
		}
		return err
	})
	done()
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("stopped waiting, and task %s may still be published; "+
			"`%s` finishes that, and never makes a second commit", id, p.fleet.Hint("publish "+id))
	} else if err != nil {
		return err
	}
	switch task.State {
	case messages.Shipped, messages.PROpen, messages.Merged, messages.Closed:
		p.Print(task, func() {
			p.Out.Printf("Task %s is %s: %s\n", id, display.Green.Of(task.State), display.Publication(task.Published))
		})
		return nil
	default:
		p.Print(task, func() {})
		return cli.WithAdvice(fmt.Errorf("task %s was not published, and is %s: %s", id, task.State, task.Reason),
			fmt.Sprintf("Its change is kept. "+
				"`%s` tries again.\nAfter a conflict or a failed check, `%s` has the agent mend it on the new base.",
				p.fleet.Hint("publish "+id), p.fleet.Hint("rework "+id+` "FEEDBACK"`)))
	}
}
