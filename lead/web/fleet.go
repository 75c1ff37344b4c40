package web

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/stats"
)

// How much the fleet's page looks at and shows.
const (
	sampled      = 500 // tasks that run, and tasks that wait
	shownReasons = 6
	shownTasks   = 6 // for each reason
	shownSlots   = 8 // of each worker
)

type fleetView struct {
	Status  messages.FleetStatus
	Today   messages.Budget
	Workers []workerView
	Busy    int
	Slots   int
	Sampled int // the newest queued tasks, which Waits covers
	Waits   []*wait
	Chart   chart
	Days    string // that Stats covers
	Stats   []stats.Row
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

// fleetPages is the page of the fleet's figures.
type fleetPages struct{ trend trend }

func (p *fleetPages) page(v *visit) (page, error) {
	view := fleetView{Days: cmp.Or(v.FormValue("days"), "7")}
	var workers []messages.Worker
	var budgets messages.Budgets
	var active, queued, approved []*messages.Task
	group, ctx := errgroup.WithContext(v.Context())
	list := func(into *[]*messages.Task, states ...messages.State) {
		group.Go(func() (err error) {
			*into, err = v.client.ListAll(ctx, messages.ListQuery{States: states, Limit: sampled})
			return err
		})
	}
	list(&active, messages.Running, messages.Verifying)
	list(&queued, messages.Queued)
	list(&approved, messages.Approved)
	group.Go(func() (err error) { view.Status, err = v.client.Status(ctx); return err })
	group.Go(func() (err error) { workers, err = v.client.Workers(ctx); return err })
	group.Go(func() (err error) { budgets, err = v.client.Budgets(ctx); return err })
	group.Go(func() (err error) {
		view.Chart, err = p.trend.chart(ctx, v.client, time.Now(), v.FormValue("span") == "day")
		return err
	})
	if v.Header.Get(headerSeen) == "" { // it may read the whole archive, so it is not kept up to date
		group.Go(func() (err error) { view.Stats, err = statsOf(v, number(view.Days)); return err })
	}
	if err := group.Wait(); err != nil {
		return page{}, err
	}

	// A check or a publication that waits is listed with the queue.
	stalled := slices.DeleteFunc(slices.Concat(active, approved), func(t *messages.Task) bool { return !t.Waits() })
	view.Today, view.Waits, view.Sampled = budgets.Today, waits(append(stalled, queued...)), len(queued)
	view.addWorkers(workers, slices.DeleteFunc(active, (*messages.Task).Waits))
	return page{template: "fleet", Title: "Fleet", Tab: "fleet", Version: anyVersion, Data: view}, nil
}

// Count returns how many tasks are in a state that is not final.
func (f fleetView) Count(state messages.State) int { return f.Status.Tasks[state] }

func (f *fleetView) addWorkers(workers []messages.Worker, active []*messages.Task) {
	running := map[string][]*messages.Task{}
	for _, t := range slices.Backward(active) {
		running[string(t.Worker)] = append(running[string(t.Worker)], t)
	}
	for _, w := range workers {
		if w.State == "left" {
			continue
		}
		f.Workers = append(f.Workers, workerView{w, head(running[w.Name], shownSlots)})
		f.Busy += w.Running
		f.Slots += w.Running
		if w.Claiming {
			f.Slots += max(0, w.Slots-w.Running)
		}
	}
}

// statsOf sums up the tasks of the last so many days, or all of them.
func statsOf(v *visit, days int) ([]stats.Row, error) {
	var since time.Time
	if days > 0 {
		since = time.Now().AddDate(0, 0, -days)
	}
	return stats.Since(v.client.List(v.Context(), messages.ListQuery{All: true}), since)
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
