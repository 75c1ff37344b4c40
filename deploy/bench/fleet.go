package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker"
)

// A fleet is a lead in a process of its own, whose cost can so be told apart,
// and workers in this one, since a thousand processes would not fit.
type fleet struct {
	*site
	process  *service
	operator *client.Client

	submitted int
	workers   sync.WaitGroup
	working   context.Context
	dismiss   context.CancelFunc
}

func (b *bench) newFleet(ctx context.Context) (*fleet, error) {
	s, err := b.newSite("{}")
	if err != nil {
		return nil, err
	}
	f := &fleet{site: s}
	return f, f.open(ctx)
}

func (f *fleet) open(ctx context.Context) (err error) {
	if f.process, err = f.lead(ctx); err != nil {
		return err
	}
	url, err := output(f.cli(ctx, "creds", "operator", "bench"))
	if err == nil {
		f.operator, err = client.Connect(url)
	}
	if err != nil {
		f.process.stop()
		return err
	}
	f.working, f.dismiss = context.WithCancel(ctx)
	return nil
}

// renew replaces the fleet with an empty one.
func (f *fleet) renew(ctx context.Context) (err error) {
	f.close()
	if f.site, err = f.newSite("{}"); err != nil {
		return err
	}
	f.submitted = 0
	return f.open(ctx)
}

// close is safe twice.
func (f *fleet) close() {
	f.dismiss()
	f.workers.Wait()
	f.operator.Close()
	f.process.stop()
}

// enrol starts workers on one join credential, as an autoscaler would, and returns once all have joined.
func (f *fleet) enrol(ctx context.Context, pool string, workers, slots int) error {
	url, err := output(f.cli(ctx, "creds", "join", pool))
	if err != nil {
		return err
	}
	join, err := client.Connect(url)
	if err != nil {
		return err
	}
	defer join.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var group errgroup.Group
	for i := range workers {
		group.Go(func() error {
			c, err := backoff.RetryWithData(func() (*client.Client, error) {
				url, err := join.Enrol(ctx, messages.Enrolment{Name: strconv.Itoa(i),
					Key: "the key of each of these workers"})
				if err != nil {
					return nil, err
				}
				return client.Connect(url)
			}, backoff.WithContext(backoff.NewExponentialBackOff(), ctx))
			if err != nil {
				return err
			}
			return f.startWorker(ctx, c, slots)
		})
	}
	return group.Wait()
}

func (f *fleet) startWorker(ctx context.Context, c *client.Client, slots int) error {
	name := c.Identity().Name
	w, err := worker.New(c, worker.Options{Name: name, Dir: filepath.Join(f.path, name), Slots: slots, Env: f.env,
		Log: zerolog.Nop()})
	if err != nil {
		c.Close()
		return err
	}
	f.workers.Go(func() {
		defer c.Close()
		if err := w.Run(f.working); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
	})
	select {
	case <-w.Joined():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("worker %s did not join: %w", name, ctx.Err())
	}
}

// submit returns once the lead has taken n more tasks.
func (f *fleet) submit(ctx context.Context, n int) error {
	return f.submitAll(ctx, slices.Repeat([]messages.Submission{{Text: payload, Agent: "echo"}}, n))
}

func (f *fleet) submitAll(ctx context.Context, tasks []messages.Submission) error {
	tickets, err := f.operator.SubmitAll(ctx, tasks)
	if err == nil {
		_, err = f.operator.IDs(ctx, tickets[len(tasks)-1:])
	}
	f.submitted += len(tasks)
	return err
}

// flow submits n more tasks, keeping so many open, and returns once all have finished.
func (f *fleet) flow(ctx context.Context, n, open int) error {
	for total := f.submitted + n; ; time.Sleep(10 * time.Millisecond) {
		status, err := f.operator.Status(ctx)
		if failed := status.Tasks[messages.Failed]; failed > 0 {
			err = fmt.Errorf("%d tasks failed", failed)
		}
		if more := min(total, status.Finished+open) - f.submitted; err == nil && more > 0 {
			err = f.submit(ctx, more)
		}
		if err != nil || status.Finished >= total {
			return err
		}
	}
}

// cost measures the microseconds of the lead's CPU time for each task that load submits.
func (f *fleet) cost(load func() error) measure {
	return func() (float64, error) {
		submitted := f.submitted
		before, beforeErr := f.process.usage()
		loadErr := load()
		after, err := f.process.usage()
		return (after.cpuSeconds - before.cpuSeconds) * 1e6 / float64(f.submitted-submitted),
			errors.Join(beforeErr, loadErr, err)
	}
}
