package start

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/demo"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// perform plays the demo's scenes, and sums up what became of their tasks.
func (o *demoOptions) perform(ctx context.Context, c *client.Client, address string) error {
	story := o.Out
	if o.JSON {
		story = display.New(io.Discard)
	}
	story.Printf("A NATS server on %s, a lead and the workers w1 and w2 are running.\n", address)
	story.Printf("They get %s on a sample repository. The agents are a script; all else is real.\n",
		display.Count(len(demo.Scenes), "task"))
	var tasks []*messages.Task
	for _, scene := range demo.Scenes {
		story.Printf("\n%s\n", display.Bold.Of(scene.Title))
		task, err := play(ctx, c, scene, story)
		if err != nil {
			return err
		}
		if task.State != scene.Ends || task.State == messages.Ready && !task.Succeeded() {
			return fmt.Errorf("task %s is %s, with the check %s, which the demo does not expect; `%s` checks this machine",
				task.ID, task.State, task.Verify.Status, cli.Program()+" doctor")
		}
		tasks = append(tasks, task)
		if len(task.Candidates) > 0 {
			story.Candidates(task)
			story.Printf("\n%s\n", display.Bold.Of("Its change"))
			if err := watch.ShowPatch(ctx, c, task.ChangeOf(0), story, "  "); err != nil {
				return err
			}
		}
	}
	o.Print(tasks, func() {
		o.Out.Printf("\n%s\n", display.Bold.Of("Results"))
		o.Out.Results(tasks)
		o.Next(o.afterDemo(tasks[0].ID)...)
	})
	return nil
}

// play submits a scene's task, answers its agent, and tells what happens until the task rests.
func play(ctx context.Context, c *client.Client, scene demo.Scene, story *display.Printer) (*messages.Task, error) {
	began := time.Now()
	ticket, err := c.Submit(ctx, scene.Task)
	if err != nil {
		return nil, err
	}
	ids, err := c.IDs(ctx, []client.Ticket{ticket})
	if err != nil {
		return nil, err
	}
	id, rests, placed := ids[0], errors.New("the task rests"), false
	err = c.Tail(ctx, began.Truncate(time.Second), func(e *messages.Event) error {
		if e.Task != id {
			return nil
		}
		switch e.Type {
		case messages.TaskReady, messages.TaskDone, messages.TaskFailed, messages.TaskRefused:
			story.Story(e, scene.Task.Candidates)
			return rests
		case messages.TaskAsked:
			story.Story(e, scene.Task.Candidates)
			_, err := c.Do(ctx, messages.Command{Verb: messages.Rework, Task: id, Feedback: scene.Answer})
			return err
		case messages.TaskRouted:
			if !placed && len(scene.Task.Candidates) == 0 {
				story.Story(e, scene.Task.Candidates)
			}
			placed = true
		case messages.VerifyFinished:
			story.Story(e, scene.Task.Candidates)
			if e.Check != nil && e.Status == messages.CheckFailed {
				output := strings.TrimSpace(e.Output)
				story.Printf("%23s%s\n", "", display.Red.Of(output[strings.LastIndexByte(output, '\n')+1:]))
			}
		case messages.TaskAccepted, messages.RunFinished, messages.TaskMending, messages.ReviewRework,
			messages.StepFinished, messages.TaskChosen:
			story.Story(e, scene.Task.Candidates)
		default: // the next event says as much
		}
		return nil
	})
	if !errors.Is(err, rests) {
		return nil, err
	}
	return c.Show(ctx, id)
}

func (o *demoOptions) afterDemo(mended string) []cli.Suggestion {
	yours := cli.Suggest(cli.Program()+` run "fix the failing test"`, "in your own repository, or with --repo")
	if o.fleet.Data == "" {
		return []cli.Suggestion{
			yours,
			cli.Suggest(cli.Program()+" demo --data muster-demo", "keep the demo, to look around in it"),
			cli.Suggest(cli.Program()+" up", "start a fleet of your own"),
		}
	}
	return []cli.Suggestion{
		o.fleet.Suggest("ls --all", "list the tasks"),
		o.fleet.Suggest("show "+mended, "see the one that was mended"),
		o.fleet.Suggest("logs "+mended, "read what the agent and the check wrote"),
		yours,
	}
}
