package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/messages/todo"
)

func dispatchCommand(a *app) *cobra.Command {
	var (
		f       submitFlags
		dryRun  bool
		targets []todo.Target
	)
	cmd := &cobra.Command{
		Use:   "dispatch TARGET...",
		Short: "Make one batch of tasks from TODO.md, failing CI and outdated dependencies",
		Long: `Make one batch of tasks, and print their ids. TODO.md is read from the project's branch on the remote.

  PROJECT        its top open item that is not in flight
  PROJECT:LINE   the item on that line
  PROJECT:high   the open items under that heading: critical, high, medium or low
  PROJECT:#TAG   the open items with that tag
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
				targets = append(targets, target)
			}
			f.batch.together()
			return cmp.Or(arguments("TARGET...")(cmd, args), f.complete(&messages.Submission{Text: "any"}))
		},
	}
	for _, field := range textFields {
		if slices.Contains([]string{"agent", "model", "preset", "priority", "target-worker"}, field.flag) {
			cmd.Flags().StringVar(field.of(&f.fields), field.flag, "", field.usage)
		}
	}
	f.batch.add(cmd)
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait for the results, print them, and exit as run does")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print what would be dispatched, and submit nothing")
	cmd.MarkFlagsMutuallyExclusive("wait", "dry-run")
	return a.onFleet(a.sandboxFlag(cmd), func(ctx context.Context, c *client.Client, _ []string) error {
		p := picker{app: a, client: c, flags: &f}
		if err := p.pickAll(ctx, targets); err != nil {
			return err
		}
		for _, problem := range p.problems {
			a.err.Block("", "muster: "+problem.Error())
		}
		err := a.dispatch(ctx, c, p.picks, dryRun, f.wait)
		if err == nil && len(p.problems) > 0 {
			return errFailed
		}
		return err
	})
}

func (a *app) dispatch(ctx context.Context, c *client.Client, picks []pick, dryRun, wait bool) error {
	table, submissions := display.NewTable("TARGET", "AGENT", "MODEL", "BRANCH", "TASK"), []messages.Submission{}
	for _, p := range picks {
		table.Row(p.Target, cmp.Or(p.Agent, "any"), cmp.Or(p.Model, "-"), p.Branch, p.title())
		submissions = append(submissions, p.submission)
	}
	switch {
	case len(picks) == 0:
		a.print([]pick{}, func() {})
		return nil
	case dryRun:
		a.print(picks, func() { a.out.Table(table) })
		return nil
	case !a.json:
		a.err.Table(table)
	}
	return a.send(ctx, c, submissions, true, wait)
}

// A pick is a task to be, as --dry-run prints it.
type pick struct {
	Target string `json:"target"` // names this one alone
	messages.Choice
	Text string         `json:"text"`
	Item *messages.Item `json:"item,omitempty"`

	submission messages.Submission
}

func (p pick) title() string {
	title, _, _ := strings.Cut(p.Text, "\n")
	return fmt.Sprintf("%.120s", title)
}
