package messages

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
