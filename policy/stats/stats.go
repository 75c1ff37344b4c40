// Package stats sums up how tasks fared under each preset, so that a team can choose its ladder. It is pure.
package stats

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
)

// A Row sums up the tasks of one project that began in the same way.
type Row struct {
	Project    string   `json:"project"`
	Preset     string   `json:"preset,omitempty"`
	Candidates []string `json:"candidates,omitempty"` // sorted
	Agent      string   `json:"agent,omitempty"`      // for tasks with neither

	Tasks        int `json:"tasks"`
	GreenAtFirst int `json:"green_at_first"` // by the first change that was checked; of candidates, the winner's
	GreenAtLast  int `json:"green_at_last"`  // by the agents' last word, which a person's amendment is not
	Approved     int `json:"approved"`

	CostUSD      float64 `json:"cost_usd"`      // all that is known, also of the tasks that were not approved
	UnknownCosts int     `json:"unknown_costs"` // tasks that cost more than is known
	// CostPerApproved is CostUSD for each approved change, or nil if there is none.
	CostPerApproved *float64 `json:"cost_per_approved_usd"`
}

// A Table gathers rows. Its zero value is empty and ready for use.
type Table struct{ rows map[key]*Row }

type key struct{ project, preset, candidates, agent string }

// Since returns the rows of the tasks that were submitted since then. They come newest first.
func Since(tasks iter.Seq2[*messages.Task, error], since time.Time) ([]Row, error) {
	var table Table
	for task, err := range tasks {
		if err != nil {
			return nil, err
		}
		if task.Created.Before(since) { // and so are all the rest
			break
		}
		table.Add(task)
	}
	return table.Rows(), nil
}

// Add counts a task, if its agents have had their go at a change.
func (table *Table) Add(t *messages.Task) {
	if !counts(t) {
		return
	}
	r := table.rowOf(t)
	r.Tasks++
	r.GreenAtFirst += one(green(firstChange(t)))
	r.GreenAtLast += one(green(lastChange(t)))
	r.Approved += one(approved(t))
	r.CostUSD += KnownCost(t)
	r.UnknownCosts += one(t.CostUSD == nil)
}

// Rows returns the rows by project, and then by name. With none it returns an empty list, not nil.
func (table *Table) Rows() []Row {
	keys := slices.SortedFunc(maps.Keys(table.rows), func(a, b key) int {
		return slices.Compare([]string{a.project, a.preset, a.candidates, a.agent},
			[]string{b.project, b.preset, b.candidates, b.agent})
	})
	rows := make([]Row, len(keys))
	for i, k := range keys {
		if rows[i] = *table.rows[k]; rows[i].Approved > 0 {
			rows[i].CostPerApproved = new(rows[i].CostUSD / float64(rows[i].Approved))
		}
	}
	return rows
}

// counts leaves out what is under way or waits for an answer, what only
// asked for an answer, and what never reached an agent.
func counts(t *messages.Task) bool {
	if t.Project == "" || t.State.Active() || t.State == messages.Asked || t.State == messages.Done {
		return false
	}
	return slices.ContainsFunc(t.History, func(r messages.Run) bool {
		return r.By == "" && r.Outcome != messages.OutcomeNotStarted && r.Outcome != messages.OutcomeRefused
	})
}

func (table *Table) rowOf(t *messages.Task) *Row {
	r := &Row{Project: string(t.Project), Preset: t.Preset}
	for _, c := range firstCandidates(t) {
		r.Candidates = append(r.Candidates, c.Name)
	}
	slices.Sort(r.Candidates)
	if r.Preset == "" && r.Candidates == nil {
		r.Agent = cmp.Or(t.History[0].Agent, string(t.Agent))
	}
	k := key{r.Project, r.Preset, strings.Join(r.Candidates, ","), r.Agent}
	if table.rows == nil {
		table.rows = map[key]*Row{}
	}
	table.rows[k] = cmp.Or(table.rows[k], r)
	return table.rows[k]
}

// firstCandidates returns those that a task began with, and none that its ladder led to.
func firstCandidates(t *messages.Task) []messages.Candidate {
	if t.History[0].Candidate == "" {
		return nil
	}
	return t.Candidates
}

func firstChange(t *messages.Task) *messages.RunChange {
	if len(firstCandidates(t)) > 0 {
		if first := t.Candidates[0]; first.Rank == 1 && first.Run > 0 {
			return t.ChangeOf(first.Run)
		}
		return nil
	}
	for _, r := range t.History {
		switch {
		case r.By != "", r.Outcome == messages.OutcomeFailed, r.Outcome == messages.OutcomeTimeout,
			r.Outcome == messages.OutcomeOverBudget:
			return nil
		case r.Change != nil && r.Change.Status != messages.NoCheck: // else it asked, or was redirected or cut short
			return r.Change
		}
	}
	return nil
}

// lastChange returns the current change or, if a person made that, the best that an agent had made.
func lastChange(t *messages.Task) (last *messages.RunChange) {
	amended := slices.ContainsFunc(t.History, func(r messages.Run) bool {
		return r.By != "" && r.Change != nil && r.Change.Current
	})
	if !amended {
		return t.ChangeOf(0)
	}
	for _, r := range t.History {
		if r.By == "" && green(r.Change) {
			last = r.Change
		}
	}
	return last
}

// green reports whether a change passed its check, and could be approved with no force.
func green(c *messages.RunChange) bool {
	return c != nil && c.Status == messages.Passed && !slices.ContainsFunc(c.Flags, func(flag string) bool {
		return flag == messages.FlagLeak || slices.Contains(messages.ForceFlags, flag)
	})
}

// approved reports whether a person has said yes, in muster or by merging a draft, and nobody has since said no.
func approved(t *messages.Task) bool {
	switch t.State {
	case messages.Approved, messages.Shipped, messages.Merged:
		return true
	default:
		return t.State == messages.PROpen && t.Approval != nil
	}
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// KnownCost returns what a task's runs and reviews are known to have cost.
func KnownCost(t *messages.Task) (usd float64) {
	if t.CostUSD != nil {
		return *t.CostUSD
	}
	for _, r := range t.History {
		usd += *cmp.Or(r.CostUSD, new(0.0))
	}
	for _, r := range t.Rechecks {
		usd += *cmp.Or(r.CostUSD, new(0.0))
	}
	return usd
}
