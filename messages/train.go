package messages

import "strings"

// A Train has a StepPrepare put other tasks' commits before its own, and check them all at once.
type Train struct {
	Ahead []Car `json:"ahead,omitempty"`
	// Projects are those that share the repository, and may share the branch.
	Projects []Project `json:"projects"`
	// Broken are tests that a longer train has broken. One that fails again needs no second look.
	Broken []string `json:"broken,omitempty"`
}

// A Car is another task's approved change in a train.
type Car struct {
	Task        string      `json:"task"`
	Project     string      `json:"project"`
	Change      Change      `json:"change"`
	Publication Publication `json:"publication"`
}

// A Seating is what the log has of a Train.
type Seating struct {
	Ahead  []Seat   `json:"ahead,omitempty"`  // the changes that go before this task's, in order
	Broken []string `json:"broken,omitempty"` // the tests that a longer train has broken
}

// A Seat names one task's publication of one tree.
type Seat struct {
	Task   string `json:"task"`   // the task's id
	Ticket uint64 `json:"ticket"` // its place in the line
	Tree   string `json:"tree"`   // the git tree that was approved
}

// A Landing is where a train's Push has one task's change.
type Landing struct {
	Task   string `json:"task"`   // the task's id
	Commit string `json:"commit"` // the commit that has its change
	// ID is in that commit's message, if the push brings the commit.
	ID string `json:"id,omitempty"`
}

// DigestOf is Project.Digest for several.
func DigestOf(projects []Project) string {
	digests := make([]string, len(projects))
	for i := range projects {
		digests[i] = projects[i].Digest()
	}
	return strings.Join(digests, "+")
}

// Blind reports whether the check did not pass, and names too little to tell that from what another change breaks.
func (v Verify) Blind() bool {
	if v.Status == Passed || v.Status == NoCheck || v.NoWorse() {
		return false
	}
	t := v.Tests
	return v.Status != CheckFailed || t == nil || len(t.Broken) == 0 || len(t.Broken) < t.Counts.Broken || t.Trouble != ""
}
