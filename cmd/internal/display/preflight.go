package display

import (
	"cmp"

	"github.com/muster/muster/messages"
)

// A Preflight is the check of a project's branch, as `muster preflight --json` prints it.
type Preflight struct {
	Project string `json:"project"`
	Commit  string `json:"commit,omitempty"`
	messages.Check
	Error string `json:"error,omitempty"` // why it could not run
}

// Preflights prints one row for each project, and then why any did not pass.
func (p *Printer) Preflights(checks []Preflight) {
	table := NewTable("PROJECT", "CHECK", "COMMIT", "COMMAND")
	for _, c := range checks {
		if c.Status == messages.NoCheck {
			c.Command = "none, so no change here is checked; `verify` in muster.yaml sets one"
		}
		table.Row(c.Project, status(c.Status), cmp.Or(short(c.Commit), "-"), cmp.Or(c.Command, "-"))
	}
	p.Table(table)
	for _, c := range checks {
		if c.Status != messages.Passed {
			p.section(c.Project, cmp.Or(c.Error, lastLines(c.Output, 20)))
		}
		if c.Tests.Told() && c.Status != messages.Passed {
			p.Printf("  %s\n", tests(c.Tests))
		}
	}
}
