package main

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// These equal those of `muster bench`.
const (
	slots        = 100
	submitters   = 32
	manyTasks    = 20000
	latencyTasks = 200
	settle       = 500 * time.Millisecond
)

var payload = strings.Repeat("0123456789", 30)

// A queue is one peer, connected to an empty store.
type queue interface {
	// Submit returns once the store has acknowledged one task.
	Submit(ctx context.Context) error
	// Fill queues so many tasks, by any means: it is not timed.
	Fill(ctx context.Context, tasks int) error
	// Start starts a consumer that runs handle for each task.
	Start(ctx context.Context, slots int, handle func()) error
	// Completed asks the store how many tasks it has recorded as completed.
	Completed(ctx context.Context) (int, error)
}

type timing struct {
	queue
	consumers int
	handled   atomic.Int64
	started   chan time.Time // when a handler started; dropped if full
}

var workloads = map[string]func(*timing, context.Context) (result, error){
	"drain": (*timing).drain, "stream": (*timing).stream, "latency": (*timing).latency,
}

// measure prints the result of one workload.
func (p peer) measure(ctx context.Context, url, workload string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	q, err := p.open(ctx, url)
	if err != nil {
		return err
	}
	r, err := workloads[workload](&timing{queue: q, consumers: p.consumers, started: make(chan time.Time, 1)}, ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

func (t *timing) drain(ctx context.Context) (result, error) {
	if err := t.Fill(ctx, manyTasks); err != nil {
		return result{}, err
	}
	time.Sleep(settle)
	return t.throughput(ctx, t.start)
}

func (t *timing) stream(ctx context.Context) (result, error) {
	if err := t.start(ctx); err != nil {
		return result{}, err
	}
	time.Sleep(settle)
	return t.throughput(ctx, func(ctx context.Context) error { return flood(ctx, t.queue, manyTasks) })
}

func (t *timing) latency(ctx context.Context) (result, error) {
	if err := t.start(ctx); err != nil {
		return result{}, err
	}
	time.Sleep(settle)
	ms := make([]float64, latencyTasks)
	for i := range ms {
		// The jitter keeps submits out of step with a peer's polling.
		time.Sleep(10*time.Millisecond + rand.N(10*time.Millisecond))
		submitted := time.Now()
		if err := t.Submit(ctx); err != nil {
			return result{}, err
		}
		select {
		case at := <-t.started:
			ms[i] = at.Sub(submitted).Seconds() * 1e3
		case <-ctx.Done():
			return result{}, ctx.Err()
		}
	}
	slices.Sort(ms)
	return result{P50: ms[(len(ms)-1)/2], P99: ms[(len(ms)-1)*99/100]}, nil
}

// start shares the slots among the consumers and starts them.
func (t *timing) start(ctx context.Context) error {
	for i := range t.consumers {
		err := t.Start(ctx, (slots+i)/t.consumers, func() {
			select {
			case t.started <- time.Now():
			default:
			}
			t.handled.Add(1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func flood(ctx context.Context, q queue, tasks int) error {
	var claimed atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range submitters {
		group.Go(func() (err error) {
			for err == nil && claimed.Add(1) <= int64(tasks) {
				err = q.Submit(ctx)
			}
			return err
		})
	}
	return group.Wait()
}

// throughput times load, and then the wait until the store has recorded every
// task as completed. The store is not asked before the last handler has run.
func (t *timing) throughput(ctx context.Context, load func(context.Context) error) (result, error) {
	began := time.Now()
	err := load(ctx)
	for done := 0; err == nil && done < manyTasks; {
		time.Sleep(5 * time.Millisecond)
		if err = ctx.Err(); err == nil && t.handled.Load() >= manyTasks {
			done, err = t.Completed(ctx)
		}
	}
	return result{TasksPerS: manyTasks / time.Since(began).Seconds()}, err
}
