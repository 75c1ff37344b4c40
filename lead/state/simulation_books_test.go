package state_test

import (
	"cmp"
	"fmt"
	"time"

	"github.com/muster/muster/messages"
)

// books is a second reckoning of the money, from the events alone and summed afresh for each run.
type books struct {
	runs   map[messages.StepID]*entry
	limits map[string]float64 // by batch or date, where one was set
}

type entry struct {
	batch    string
	reserved float64
	charge   float64 // the reservation, until the cost is known
	ended    string  // the date, once the agent has
	open     bool
}

// enter fails if the event starts a run that does not fit simulatedConfig.
func (b *books) enter(e *messages.Event, r *messages.Request) error {
	id, date := messages.StepID{Task: e.Task, Step: e.Step}, e.Time.Format(time.DateOnly)
	kind, phase := e.Phase()
	switch run := b.runs[id]; {
	case e.Type == messages.BudgetRaised:
		b.limits[cmp.Or(e.Raise.Batch, date)] = e.Raise.USD
	case e.Type == messages.RunResumed:
		run.ended, run.open, run.charge = "", true, run.reserved
	case e.Type == messages.VerifyFinished:
		if run != nil { // it followed that run
			run.open = false
		}
	case kind.HasAgent() && phase == messages.Finished, e.Type == messages.RunCharged:
		run.ended, run.open = date, e.Checking
		if e.CostUSD != nil && run.reserved > 0 {
			run.charge = *e.CostUSD
		}
	case kind.HasAgent() && phase == messages.Assigned:
		batch := "task:" + e.Task
		if r.Batch != "" {
			batch = r.Batch
			if e.Source != messages.SourceCLI {
				batch = e.Source + "/" + batch
			}
		}
		if r.Own != nil && b.limits[batch] == 0 { // `muster run` has no budget of a batch
			b.limits[batch] = messages.MaxUSD
		}
		b.runs[id] = &entry{batch: batch, reserved: e.Reserved, charge: e.Reserved, open: true}
		return b.fits(batch, date, e.Reserved > 0, r.MaxParallel)
	}
	return nil
}

func (b *books) fits(batch, date string, paid bool, maxParallel int) error {
	var ofBatch, ofDay float64
	var running int
	for _, run := range b.runs {
		if run.batch == batch {
			ofBatch += run.charge
			if run.open {
				running++
			}
		}
		if run.ended == "" || run.ended == date {
			ofDay += run.charge
		}
	}
	over := ofBatch > cmp.Or(b.limits[batch], batchBudget) || ofDay > cmp.Or(b.limits[date], dailyBudget)
	if paid && over || maxParallel > 0 && running > maxParallel {
		return fmt.Errorf("batch %s stands at $%v with %d running, and the day at $%v", batch, ofBatch, running, ofDay)
	}
	return nil
}
