package tasks

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/messages"
)

// batchFlags say what a command's tasks may spend together, and how many run at once.
type batchFlags struct {
	name     string
	budget   float64
	parallel int
	retry    bool
}

func (f *batchFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "batch", "", "the `NAME` of a batch, whose tasks share a budget")
	cli.DollarsFlag(cmd, &f.budget, "batch-budget",
		"the `USD` that the batch may spend (default: batch_budget, which is 25)")
	cli.CountFlag(cmd, &f.parallel, "max-parallel", "run at most `N` of the batch's tasks at once")
	cmd.Flags().BoolVar(&f.retry, "retry", false, "run it even if the same text has used up its attempts")
}

// together makes the tasks one batch, even if no flag names it.
func (f *batchFlags) together() {
	if f.name == "" {
		f.name = time.Now().UTC().Format("0102-1504-") + strings.ToLower(rand.Text()[:4])
	}
}

// fill sets what s leaves out.
func (f *batchFlags) fill(s *messages.Submission) {
	if f.budget > 0 || f.parallel > 0 {
		f.together()
	}
	s.Batch, s.Retry = cmp.Or(s.Batch, f.name), s.Retry || f.retry
	s.BatchBudget, s.MaxParallel = cmp.Or(s.BatchBudget, f.budget), cmp.Or(s.MaxParallel, f.parallel)
}
