package display

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/policy/stats"
)

var statsColumns = []string{
	"Project", "Preset", "Tasks", "Green at first", "Green at last", "Approved", "Cost", "Per approved",
}

// Stats prints one row for each preset and project.
func (p *Printer) Stats(rows []stats.Row) {
	table := NewTable(strings.Split(strings.ToUpper(strings.Join(statsColumns, ",")), ",")...)
	for _, r := range rows {
		table.Row(statsCells(r)...)
	}
	p.Table(table)
}

func statsCells(r stats.Row) []any {
	share := func(n int) string { return fmt.Sprintf("%3.0f%% (%d)", 100*float64(n)/float64(r.Tasks), n) }
	money := func(usd float64) string {
		if r.UnknownCosts > 0 && usd == 0 {
			return "unknown"
		}
		return when(r.UnknownCosts > 0, "at least ") + Dollars(usd)
	}
	each := "-"
	if r.CostPerApproved != nil {
		each = money(*r.CostPerApproved)
	}
	name := cmp.Or(join(", ", r.Preset, labelled("candidates", strings.Join(r.Candidates, ","))), "agent "+r.Agent)
	return []any{
		r.Project, name, r.Tasks, share(r.GreenAtFirst), share(r.GreenAtLast), share(r.Approved), money(r.CostUSD), each,
	}
}
