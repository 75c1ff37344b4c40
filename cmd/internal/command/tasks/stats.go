package tasks

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy/stats"
)

type statsOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	since   time.Time
	project string
}

// Stats returns `muster stats`.
func Stats(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &statsOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Show how often each preset ends green and is approved, and what that costs",
		Long: `Show how each preset has fared on each project. A task counts under the preset that it began
with. Tasks that are under way, wait for an answer, only gave one or never reached an agent are
left out.

  GREEN AT FIRST  the first change that was checked passed, and needs no force
  GREEN AT LAST   the same, after mends, stronger presets and replies; amendments do not count
  APPROVED        a person approved the change
  COST            all runs and reviews; "at least" if the cost of one is unknown
  PER APPROVED    that cost, divided by the approved changes`,
		Example: `  muster stats
  muster stats --since 7d --project api --json`,
		Args: cli.Arguments(),
	}
	cli.SinceFlag(cmd, &o.since, "only tasks submitted since `WHEN`")
	cmd.Flags().StringVar(&o.project, "project", "", "only tasks of the project with this `NAME`")
	return o.fleet.Command(cmd, o.run)
}

func (o *statsOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	rows, err := stats.Since(c.List(ctx, messages.ListQuery{All: true, Project: o.project}), o.since)
	if err != nil {
		return err
	}
	o.Print(rows, func() {
		if len(rows) == 0 {
			o.Err.Printf("No task has got far enough to count. `%s` lists them all.\n", o.fleet.Hint("ls --all"))
		} else {
			o.Out.Stats(rows)
		}
	})
	return nil
}
