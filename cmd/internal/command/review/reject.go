package review

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type rejectOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	command messages.Command
}

// Reject returns `muster reject`.
func Reject(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &rejectOptions{Streams: streams, fleet: fleet}
	o.command.Verb = messages.Reject
	cmd := &cobra.Command{
		Use:   "reject ID...",
		Short: "Turn a task's change down, which uses one of its two attempts",
		Long: `Turn a task's change down. That uses one attempt, as a failed check does. After two, the same
text in the same project is refused until it is reworded or sent with --retry.
A publication is withdrawn, unless its push has begun.`,
		Example: `  muster reject 42 43
  muster reject 42 --infra`,
		Args: cli.Arguments("ID..."),
	}
	cmd.Flags().BoolVar(&o.command.Infra, "infra", false, "the machine was at fault, not the agent: use no attempt")
	cmd.Flags().BoolVar(&o.command.Keep, "keep", false,
		"accept the hooks and settings that git-changed names as your own, which lifts the hold on that clone")
	forceCloseFlag(cmd, &o.command.Force)
	treeFlag(cmd, &o.command.Tree)
	return o.fleet.Command(cmd, o.run)
}

func (o *rejectOptions) run(ctx context.Context, c *client.Client, args []string) error {
	return closeTasks(ctx, c, o.Streams, about(o.command, args))
}
