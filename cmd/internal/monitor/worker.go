package monitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/messages"
)

// A Worker knows a worker by the reports that the lead has taken from it.
type Worker struct {
	last     atomic.Pointer[heartbeat]
	slotless map[messages.StepID]bool // its steps that hold no slot
	runs     tally[messages.Outcome]
	checks   tally[messages.Status]
	duration prometheus.Histogram
	spend    prometheus.Counter
}

type heartbeat struct {
	messages.Hello
	busy  int // slots
	taken time.Time
}

// Worker adds the metrics of a worker with so many slots.
func (s *Server) Worker(slots int) *Worker {
	w := &Worker{
		slotless: map[messages.StepID]bool{},
		runs:     newTally(s, "muster_worker_runs_total", "This worker's runs that ended.", "outcome", outcomes...),
		checks:   newTally(s, "muster_worker_checks_total", "This worker's checks that ended.", "status", statuses...),
		duration: s.metric.NewHistogram(prometheus.HistogramOpts{
			Name: "muster_worker_run_duration_seconds",
			Help: "How long this worker's runs took, without their checks.", Buckets: seconds,
		}),
		spend: s.metric.NewCounter(prometheus.CounterOpts{
			Name: "muster_worker_spend_usd_total", Help: "What this worker's runs are known to have cost.",
		}),
	}
	w.last.Store(new(heartbeat))
	s.registry.MustRegister(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		g, last := gauges(metrics), w.last.Load()
		g.set("muster_worker_ready",
			"1 while /readyz says that this worker is ready.", oneIf(w.Ready(context.Background()) == nil))
		g.set("muster_worker_slots", "This worker's slots.", float64(slots))
		g.set("muster_worker_slots_busy", "Its runs and checks, as of its last heartbeat.", float64(last.busy))
		g.set("muster_worker_agents_unavailable",
			"Its agents that are logged out or out of quota.", float64(len(last.Resting)))
	}))
	return w
}

// Taken is for worker.Options, which calls it for one report at a time.
func (w *Worker) Taken(report *messages.Report) {
	for _, u := range report.Updates {
		if !u.Kind.TakesSlot() {
			w.slotless[u.StepID] = true
		}
		switch {
		case u.Phase != messages.Finished || u.Result == nil:
		case u.Kind == messages.StepRun:
			w.runs.count(u.Result.Outcome)
			w.duration.Observe(u.Result.Seconds)
			if cost := u.Result.CostUSD; cost != nil && *cost > 0 {
				w.spend.Add(*cost)
			}
		case u.Kind == messages.StepCheck:
			countCheck(w.checks, u.Check, u.Result)
		}
	}
	if report.Hello != nil {
		maps.DeleteFunc(w.slotless, func(id messages.StepID, _ bool) bool { return !slices.Contains(report.Steps, id) })
		w.last.Store(&heartbeat{*report.Hello, len(report.Steps) - len(w.slotless), time.Now()})
	}
}

// Ready says why the worker takes no work, for its own part.
func (w *Worker) Ready(context.Context) error {
	switch last := w.last.Load(); {
	case last.taken.IsZero():
		return errors.New("it has not joined the fleet")
	case last.Draining:
		return errors.New("it is draining")
	case time.Since(last.taken) > messages.LostAfter:
		return errors.New("the lead is away")
	case last.Unfit != "":
		return errors.New("it is unfit; `muster workers` says why")
	default:
		return nil
	}
}
