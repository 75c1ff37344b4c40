package main

import (
	"context"
	"fmt"

	"github.com/muster/muster/messages"
)

const manyDependent, fewDependent = 10_000, 1000

// A shape says which earlier task of a group the one at a place builds on.
type shape struct {
	name  string
	under func(place int) int
}

var shapes = []shape{
	{"chain", func(place int) int { return place - 1 }},
	{"fan", func(int) int { return 0 }},
}

// dependents compares the lead's cost of a task in one large group of dependent tasks with that in ten small ones.
func (b *bench) dependents(ctx context.Context) error {
	f, err := b.newFleet(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	if err := f.enrol(ctx, "one", 1, slots); err != nil {
		return err
	}
	for _, s := range shapes {
		groupsOf := func(size int) measure {
			return f.cost(func() (err error) {
				for n := 0; n < manyDependent && err == nil; n += size {
					err = f.group(ctx, s, size)
				}
				return err
			})
		}
		medians, err := f.alternate(groupsOf(fewDependent), groupsOf(manyDependent))
		if err != nil {
			return err
		}
		b.rows = append(b.rows, row{what: "the lead's CPU for a task, in a " + s.name + " of 10,000", unit: "µs",
			ours: medians[1], against: "of 1,000", theirs: medians[0], limit: 1.5})
	}
	return nil
}

// group has the fleet's only worker finish so many tasks. It is paused until they all wait for the first.
func (f *fleet) group(ctx context.Context, s shape, size int) error {
	workers, err := f.operator.Workers(ctx)
	if err != nil {
		return err
	}
	tell := func(verb messages.Verb) error {
		_, err := f.operator.Do(ctx, messages.Command{Verb: verb, Worker: workers[0].Name})
		return err
	}
	if err := tell(messages.Pause); err != nil {
		return err
	}
	key := func(place int) string { return fmt.Sprint("k", f.submitted+place) }
	tasks := make([]messages.Submission, size)
	for place := range tasks {
		tasks[place] = messages.Submission{Text: payload, Agent: "echo", Key: key(place)}
		if place > 0 {
			tasks[place].After = []string{key(s.under(place))}
		}
	}
	if err := f.submitAll(ctx, tasks); err != nil {
		return err
	}
	if err := tell(messages.Resume); err != nil {
		return err
	}
	last, err := f.operator.Wait(ctx, fmt.Sprint(f.submitted))
	if err != nil {
		return err
	} else if last.State != messages.Done {
		return fmt.Errorf("the last task is %s: %s", last.State, last.Reason)
	}
	return f.flow(ctx, 0, 0)
}
