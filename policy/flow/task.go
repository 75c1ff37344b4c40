// Package flow is the life of a task, from its request to its end. It is pure.
//
// A Task is a history: the request, what was said since, the steps that workers
// took and the changes that they made. Apply adds an event to it. Next reads the
// history and today's settings, and says what to record or which step is due.
// May says what a caller may do, and Command turns that into events.
//
// The scenarios in testdata tell the same story by example.
package flow

import (
	"slices"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Task is all that has happened to one request. Its JSON is stored in snapshots.
type Task struct {
	ID      string            `json:"id"`
	Source  string            `json:"source"`
	Created time.Time         `json:"created"`
	Updated time.Time         `json:"updated"`
	Request *messages.Request `json:"request"`
	Choice  messages.Choice   `json:"choice"`
	Preset  string            `json:"preset,omitempty"` // that it began with
	// MovedOn says that Choice is no longer the request's: it has escalated, fallen back, or is a candidate's.
	MovedOn bool `json:"moved_on,omitempty"`
	// Chosen is the digest of the settings that made Choice, if known. It only saves choosing again.
	Chosen string `json:"-"`

	// Goal is what the task is working toward. With none, it rests at its Ending.
	Goal   Goal   `json:"goal,omitzero"`
	Ending Ending `json:"ending,omitzero"`

	Notes    []Note   `json:"notes,omitempty"`
	Steps    []Step   `json:"steps,omitempty"`
	LastStep int      `json:"last_step,omitempty"` // the highest number that a step has had
	Runs     int      `json:"runs,omitempty"`      // the same for runs
	Changes  []Change `json:"changes,omitempty"`   // at most one for each run
	Current  int      `json:"current,omitempty"`   // the run whose change is the task's; 0: none
	Answer   string   `json:"answer,omitempty"`
	Attempts int      `json:"attempts,omitempty"` // that its request has used
	// LeftOut is work of its runs that is in no change, until it is back or a person has accepted the loss.
	LeftOut *messages.LeftOut `json:"left_out,omitempty"`

	// Prefer is the worker that a fan-out, a delegation or a rework named for its runs.
	Prefer      string         `json:"prefer,omitempty"`
	PreferBasis messages.Basis `json:"prefer_basis,omitempty"`

	Approval     *Approval           `json:"approval,omitempty"` // of the current change
	Published    *messages.Published `json:"published,omitempty"`
	PublishedRun int                 `json:"published_run,omitempty"` // whose change went there last
	Following    Following           `json:"following,omitzero"`

	// Unanswered says that a train with its commit was given up before the remote had answered.
	Unanswered bool `json:"unanswered,omitempty"`

	Ground Ground `json:"ground,omitzero"`
	Race   Race   `json:"race,omitzero"`
	Climb  Climb  `json:"climb,omitzero"`
	// Blocked and Sandbox sum up what its steps' results have said.
	Blocked []string `json:"blocked,omitempty"`
	Sandbox string   `json:"sandbox,omitempty"`
	// FailedSetup is that of the latest run.
	FailedSetup string `json:"failed_setup,omitempty"`

	Copies Copies `json:"copies,omitzero"`
}

// An Aim is a kind of goal.
type Aim string

// The aims.
const (
	Work    Aim = "work"    // an agent's finished run, and a verdict on its change
	Judge   Aim = "judge"   // a verdict on the current change, with no agent
	Publish Aim = "publish" // the current change on the remote
)

// A Goal is what a task was last asked for. The steps from number Since on are
// its tries. An earlier step that is still open is withdrawn, and told to stop.
type Goal struct {
	Aim   Aim `json:"aim"`
	Since int `json:"since"`
	// Own is the worker that a command brought for it. Somebody is watching, so
	// its steps go there and nowhere else, and wait for nothing.
	Own     string       `json:"own,omitempty"`
	Ran     int          `json:"ran,omitempty"`     // Work: an earlier run that serves as its finished one
	Budget  policy.Money `json:"budget,omitempty"`  // Work: what its runs may spend together, if less than a run budget each
	Move    bool         `json:"move,omitempty"`    // Judge: on the branch as it is now
	Draft   bool         `json:"draft,omitempty"`   // Publish: for review on the forge, with nobody's approval
	Secrets bool         `json:"secrets,omitempty"` // Judge: an owner gives its setup the project's
	Funded  int          `json:"funded,omitempty"`  // the first step that counts against Budget, if that is before Since
	// Sent says that the first release began the publication. It pushed with no word in the log, so it may have landed.
	Sent bool `json:"sent,omitempty"`

	// The rest is for a publication that goes by train.
	Ticket uint64 `json:"ticket,omitempty"` // its place in the line: the number of an event
	Alone  bool   `json:"alone,omitempty"`  // it goes with no other
	With   string `json:"with,omitempty"`   // the task whose push, which has been let go, has its commit
}

// An Ending is how the last goal ended, or how the task was closed.
type Ending struct {
	State  messages.State `json:"state"` // never Approved, which follows from the Approval
	Reason string         `json:"reason,omitempty"`
	// MayHaveLanded says that an owner closed the task while its push had no answer.
	MayHaveLanded bool `json:"may_have_landed,omitempty"`
}

// A Note is an entry of the conversation.
type Note struct {
	messages.Note
	Done bool `json:"done,omitempty"` // a run has acted on it to its end, or none needs to
}

// Copies are the tasks that a fan-out became.
type Copies struct {
	IDs    []string `json:"ids"`
	Open   int      `json:"open,omitempty"`
	Failed int      `json:"failed,omitempty"`
	Fanned bool     `json:"fanned,omitempty"` // all have been made
}

// State returns where people see the task.
func (t *Task) State() messages.State {
	switch {
	case t.Goal.Aim == Work:
		return t.workState()
	case t.Goal.Aim == Judge:
		return messages.Verifying
	case t.Ending.State == messages.Ready && t.Approval != nil:
		return messages.Approved
	default:
		return t.Ending.State
	}
}

func (t *Task) workState() messages.State {
	switch last := t.lastTry(); {
	case t.Copies.Fanned:
		return messages.Running
	case t.racing():
		return t.raceState()
	case last == nil && t.Goal.Ran > 0, last != nil && last.Kind != messages.StepRun && last.Kind.TakesSlot():
		return messages.Verifying
	case last == nil, last.Kind == messages.StepComments:
		return messages.Queued
	case last.Requeued, last.Phase == messages.Assigned && last.Outcome != messages.OutcomeOK:
		return messages.Queued
	default:
		return messages.Running
	}
}

// Settled reports whether nothing about the task can change again.
func (t *Task) Settled() bool { return t.State().Final() && !t.Busy() }

// Local reports whether the task came from `muster run`. Its repository may be
// a path on that machine, so only a worker that a command brings can serve it.
func (t *Task) Local() bool { return t.Request.Own != nil }

// Pull returns the task's pull request, if it has one.
func (t *Task) Pull() *messages.PullRequest {
	if t.Published == nil {
		return nil
	}
	return t.Published.Pull
}

// Hops returns how often the task has been delegated.
func (t *Task) Hops() (hops int) {
	for i := range t.Notes {
		if t.Notes[i].Kind == messages.NoteDelegation {
			hops++
		}
	}
	return hops
}

// lastNote returns the index of the latest note of a kind, or -1.
func (t *Task) lastNote(kind messages.NoteKind) int {
	for i, note := range slices.Backward(t.Notes) {
		if note.Kind == kind {
			return i
		}
	}
	return -1
}
