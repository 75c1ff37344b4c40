package main_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

// settles waits until so many tasks are running, ready, and held back for this reason.
func (u *user) settles(running, ready, held int, reason string) {
	u.Helper()
	u.eventually(fmt.Sprintf("%d running, %d ready and %d held for %q", running, ready, held, reason), func() bool {
		count := map[messages.State]int{}
		for _, task := range decode[[]messages.Task](u, u.muster("ls", "--json")) {
			if task.State != messages.Queued || strings.Contains(string(task.Reason), reason) {
				count[task.State]++
			}
		}
		return count[messages.Running] == running && count[messages.Ready] == ready && count[messages.Queued] == held
	})
}

// several submits so many tasks with this word in their text.
func (u *user) several(n int, word string, flags ...string) {
	u.Helper()
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"text": "%s %d"}`+"\n", word, i)
	}
	u.feed(lines.String(), append([]string{"submit", "--file", "-"}, flags...)...).exits(0)
}

func (u *user) budgets() messages.Budgets {
	u.Helper()
	return decode[messages.Budgets](u, u.muster("budget", "--json"))
}

func TestABatchKeepsToItsBudgetAcrossWorkersAndARestart(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	lead := u.serve("lead")
	u.worker("w1")
	u.worker("w2")
	u.several(4, "WAIT", "--batch", "night", "--batch-budget", "12")
	u.settles(2, 0, 2, "batch night")
	lead.signal(syscall.SIGKILL).exits(-1)
	u.serve("lead", "--listen", lead.address())
	equal(u, "what is reserved after a restart", u.budgets().Batches[0].Reserved, 10)

	u.write("go", "")
	u.settles(0, 2, 2, "batch night")
	u.contains(u.muster("budget"), "night", "$12.00", "$8.00", "--batch night --limit")
	u.start("budget", "--batch", "nihgt", "--limit", "13").fails(1, "no batch")
	u.muster("budget", "--batch", "night", "--limit", "$13")
	u.settles(0, 3, 1, "batch night")
	equal(u, "what is spent", u.budgets().Batches[0].Spent, 12)
}

func TestADayKeepsToItsBudgetAndAnUnknownCostCountsInFull(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "limits: {daily_budget: 14}")
	u.eventually("a new day, if this one is nearly over", func() bool { return time.Now().UTC().Day() == time.Now().UTC().Add(time.Minute).Day() })
	lead := u.serve("lead")
	u.worker("w1")
	u.worker("w2")
	u.several(3, "UNPRICED")
	u.settles(0, 2, 1, "daily budget")
	lead.signal(syscall.SIGKILL).exits(-1)
	u.serve("lead", "--listen", lead.address())
	u.contains(u.muster("budget"), "$10.00 ($10.00 unknown)", "--today")
	u.contains(u.start("run", "mend it", "--config", u.path("muster.yaml")).exits(1), "daily budget")
	u.muster("budget", "--today", "15")
	u.settles(0, 3, 0, "")
}

func TestMaxParallelHoldsAcrossWorkers(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	u.serve("up")
	u.worker("w1")
	u.several(3, "WAIT", "--max-parallel", "2")
	u.settles(2, 0, 1, "at most 2")
	u.write("go", "")
	u.settles(0, 3, 0, "")
}

func TestAFileOfTasksMayHaveAnyLineEndsAndItsOwnBatch(t *testing.T) {
	u := newUser(t)
	file := "{\"text\": \"a\"}\r\r{\"text\": \"b\", \"batch\": \"night\", \"max_parallel\": 2.0}\r"
	u.feed(file+"[]", "submit", "--file", "-").fails(2, "line 4", "array")
	u.feed(file, "submit", "--file", "-", "--batch-budget", "0").fails(2, "above zero")
	equal(u, "the ids", u.feed(file, "submit", "--file", "-").exits(0), "1\n2\n")
	equal(u, "how many may run at once", u.budgets().Batches[0].MaxParallel, 2)
}

func TestACampaignIsOneBatchAcrossProjects(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	u.serve("up")
	u.start("submit", "mend it", "--project", "api,wbe").fails(2, "web", "Nothing was submitted")
	tasks := decode[[]messages.Task](u, u.muster("submit", "mend it", "--project", "web, api,web", "--key", "k", "--wait", "--json"))
	equal(u, "the number of tasks", len(tasks), 2)
	equal(u, "the projects", fmt.Sprint(tasks[0].Project, " ", tasks[1].Project), "api web")
	equal(u, "whether they share a batch", tasks[0].Batch != "" && tasks[0].Batch == tasks[1].Batch, true)
	equal(u, "the ids of a repeat", u.muster("submit", "mend it", "--all-projects", "--key", "k"), "1\n2\n")

	u.muster("reject", "1")
	for filter, want := range map[string]string{
		"--state Rejected": "1", "--state ready,rejected": "21", "--project api": "", "--all --project api": "1",
		"--all --search MEND --limit 1": "2", "--worker w9": "",
	} {
		got := ""
		for _, task := range decode[[]messages.Task](u, u.muster(strings.Fields("ls --json "+filter)...)) {
			got += task.ID
		}
		equal(u, "the list for "+filter, got, want)
	}
	u.start("ls", "--state", "redy").fails(2, "ready")
	for line, want := range map[string]string{
		"approve ": "2\tready: mend it\n", "show 1": "1\trejected: mend it\n", "cancel ": "", "rework 2 ": "",
		"delegate 2 h": "home\tclaiming\n", "submit --project w": "web\n",
	} {
		got, _, _ := strings.Cut("\n"+u.muster(strings.Split("__complete "+line, " ")...), "\n:")
		equal(u, "what completes "+line, strings.TrimSpace(got), strings.TrimSpace(want))
	}
}
