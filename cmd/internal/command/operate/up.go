package operate

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker"
)

type upOptions struct {
	lead leadOptions
	home workerOptions
}

// Up returns `muster up`.
func Up(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers) *cobra.Command {
	o := &upOptions{
		lead: leadOptions{Streams: streams, fleet: fleet},
		home: workerOptions{Streams: streams, fleet: fleet, workers: workers},
	}
	o.home.worker = worker.Options{Name: messages.HomeWorker, Home: true}
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a whole fleet here: the server, the lead and the home worker",
		Long: `Run a whole fleet in one process: the NATS server, the lead, the dashboard and a worker named
home. With --json, it prints its addresses once the fleet can be used.

After Ctrl-C or SIGTERM it takes no new task, and runs get --grace to finish. Then, or at a
second Ctrl-C, their work is stored for a later run. A third Ctrl-C ends the process at once.`,
		Example: `  muster up
  muster up --config muster.yaml --slots 4`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	o.lead.addFlags(cmd)
	cmd.Flag("http").Usage += " (default " + usualHTTP + ", or a free port if that is taken)"
	workers.NeedsSandbox(cmd)
	o.home.addFlags(cmd)
	return cmd
}

func (o *upOptions) run(cmd *cobra.Command, _ []string) error {
	if err := o.home.checkFlags(); err != nil {
		return err
	}
	server, err := listenUsualHTTP(o.lead.Streams, o.lead.http)
	if err != nil {
		return err
	}
	home := &o.home.worker
	home.Private = []string{o.lead.key, config.Find(o.lead.config)} // a repository's URL may hold a password
	home.Taken = server.Worker(home.Slots).Taken
	return o.lead.lead(cmd.Context(), server, func(ctx context.Context, at addresses) error {
		err := o.home.work(ctx, func() { o.lead.announce(at, "muster is up") })
		if err == nil {
			<-ctx.Done() // the fleet outlasts a drain of its home
		}
		return err
	})
}
