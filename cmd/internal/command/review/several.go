package review

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// batchFlag adds --batch, which stands in for the command's ids.
func batchFlag(cmd *cobra.Command, batch *string, usage string) {
	cmd.Flags().StringVar(batch, "batch", "", usage)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *batch == "" {
			return cli.Arguments("ID...")(cmd, args)
		} else if len(args) > 0 {
			return errors.New("give ids or --batch, not both")
		}
		return nil
	}
}

// about returns the command for the tasks with those ids.
func about(command messages.Command, ids []string) messages.Command {
	if len(ids) == 1 {
		command.Task = ids[0]
	} else {
		command.Tasks = ids
	}
	return command
}

// A tally is what came of a command about one task or several.
type tally struct {
	list     bool             // the command could be about several, so its JSON is a list
	tasks    []*messages.Task // on which it had its effect
	failures []error
}

// decide sends a command, and tells of the tasks of a batch that it skipped.
func decide(ctx context.Context, c *client.Client, streams *cli.Streams, command messages.Command) (tally, error) {
	effect, err := c.Do(ctx, command)
	if err != nil || command.Task != "" {
		return tally{tasks: []*messages.Task{effect.Task}}, err
	}
	t := tally{list: true}
	var ids []string
	for _, d := range effect.Decided {
		switch {
		case d.Refusal != "":
			t.failures = append(t.failures, errors.New(d.Refusal))
		case d.Skipped != "":
			streams.Err.Printf("Task %s is left as it is: %s.\n", d.Task, d.Skipped)
		default:
			ids = append(ids, d.Task)
		}
	}
	switch {
	case command.Batch == "":
	case len(ids) == messages.MaxDecided:
		streams.Err.Printf("One command takes %s. Repeat it for any others.\n", display.Count(len(ids), "task"))
	case len(ids)+len(t.failures) == 0:
		streams.Err.Printf("The batch %s has nothing to %s.\n", command.Batch, command.Verb)
	}
	t.tasks, err = c.ShowAll(ctx, ids)
	return t, err
}

// report prints the tasks as JSON, or else tells of each. It returns the failures.
func (t tally) report(streams *cli.Streams, tell func(*messages.Task)) error {
	var result any = t.tasks
	if !t.list {
		result = t.tasks[0]
	}
	streams.Print(result, func() {
		for _, task := range t.tasks {
			tell(task)
		}
	})
	if len(t.failures) == 1 {
		return t.failures[0]
	}
	return errors.Join(t.failures...)
}
