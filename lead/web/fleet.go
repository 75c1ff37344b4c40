package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/messages"
)

// How much the fleet's page looks at and shows.
const (
	sampled      = 500 // tasks that run, and tasks that wait
	shownReasons = 6
	shownTasks   = 6 // for each reason, and of those for review
	shownSlots   = 8 // of each worker
)

type fleetView struct {
	Status  messages.FleetStatus
	Today   messages.Budget
	Workers []workerView
	Busy    int
	Slots   int
	Queued  int
	Sampled int // the newest of them, which Waits covers
	Waits   []*wait
	Asked   int
	Ready   int
	Failed  int
	Review  []*messages.Task
	Chart   chart
}

type workerView struct {
	messages.Worker
	Tasks []*messages.Task
}

// A wait is one reason for waiting, and some of the tasks that have it.
type wait struct {
	Reason string
	Count  int
	Tasks  []*messages.Task
}

func (d *Dashboard) fleet(r *http.Request) (page, error) {
	var v fleetView
	var workers []messages.Worker
	var budgets messages.Budgets
	var active, queued, approved []*messages.Task
	group, ctx := errgroup.WithContext(r.Context())
	list := func(into *[]*messages.Task, limit int, states ...messages.State) {
		group.Go(func() (err error) {
			*into, err = d.client.ListAll(ctx, messages.ListQuery{States: states, Limit: limit})
			return err
		})
	}
	list(&active, sampled, messages.Running, messages.Verifying)
	list(&queued, sampled, messages.Queued)
	list(&approved, sampled, messages.Approved)
	list(&v.Review, shownTasks, messages.Asked, messages.Ready, messages.Failed)
	group.Go(func() (err error) { v.Status, err = d.client.Status(ctx); return err })
	group.Go(func() (err error) { workers, err = d.client.Workers(ctx); return err })
	group.Go(func() (err error) { budgets, err = d.client.Budgets(ctx); return err })
	group.Go(func() (err error) {
		v.Chart, err = d.trend.chart(ctx, d.client, time.Now(), r.FormValue("span") == "day")
		return err
	})
	if err := group.Wait(); err != nil {
		return page{}, err
	}

	// A check or a publication that waits is listed with the queue.
	stalled := slices.DeleteFunc(slices.Concat(active, approved), func(t *messages.Task) bool { return !t.Waits() })
	active = slices.DeleteFunc(active, (*messages.Task).Waits)
	v.Today, v.Waits, v.Sampled = budgets.Today, waits(append(stalled, queued...)), len(queued)
	counts := v.Status.Tasks
	v.Queued, v.Ready, v.Failed = counts[messages.Queued], counts[messages.Ready], counts[messages.Failed]
	v.Asked = counts[messages.Asked]
	running := map[string][]*messages.Task{}
	for _, t := range slices.Backward(active) {
		running[string(t.Worker)] = append(running[string(t.Worker)], t)
	}
	for _, w := range workers {
		if w.State == "left" {
			continue
		}
		v.Workers = append(v.Workers, workerView{w, head(running[w.Name], shownSlots)})
		v.Busy += w.Running
		v.Slots += w.Running
		if w.Claiming {
			v.Slots += max(0, w.Slots-w.Running)
		}
	}
	return page{template: "fleet", Title: "Fleet", Tab: "fleet", Version: anyVersion, Data: v}, nil
}

// waits groups tasks by why they wait, the most common reason first.
func waits(queued []*messages.Task) (waits []*wait) {
	byReason := map[messages.Nullable]*wait{}
	for _, t := range slices.Backward(queued) {
		w := byReason[t.Reason]
		if w == nil {
			w = &wait{Reason: cmp.Or(string(t.Reason), "about to start")}
			byReason[t.Reason], waits = w, append(waits, w)
		}
		w.Count, w.Tasks = w.Count+1, head(append(w.Tasks, t), shownTasks)
	}
	slices.SortStableFunc(waits, func(a, b *wait) int { return b.Count - a.Count })
	return head(waits, shownReasons)
}

func head[T any](all []T, n int) []T { return all[:min(n, len(all))] }
