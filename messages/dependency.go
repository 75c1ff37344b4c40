package messages

import "strings"

// A Stand says how far a task has come, for the tasks that build on it.
type Stand string

// The stands.
const (
	StandWorking   Stand = "working"   // it has no change to build on yet, or is being reworked
	StandStalled   Stand = "stalled"   // it has none until a person acts, or never will
	StandReady     Stand = "ready"     // it has a change that needs no force
	StandLanding   Stand = "landing"   // that change waits for a train, or is in one
	StandPublished Stand = "published" // that change is on a branch of its own, with no pull request
	StandLanded    Stand = "landed"    // the project's branch has its change, or it is done with none
)

// A Dependency is a task that another builds on.
type Dependency struct {
	Task  string `json:"task"` // the task's id
	Stand Stand  `json:"stand"`
	Why   string `json:"why,omitempty"` // why it is stalled, in words that follow "which"
}

// Closed reports whether the task has ended without landing, so that nothing will ever stand on it.
func (d Dependency) Closed() bool { return d.Stand == StandStalled && strings.HasPrefix(d.Why, "was ") }

// Firm reports whether other tasks can start on one with this stand.
func (s Stand) Firm() bool { return s != StandWorking && s != StandStalled }

// MaxAfter is the most tasks that one may build on.
const MaxAfter = MaxTasks

// KeyPrefix marks an entry of Submission.After as a key, even if it looks like an id.
const KeyPrefix = "key:"

// A Footing is what a task knows of one that it builds on. Only a firm one has more than its Dependency.
type Footing struct {
	Dependency
	Project string `json:"project,omitempty"` // its project
	// Version differs whenever the patch of its change does, or that of any change under it.
	Version int64  `json:"version,omitempty"`
	Ticket  uint64 `json:"ticket,omitempty"` // its place in its line, while it is landing
	// Change, until it has landed, is that change as a Foreign one.
	Change    *Change    `json:"change,omitempty"`
	Published *Published `json:"published,omitempty"` // if that is on a branch of its own
}

// A Ground is what a step finds between the project's branch and the task's own change.
type Ground struct {
	// Version becomes the On of the changes that the step stores.
	Version int64 `json:"version,omitempty"`
	// Footings are those in the same repository and for the same branch whose changes that may lack.
	Footings []Footing `json:"footings,omitempty"`
	// Sole says that the task builds on no other than the one in Footings.
	Sole bool `json:"sole,omitempty"`
	// Unsure names the Footings that count only if their branch turns out to be the project's.
	Unsure []Bound `json:"unsure,omitempty"`
}

// A Bound is the branch that a task's change is bound for.
type Bound struct {
	Task   string `json:"task"`
	Branch string `json:"branch,omitempty"` // empty: the remote's default
}
