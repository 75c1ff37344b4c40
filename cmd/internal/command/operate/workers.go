package operate

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type workersOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

// Workers returns `muster workers`.
func Workers(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &workersOptions{Streams: streams, fleet: fleet}
	return o.fleet.Command(&cobra.Command{
		Use:   "workers",
		Short: "List the workers, with their load, agents, labels and pins",
		Long: `List the workers, with their load, agents, sandbox, labels and pins. If a worker takes no work,
or cannot use an agent or a project, this says why.`,
		Example: `  muster workers
  muster workers --json`,
		Args: cli.Arguments(),
	}, o.run)
}

func (o *workersOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	workers, err := c.Workers(ctx)
	if err != nil {
		return err
	}
	o.Print(append([]messages.Worker{}, workers...), func() {
		if len(workers) == 0 {
			o.Err.Printf("There are no workers; %s.\n", o.fleet.HowToAddWorker())
			return
		}
		o.Out.Workers(workers)
	})
	return nil
}
