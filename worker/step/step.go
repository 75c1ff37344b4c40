// Package step carries out assignments. Each kind of step is a row of named
// phases, which take and return values.
package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/clock"
	"github.com/muster/muster/worker/cpu"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/follow"
	"github.com/muster/muster/worker/link"
	"github.com/muster/muster/worker/rest"
	"github.com/muster/muster/worker/side"
	"github.com/muster/muster/worker/slot"
)

// A Lease is a step's way to the lead. [link.Lease] says what each method does.
type Lease interface {
	Life() context.Context
	Put(blob string, file *os.File, offset int64) (int64, error)
	Post(...messages.Update)
	Announce(context.Context, messages.Update) error
	Confirm(context.Context) error
	Get(ctx context.Context, blob string, sum messages.Sum, out io.Writer) error
	Base(context.Context, messages.BaseQuery) (messages.BaseAnswer, error)
}

// A Disk is the one that holds the worker's folder.
type Disk interface {
	// Short looks at the disk, and says why it lacks room, if it does.
	Short() string
}

// A Pace is how long steps wait for what nobody asked for.
type Pace struct {
	Checkpoint time.Duration // between two checkpoints
	Base       time.Duration // the least that a change waits for each part of its base's check
}

// UsualPace is a worker's.
var UsualPace = Pace{Checkpoint: time.Minute, Base: 30 * time.Second}

// A Config is what a worker gives its steps.
type Config struct {
	Name string   // the worker's
	Env  []string // its environment
	Own  bool     // a command brought it, so its work has nowhere else to go, and it never rests
	Log  zerolog.Logger
	Pace Pace

	Folder   *slot.Folder
	Disk     Disk
	Host     *side.Host
	Agents   *rest.Agents
	Projects *rest.Projects
}

// A kind says how the steps of one kind are done.
type kind struct {
	do func(step, context.Context) messages.Update
	// The rest is for a kind that takes no slot. Each has turns of its own, so that a slow one holds up no other.
	atOnce int
	limit  time.Duration // beyond its setups and checks
	checks int           // the most times that it runs setup and the check
}

const (
	usualLimit = 15 * time.Minute
	// usualTimeout stands in for a verify_timeout that a plan lacks.
	usualTimeout = 30 * time.Minute
)

var kinds = map[messages.StepKind]kind{
	messages.StepRun:       {do: step.run},
	messages.StepCheck:     {do: step.check},
	messages.StepReview:    {do: step.review},
	messages.StepCompare:   {do: step.compare},
	messages.StepPrepare:   {do: step.prepare, atOnce: 4, limit: usualLimit, checks: 2},
	messages.StepPush:      {do: step.push, atOnce: 4, limit: usualLimit + time.Hour}, // for LFS files
	messages.StepComments:  {do: step.readComments, atOnce: 4, limit: usualLimit},
	messages.StepTodo:      {do: step.readTodo, atOnce: 8, limit: usualLimit},
	messages.StepCI:        {do: step.readCI, atOnce: 4, limit: usualLimit},
	messages.StepPreflight: {do: step.preflight, atOnce: 2, limit: usualLimit, checks: 1},
	messages.StepFollow:    {do: step.follow, atOnce: 16, limit: usualLimit},
	messages.StepIssue:     {do: step.readIssue, atOnce: 4, limit: usualLimit},
}

// A Runner does a worker's steps. It is safe for concurrent use.
type Runner struct {
	config  Config
	recipes check.Recipes
	forges  follow.Projects
	cpu     *cpu.Gauge
	turns   map[messages.StepKind]chan struct{}
}

// NewRunner starts nothing.
func NewRunner(c Config) *Runner {
	r := &Runner{config: c, cpu: cpu.New(), turns: map[messages.StepKind]chan struct{}{}}
	r.forges.Dir = c.Folder.Forges()
	for name, k := range kinds {
		r.turns[name] = make(chan struct{}, k.atOnce)
	}
	return r
}

// A step is one assignment, with what its phases use. None of them alters it.
type step struct {
	*messages.Assignment
	lease   Lease
	worker  *Config
	recipes *check.Recipes
	forges  *follow.Projects
	cpu     *cpu.Gauge
	logger  zerolog.Logger
	began   time.Time
}

// AtOnce returns the last update of a step that needs no process and no folder, and false for any other.
func AtOnce(a *messages.Assignment) (messages.Update, bool) {
	switch {
	case a.Plan == nil:
		return link.Declined(a, "the settings no longer have what the step names"), true
	case a.Kind == messages.StepRun && a.Plan.Project == nil && textAlone(a) && agent.Instant(a.Plan.Agent):
		return ran(a.StepID, agent.Run(context.Background(), agent.Job{Agent: a.Plan.Agent, Prompt: a.Text})), true
	default:
		return messages.Update{}, false
	}
}

// textAlone reports whether the assignment has the whole request, and nobody has added to that.
func textAlone(a *messages.Assignment) bool {
	said := func(n messages.Note) bool { return n.Text != "" }
	return a.TextBlob == "" && len(a.Attachments) == 0 && !slices.ContainsFunc(a.Notes, said)
}

// Do carries out an assignment that has a plan, and posts its last update. When
// ctx ends, the step stops and keeps its work.
func (r *Runner) Do(ctx context.Context, a *messages.Assignment, lease Lease) {
	logger := r.config.Log.With().Str("task_id", a.Task).Int("step", a.Step).Str("kind", string(a.Kind)).Logger()
	s := step{
		Assignment: a, lease: lease, worker: &r.config, recipes: &r.recipes, cpu: r.cpu, logger: logger, began: time.Now(),
		forges: &r.forges,
	}
	var last messages.Update
	switch k, known := kinds[a.Kind]; {
	case !known:
		last = s.ended(ctx, fmt.Errorf("worker %s knows no step of kind %.40q: upgrade it", r.config.Name, a.Kind))
	case a.Kind != messages.StepRun && a.Plan.Project == nil:
		last = s.ended(ctx, errors.New("the step names no project"))
	case a.Kind.TakesSlot():
		last = k.do(s, ctx)
	default:
		last = r.inTurn(ctx, s, k)
	}
	s.post(nil, last)
}

// inTurn does a step that takes no slot, within its kind's limits.
func (r *Runner) inTurn(ctx context.Context, s step, k kind) messages.Update {
	select {
	case r.turns[s.Kind] <- struct{}{}:
		defer func() { <-r.turns[s.Kind] }()
	case <-ctx.Done():
		return s.ended(ctx, context.Cause(ctx))
	}
	if p := s.Publication; p != nil && p.Train != nil { // each of its projects may check it
		k.checks *= max(1, len(p.Train.Projects))
	}
	limit := k.limit + time.Duration(2*k.checks)*cmp.Or(time.Duration(s.Plan.Limits.VerifyTimeout), usualTimeout)
	tooLong := fault.Mark(messages.FaultSure, fmt.Errorf("the step took more than %s", limit))
	ctx, cancel := clock.WithTimeout(ctx, limit, tooLong)
	defer cancel()
	last := k.do(s, ctx)
	if last.Result.Outcome == messages.OutcomeFailed {
		s.logger.Warn().Str("error", last.Reason).Str("project", s.Plan.Project.Name).Msg("step failed")
	}
	return last
}
