package tasks

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type logsOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	watcher *watch.Watcher

	follow bool
}

// Logs returns `muster logs`.
func Logs(streams *cli.Streams, fleet *connect.Fleet, watcher *watch.Watcher) *cobra.Command {
	o := &logsOptions{Streams: streams, fleet: fleet, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print what setup, the agent and the check wrote, for every run, recheck and review of a task",
		Long: `Print what setup, the agent and the check wrote, for every run of a task. The latest 32 reviews,
comparisons and rechecks are there too. While several candidates work, each line starts with its
run and its candidate.`,
		Example: `  muster logs 42
  muster logs -f 42`,
		Args: cli.Arguments("ID"),
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "keep printing until the task stops")
	return o.fleet.Command(cmd, o.run)
}

func (o *logsOptions) run(ctx context.Context, c *client.Client, args []string) error {
	open := watch.PrintTo(o.Out, "")
	if o.JSON {
		open = o.printJSON
	}
	log := watch.NewLogCopier(c, open)
	task, err := c.Show(ctx, args[0])
	switch {
	case err != nil:
		return err
	case o.follow:
		task, err = o.watcher.Follow(ctx, log, task.ID)
	default:
		err = log.CatchUp(ctx, task)
	}
	if err == nil && task.Runs == 0 {
		o.Err.Printf("Task %s has had no run. `%s` says why.\n", task.ID, o.fleet.Hint("show "+task.ID))
	}
	return cmp.Or(err, log.Close())
}

func (o *logsOptions) printJSON(task *messages.Task, log messages.Log) io.WriteCloser {
	type entry struct {
		Run       int               `json:"run"`
		Check     int               `json:"check,omitempty"` // the number of a step that ran alone, after that run
		Kind      messages.StepKind `json:"kind"`
		Candidate string            `json:"candidate,omitempty"`
		Task      string            `json:"task"`
		Text      string            `json:"text"`
		Worker    string            `json:"worker"`
	}
	return o.Out.Lines(func(p *display.Printer, line string) {
		p.JSON(entry{log.Run, log.Check, log.Kind, log.Candidate, task.ID, line, log.Worker})
	})
}
