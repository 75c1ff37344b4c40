package command

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

const (
	// completionPatience keeps a shell usable while the fleet is out of reach.
	completionPatience = 3 * time.Second
	maxCompletions     = 200
)

// decisions are the commands that take only a task which has the action of their name.
var decisions = []messages.Verb{
	messages.Approve, messages.Publish, messages.Rework, messages.CheckAgain, messages.Pick, messages.Amend,
	messages.Reject, messages.Discard, messages.Cancel,
}

// addCompletionCommand adds cobra's command for the scripts, with examples.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a script that completes commands, task ids and worker names"
	completion.Long = completion.Short + ".\nFor bash, it needs the bash-completion package."
	completion.Example = "  source <(muster completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  muster completion " + shell.Name()
	}
}

// A completer answers the shell's questions, asking the fleet where it must.
type completer struct {
	ctx   context.Context
	fleet *connect.Fleet
}

// addCompletions teaches the shell a command's arguments, by their names in its
// usage line, and its flags.
func (o completer) addCompletions(cmd *cobra.Command) {
	workers := o.askFleet(workerNames)
	projects := o.askFleet(func(ctx context.Context, c *client.Client) ([]string, error) { return c.Projects(ctx) })
	byArgument := map[string]cobra.CompletionFunc{
		"ID":      o.askFleet(taskIDs(messages.Verb(cmd.Name()))),
		"WORKER":  workers,
		"PROJECT": projects,
		"TARGET":  projects,
		"ROLE":    oneOf(messages.Roles),
		"FILE":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	for _, sub := range cmd.Commands() {
		o.addCompletions(sub)
	}
	if names := strings.Fields(cmd.Use)[1:]; len(names) > 0 || !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = func(
			cmd *cobra.Command, args []string, typed string,
		) ([]string, cobra.ShellCompDirective) {
			for i, name := range names {
				complete := byArgument[strings.Trim(name, "[].")]
				if complete != nil && (i == len(args) || i < len(args) && strings.Contains(name, "...")) {
					return complete(cmd, args, typed)
				}
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"project": projects, "worker": workers, "target-worker": workers, "run": o.runNumbers,
		"candidates": candidateNames, "attach": byArgument["FILE"],
		"state": oneOf(messages.States), "priority": oneOf(messages.Priorities), "access-tier": oneOf(messages.Tiers),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails if the command has no such flag
	}
}

func oneOf[S ~string](values []S) cobra.CompletionFunc {
	return cobra.FixedCompletions(cli.AsStrings(values), cobra.ShellCompDirectiveNoFileComp)
}

// candidateNames completes the last of a list with the agents and presets of the configuration at hand.
func candidateNames(cmd *cobra.Command, _ []string, typed string) (all []string, _ cobra.ShellCompDirective) {
	names := messages.BuiltinAgents
	path, _ := cmd.Flags().GetString("config") // empty if the command has no such flag
	if cfg, err := cli.LoadConfig(path); err == nil {
		names = slices.AppendSeq(slices.Collect(maps.Keys(cfg.Settings.Presets)), maps.Keys(cfg.Settings.Agents))
	}
	before := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if strings.HasPrefix(before+name, typed) {
			all = append(all, before+name)
		}
	}
	return all, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// A lister asks the fleet for completions.
type lister func(context.Context, *client.Client) ([]string, error)

// askFleet completes from what the fleet knows, and with nothing if it cannot be asked.
func (o completer) askFleet(list lister) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (all []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(o.ctx, completionPatience)
		defer cancel()
		_ = o.fleet.Use(ctx, func(c *client.Client) (err error) {
			all, err = list(ctx, c)
			return err
		})
		all = slices.DeleteFunc(all, func(s string) bool { return !strings.HasPrefix(s, typed) })
		return all, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// taskIDs lists the newest tasks that a command can take.
func taskIDs(verb messages.Verb) lister {
	query, decides := messages.ListQuery{}, slices.Contains(decisions, verb)
	if !decides {
		query.All, query.Limit = verb != messages.Delegate, maxCompletions
	}
	takes := func(t *messages.Task) bool {
		switch verb {
		case "reply":
			return t.State.Final() || t.May(messages.Rework)
		case "checkout":
			return t.Patch != ""
		default:
			return !decides || t.May(verb)
		}
	}
	return func(ctx context.Context, c *client.Client) (ids []string, _ error) {
		for t, err := range c.List(ctx, query) {
			if err != nil || len(ids) == maxCompletions {
				return ids, err
			}
			if takes(t) {
				ids = append(ids, cobra.CompletionWithDesc(t.ID, display.Caption(t)))
			}
		}
		return ids, nil
	}
}

// runNumbers completes --run with the runs that left a change, of the task that is named before it.
func (o completer) runNumbers(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return o.askFleet(func(ctx context.Context, c *client.Client) (runs []string, _ error) {
		if len(args) == 0 {
			return nil, nil
		}
		task, err := c.Show(ctx, args[0])
		if err != nil {
			return nil, err
		}
		for _, run := range task.History {
			if run.Change != nil {
				runs = append(runs, cobra.CompletionWithDesc(strconv.Itoa(run.Number), display.Change(run.Change)))
			}
		}
		return runs, nil
	})(cmd, args, typed)
}

func workerNames(ctx context.Context, c *client.Client) (names []string, err error) {
	workers, err := c.Workers(ctx)
	for _, w := range workers {
		if !w.Own {
			names = append(names, cobra.CompletionWithDesc(w.Name, w.State))
		}
	}
	return names, err
}
