package tasks

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type budgetOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	raise      messages.Raise
	batchGiven bool
}

// Budget returns `muster budget`.
func Budget(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &budgetOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "budget",
		Short: "Show what today and each batch have spent, or raise a limit",
		Long: `Show what today (in UTC) and the latest batches have spent, and what waits for money. With
--today, or --batch and --limit, first set that limit; the tasks that then fit start at once.
A task in no batch has a budget of its own, named task:ID.`,
		Example: `  muster budget
  muster budget --today 150
  muster budget --batch nightly --limit 60`,
		Args: cli.Arguments(),
	}
	cli.DollarsFlag(cmd, &o.raise.USD, "today", "set today's limit to so many `USD`")
	cmd.Flags().Func("batch", "the `NAME` of the batch whose limit is set", func(name string) error {
		o.raise.Batch, o.batchGiven = name, true
		return nil
	})
	cli.DollarsFlag(cmd, &o.raise.USD, "limit", "set that batch's limit to so many `USD`")
	cmd.MarkFlagsRequiredTogether("batch", "limit")
	cmd.MarkFlagsMutuallyExclusive("today", "batch")
	return o.fleet.Command(cmd, o.run)
}

func (o *budgetOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	if o.batchGiven && o.raise.Batch == "" { // it would stand for today
		return cli.Usagef("--batch needs a name; `muster budget` lists them")
	}
	if o.raise.USD > 0 {
		if _, err := c.Do(ctx, messages.Command{Verb: messages.SetBudget, Raise: &o.raise}); err != nil {
			return err
		}
	}
	budgets, err := c.Budgets(ctx)
	if err != nil {
		return err
	}
	o.Print(budgets, func() {
		o.Out.Budgets(budgets)
		o.Next(o.raises(budgets)...)
	})
	return nil
}

// raises suggests how to raise the limits that have no room for a task that waits.
func (o *budgetOptions) raises(b messages.Budgets) (next []cli.Suggestion) {
	full := func(budget messages.Budget) bool {
		return budget.Held > 0 && budget.Limit != nil && budget.Spent+budget.Reserved+b.RunBudget > *budget.Limit
	}
	if full(b.Today) {
		next = append(next, o.fleet.Suggest("budget --today USD", "raise today's limit"))
	}
	if i := slices.IndexFunc(b.Batches, full); i >= 0 {
		next = append(next,
			o.fleet.Suggest("budget --batch "+cli.Quote(b.Batches[i].Name)+" --limit USD", "raise that batch's limit"))
	}
	return next
}
