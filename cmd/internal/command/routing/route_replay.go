package routing

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy"
)

type replayOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

func replay(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &replayOptions{Streams: streams, fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:   "replay FILE",
		Short: "List the past tasks that a routing file would have placed differently",
		Long: `List the past tasks that a routing file would have placed differently. Each task meets the
workers and loads that it really met, so one difference does not set off others. If the oldest
events are no longer kept, the replay says so and starts from today's workers and pins.`,
		Example: "  muster route replay candidate.yaml",
		Args:    cli.Arguments("FILE"),
	}, o.run)
}

func (o *replayOptions) run(ctx context.Context, c *client.Client, args []string) error {
	candidate, err := loadRouting(args[0])
	if err != nil {
		return err
	}
	settings, view, err := liveRouting(ctx, c)
	if err != nil {
		return err
	}
	settings.Routing = candidate
	replay, differences := policy.NewReplay(settings, view), []*policy.Difference{}
	err = c.History(ctx, time.Time{}, func(e *messages.Event) error {
		if d := replay.Fold(e); d != nil {
			differences = append(differences, d)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if replay.Partial {
		o.Err.Printf("The oldest events are no longer kept. The replay starts from today's workers and pins, " +
			"with no load or bindings, so it may list tasks that the file would not have moved.\n")
	}
	o.Print(differences, func() { o.printDifferences(differences, replay.Tasks) })
	return nil
}

func (o *replayOptions) printDifferences(differences []*policy.Difference, tasks int) {
	if len(differences) > 0 {
		table := display.NewTable("TASK", "WAS", "WOULD", "RULE", "WHY")
		for _, d := range differences {
			table.Row(d.Task, cmp.Or(strings.Join(d.Was, ","), "waited"),
				cmp.Or(strings.Join(d.Would, ","), "wait"), ruleName(d.Placement), d.Reason)
		}
		o.Out.Table(table)
	}
	o.Out.Printf("%d of %s would have been placed differently.\n", len(differences), display.Count(tasks, "task"))
}
