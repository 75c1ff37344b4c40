package flow

import (
	"iter"
	"slices"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Step is one piece of work that a worker was given.
type Step struct {
	Number    int               `json:"step"`
	Kind      messages.StepKind `json:"kind"`
	Worker    string            `json:"worker"`
	Run       int               `json:"run,omitempty"`       // a run's own number, or that of the run whose change the step is about
	Candidate int               `json:"candidate,omitempty"` // from 1, for a step of the race
	// Follows marks a check that went on from its run at once. It shares the run's number and log.
	Follows bool `json:"follows,omitempty"`
	// Phase is the last that it reached before its end.
	Phase messages.Phase `json:"phase"`

	// How it ended. Outcome is empty while it is open.
	Outcome  messages.Outcome `json:"outcome,omitempty"`
	Fault    messages.Fault   `json:"fault,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Ended    time.Time        `json:"ended,omitzero"` // set only with a Fault
	Seconds  float64          `json:"seconds,omitempty"`
	LogSum   messages.Sum     `json:"log_sum,omitempty"`
	Requeued bool             `json:"requeued,omitempty"` // it was cut short, and people have been told of another try

	// A run's, and the first of them a review's too.
	Agent      string            `json:"agent,omitempty"`
	Model      string            `json:"model,omitempty"`
	Preset     string            `json:"preset,omitempty"`
	Reserved   policy.Money      `json:"reserved,omitempty"`   // while it is open
	Unreserved bool              `json:"unreserved,omitempty"` // it is charged what it reports all the same
	CostUSD    *float64          `json:"cost_usd,omitempty"`
	Session    string            `json:"session,omitempty"`
	Heard      bool              `json:"heard,omitempty"` // its session has had its prompt
	Base       string            `json:"base,omitempty"`
	Notes      int               `json:"notes,omitempty"` // how many the task had when it was assigned
	Merge      *messages.Merge   `json:"merge,omitempty"`
	Question   string            `json:"question,omitempty"`
	Answer     string            `json:"answer,omitempty"`   // a candidate's
	LeftOut    *messages.LeftOut `json:"left_out,omitempty"` // a candidate's
	By         string            `json:"by,omitempty"`       // the person whose commit stands for the run
	Flags      []messages.Flag   `json:"flags,omitempty"`    // that found no change to belong to

	// A check's that had a Fault, and those of a publication.
	Check     *messages.Check     `json:"check,omitempty"`
	Settings  string              `json:"settings,omitempty"`
	Train     messages.Seating    `json:"train,omitzero"`
	Misfits   bool                `json:"misfits,omitempty"` // some of that train have been told to go alone
	Push      *messages.Push      `json:"push,omitempty"`
	Published *messages.Published `json:"published,omitempty"`
}

// cutShort reports whether an accident ended the step, and so nothing follows from its outcome.
func (s *Step) cutShort() bool { return s.Fault != "" || s.abandoned() }

// abandoned reports whether the step's worker went away. Nobody cancels a step that its task still wants.
func (s *Step) abandoned() bool {
	switch s.Outcome {
	case messages.OutcomeLost, messages.OutcomeInterrupted, messages.OutcomeCancelled:
		return true
	default:
		return false
	}
}

// Open yields the steps that workers hold. There is more than one only in a race.
func (t *Task) Open() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for i := range t.Steps {
			if t.Steps[i].Outcome == "" && !yield(&t.Steps[i]) {
				return
			}
		}
	}
}

// LastOpen returns the latest step that a worker holds, or nil.
func (t *Task) LastOpen() *Step { return t.latest(func(s *Step) bool { return s.Outcome == "" }) }

// Busy reports whether any worker holds a step.
func (t *Task) Busy() bool { return t.LastOpen() != nil }

// Step returns the latest step with that number, or nil.
func (t *Task) Step(number int) *Step {
	return t.latest(func(s *Step) bool { return s.Number == number })
}

// RunStep returns the run with that number, or nil.
func (t *Task) RunStep(run int) *Step {
	return t.latest(func(s *Step) bool { return s.Kind == messages.StepRun && s.Run == run })
}

func (t *Task) latest(match func(*Step) bool) *Step {
	for i := len(t.Steps) - 1; i >= 0; i-- {
		if match(&t.Steps[i]) {
			return &t.Steps[i]
		}
	}
	return nil
}

// Withdrawn reports whether the task no longer wants the step. A withdrawn run
// still brings its cost and its work, but no withdrawn step moves the task.
func (t *Task) Withdrawn(s *Step) bool { return t.Goal.Aim == "" || s.Number < t.Goal.Since }

// tries returns the steps that serve the goal.
func (t *Task) tries() []Step {
	first := len(t.Steps)
	for first > 0 && !t.Withdrawn(&t.Steps[first-1]) {
		first--
	}
	return t.Steps[first:]
}

func (t *Task) lastTry() *Step {
	if n := len(t.Steps); n > 0 && !t.Withdrawn(&t.Steps[n-1]) {
		return &t.Steps[n-1]
	}
	return nil
}

// lastTryOf returns the goal's latest step of a kind, or nil.
func (t *Task) lastTryOf(kind messages.StepKind) *Step {
	if s := t.latest(func(s *Step) bool { return s.Kind == kind }); s != nil && !t.Withdrawn(s) {
		return s
	}
	return nil
}

func (t *Task) countTries(match func(*Step) bool) (n int) {
	tries := t.tries()
	for i := range tries {
		if match(&tries[i]) {
			n++
		}
	}
	return n
}

// LastWorker returns the worker whose worktree had the task last, or "".
func (t *Task) LastWorker() string {
	if s := t.latest(func(s *Step) bool { return s.Kind.TakesSlot() && s.Worker != "" && !t.Race.lost(s) }); s != nil {
		return s.Worker
	}
	return ""
}

// keptFaults is how many steps that a fault made fruitless stay in the history, so that a long outage does not grow it.
const keptFaults = 10

func (t *Task) dropOldFaults() {
	fruitless := func(s Step) bool {
		free := s.CostUSD != nil && *s.CostUSD == 0
		return s.Fault != "" && (s.Kind != messages.StepRun || free && t.changeOf(s.Run) == nil)
	}
	n := 0
	for _, s := range t.Steps {
		if fruitless(s) {
			n++
		}
	}
	if n > keptFaults {
		oldest := slices.IndexFunc(t.Steps, fruitless)
		t.Steps = slices.Delete(t.Steps, oldest, oldest+1)
	}
}
