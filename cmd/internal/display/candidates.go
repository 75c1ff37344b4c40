package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

var proofs = map[string]Span{
	messages.FailsWithoutChange:  Green.Of("yes"),
	messages.PassesWithoutChange: Yellow.Of("no"),
}

// Candidates prints the table of a task's candidates, if it has any, and why the first won.
func (p *Printer) Candidates(t *messages.Task) {
	if len(t.Candidates) == 0 {
		return
	}
	p.Printf("\n%s\n", Bold.Of("Candidates"))
	table := NewTable("RANK", "CANDIDATE", "RUN", "CHECK", "VOTES", "EVIDENCE", "FINDINGS", "CHANGE")
	table.Indent = "  "
	none := Dim.Of("-")
	number := func(n int) Span {
		if n == 0 {
			return none
		}
		return Plain.Of(n)
	}
	for _, c := range t.Candidates {
		verdict, votes, change := none, none, Dim.Of(headline(c.Reason))
		if made := t.ChangeOf(c.Run); c.Run > 0 && made != nil && (c.Reason == "" || c.Rank == 1) {
			verdict = checked(&messages.Task{Verify: messages.Verify{Status: made.Status}, Flags: made.Flags})
			change = Plain.Of(made.Stat.String() + when(made.Current, " (current)"))
		}
		if c.Votes != nil {
			votes = Plain.Of(*c.Votes)
		}
		table.Row(number(c.Rank), c.Name, number(c.Run), verdict, votes, cmp.Or(proofs[c.Proof], none),
			number(c.Findings), change)
	}
	p.Table(table)
	if why := winner(t); why != "" {
		p.Printf("  %s.\n", why)
	}
	if slices.ContainsFunc(t.Candidates, func(c messages.Candidate) bool { return c.Votes != nil }) {
		p.Printf("  %s\n", Dim.Of("A vote is another candidate whose new tests the change passes."))
	}
}

// winner says which candidate is first and why, once one has been chosen.
func winner(t *messages.Task) string {
	if len(t.Candidates) == 0 || t.Candidates[0].Rank != 1 {
		return ""
	}
	first := t.Candidates[0]
	return join(": ", fmt.Sprintf("%s is first, with run %d", first.Name, first.Run), first.Reason)
}

// findings lists what the reviewing agent found, what blocks first.
func findings(review *messages.Critique) string {
	if review == nil {
		return ""
	}
	var blocking, rest []string
	for _, f := range review.Findings {
		where := f.Path + when(f.Path != "" && f.Line > 0, fmt.Sprint(":", f.Line))
		line := join(": ", where, when(f.Blocking, "blocking"), strings.ReplaceAll(strings.TrimSpace(f.Text), "\n", "\n  "))
		if f.Blocking {
			blocking = append(blocking, line)
		} else {
			rest = append(rest, line)
		}
	}
	return strings.Join(append(blocking, rest...), "\n")
}

// reviewed sums up the reviewing agent's work.
func reviewed(review *messages.Critique) Span {
	switch {
	case review == nil:
		return Span{}
	case review.Error != "":
		return Yellow.Of("it failed, which blocks nothing: " + review.Error)
	case len(review.Findings) == 0:
		return Green.Of("no findings")
	default:
		return Yellow.Of(Count(len(review.Findings), "finding"))
	}
}
