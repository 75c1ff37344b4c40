// Package routing holds the commands that steer tasks to workers, and that explain where they go.
package routing

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy"
)

// Route returns `muster route`.
func Route(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "route",
		Short:   "Check a routing file, explain its decisions, or try it on past tasks",
		Example: "  muster route check routing.json\n  muster route explain --workers w1,w2 < tasks.jsonl",
		Args:    cli.Arguments(),
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("route needs check, explain or replay\nSee `muster route --help`.")
		},
	}
	cmd.AddCommand(check(streams), explain(streams, fleet), replay(streams, fleet))
	return cmd
}

func loadRouting(path string) (policy.Routing, error) {
	routing, err := config.LoadRouting(path, config.Options{})
	if err != nil {
		return routing, cli.Usage(err)
	}
	return routing, nil
}

// liveRouting returns what the fleet's next decision depends on.
func liveRouting(ctx context.Context, c *client.Client) (*policy.Settings, *policy.View, error) {
	view := &policy.View{Memory: policy.NewMemory()}
	if err := c.Routing(ctx, view); err != nil {
		return nil, nil, err
	}
	return config.Restore(view, config.Options{}), view, nil
}
