package messages

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// A State is where a task stands.
type State string

// The states.
const (
	Queued    State = "queued"
	Running   State = "running"
	Verifying State = "verifying"
	Asked     State = "asked"
	Ready     State = "ready"
	Approved  State = "approved"
	PROpen    State = "pr-open"
	Failed    State = "failed"

	Done      State = "done"
	Shipped   State = "published"
	Merged    State = "merged"
	Closed    State = "closed"
	Rejected  State = "rejected"
	Discarded State = "discarded"
	Cancelled State = "cancelled"
	Refused   State = "refused"
)

// States lists the states, those that are final last.
var States = []State{
	Queued, Running, Verifying, Asked, Ready, Approved, PROpen, Failed,
	Done, Shipped, Merged, Closed, Rejected, Discarded, Cancelled, Refused,
}

// Active reports whether the agent's part is still to end.
func (s State) Active() bool { return s == Queued || s == Running || s == Verifying }

// Final reports whether the state can never change again.
func (s State) Final() bool {
	return s != "" && !s.Active() && s != Asked && s != Ready && s != Approved && s != PROpen && s != Failed
}

// Limits on what travels in events, in bytes. The rest is in the store.
const (
	MaxInlineText   = 8 << 10
	MaxMadeText     = 128 << 10 // of a task that the lead makes itself, from a schedule or an issue
	MaxAnswer       = 64 << 10
	MaxReason       = 2 << 10
	MaxOutput       = 4 << 10 // the end of a check's output
	MaxConversation = 256 << 10
	MaxStatFiles    = 50  // the files that a Stat names
	MaxShownAfter   = 100 // the tasks that Task.After names
)

// A Task is a request and what became of it, as `muster show --json` prints it.
type Task struct {
	ID       string   `json:"id"` // the task's number
	State    State    `json:"state"`
	Reason   Nullable `json:"reason"`   // why it waits, or why it, a recheck or a publication failed
	Source   string   `json:"source"`   // who submitted it: cli, a member or a bridge
	Key      Nullable `json:"key"`      // the submitter's own id for it
	Project  Nullable `json:"project"`  // its project; null if the agent only answers
	Text     string   `json:"text"`     // the request
	Worker   Nullable `json:"worker"`   // the worker that has it, or had it last
	Agent    Nullable `json:"agent"`    // the agent that works on it
	Model    Nullable `json:"model"`    // the agent's model, if one was named
	Runs     int      `json:"runs"`     // how many runs it has had
	Attempts int      `json:"attempts"` // how many attempts its request has used
	CostUSD  *float64 `json:"cost_usd"` // the cost of all runs and reviews; nil when any is unknown
	Base     Nullable `json:"base"`     // the commit that its change starts from
	Tree     Nullable `json:"tree"`     // the git tree of its change; null when nothing changed
	Branch   Nullable `json:"branch"`   // the branch that publishing makes
	Answer   Nullable `json:"answer"`   // what the agent said at the end of its last run
	Flags    []string `json:"flags"`    // the names of its change's flags
	Verify   Verify   `json:"verify"`
	Blocked  Hosts    `json:"blocked"` // each host:port that the sandbox refused its commands

	Created  time.Time `json:"created"` // when it was accepted
	Updated  time.Time `json:"updated"` // when it last changed
	Priority Priority  `json:"priority"`
	Tier     Tier      `json:"access_tier,omitempty"`
	Channel  string    `json:"channel_id,omitempty"` // the channel that it came from
	Sender   string    `json:"user_id,omitempty"`    // the person who asked
	Why      string    `json:"why,omitempty"`        // why it is on that worker
	TextBlob string    `json:"text_blob,omitempty"`  // the blob with the whole request, if Text is cut short
	Stat     *Stat     `json:"diffstat,omitempty"`
	Patch    string    `json:"patch_blob,omitempty"` // the blob that holds the change
	History  []Run     `json:"history,omitempty"`    // its runs, oldest first
	Parent   string    `json:"parent,omitempty"`     // the task that this one is a fan-out copy of
	Copies   []string  `json:"copies,omitempty"`     // the ids of its fan-out copies

	// SetupFailure says how setup ended, if it failed before the change's check or else before the last run.
	SetupFailure string `json:"setup_failure,omitempty"`
	// Sandbox says what was left open, if any of its commands had no namespaces.
	Sandbox string `json:"sandbox,omitempty"`

	Batch       string     `json:"batch,omitempty"` // the batch whose budget it shares
	Item        *Item      `json:"item,omitempty"`
	FlagDetails []Flag     `json:"flag_details,omitempty"` // its change's flags, each with its cause
	Changelog   string     `json:"changelog,omitempty"`    // the changelog entries that the agent drafted
	Approval    *Approval  `json:"approval,omitempty"`
	Publishing  bool       `json:"publishing,omitempty"` // true while it is being published
	Published   *Published `json:"published,omitempty"`  // where its change was published

	PullStatus *PullStatus `json:"pull_status,omitempty"` // how its pull request stood when it was last read
	// Stuck says why its pull request needs a person, and what they can do. muster does no more about it unasked.
	Stuck    string `json:"stuck,omitempty"`
	Issue    int64  `json:"issue,omitempty"`    // the forge's issue that it serves
	Schedule string `json:"schedule,omitempty"` // the schedule that made it
	// CommitMessage is the one that the agent drafted. An approval covers it.
	CommitMessage string `json:"commit_message,omitempty"`
	// After lists the tasks that it builds on: at most MaxShownAfter, and first those that it waits for.
	After []Dependency `json:"after,omitempty"`
	// Held says that it cannot go on until a task that it builds on does. Reason says which.
	Held bool `json:"held,omitempty"`
	// Root, if set, is the commit of the project's branch under Base, which is then made of other tasks' changes.
	Root string `json:"root,omitempty"`

	// Actions lists what the caller may do with the task now. Approve is in it
	// also if it needs force, and NeedsForce then says why.
	Actions    []Verb `json:"actions,omitempty"`
	NeedsForce string `json:"needs_force,omitempty"` // why an approval would need force
	// MayHaveLanded says that a push has begun, and the remote has not said what became of it.
	MayHaveLanded bool `json:"may_have_landed,omitempty"`

	Question    string       `json:"question,omitempty"`    // the agent's question, while it waits for the answer
	Attachments []Attachment `json:"attachments,omitempty"` // the files that came with the request
	Follows     string       `json:"follows,omitempty"`     // the final task that it follows up
	Preset      string       `json:"preset,omitempty"`      // the preset that it began with
	Candidates  []Candidate  `json:"candidates,omitempty"`  // its candidates; the best first, once one is chosen
	Review      *Critique    `json:"review,omitempty"`      // what the reviewing agent made of its change
	Own         *OwnRun      `json:"own,omitempty"`         // the settings of a task of `muster run`

	// Conversation is all that was said, but for the request. Past MaxConversation bytes, the oldest texts are cut short.
	Conversation []Note    `json:"conversation,omitempty"`
	Rechecks     []Recheck `json:"rechecks,omitempty"` // the latest rechecks, reviews and comparisons
	TextSum      Sum       `json:"text_sum,omitempty"`
	PatchSum     Sum       `json:"patch_sum,omitempty"`
	LeftOut      *LeftOut  `json:"left_out,omitempty"` // the agent's work that the change lacks
}

// Succeeded reports whether the agent only answered, or made a change whose
// check passed or that has none, and that is flagged neither
// FlagChecksChanged, FlagTestsGone, FlagNoTests nor FlagLeak.
func (t *Task) Succeeded() bool {
	switch t.State {
	case Done:
		return true
	case Ready, Approved, PROpen, Shipped, Merged:
		sound := t.Verify.Status == Passed || t.Verify.Status == NoCheck
		sound = sound && !t.Flagged(FlagTestsGone) && !t.Flagged(FlagNoTests)
		return sound && t.Tree != "" && !t.Verify.Outdated && !t.Flagged(FlagChecksChanged) && !t.Flagged(FlagLeak) && !t.LosesWork()
	default:
		return false
	}
}

// Allowance returns what to set or pass so that the blocked hosts are allowed, or "".
func (t *Task) Allowance() string {
	if len(t.Blocked) == 0 {
		return ""
	}
	entries := Allowing(t.Blocked)
	how := "`" + entries.Setting() + "` to the project"
	if t.Source == SourceCLI {
		how += ", or `--network " + strings.Join(entries, ",") + "` to `muster run`"
	}
	return "To allow that, add " + how + "."
}

// May reports whether whoever was shown the task could do that with it just then.
func (t *Task) May(verb Verb) bool { return slices.Contains(t.Actions, verb) }

// Flagged reports whether the task's change has the flag.
func (t *Task) Flagged(name string) bool {
	return slices.Contains(t.Flags, name)
}

// A Run is one go of one agent at a task.
type Run struct {
	Number  int      `json:"run"`               // its number, from 1; some that never reached the agent may be left out
	Worker  string   `json:"worker"`            // the worker that ran it
	Agent   string   `json:"agent,omitempty"`   // the agent that worked
	Model   string   `json:"model,omitempty"`   // the agent's model, if one was named
	Preset  string   `json:"preset,omitempty"`  // the preset that chose the agent
	By      string   `json:"by,omitempty"`      // the person who amended the change, in place of an agent
	Outcome Outcome  `json:"outcome,omitempty"` // how it ended; absent while the agent works
	CostUSD *float64 `json:"cost_usd"`          // what it cost; nil when unknown
	Seconds float64  `json:"seconds,omitempty"` // how long it took
	Session string   `json:"session,omitempty"` // the agent's own id for its session
	LogSum  Sum      `json:"log_sum,omitempty"` // the size and digest of its log, once that is whole

	// ChargedUSD is what budgets count for a run that has ended at an unknown cost: all that was reserved for it.
	ChargedUSD float64 `json:"charged_usd,omitempty"`

	Candidate string     `json:"candidate,omitempty"` // its name, if it is one of the task's candidates
	Change    *RunChange `json:"change,omitempty"`
}

// A RunChange is the change that one run left.
type RunChange struct {
	Current  bool     `json:"current,omitempty"` // true if this is the task's change now
	Base     string   `json:"base"`              // the commit that it starts from
	Tree     string   `json:"tree"`              // its git tree
	Stat     Stat     `json:"diffstat"`          // its size, without the paths
	Status   Status   `json:"status"`
	Flags    []string `json:"flags"`      // the names of its flags
	Patch    string   `json:"patch_blob"` // the blob that holds its patch
	PatchSum Sum      `json:"patch_sum,omitempty"`
}

// A Recheck is a check that did not follow its run at once, a review or a comparison. It has a log of its own.
type Recheck struct {
	Step    int      `json:"step"` // the number of the step
	Kind    StepKind `json:"kind"`
	CostUSD *float64 `json:"cost_usd,omitempty"` // what a review cost
	After   int      `json:"after_run"`          // the number of the last run before it
	Worker  string   `json:"worker"`             // the worker that took it
	Outcome Outcome  `json:"outcome,omitempty"`  // how it ended; absent while it runs
	Log     string   `json:"log_blob"`           // the blob that holds its log
	LogSum  Sum      `json:"log_sum,omitempty"`

	// ChargedUSD is what budgets count for a review that has ended at an unknown cost.
	ChargedUSD float64 `json:"charged_usd,omitempty"`
}

// Verify is the check of a task's change.
type Verify struct {
	Command    Nullable `json:"command"`          // the check's shell command
	Status     Status   `json:"status"`           // passed, failed, timeout, unable or none
	BaseStatus Nullable `json:"base_status"`      // the same check's status on the base, if it is known
	Proof      string   `json:"proof,omitempty"`  // whether its tests fail or pass without the change
	Output     string   `json:"output,omitempty"` // the end of the check's output, when it did not pass
	Tests      *Tests   `json:"tests,omitempty"`
	// Outdated says that the project's check has been edited since, so the status does not count.
	Outdated bool `json:"outdated,omitempty"`
}

// NoWorse reports whether the check failed, but only as it does without the change.
func (v Verify) NoWorse() bool { return v.Tests.Excuse(v.Status) }

// A Reply is what a bridge should tell the person who asked.
type Reply struct {
	Task
	Seq     uint64          `json:"seq"`      // the event that caused it; the same number again is a repeat
	ReplyTo json.RawMessage `json:"reply_to"` // what the submission gave as reply_to
	Message string          `json:"message"`  // a ready-made text for the person
}
