package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/messages"
)

// memory measures a lead and a worker when idle, and at their peak under one very large task.
func (b *bench) memory(ctx context.Context) error {
	repo, _, err := b.newRepo(ctx, madeUp(100))
	if err != nil {
		return err
	}
	config := project(repo, unchecked)
	idle := b.withFleet(ctx, config, func(_ *site, lead, worker *service) error {
		time.Sleep(messages.HeartbeatEvery)
		return b.addMemory("idle", lead, worker, 60)
	})
	return errors.Join(idle,
		b.largeTask(ctx, config, "1 GB of output",
			"yes a line of output, as a build prints them by the million | head -c 1000000000", 0),
		b.largeTask(ctx, config, "a change of 200 MB", "head -c 200000000 /dev/urandom >large.bin", 1))
}

func (b *bench) largeTask(ctx context.Context, config, what, script string, files int) error {
	return b.withFleet(ctx, config, func(s *site, lead, worker *service) error {
		ended := make(chan error, 1)
		began := time.Now()
		go func() { ended <- s.shellTask(ctx, script, files, messages.NoCheck) }()
		var others []float64
		for {
			took, err := timed(s.does(ctx, echoTask...))()
			if err != nil {
				return err
			}
			others = append(others, took)
			select {
			case <-time.After(200 * time.Millisecond):
			case err := <-ended:
				if err != nil {
					return err
				}
				b.rows = append(b.rows,
					row{what: what + ": the task", unit: "s", ours: time.Since(began).Seconds()},
					row{what: what + ": the slowest other task", unit: "ms", ours: slices.Max(others)})
				return b.addMemory(what, lead, worker, 200)
			}
		}
	})
}

func (b *bench) addMemory(what string, lead, worker *service, limit float64) error {
	ofLead, leadErr := lead.usage()
	ofWorker, err := worker.usage()
	b.rows = append(b.rows,
		row{what: what + ": the lead's peak", unit: "MB", ours: ofLead.peakMB, limit: limit},
		row{what: what + ": the worker's peak", unit: "MB", ours: ofWorker.peakMB, limit: limit})
	return errors.Join(leadErr, err)
}
