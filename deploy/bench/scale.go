package main

import (
	"context"
	"errors"
	"strings"
	"time"
)

const (
	manyWaiting, fewWaiting = 200_000, 1000
	manyWorkers, fewWorkers = 1000, 4
	usualSlots              = 2 // the default of muster worker
)

// largeFleet takes one fleet through a long backlog, restarts and a thousand workers.
func (b *bench) largeFleet(ctx context.Context) error {
	f, err := b.newFleet(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	for _, step := range []func(context.Context) error{f.backlog, f.restarts, f.crowd} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return f.commands(ctx, "200,000 finished, 1,000 workers", 50)
}

// smallCost returns the measure of a task's cost on a small fleet, which the caller closes.
func (b *bench) smallCost(ctx context.Context, slots, tasks int) (*fleet, measure, error) {
	f, err := b.newFleet(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := f.enrol(ctx, "few", fewWorkers, slots); err != nil {
		f.close()
		return nil, nil, err
	}
	return f, f.cost(func() error { return f.flow(ctx, tasks, fewWaiting) }), nil
}

// backlog has a new fleet finish a long backlog in each round. The last stays as f.
func (f *fleet) backlog(ctx context.Context) error {
	const each = slots / fewWorkers
	small, usual, err := f.smallCost(ctx, each, 20_000)
	if err != nil {
		return err
	}
	defer small.close()
	long := f.cost(func() error {
		if err := f.submit(ctx, manyWaiting); err != nil {
			return err
		}
		if err := f.enrol(ctx, "few", fewWorkers, each); err != nil {
			return err
		}
		return f.flow(ctx, 0, 0)
	})
	medians, err := f.alternate(usual, func() (float64, error) {
		if err := f.renew(ctx); err != nil {
			return 0, err
		}
		return long()
	})
	used, usageErr := f.process.usage()
	if err := errors.Join(err, usageErr); err != nil {
		return err
	}
	f.rows = append(f.rows,
		row{what: "the lead's CPU for a task, 200,000 waiting", unit: "µs", ours: medians[1],
			against: "1,000 waiting", theirs: medians[0], limit: 1.5},
		row{what: "200,000 waiting: the lead's peak", unit: "MB", ours: used.peakMB})
	return nil
}

func (f *fleet) restarts(ctx context.Context) error {
	f.close()
	medians, err := f.alternate(func() (float64, error) {
		began := time.Now()
		lead, err := f.lead(ctx)
		if err != nil {
			return 0, err
		}
		defer lead.stop()
		return time.Since(began).Seconds(), nil
	})
	if err != nil {
		return err
	}
	if err := f.open(ctx); err != nil {
		return err
	}
	// Its memory counts once it has read every task, and run some more.
	if err := errors.Join(f.does(ctx, "ls", "--all")(), f.enrol(ctx, "again", fewWorkers, usualSlots)); err != nil {
		return err
	}
	if err := f.flow(ctx, 10_000, fewWaiting); err != nil {
		return err
	}
	used, err := f.process.usage()
	if err != nil {
		return err
	}
	f.close() // so that these workers leave
	f.rows = append(f.rows,
		row{what: "200,000 finished: the lead's start", unit: "s", ours: medians[0], limit: 2},
		row{what: "200,000 finished: the lead's peak", unit: "MB", ours: used.peakMB, limit: 300})
	return f.open(ctx)
}

func (f *fleet) crowd(ctx context.Context) error {
	const tasks = 3000
	small, usual, err := f.smallCost(ctx, usualSlots, tasks)
	if err != nil {
		return err
	}
	defer small.close()
	joining, err := timed(func() error { return f.enrol(ctx, "many", manyWorkers, usualSlots) })()
	if err != nil {
		return err
	}
	medians, err := f.alternate(usual, f.cost(func() error { return f.flow(ctx, tasks, fewWaiting) }))
	if err != nil {
		return err
	}
	const idle = 2 * time.Second
	before, beforeErr := f.process.usage()
	time.Sleep(idle)
	after, err := f.process.usage()
	f.rows = append(f.rows,
		row{what: "the lead's CPU for a task, 1,000 workers", unit: "µs", ours: medians[1], against: "4 workers",
			theirs: medians[0], limit: 1.5},
		row{what: "1,000 workers: all enrol and join", unit: "s", ours: joining / 1e3},
		row{what: "1,000 idle workers: the lead's CPU", unit: "% of a core",
			ours: (after.cpuSeconds - before.cpuSeconds) / idle.Seconds() * 100},
		row{what: "1,000 workers, 200,000 finished: the lead holds", unit: "MB", ours: after.residentMB})
	return errors.Join(beforeErr, err)
}

// noServer times the commands where each has to start a server of its own.
func (b *bench) noServer(ctx context.Context) error {
	f, err := b.newFleet(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	if err := f.enrol(ctx, "few", fewWorkers, usualSlots); err != nil {
		return err
	}
	if err := f.flow(ctx, 1000, 1000); err != nil {
		return err
	}
	f.close()
	return f.commands(ctx, "no server, 1,000 tasks", 150)
}

func (s *site) commands(ctx context.Context, where string, limit float64) error {
	commands := []string{"ls", "show 500", "submit hello --agent echo", "workers"}
	var measures []measure
	for _, command := range commands {
		measures = append(measures, timed(s.does(ctx, strings.Fields(command)...)))
	}
	medians, err := s.alternate(measures...)
	for i, took := range medians {
		s.rows = append(s.rows, row{what: "`" + strings.Fields(commands[i])[0] + "`, " + where, unit: "ms",
			ours: took, limit: limit})
	}
	return err
}
