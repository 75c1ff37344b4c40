// Package bench times a private fleet on the workloads that deploy/bench also
// runs on other job queues.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/messages"
)

const (
	submitters = 32
	settle     = 500 * time.Millisecond
	pollEvery  = 5 * time.Millisecond
)

var task = messages.Submission{Text: strings.Repeat("0123456789", 30), Agent: "echo"}

// A Result is one workload's figures.
type Result struct {
	Workload  string  `json:"workload"`
	Tasks     int     `json:"tasks"`
	Seconds   float64 `json:"seconds"`
	TasksPerS float64 `json:"tasks_per_s,omitempty"`
	P50       float64 `json:"p50_ms,omitempty"`
	P99       float64 `json:"p99_ms,omitempty"`
}

// A Workload is one way to load a fleet.
type Workload struct {
	Name  string
	tasks int
	run   func(*fleet, context.Context, *Result) error
}

// Workloads lists them all.
var Workloads = []Workload{
	{"drain", 20000, (*fleet).drain},
	{"stream", 20000, (*fleet).stream},
	{"stock", 20000, (*fleet).stock},
	{"latency", 200, (*fleet).latency},
}

// Options describe one timing.
type Options struct {
	Dir     string // under which the fleet keeps its data; empty: $TMPDIR
	Tasks   int    // 0: the workload's usual number
	Cluster bool   // three NATS servers, in place of the embedded one
}

// Run times the workload on a new fleet.
func (w Workload) Run(ctx context.Context, o Options) (Result, error) {
	result := Result{Workload: w.Name, Tasks: cmp.Or(o.Tasks, w.tasks)}
	err := withFleet(ctx, o, func(ctx context.Context, f *fleet) error {
		if err := w.run(f, ctx, &result); err != nil {
			return err
		}
		return f.checkDone(ctx)
	})
	return result, err
}

// drain starts the workers on tasks that were queued beforehand.
func (f *fleet) drain(ctx context.Context, r *Result) error {
	tickets, err := f.operator.SubmitAll(ctx, slices.Repeat([]messages.Submission{task}, r.Tasks))
	if err != nil {
		return err
	}
	if _, err := f.operator.IDs(ctx, tickets[len(tickets)-1:]); err != nil {
		return err
	}
	time.Sleep(settle)
	return f.throughput(ctx, r, func() error { return f.startWorkers(ctx) })
}

// stream submits through the Go client, which packs concurrent submissions.
func (f *fleet) stream(ctx context.Context, r *Result) error {
	return f.flood(ctx, r, func(ctx context.Context) error {
		_, err := f.operator.Submit(ctx, task)
		return err
	})
}

// stock submits as any NATS client would, one message for each task.
func (f *fleet) stock(ctx context.Context, r *Result) error {
	js, err := jetstream.New(f.operator.Conn())
	if err != nil {
		return err
	}
	return f.flood(ctx, r, func(ctx context.Context) error {
		_, err := js.Publish(ctx, messages.SubjectSubmit.Of(messages.SourceCLI), messages.Encode(task))
		return err
	})
}

// flood has each submitter await its acknowledgement before it sends the next task.
func (f *fleet) flood(ctx context.Context, r *Result, submit func(context.Context) error) error {
	if err := f.startWorkers(ctx); err != nil {
		return err
	}
	time.Sleep(settle)
	return f.throughput(ctx, r, func() error {
		var claimed atomic.Int64
		group, ctx := errgroup.WithContext(ctx)
		for range submitters {
			group.Go(func() (err error) {
				for err == nil && claimed.Add(1) <= int64(r.Tasks) {
					err = submit(ctx)
				}
				return err
			})
		}
		return group.Wait()
	})
}

// throughput times load, and then the wait until the lead has stored every task's end.
func (f *fleet) throughput(ctx context.Context, r *Result, load func() error) error {
	began := time.Now()
	if err := load(); err != nil {
		return err
	}
	if err := f.awaitFinished(ctx, r.Tasks); err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	r.Seconds, r.TasksPerS = round(seconds), math.Round(float64(r.Tasks)/seconds)
	return nil
}

func (f *fleet) awaitFinished(ctx context.Context, tasks int) error {
	for {
		status, err := f.operator.Status(ctx)
		if err != nil || status.Finished >= tasks {
			return err
		}
		if failed := status.Tasks[messages.Failed]; failed > 0 {
			return fmt.Errorf("%d tasks failed", failed)
		}
		time.Sleep(pollEvery)
	}
}

// checkDone makes sure that what was timed was work, and not refusals.
func (f *fleet) checkDone(ctx context.Context) error {
	for t, err := range f.operator.List(ctx, messages.ListQuery{All: true}) {
		if err != nil {
			return err
		}
		if t.State != messages.Done || t.Runs != 1 {
			return fmt.Errorf("task %s is %s after %d runs: %s", t.ID, t.State, t.Runs, t.Reason)
		}
	}
	return nil
}

// latency submits one task at a time to an idle fleet, and times each until
// a worker has read its assignment, at which point echo runs.
func (f *fleet) latency(ctx context.Context, r *Result) error {
	started := make(chan time.Time, r.Tasks)
	f.ordered = func(orders *messages.Orders) {
		for range orders.Assign {
			started <- time.Now()
		}
	}
	if err := f.startWorkers(ctx); err != nil {
		return err
	}
	time.Sleep(settle)
	began, ms := time.Now(), make([]float64, r.Tasks)
	for i := range ms {
		time.Sleep(10*time.Millisecond + rand.N(10*time.Millisecond))
		submitted := time.Now()
		if _, err := f.operator.Submit(ctx, task); err != nil {
			return err
		}
		select {
		case at := <-started:
			ms[i] = at.Sub(submitted).Seconds() * 1e3
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	slices.Sort(ms)
	r.Seconds = round(time.Since(began).Seconds())
	r.P50, r.P99 = round(ms[(len(ms)-1)/2]), round(ms[(len(ms)-1)*99/100])
	return f.awaitFinished(ctx, r.Tasks)
}

func round(x float64) float64 { return math.Round(x*1e3) / 1e3 }
