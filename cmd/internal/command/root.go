// Package command puts muster's commands together. Each is one file in a group's
// package, with options that hold its flags and what it depends on.
package command

import (
	"cmp"
	"errors"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/command/operate"
	"github.com/muster/muster/cmd/internal/command/review"
	"github.com/muster/muster/cmd/internal/command/routing"
	"github.com/muster/muster/cmd/internal/command/start"
	"github.com/muster/muster/cmd/internal/command/tasks"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/watch"
)

// A group is a section of the help.
type group struct {
	title    string
	commands []*cobra.Command
}

// groups lists every command, in the order of the help, and gives each what it depends on.
func groups(streams *cli.Streams, fleet *connect.Fleet) []group {
	workers, watcher := host.NewWorkers(streams, fleet), watch.New(streams, fleet)
	return []group{
		{"Start here:", []*cobra.Command{
			start.Demo(streams, fleet, workers),
			start.Run(streams, fleet, workers, watcher),
			start.Init(streams, fleet),
			start.Doctor(streams, fleet, workers),
		}},
		{"Tasks:", []*cobra.Command{
			tasks.Submit(streams, fleet, watcher),
			tasks.Dispatch(streams, fleet, workers, watcher),
			tasks.Preflight(streams, fleet, workers),
			tasks.Ls(streams, fleet),
			tasks.Show(fleet, watcher),
			tasks.Diff(streams, fleet),
			tasks.Logs(streams, fleet, watcher),
			review.Reply(streams, fleet, workers, watcher),
			tasks.Cancel(streams, fleet),
			tasks.Budget(streams, fleet),
			tasks.Stats(streams, fleet),
		}},
		{"Review:", []*cobra.Command{
			review.Review(streams, fleet, workers, watcher),
			review.Dashboard(streams, fleet),
			review.Approve(streams, fleet, workers, watcher),
			review.Publish(streams, fleet, workers, watcher),
			review.Rework(streams, fleet, workers, watcher),
			review.Recheck(streams, fleet, workers, watcher),
			review.Pick(streams, fleet, workers, watcher),
			review.Checkout(streams, fleet),
			review.Amend(streams, fleet, workers, watcher),
			review.Reject(streams, fleet),
			review.Discard(streams, fleet),
		}},
		{"The fleet:", []*cobra.Command{
			operate.Up(streams, fleet, workers),
			operate.Lead(streams, fleet),
			operate.Worker(streams, fleet, workers),
			operate.Bridge(streams, fleet),
			operate.Creds(streams, fleet),
			operate.Workers(streams, fleet),
			operate.Drain(fleet),
			operate.Tail(streams, fleet),
			operate.Backup(streams, fleet),
			operate.Restore(streams, fleet),
			operate.Bench(streams, fleet),
		}},
		{"Routing:", []*cobra.Command{
			routing.Route(streams, fleet),
			routing.Pause(fleet),
			routing.Resume(fleet),
			routing.Pin(fleet),
			routing.Unpin(fleet),
			routing.Delegate(fleet),
		}},
	}
}

// Execute runs one command line and returns the exit code.
func Execute(streams *cli.Streams, args []string) int {
	root, parsed := newRoot(streams), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(streams.Stop)
	if err != nil && !parsed {
		err = cli.Usagef("%w\nSee `%s --help`.", err, cmd.CommandPath())
	}
	return streams.Exit(cmp.Or(err, streams.Out.Err()))
}

// newRoot returns the command that holds all the others.
func newRoot(streams *cli.Streams) *cobra.Command {
	fleet := connect.New(streams)
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "muster",
		Short: "Run coding agents on a fleet, and get back checked changes",
		Example: `  muster demo
  muster run "fix the failing test"
  muster up`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&fleet.Data, "data", "",
		"keep state in `DIR` (default: $MUSTER_DATA, else $XDG_STATE_HOME/muster, else ~/.local/state/muster)")
	for _, group := range groups(streams, fleet) {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			completer{streams.Stop, fleet}.addCompletions(cmd)
			root.AddCommand(cmd)
		}
	}
	root.SetFlagErrorFunc(adviseDash)
	root.SetOut(streams.Out.Raw())
	root.SetErr(streams.Err.Raw())
	addCompletionCommand(root)
	return root
}

// adviseDash helps with an argument that was read as short flags, as a Telegram chat id or a list item is.
func adviseDash(_ *cobra.Command, err error) error {
	var unknown interface{ GetSpecifiedShortnames() string }
	if errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() != "" {
		return cli.WithAdvice(err, "If that is an argument, give the flags first and put -- before it.")
	}
	return err
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
