package operate

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type tailOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	since time.Time
}

// Tail returns `muster tail`.
func Tail(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &tailOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print the fleet's events as they happen, until Ctrl-C",
		Long: `Print the fleet's events as they happen, until Ctrl-C. Only --json has the routine ones with
which open pull requests are followed.`,
		Example: `  muster tail
  muster tail --since 2h
  muster tail --since "2026-03-01 09:00" --json`,
		Args: cli.Arguments(),
	}
	cli.SinceFlag(cmd, &o.since, "first replay the events since `WHEN`")
	return o.fleet.Command(cmd, o.run)
}

func (o *tailOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	err := c.Tail(ctx, o.since, func(e *messages.Event) error {
		if o.JSON {
			o.Out.JSON(e)
		} else if !display.Routine(e) {
			o.Out.Event(e)
		}
		return o.Out.Err()
	})
	if errors.Is(err, context.Canceled) {
		return nil // Ctrl-C is how a tail ends
	}
	return err
}
