package tasks

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/lead/source"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type preflightOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
}

// Preflight returns `muster preflight`.
func Preflight(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers) *cobra.Command {
	o := &preflightOptions{Streams: streams, fleet: fleet, workers: workers}
	return o.fleet.Command(o.workers.SandboxFlag(&cobra.Command{
		Use:   "preflight [PROJECT...]",
		Short: "Run each project's check on its branch, before an agent is paid",
		Long: `Run setup and the check on each project's branch, as a task would, before any agent is paid. It
always measures afresh, and later tasks on that commit reuse the result. If a check fails or
cannot run, this prints the end of its output and exits 1.`,
		Example: `  muster preflight
  muster preflight api web --json`,
	}), o.run)
}

func (o *preflightOptions) run(ctx context.Context, c *client.Client, names []string) error {
	projects, err := knownProjects(ctx, c, names)
	if err != nil {
		return err
	}
	var needs []source.Need
	for _, project := range slices.Compact(slices.Sorted(slices.Values(projects))) {
		needs = append(needs, source.Need{Kind: messages.StepPreflight, Project: project})
	}
	done := o.Err.Busy("Checking " + display.Count(len(needs), "project"))
	results, err := readProjects(ctx, c, o.workers, needs)
	done()
	if err != nil {
		return err
	}
	var checks []display.Preflight
	for _, need := range needs {
		result := results[need]
		check := display.Preflight{Project: need.Project, Commit: result.Commit, Error: result.Error}
		check.Status = messages.CheckFailed
		if result.Check != nil {
			check.Check = *result.Check
		}
		if check.Status != messages.Passed && check.Status != messages.NoCheck {
			err = cli.ErrFailed
		}
		checks = append(checks, check)
	}
	o.Print(checks, func() { o.Out.Preflights(checks) })
	return err
}
