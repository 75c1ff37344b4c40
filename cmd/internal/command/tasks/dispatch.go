package tasks

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/lead/source"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/messages/todo"
)

type dispatchOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers
	watcher *watch.Watcher

	flags   submitFlags
	dryRun  bool
	targets []todo.Target
}

// Dispatch returns `muster dispatch`.
func Dispatch(
	streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers, watcher *watch.Watcher,
) *cobra.Command {
	o := &dispatchOptions{Streams: streams, fleet: fleet, workers: workers, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "dispatch TARGET...",
		Short: "Make one batch of tasks from TODO.md, issues, failing CI and outdated dependencies",
		Long: `Make one batch of tasks, and print their ids. TODO.md is read from the project's branch on the remote.

  PROJECT        its top open item that is not in flight
  PROJECT:LINE   the item on that line
  PROJECT:high   the open items under that heading: critical, high, medium or low
  PROJECT:all    every open item
  PROJECT:#TAG   the open items with that tag
  PROJECT:gh:N   the forge's issue N, as it stands
  PROJECT:ci     the workflows that fail, with their logs
  PROJECT:deps   update what is outdated`,
		Example: `  muster dispatch api
  muster dispatch api:critical web:#a11y --dry-run
  muster dispatch api:ci web:deps --batch-budget 15 --wait`,
		Args: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				target, err := todo.ParseTarget(arg)
				if err != nil {
					return err
				}
				o.targets = append(o.targets, target)
			}
			o.flags.batch.together()
			return cmp.Or(cli.Arguments("TARGET...")(cmd, args), o.flags.complete(&messages.Submission{Text: "any"}))
		},
	}
	for _, field := range textFields(&o.flags.fields) {
		if slices.Contains([]string{"agent", "model", "preset", "priority", "target-worker"}, field.flag) {
			cmd.Flags().StringVar(field.value, field.flag, "", field.usage)
		}
	}
	o.flags.batch.add(cmd)
	cmd.Flags().BoolVar(&o.flags.wait, "wait", false, "wait for the results, print them, and exit as run does")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "print what would be dispatched, and submit nothing")
	cmd.MarkFlagsMutuallyExclusive("wait", "dry-run")
	return o.fleet.Command(o.workers.SandboxFlag(cmd), o.run)
}

func (o *dispatchOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	picked, err := o.pick(ctx, c)
	if err != nil {
		return err
	}
	for _, note := range picked.Notes {
		o.Err.Printf("%s\n", note)
	}
	for _, problem := range picked.Problems {
		o.Err.Block("", "muster: "+problem.Error())
	}
	err = o.dispatch(ctx, c, picked.Picks)
	if err == nil && len(picked.Problems) > 0 {
		return cli.ErrFailed
	}
	return err
}

// pick has the projects read, and turns the targets into tasks to be.
func (o *dispatchOptions) pick(ctx context.Context, c *client.Client) (*source.Result, error) {
	var projects []string
	for _, t := range o.targets {
		projects = append(projects, t.Project)
	}
	if _, err := knownProjects(ctx, c, projects); err != nil {
		return nil, err
	}
	done := o.Err.Busy("Reading the projects")
	readings, err := readProjects(ctx, c, o.workers, source.Needs(o.targets))
	done()
	if err != nil {
		return nil, err
	}
	return source.Select(ctx, c, source.Request{Targets: o.targets, Readings: readings, Complete: o.flags.complete})
}

func (o *dispatchOptions) dispatch(ctx context.Context, c *client.Client, picks []source.Pick) error {
	table, submissions := display.NewTable("TARGET", "AGENT", "MODEL", "BRANCH", "TASK"), []messages.Submission{}
	for _, p := range picks {
		table.Row(p.Target, cmp.Or(p.Agent, "any"), cmp.Or(p.Model, "-"), p.Branch, p.Title())
		submissions = append(submissions, p.Submission)
	}
	switch {
	case len(picks) == 0:
		o.Print([]source.Pick{}, func() {})
		return nil
	case o.dryRun:
		o.Print(picks, func() { o.Out.Table(table) })
		return nil
	case !o.JSON:
		o.Err.Table(table)
	}
	return sender{o.Streams, o.fleet, o.watcher}.send(ctx, c, submissions, true, o.flags.wait)
}
