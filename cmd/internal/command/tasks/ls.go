package tasks

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy"
)

type lsOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	query messages.ListQuery
}

// Ls returns `muster ls`.
func Ls(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &lsOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "ls",
		Short: "List the tasks that wait, run, or need an answer or a decision, newest first",
		Example: `  muster ls
  muster ls --state ready,failed --project api
  muster ls --all --search login --limit 5 --json`,
		Args: cli.Arguments(),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.query.All, "all", "a", false, "list finished tasks too")
	flags.Func("state", "only tasks in these `STATES`, such as ready,failed", func(text string) error {
		for _, name := range cli.CommaList(strings.ToLower(text)) {
			state := messages.State(name)
			if !slices.Contains(messages.States, state) {
				return policy.Unknown("state", name, cli.AsStrings(messages.States))
			}
			o.query.States = append(o.query.States, state)
		}
		return nil
	})
	flags.StringVar(&o.query.Project, "project", "", "only tasks of the project with this `NAME`")
	flags.StringVar(&o.query.Worker, "worker", "", "only tasks on this `WORKER`")
	flags.StringVar(&o.query.Search, "search", "",
		"only tasks with this `TEXT` in their request, in any letter case, or with this id")
	cli.CountFlag(cmd, &o.query.Limit, "limit", "list at most `N` tasks")
	return o.fleet.Command(cmd, o.run)
}

func (o *lsOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	tasks, err := c.ListAll(ctx, o.query)
	if err != nil {
		return err
	}
	o.Print(tasks, func() {
		switch {
		case len(tasks) > 0:
			o.Out.Tasks(tasks)
		case !reflect.DeepEqual(o.query, messages.ListQuery{All: o.query.All, Limit: o.query.Limit}):
			o.Err.Printf("No task matches. `%s` lists them all, finished ones too.\n", o.fleet.Hint("ls --all"))
		case o.query.All:
			o.Err.Printf("There are no tasks. Start one with `%s`.\n", o.fleet.Hint(`run "TEXT"`))
		default:
			o.Err.Printf("No task is open. `%s` lists finished ones too.\n", o.fleet.Hint("ls --all"))
		}
	})
	return nil
}
