package state

import (
	"slices"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// A Task is a task's history, with where it waits and what it is charged. Its JSON is a line of a snapshot.
type Task struct {
	flow.Task

	Place   Place  `json:"place,omitzero"`
	Why     string `json:"why,omitempty"`     // routing chose its latest worker
	Overdue bool   `json:"overdue,omitempty"` // its submitter has been told that it waits

	Solo    Batch         `json:"solo,omitzero"`     // its batch, if it has no other
	Guesses map[int]Guess `json:"guesses,omitempty"` // by step

	number uint64
	rank   int // of its priority
	batch  *Batch
	next   flow.Plan // as of the last event and today's settings
	entry  entry
}

// A Place is where a step that needs a slot waits. It is zero until the step has been routed.
type Place struct {
	Worker string         `json:"worker,omitempty"`
	Basis  messages.Basis `json:"basis,omitempty"`
	Since  time.Time      `json:"since,omitzero"`

	// With no worker: the gate that holds it, or else that routing found nobody.
	Gate   string `json:"gate,omitempty"`
	Nobody bool   `json:"nobody,omitempty"`
}

func (t *Task) apply(e *messages.Event) {
	t.Apply(e)
	switch e.Type {
	case messages.TaskRouted:
		t.Why, t.Place = e.InPlainWords(e.Reason), Place{Worker: e.Worker, Basis: e.Basis, Since: e.Time}
	case messages.TaskWaiting:
		t.Place = Place{Gate: e.Gate, Nobody: e.Gate == ""}
	case messages.TaskFooting:
	case messages.TaskOverdue:
		t.Overdue = true
	case messages.TaskFanned, messages.DelegationRefused, messages.RunResumed, messages.StepResumed:
		t.Place, t.Why = Place{}, e.Reason
	default:
		// While one candidate's step goes on, another's may wait.
		if _, phase := e.Phase(); e.Step == 0 || phase == messages.Assigned || phase == messages.Finished {
			t.Place = Place{}
		}
	}
}

// waitsForSlot reports whether a step is due that routing must find a worker for.
func (t *Task) waitsForSlot() bool { return t.next.Due.Kind.TakesSlot() && !t.attended() }

// landing reports whether a worker is making or pushing the task's commit, or that push is to be tried again.
func (t *Task) landing() bool {
	if open := t.LastOpen(); open != nil {
		return !t.Withdrawn(open) && (open.Kind == messages.StepPrepare || open.Kind == messages.StepPush)
	}
	return t.Pushing()
}

// attended reports whether only a worker that a command has brought may serve the task now.
func (t *Task) attended() bool { return t.Goal.Own != "" || t.Local() }

// dueChoice returns the agent of the step that is due.
func (t *Task) dueChoice() messages.Choice {
	if c := t.next.Due.Choice; c != nil {
		return *c
	}
	return t.Choice
}

func (t *Task) routing() policy.Task {
	due := &t.next.Due
	return policy.Task{
		Source: t.Source, Submission: &t.Request.Submission, Choice: t.dueChoice(),
		Prefer: due.Prefer, PreferBasis: due.Basis, NoAgent: due.Kind != "" && !due.Kind.HasAgent(), Optional: due.Optional,
	}
}

// mayLeaveBlobs reports whether the event, which has been applied, may have made one of the task's blobs needless.
func (t *Task) mayLeaveBlobs(e *messages.Event) bool {
	if t.Choice.Project == "" {
		return false
	}
	_, phase := e.Phase()
	return phase == messages.Finished || e.Type == messages.RunCheckpointed || e.Step == 0 && t.LastStep > 0 && t.Goal.Aim == ""
}

// header returns the fields of the task's view that a messages.ListQuery looks at.
func (t *Task) header() messages.Task {
	header := messages.Task{
		ID: t.ID, State: t.next.State, Project: messages.Nullable(t.Choice.Project), Text: t.Request.Text, Worker: messages.Nullable(t.worker()),
	}
	if footings := t.Ground.Footings; t.Ground.Stands[messages.StandStalled] > 0 {
		if i := slices.IndexFunc(footings, messages.Footing.Closed); i >= 0 {
			header.After = []messages.Dependency{footings[i].Dependency}
		}
	}
	return header
}

func (t *Task) worker() string {
	if (t.next.State == messages.Queued || t.waitsForSlot()) && !t.Busy() {
		return t.Place.Worker
	}
	return t.LastWorker()
}

// view returns what anyone sees of the task, whatever the settings and the rest of the fleet.
func (t *Task) view() messages.Task {
	v := t.View()
	v.Worker = messages.Nullable(t.worker())
	if v.Worker != "" || t.Copies.Fanned {
		v.Why = t.Why
	}
	return v
}
