package flow

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
)

// criteria rank candidates, the weightiest first. For each, lower is better.
var criteria = []struct {
	wins  string // why the first won, if this decided
	score func(*contender) int
}{
	{"it alone finished", func(c *contender) int { return one(!c.finished()) + one(c.run == nil) }},
	{"it has the best verdict and flags", func(c *contender) int { return int(c.change.grade()) }},
	{"it leaves the fewest tests failing", func(c *contender) int { return c.change.harm() }},
	{"it passes the new tests of the most other candidates", func(c *contender) int { return -c.votes() }},
	{"it has a question", func(c *contender) int { return one(!c.asks()) }},
	{"its tests fail without its change", func(c *contender) int {
		return one(c.proof() == messages.PassesWithoutChange) - one(c.proof() == messages.FailsWithoutChange)
	}},
	{"the reviewer has the fewest blocking findings on it", func(c *contender) int { return len(c.change.blocking()) }},
	{"the reviewer has the fewest findings on it", func(c *contender) int { return len(c.change.findings()) }},
	{"it is the smallest of those that are equally good", func(c *contender) int {
		stat := cmp.Or(c.change, &Change{}).Stat
		return stat.Added + stat.Removed
	}},
}

// byVerdict is how many of the criteria are known before the candidates are compared.
const byVerdict = 3

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func (c *contender) votes() int {
	if c.change == nil || c.change.Votes == nil {
		return 0
	}
	return *c.change.Votes
}

func (c *contender) proof() string {
	if c.change == nil || c.change.Verdict == nil {
		return ""
	}
	return c.change.Verdict.Proof
}

// decides returns the first of so many criteria on which two candidates differ, and their order by it.
func decides(a, b *contender, among int) (criterion, order int) {
	for i := range criteria[:among] {
		if order := cmp.Compare(criteria[i].score(a), criteria[i].score(b)); order != 0 {
			return i, order
		}
	}
	return 0, 0
}

func compareContenders(a, b contender) int {
	_, order := decides(&a, &b, len(criteria))
	return order
}

func compareVerdicts(a, b contender) int {
	_, order := decides(&a, &b, byVerdict)
	return order
}

func whyFirst(ranked []contender) string {
	if len(ranked) == 1 {
		return "it is the only candidate"
	}
	if criterion, order := decides(&ranked[0], &ranked[1], len(criteria)); order != 0 {
		return criteria[criterion].wins
	}
	return "it is named first of those that are equally good"
}

// viewCandidates returns the table of a task's candidates.
func (t *Task) viewCandidates() (table []messages.Candidate) {
	if len(t.Race.Names) == 0 {
		return nil
	}
	all := t.contenders()
	chosen := func(c contender) bool { return c.run != nil && c.run.Run == t.Race.Chosen }
	if t.Race.Chosen > 0 { // a later recheck does not change who won
		slices.SortStableFunc(all, func(a, b contender) int { return cmp.Or(one(chosen(b))-one(chosen(a)), compareContenders(a, b)) })
	}
	for i, c := range all {
		row := messages.Candidate{
			Name: t.Race.Names[c.number-1], Proof: c.proof(), Findings: len(c.change.findings()), Reason: c.whyOut(),
		}
		if c.run != nil {
			row.Agent, row.Model, row.Run = c.run.Agent, c.run.Model, c.run.Run
		}
		if c.change != nil {
			row.Votes = c.change.Votes
		}
		if t.Race.Chosen > 0 {
			row.Rank = i + 1
		}
		if chosen(c) {
			row.Reason = t.Race.Why
		}
		table = append(table, row)
	}
	return table
}
