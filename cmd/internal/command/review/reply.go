package review

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

const replyHelp = `What that does depends on the task's state:

  queued             it joins the request
  running            it reaches the agent within seconds, and the work so far is kept
  asked              it answers the agent's question
  ready, failed ...  the agent goes on from the change, and any approval is void. On an open
                     pull request it is also given the review comments and failing CI logs
  final              a new task goes on with the conversation and any unpublished work,
                     and its id is printed

A task of muster run goes on here, as you watch, and the exit code is that of run. For a task
of the fleet, or one that is running already, this returns at once, unless you give --wait.`

type replyOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	attachments cli.Attachments
	wait        bool
}

// Reply returns `muster reply`.
func Reply(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &replyOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	return o.command(&cobra.Command{
		Use:   "reply ID TEXT|-",
		Short: "Answer a task's agent, redirect it, or ask it for more",
		Long:  "Say something to a task's agent. " + replyHelp,
		Example: `  muster reply 42 "call it Lighthouse"
  muster reply 42 "it should look like this" --attach mock.png --wait`,
		Args: cli.Arguments("ID", "TEXT"),
	})
}

// Rework returns `muster rework`, which is reply by a reviewer's name for it.
func Rework(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &replyOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	return o.command(&cobra.Command{
		Use:   "rework ID FEEDBACK|-",
		Short: "Send a task back to the agent, which goes on from its change; the same as reply",
		Long:  "Give a task's agent your feedback. This is another name for muster reply, whose help says more.",
		Example: `  muster rework 42 "also handle the empty list"
  muster rework 42 - --wait < notes.md`,
		Args: cli.Arguments("ID", "FEEDBACK"),
	})
}

func (o *replyOptions) command(cmd *cobra.Command) *cobra.Command {
	cmd.RunE = o.run
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait for the result, print it, and exit as run does")
	o.attachments.Flag(cmd)
	o.fleet.Flags(cmd)
	o.workers.SandboxFlag(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *replyOptions) run(cmd *cobra.Command, args []string) error {
	text, err := o.TaskText(args[1])
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(text) == "":
		return cli.Usagef("the text is empty; say what the agent should do")
	case len(text) > messages.MaxFeedback:
		return cli.Usagef("the text is %d bytes, and the limit is %d; shorten it, or give it with --attach",
			len(text), messages.MaxFeedback)
	}
	return o.fleet.Use(cmd.Context(), func(c *client.Client) error {
		return o.reply(cmd.Context(), c, args[0], text)
	})
}

func (o *replyOptions) reply(ctx context.Context, c *client.Client, id, text string) error {
	before, err := c.Show(ctx, id)
	if err != nil {
		return err
	}
	command := messages.Command{Verb: messages.Rework, Task: id, Feedback: text}
	if command.Attachments, err = o.attachments.Upload(ctx, c); err != nil {
		return err
	}
	task, attended, err := attendant{o.Streams, o.workers, o.watcher}.give(ctx, c, command, before)
	switch {
	case err != nil:
		return err
	case attended:
		return o.watcher.Conclude(c, task)
	}
	followsUp := task.ID != before.ID
	if followsUp && !o.JSON {
		o.Out.Printf("%s\n", task.ID)
		o.Err.Printf("Task %s is final, so task %s follows it up.\n", before.ID, task.ID)
	}
	if o.wait {
		return o.watcher.Await(ctx, c, []string{task.ID}, false)
	}
	o.Print(task, func() {
		if !followsUp {
			o.Out.Printf("Task %s %s. `%s` watches it.\n", id, delivered(before.State), o.fleet.Hint("logs -f "+id))
		}
	})
	o.watcher.NoteWaiting()(task)
	return nil
}

// delivered says what a reply did to a task that was in that state.
func delivered(state messages.State) string {
	switch state {
	case messages.Queued:
		return "has that added to its request"
	case messages.Running:
		return "goes on with that, and keeps its work so far"
	case messages.Asked:
		return "has its answer, and goes on"
	default:
		return "is back with the agent"
	}
}
