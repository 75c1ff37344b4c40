package start

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type runOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	flags runFlags
}

// Run returns `muster run`.
func Run(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &runOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "run TEXT|-",
		Short: "Run one task on your repository, start to finish, with nothing set up",
		Long: `Run one task, start to finish, with no server to set up. The agent starts from your checked-out
commit, in a worktree of its own. Your files, index and refs are not touched, and uncommitted
edits are not seen. muster then checks the change, and prints the result.

If muster.yaml has a project for this checkout or its origin, that project's settings apply.
Every agent runs on this machine: one that is not on PATH gives way to its preset's fallback,
and without one nothing starts. A missing reviewer is left out, with a note.

If the agent asks a question, answer it on the terminal. With an empty answer, --json or no
terminal, the task waits for muster reply and this exits 1. Ctrl-C cancels the task and keeps
its work. Ctrl-Z loses nothing. If the command is killed, its task fails.`,
		Example: `  muster run "fix the failing test"
  muster run "add a --quiet flag" --agent codex --verify "make lint test"
  muster run "match this design" --attach mock.png --candidates claude,codex
  muster run "format it" --exec "gofmt -w ." --repo ~/src/api
  muster run - < issue.md`,
		Args: cli.Arguments("TEXT"),
		RunE: o.run,
	}
	o.flags.add(cmd)
	o.fleet.Flags(cmd)
	o.workers.NeedsSandbox(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, args []string) error {
	submission, err := o.ownSubmission(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	return o.fleet.Use(cmd.Context(), func(c *client.Client) error { return o.runTask(cmd.Context(), c, submission) })
}

// runTask brings a worker for one task, and reports on that task.
func (o *runOptions) runTask(ctx context.Context, c *client.Client, s *messages.Submission) error {
	if id := c.Identity(); id.Role != messages.RoleOperator {
		return cli.Usagef("run needs an operator's URL, and this is that of %s %s; "+
			"use `muster submit`, or unset MUSTER_URL to run here alone", id.Role, id.Name)
	}
	if _, err := c.Status(ctx); err != nil { // a worker would wait for a lead without end
		return err
	}
	var err error
	if s.Attachments, err = o.flags.attachments.Upload(ctx, c); err != nil {
		return err
	}
	var task *messages.Task
	err = o.workers.Bring(ctx, c, func(ctx context.Context, own string) error {
		s.Own.Worker = own
		id, err := o.start(c, s)
		if err == nil {
			task, err = o.watcher.Attend(ctx, c, &messages.Task{ID: id}, own)
		}
		return err
	})
	if err != nil {
		return err
	}
	return o.watcher.Conclude(c, task)
}

// start submits the task of `muster run`, and returns its id. It goes on after
// a first Ctrl-C: a task that may be stored needs its id, to be cancelled.
func (o *runOptions) start(c *client.Client, s *messages.Submission) (string, error) {
	ticket, err := c.Submit(o.Hurry, *s)
	if err != nil {
		return "", err
	}
	ids, err := c.IDs(o.Hurry, []client.Ticket{ticket})
	if err != nil {
		return "", err
	}
	id, plan := ids[0], s.Own.Plan
	who := plan.Agent.Name + " works"
	if len(s.Candidates) > 1 {
		who = "the candidates " + strings.Join(s.Candidates, ", ") + " work"
	}
	o.Err.Printf("%s %s on %s", display.Bold.Of("Task "+id+":"), who, plan.Project.Name)
	if plan.Project.Commit != "" {
		o.Err.Printf(" at %.10s", plan.Project.Commit)
	}
	o.Err.Printf(". Ctrl-C cancels.\n")
	return id, nil
}
