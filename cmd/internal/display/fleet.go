package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// Workers prints one row for each worker, and then what keeps any from working.
func (p *Printer) Workers(workers []messages.Worker) {
	table := NewTable("NAME", "STATE", "RUNNING", "LOAD", "AGENTS", "SANDBOX", "NOTES")
	for _, w := range workers {
		style := Yellow
		if w.Claiming {
			style = Green
		}
		table.Row(w.Name, style.Of(w.State), fmt.Sprintf("%d/%d", w.Running, w.Slots), w.Load,
			strings.Join(w.Agents, ","), cmp.Or(w.Sandbox, "-"), notes(w))
	}
	p.Table(table)
	for _, w := range workers {
		if w.Unfit != "" {
			p.Printf("%s %s\n", Red.Of(w.Name+" takes no work:"), w.Unfit)
		}
		for _, agent := range slices.Sorted(maps.Keys(w.Resting)) {
			p.Printf("%s %s\n", Yellow.Of(agent+" is unavailable on "+w.Name+":"), w.Resting[agent])
		}
		for _, project := range slices.Sorted(maps.Keys(w.RestingProjects)) {
			p.Printf("%s %s\n", Yellow.Of(w.Name+" takes no work on "+project+":"), w.RestingProjects[project])
		}
	}
}

func notes(w messages.Worker) string {
	var notes []string
	if w.Home {
		notes = append(notes, "home")
	}
	if w.Own {
		notes = append(notes, "brought by a command")
	}
	for _, key := range slices.Sorted(maps.Keys(w.Labels)) {
		notes = append(notes, key+"="+w.Labels[key])
	}
	for _, pin := range w.Pins {
		if pin.Dedicated {
			notes = append(notes, "dedicated to "+pin.Channel)
		} else {
			notes = append(notes, "pinned to "+pin.Channel)
		}
	}
	return strings.Join(notes, ", ")
}

// Budgets prints one row for today, and one for each batch. It gives the rule of
// reservations where that explains a figure.
func (p *Printer) Budgets(b messages.Budgets) {
	table := NewTable("BUDGET", "LIMIT", "SPENT", "RESERVED", "LEFT", "RUNNING", "WAITING")
	explain := false
	b.Today.Name = labelled("today,", b.Today.Name)
	for _, budget := range slices.Insert(slices.Clone(b.Batches), 0, b.Today) {
		limit, left, spent, running, waiting := "none", "-", Dollars(budget.Spent), fmt.Sprint(budget.Running), Plain
		if budget.Limit != nil {
			limit, left = Dollars(*budget.Limit), Dollars(max(0, *budget.Limit-budget.Spent-budget.Reserved))
		}
		if budget.Unknown > 0 {
			spent += " (" + Dollars(budget.Unknown) + " unknown)"
		}
		if budget.MaxParallel > 0 {
			running += fmt.Sprint("/", budget.MaxParallel)
		}
		if budget.Held > 0 {
			waiting = Yellow
		}
		explain = explain || budget.Held > 0 || budget.Unknown > 0 || budget.Reserved > 0
		table.Row(budget.Name, limit, spent, Dollars(budget.Reserved), left, running, waiting.Of(budget.Held))
	}
	p.Table(table)
	if explain {
		p.Printf("\nA run starts only if %s is left, and is charged that much if its cost is unknown.\n",
			Dollars(b.RunBudget))
	}
}
