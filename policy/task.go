package policy

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
)

// A Task is what routing knows of a task. Admit has settled its Submission.
type Task struct {
	Source string
	*messages.Submission
	Choice messages.Choice // with no Agent, the task needs any built-in one

	// Prefer is the worker that a fan-out copy or a delegation names. It acts as
	// a target does, with PreferBasis, but never changes which rule matches.
	Prefer      string
	PreferBasis messages.Basis
	// NoAgent says that the step is a check, which any worker can run.
	NoAgent bool
	// Optional says that the step is left out if no worker has its agent.
	Optional bool
}

// The lanes of a task.
const (
	LaneRoutine = "routine"
	LaneOwner   = "owner"
)

// Lane returns LaneRoutine for background work, and LaneOwner for what an owner
// is waiting for.
func (t *Task) Lane() string {
	if t.Tier != messages.Owner || t.Priority == messages.Low || t.InteractionType == "self_reflective" {
		return LaneRoutine
	}
	return LaneOwner
}

// wanted returns the worker that the task asks for, if any.
func (t *Task) wanted() (string, messages.Basis) {
	if t.Prefer != "" {
		return t.Prefer, t.PreferBasis
	}
	return t.Target, messages.ByTarget
}

// A Worker is what routing knows of a worker.
type Worker struct {
	Name     string            `json:"name"`
	Slots    int               `json:"slots"`
	Load     int               `json:"load"`
	Claiming bool              `json:"claiming"`
	Home     bool              `json:"home,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	Agents   []string          `json:"agents"`
	// Resting says, by project, why the worker cannot use it just now.
	Resting map[string]string `json:"resting_projects,omitempty"`
}

func (w *Worker) hasAgent(t *Task) bool {
	if t.NoAgent {
		return true
	}
	if t.Choice.Agent == "" {
		return FirstBuiltin(w.Agents) != ""
	}
	return slices.Contains(w.Agents, t.Choice.Agent)
}

func (w *Worker) rests(t *Task) bool { return len(w.Resting) > 0 && w.Resting[t.Choice.Project] != "" }

// deep reports whether more than a little is queued behind the worker's slots.
func (w *Worker) deep() bool { return w.Load >= w.Slots+2 }

// named returns the worker of that name from a list in name order, or nil.
func named(workers []*Worker, name string) *Worker {
	i, found := slices.BinarySearchFunc(workers, name, byName)
	if !found {
		return nil
	}
	return workers[i]
}

func byName(w *Worker, name string) int { return cmp.Compare(w.Name, name) }
