package messages

import (
	"strconv"
	"strings"
)

// A StepKind is a kind of work that the lead has a worker do.
type StepKind string

// The kinds of step. Each says which parts of the last Update it fills in.
const (
	StepRun      StepKind = "run"      // an agent works on the task: Result
	StepCheck    StepKind = "check"    // the project's check judges a change: Check
	StepReview   StepKind = "review"   // an agent reads a green change in a fresh session, and its edits are dropped: Result.Findings
	StepCompare  StepKind = "compare"  // each other candidate's new tests run on a candidate's change: Result.Passes
	StepPrepare  StepKind = "prepare"  // the commit that publishes a change is made, and nothing is sent: Push, Check
	StepPush     StepKind = "push"     // that commit is pushed, and its pull request opened: Published
	StepComments StepKind = "comments" // the task's pull request is read, for a rework: Reading.Comments

	// Readings are about a project, and belong to no task.

	StepTodo      StepKind = "todo"      // TODO.md on the project's branch: Reading.File, Reading.Commit
	StepCI        StepKind = "ci"        // what the forge says fails on that branch: Reading.Failing, Reading.Commit
	StepPreflight StepKind = "preflight" // setup and the check there, afresh: Check, Reading.Commit
	StepFollow    StepKind = "follow"    // how the issues and pull requests of Assignment.Follow stand: Reading.News
	StepIssue     StepKind = "issue"     // Assignment.Issue as the text of a task: Reading.Issue
)

// TakesSlot reports whether a step of this kind holds one of its worker's slots.
// The others wait behind no run.
func (k StepKind) TakesSlot() bool { return k.HasAgent() || k == StepCheck || k == StepCompare }

// HasAgent reports whether a step of this kind runs an agent, and so may cost money.
func (k StepKind) HasAgent() bool { return k == StepRun || k == StepReview }

// A StepID names one assignment. A check that follows its run at once has the run's.
type StepID struct {
	Task string `json:"task,omitempty"` // empty for a reading
	Step int    `json:"step"`           // from 1, within the task or among the readings
}

// A Phase is how far a step has come.
type Phase int

// The phases, in order. A worker may skip any but the last.
const (
	Assigned Phase = iota + 1
	Started        // the worker has taken the assignment
	// Working means, for a run or a review, that its agent is about to start and may spend
	// money, and for a check, that its command is known.
	Working
	Finished
)

// A Fault says that the surroundings of a step failed, and not the task.
type Fault string

// The kinds of fault. The lead tries the step again, later or elsewhere, unless
// a command attends it with a worker of its own.
const (
	// FaultSure is tried again for as long as it lasts: a remote, a registry, a
	// model service, a clone, a disk or a tool has failed.
	FaultSure Fault = "sure"
	// FaultUnsure may as well be a mistake that no wait can cure. After a few
	// tries, the step's outcome stands.
	FaultUnsure Fault = "unsure"
)

// An Outcome says how a step ended.
type Outcome string

// The outcomes. A check that gave any Status is OutcomeOK.
const (
	OutcomeOK          Outcome = "ok"
	OutcomeFailed      Outcome = "failed" // for a push with no Fault: the remote refused it, or its pull request
	OutcomeTimeout     Outcome = "timeout"
	OutcomeOverBudget  Outcome = "over-budget"
	OutcomeRateLimited Outcome = "rate-limited" // also a spent quota
	OutcomeLoggedOut   Outcome = "logged-out"
	OutcomeUnavailable Outcome = "unavailable" // the model's service failed or was out of reach
	OutcomeNotStarted  Outcome = "not-started" // the run never reached the agent
	OutcomeRefused     Outcome = "refused"     // its TODO.md item is ticked or gone, so the agent was not started
	OutcomeMoved       Outcome = "moved"       // the branch is no longer at Push.From and lacks the commit, which can never apply
	OutcomeCancelled   Outcome = "cancelled"   // the lead asked for the stop
	OutcomeInterrupted Outcome = "interrupted" // the worker is shutting down; the step goes on elsewhere
	OutcomeLost        Outcome = "lost"        // the worker vanished
)

// LacksAgent reports whether a run ended for want of its model's service.
func (o Outcome) LacksAgent() bool {
	return o == OutcomeRateLimited || o == OutcomeLoggedOut || o == OutcomeUnavailable
}

// A Result is how a step ended.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Fault   Fault   `json:"fault,omitempty"`
	Seconds float64 `json:"seconds,omitempty"` // how long the step took
	// Settings says what a step that ended as OutcomeOK worked with. It is a digest of
	// the project's check for a run or a check, and of all its settings for StepPrepare.
	Settings string `json:"settings,omitempty"`
	// Stale says that the change does not fit the branch as it is now, by a conflict
	// or a failed check there. The next run moves it and has the agent mend it.
	Stale bool `json:"stale,omitempty"`
	// Misfits are the tasks of a train that cannot be judged with the others, so each must go alone.
	Misfits []string `json:"misfits,omitempty"`
	// Change is what a run leaves: nil if its tree equals the base, and the one that it started from
	// if it ended before it had one of its own. A check has one if it moved the change.
	Change *Change `json:"change,omitempty"`
	// LogSum is that of the log, in the last update of an assignment that has one.
	LogSum Sum `json:"log_sum,omitempty"`

	// Blocked lists each host:port that the step's commands asked of the worker's proxy and were refused.
	Blocked []string `json:"blocked,omitempty"`
	// Sandbox says what was left open around them, if they had no namespaces.
	Sandbox string `json:"sandbox,omitempty"`

	CostUSD  *float64  `json:"cost_usd"`           // what a run or a review cost; nil when unknown
	Findings []Finding `json:"findings,omitempty"` // what a review found
	// Passes lists the other candidates' runs whose new tests all pass, for StepCompare.
	Passes []int `json:"passes,omitempty"`

	// The rest is a run's.

	// Question is what the agent asks its submitter. The run is then OutcomeOK, and no check follows.
	Question string `json:"question,omitempty"`
	Answer   string `json:"answer,omitempty"`   // what the agent said at its end
	Session  string `json:"session,omitempty"`  // the agent's own id for its session
	Heard    bool   `json:"heard,omitempty"`    // the model has answered, so the session holds the prompt
	Base     string `json:"base,omitempty"`     // the commit that the run started from
	Delegate string `json:"delegate,omitempty"` // the worker that the agent named
	// FailedSetup says how a setup ended that the agent went on without.
	FailedSetup string `json:"failed_setup,omitempty"`
	// Checking says that the check which the assignment allows has begun. A run that
	// ends well with a change and no question, and does not say so, found that the project has none.
	Checking bool `json:"checking,omitempty"`
	// Flags are the Change's, and what the run's git directories show even with no change.
	Flags         []Flag `json:"flags,omitempty"`
	Changelog     string `json:"changelog,omitempty"`      // the changelog entries that the agent drafted
	CommitMessage string `json:"commit_message,omitempty"` // the commit message that the agent drafted
	// LeftOut is the work of this run and earlier ones that its change lacks.
	// If the run did not end well, nil says nothing.
	LeftOut *LeftOut `json:"left_out,omitempty"`
}

// A Status is the result of a check.
type Status string

// The statuses.
const (
	Passed      Status = "passed"
	CheckFailed Status = "failed"
	TimedOut    Status = "timeout"
	Unable      Status = "unable" // it could judge neither the change nor its base, as when its program is missing
	NoCheck     Status = "none"
)

// A Check is the verification of a captured tree.
type Check struct {
	Command string `json:"command"` // the check's shell command
	Status  Status `json:"status,omitempty"`
	Output  string `json:"output,omitempty"` // the end of its output

	// SetupFailure says how a setup ended that did not succeed before it.
	SetupFailure string `json:"setup_failure,omitempty"`

	BaseStatus Status `json:"base_status,omitempty"` // the same check's status on the base
	Proof      string `json:"proof,omitempty"`       // what the change's tests do on the base's code
	// ChecksChanged, if set, is the detail of FlagChecksChanged.
	ChecksChanged string `json:"checks_changed,omitempty"`
	Tests         *Tests `json:"tests,omitempty"` // what became of each test; absent if the command did not run
}

// A Push is the exact commit that publishes a change, and where it goes. Any
// worker can push it from its bundle, and it applies only while Branch is at From.
type Push struct {
	Repo   string `json:"repo,omitempty"` // the address of the repository, without credentials
	Branch string `json:"branch"`         // the branch that is pushed to
	From   string `json:"from,omitempty"` // the commit at which that branch must be; if absent, it must not exist
	// Commit equals From if the remote has the change already. There is then no bundle.
	Commit    string `json:"commit"`
	Bundle    string `json:"bundle,omitempty"` // the blob that holds the commit
	BundleSum Sum    `json:"bundle_sum,omitempty"`
	// Parent is what the bundle needs, and ParentBranch where a worker finds it.
	Parent       string `json:"parent,omitempty"`
	ParentBranch string `json:"parent_branch,omitempty"` // the branch on which a worker finds Parent
	// Landings are set for a train of several, in its order. Commit is then its last.
	Landings []Landing `json:"landings,omitempty"`
	// OwnBranch says that Branch is the task's, and not the project's.
	OwnBranch bool `json:"own_branch,omitempty"`
	// PullInto, if set, is the branch that the pull request of Branch asks to be merged into.
	PullInto string `json:"pull_into,omitempty"`
}

// Published says where a change went.
type Published struct {
	Commit string       `json:"commit"`        // the commit that was pushed
	Branch string       `json:"branch"`        // the branch that has it
	URL    string       `json:"url,omitempty"` // the address of its pull request
	Pull   *PullRequest `json:"pull,omitempty"`
	// OwnBranch says that Branch is the task's, with no pull request.
	OwnBranch bool `json:"own_branch,omitempty"`
	// Warning says what the forge refused, though the commit is there.
	Warning string `json:"warning,omitempty"`
}

// OnOwnBranch reports whether the change went to a branch of its task's. p may be nil.
func (p *Published) OnOwnBranch() bool {
	if p == nil {
		return false
	}
	// The first release recorded only the name.
	return p.OwnBranch || p.Pull != nil || strings.HasPrefix(p.Branch, UsualPrefix) || strings.HasPrefix(p.Branch, "muster-")
}

// A PullRequest is one that muster opened.
type PullRequest struct {
	Number int64 `json:"number"` // its number on the forge
	State  State `json:"state"`  // pr-open, merged or closed
}

// RunBlobs returns what the names of a run's blobs start with. A check that follows it writes to the same log.
func RunBlobs(task string, run int) string { return "task." + task + "." + strconv.Itoa(run) + "." }

// StepBlobs returns what the names of any other step's blobs start with.
func StepBlobs(id StepID) string { return "task." + id.Task + ".s" + strconv.Itoa(id.Step) + "." }
