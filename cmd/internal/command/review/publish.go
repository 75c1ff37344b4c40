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

type publishOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	batch string
}

// Publish returns `muster publish`.
func Publish(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher) *cobra.Command {
	o := &publishOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "publish ID...",
		Short: "Make an approved change a branch, a push or a pull request",
		Long: `Publish an approved change as one commit, in the way that its project's publish setting says.
A task of muster run becomes a branch in its repository. This is safe to repeat, and returns when
it is done. While the lead waits, as for a remote that is away, this waits too and says why. It
exits 1 if the publication fails or is withdrawn.`,
		Example: `  muster publish 42 43
  muster publish --batch nightly`,
	}
	batchFlag(cmd, &o.batch, "publish each approved task of the batch of this `NAME`")
	return o.fleet.Command(o.workers.SandboxFlag(cmd), o.run)
}

func (o *publishOptions) run(ctx context.Context, c *client.Client, args []string) error {
	command := about(messages.Command{Verb: messages.Publish, Batch: o.batch}, args)
	return publisher{o.Streams, o.fleet, o.workers, o.watcher}.publish(ctx, c, command)
}
