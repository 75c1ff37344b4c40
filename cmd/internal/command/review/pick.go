package review

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type pickOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	runNumber int
}

// Pick returns `muster pick`.
func Pick(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &pickOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "pick ID --run N",
		Short: "Make the change of an earlier run the task's current one",
		Long: `Make the change that one run left the task's current one, with its verdict and flags. An approval
of another change is void. A change that has no verdict of the project's present check gets one.
muster show lists each run's change, and muster diff --run prints it.`,
		Example: `  muster diff 42 --run 1
  muster pick 42 --run 1`,
		Args: cli.Arguments("ID"),
	}
	cli.CountFlag(cmd, &o.runNumber, "run", "take the change that run `N` left")
	_ = cmd.MarkFlagRequired("run") // fails only if there is no such flag
	return o.fleet.Command(o.workers.SandboxFlag(cmd), o.run)
}

func (o *pickOptions) run(ctx context.Context, c *client.Client, args []string) error {
	command := messages.Command{Verb: messages.Pick, Task: args[0], Run: o.runNumber}
	task, attended, err := attendant{o.Streams, o.workers, o.watcher}.start(ctx, c, command)
	if err != nil {
		return err
	}
	if attended {
		o.Err.Printf("\n")
	}
	return o.watcher.Report(ctx, c, task)
}
