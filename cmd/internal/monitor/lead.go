package monitor

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

var (
	outcomes = []messages.Outcome{
		messages.OutcomeOK, messages.OutcomeFailed, messages.OutcomeTimeout, messages.OutcomeOverBudget,
		messages.OutcomeRateLimited, messages.OutcomeLoggedOut, messages.OutcomeUnavailable, messages.OutcomeNotStarted,
		messages.OutcomeRefused, messages.OutcomeCancelled, messages.OutcomeInterrupted, messages.OutcomeLost,
	}
	statuses = []messages.Status{messages.Passed, messages.CheckFailed, messages.TimedOut, messages.Unable}
	// faulted are the kinds of step whose faults are counted apart.
	faulted = []messages.StepKind{messages.StepRun, messages.StepCheck, messages.StepPrepare, messages.StepPush}
)

// A Lead counts a lead's events as they are stored, and asks for the state of
// the fleet at each scrape. It is a lead.Observer.
type Lead struct {
	server  *Server
	leading atomic.Bool

	events    map[messages.EventType]prometheus.Counter
	runs      tally[messages.Outcome]
	checks    tally[messages.Status]
	faults    tally[messages.StepKind]
	fallbacks prometheus.Counter
	spend     prometheus.Counter
	stages    map[messages.Stage]prometheus.Observer
	stopwatch messages.Stopwatch
}

// Lead adds the metrics of a lead.
func (s *Server) Lead() *Lead {
	counter := func(name, help string) prometheus.Counter {
		return s.metric.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	ended := newTally(s, "muster_tasks_ended_total", "Tasks that were refused, or whose agent's part ended.", "state",
		messages.Asked, messages.Ready, messages.Done, messages.Failed, messages.Cancelled, messages.Refused)
	l := &Lead{
		server: s,
		events: map[messages.EventType]prometheus.Counter{
			messages.TaskAccepted:    counter("muster_tasks_accepted_total", "Tasks that entered the queue."),
			messages.TaskRouted:      counter("muster_placements_total", "Placements of a task with a worker."),
			messages.WorkerLost:      counter("muster_workers_lost_total", "Times that a worker went silent."),
			messages.PublishFinished: counter("muster_published_total", "Changes that were published."),
			messages.PublishFailed:   counter("muster_publish_failures_total", "Tries at publishing that failed."),
			messages.TaskAsked:       ended[messages.Asked],
			messages.TaskReady:       ended[messages.Ready],
			messages.TaskDone:        ended[messages.Done],
			messages.TaskFailed:      ended[messages.Failed],
			messages.TaskCancelled:   ended[messages.Cancelled],
			messages.TaskRefused:     ended[messages.Refused],
		},
		runs:      newTally(s, "muster_runs_total", "Runs that ended.", "outcome", outcomes...),
		checks:    newTally(s, "muster_checks_total", "Checks that ended.", "status", statuses...),
		faults:    newTally(s, "muster_faults_total", "Steps whose surroundings failed.", "step", faulted...),
		fallbacks: counter("muster_fallbacks_total", "Placements that fell back from the worker that routing wanted."),
		spend:     counter("muster_spend_usd_total", "What runs and reviews are known to have cost."),
		stages:    map[messages.Stage]prometheus.Observer{},
	}
	stages := s.metric.NewHistogramVec(prometheus.HistogramOpts{
		Name: "muster_stage_duration_seconds", Help: "How long tasks spent in each stage.", Buckets: seconds,
	}, []string{"stage"})
	for _, stage := range messages.Stages {
		l.stages[stage] = stages.WithLabelValues(string(stage))
	}
	s.metric.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "muster_leading", Help: "1 while this process leads, 0 while it starts or stands by.",
	}, func() float64 { return oneIf(l.leading.Load()) })
	return l
}

// Leading implements lead.Observer.
func (l *Lead) Leading(leads bool) {
	l.leading.Store(leads)
	l.stopwatch = messages.Stopwatch{} // another lead may have ended its stages
}

// Stored implements lead.Observer.
func (l *Lead) Stored(e *messages.Event) {
	if counter := l.events[e.Type]; counter != nil && !e.Again {
		counter.Inc()
	}
	if stage, took := l.stopwatch.See(e); stage != "" {
		l.stages[stage].Observe(took.Seconds())
	}
	switch {
	case e.Placement != nil && e.Fallback:
		l.fallbacks.Inc()
	case e.Type == messages.RunFinished && e.Result != nil:
		l.runs.count(e.Outcome)
	case e.Type == messages.VerifyFinished:
		countCheck(l.checks, e.Check, e.Result)
	}
	if kind, phase := e.Phase(); phase == messages.Finished && e.Result != nil && e.Fault != "" {
		l.faults.count(kind)
	}
	if e.Result != nil && e.CostUSD != nil && *e.CostUSD > 0 {
		l.spend.Add(*e.CostUSD)
	}
}

// countCheck counts a check that gave a status. One that met a fault has judged nothing.
func countCheck(checks tally[messages.Status], check *messages.Check, result *messages.Result) {
	switch {
	case check == nil || check.Status == "":
	case result != nil && result.Fault != "":
		checks.count(messages.Unable)
	default:
		checks.count(check.Status)
	}
}

// Connected adds the gauges of the fleet. The process is now ready whenever a
// lead answers, be it this one or the one for which it stands by.
func (l *Lead) Connected(c *client.Client) {
	l.server.registry.MustRegister(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		if l.leading.Load() { // else a sum over the leads would count the fleet twice
			gauges(metrics).fleet(c)
		}
	}))
	l.server.ReadyWhen(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		if _, err := c.Projects(ctx); err != nil {
			return client.ErrNoLead
		}
		return nil
	})
}

type gauges chan<- prometheus.Metric

func (g gauges) set(name, help string, value float64) { g.setLabelled(name, help, nil, value) }

func (g gauges) setLabelled(name, help string, labels prometheus.Labels, value float64) {
	g <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

// fleet leaves all out if the lead does not answer: zeros would pass for an idle fleet.
func (g gauges) fleet(c *client.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	status, statusErr := c.Status(ctx)
	workers, workersErr := c.Workers(ctx)
	budgets, budgetsErr := c.Budgets(ctx)
	if errors.Join(statusErr, workersErr, budgetsErr) != nil {
		return
	}
	g.tasks(status)
	g.workers(workers)
	g.set("muster_spend_today_usd", "Spent in this UTC day, with each unknown cost at its limit.", budgets.Today.Spent)
	g.set("muster_reserved_usd", "Reserved for runs in flight.", budgets.Today.Reserved)
	g.set("muster_daily_budget_held_tasks", "Tasks that wait for the daily budget.", float64(budgets.Today.Held))
	if budgets.Today.Limit != nil {
		g.set("muster_daily_budget_usd", "The limit of this UTC day; absent if it has none.", *budgets.Today.Limit)
	}
}

func (g gauges) tasks(status messages.FleetStatus) {
	for _, state := range messages.States {
		if !state.Final() {
			g.setLabelled("muster_tasks", "Tasks in each state that is not final.",
				prometheus.Labels{"state": string(state)}, float64(status.Tasks[state]))
		}
	}
	var age time.Duration
	if !status.OldestQueued.IsZero() {
		age = max(0, time.Since(status.OldestQueued))
	}
	g.set("muster_queue_depth", "Tasks that wait to run.", float64(status.Tasks[messages.Queued]))
	g.set("muster_queue_age_seconds", "How long the oldest of them has waited.", age.Seconds())
	g.set("muster_config_rejected",
		"1 while the latest edit of the configuration is not in force.", oneIf(status.ConfigError != ""))
}

func (g gauges) workers(workers []messages.Worker) {
	states := map[string]int{"claiming": 0, "paused": 0, "draining": 0, "unfit": 0, "lost": 0}
	var busy, free, resting, projects int
	for _, w := range workers {
		states[w.State]++
		busy += w.Running
		if w.Claiming {
			free, resting = free+max(0, w.Slots-w.Running), resting+len(w.Resting)
			projects += len(w.RestingProjects)
		}
	}
	for state, n := range states {
		g.setLabelled("muster_workers", "Workers in each state.", prometheus.Labels{"state": state}, float64(n))
	}
	for state, n := range map[string]int{"busy": busy, "free": free} {
		g.setLabelled("muster_slots",
			"Slots that hold a run, and those that could take one.", prometheus.Labels{"state": state}, float64(n))
	}
	g.set("muster_agents_unavailable",
		"Agents that are logged out or out of quota, summed over the claiming workers.", float64(resting))
	g.set("muster_projects_unavailable",
		"Projects that a worker cannot use, summed over the claiming workers.", float64(projects))
}
