package review

import (
	"context"
	"fmt"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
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
			task, err = p.watcher.WaitForPublication(ctx, c, id)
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
		return p.notPublished(task)
	}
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
			p.fleet.Hint("rework "+t.ID+` "FEEDBACK"`))
	}
	return cli.WithAdvice(fmt.Errorf("task %s was not published, and is %s: %s", t.ID, t.State, t.Reason), advice)
}
