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
	ID       string   `json:"id"`
	State    State    `json:"state"`
	Reason   Nullable `json:"reason"` // why it waits, failed or was refused, or why a recheck or a publication did
	Source   string   `json:"source"`
	Key      Nullable `json:"key"`
	Project  Nullable `json:"project"`
	Text     string   `json:"text"`
	Worker   Nullable `json:"worker"`
	Agent    Nullable `json:"agent"`
	Model    Nullable `json:"model"`
	Runs     int      `json:"runs"`
	Attempts int      `json:"attempts"`
	CostUSD  *float64 `json:"cost_usd"` // of all runs and reviews; nil when that of any is unknown
	Base     Nullable `json:"base"`
	Tree     Nullable `json:"tree"` // empty when nothing changed
	Branch   Nullable `json:"branch"`
	Answer   Nullable `json:"answer"`
	Flags    []string `json:"flags"`
	Verify   Verify   `json:"verify"`
	Blocked  Hosts    `json:"blocked"` // each host:port that its commands asked of the proxy and were refused

	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	Priority Priority  `json:"priority"`
	Tier     Tier      `json:"access_tier,omitempty"`
	Channel  string    `json:"channel_id,omitempty"`
	Sender   string    `json:"user_id,omitempty"`
	Why      string    `json:"why,omitempty"`       // why it is on that worker
	TextBlob string    `json:"text_blob,omitempty"` // set while Text is only the head of that blob
	Stat     *Stat     `json:"diffstat,omitempty"`
	Patch    string    `json:"patch_blob,omitempty"` // holds the change
	History  []Run     `json:"history,omitempty"`
	Parent   string    `json:"parent,omitempty"` // the task that this one is a fan-out copy of
	Copies   []string  `json:"copies,omitempty"` // the ids of its fan-out copies

	// SetupFailure says how setup ended, if it failed before the change's check or else before the last run.
	SetupFailure string `json:"setup_failure,omitempty"`
	// Sandbox says what was left open, if any of its commands had no namespaces.
	Sandbox string `json:"sandbox,omitempty"`

	Batch       string     `json:"batch,omitempty"`
	Item        *Item      `json:"item,omitempty"`
	FlagDetails []Flag     `json:"flag_details,omitempty"`
	Changelog   string     `json:"changelog,omitempty"` // drafted entries
	Approval    *Approval  `json:"approval,omitempty"`
	Publishing  bool       `json:"publishing,omitempty"` // when it ends without a new state, Reason says why
	Published   *Published `json:"published,omitempty"`

	// PullStatus is that of its pull request, while that is open and once it has been read.
	PullStatus *PullStatus `json:"pull_status,omitempty"`
	// Stuck says why its pull request needs a person, and what they can do. muster does no more about it unasked.
	Stuck    string `json:"stuck,omitempty"`
	Issue    int64  `json:"issue,omitempty"`    // the forge's issue that it serves
	Schedule string `json:"schedule,omitempty"` // that made it
	// CommitMessage is the one that the agent drafted. An approval covers it.
	CommitMessage string `json:"commit_message,omitempty"`
	// After lists the tasks that it builds on: at most MaxShownAfter, and first those that it waits for.
	After []Dependency `json:"after,omitempty"`
	// Held says that it cannot go on until one of those does. Reason says which.
	Held bool `json:"held,omitempty"`
	// Root, if set, is the commit of the project's branch under Base, which is then made of other tasks' changes.
	Root string `json:"root,omitempty"`

	// Actions lists what the caller may do with the task now. Approve is in it
	// also if it needs force, and NeedsForce then says why.
	Actions    []Verb `json:"actions,omitempty"`
	NeedsForce string `json:"needs_force,omitempty"`
	// MayHaveLanded says that a push was let go, and that the remote has not said what became of it.
	MayHaveLanded bool `json:"may_have_landed,omitempty"`

	Question    string       `json:"question,omitempty"`    // while it is asked
	Attachments []Attachment `json:"attachments,omitempty"` // the request's
	Follows     string       `json:"follows,omitempty"`     // the final task that it follows up
	Preset      string       `json:"preset,omitempty"`      // that it began with
	Candidates  []Candidate  `json:"candidates,omitempty"`  // the best first, once one has been chosen
	Review      *Critique    `json:"review,omitempty"`      // of its change
	Own         *OwnRun      `json:"own,omitempty"`         // for a task of `muster run`

	// Conversation is all that was said, but for the request. Past MaxConversation bytes, the oldest texts are cut short.
	Conversation []Note    `json:"conversation,omitempty"`
	Rechecks     []Recheck `json:"rechecks,omitempty"` // the latest
	TextSum      Sum       `json:"text_sum,omitempty"`
	PatchSum     Sum       `json:"patch_sum,omitempty"`
	LeftOut      *LeftOut  `json:"left_out,omitempty"` // work of its runs that the change lacks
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
	Number  int      `json:"run"` // from 1. A long row of runs that never reached the agent is shown in part
	Worker  string   `json:"worker"`
	Agent   string   `json:"agent,omitempty"`
	Model   string   `json:"model,omitempty"`
	Preset  string   `json:"preset,omitempty"`
	By      string   `json:"by,omitempty"`      // the person who amended the change, in place of an agent and a worker
	Outcome Outcome  `json:"outcome,omitempty"` // empty while the agent works
	CostUSD *float64 `json:"cost_usd"`
	Seconds float64  `json:"seconds,omitempty"`
	Session string   `json:"session,omitempty"`
	LogSum  Sum      `json:"log_sum,omitempty"` // once its log is whole

	Candidate string     `json:"candidate,omitempty"` // its name, if it is one of the task's Candidates
	Change    *RunChange `json:"change,omitempty"`
}

// A RunChange is the change that one run left.
type RunChange struct {
	Current  bool     `json:"current,omitempty"`
	Base     string   `json:"base"`
	Tree     string   `json:"tree"`
	Stat     Stat     `json:"diffstat"` // without its paths
	Status   Status   `json:"status"`
	Flags    []string `json:"flags"`
	Patch    string   `json:"patch_blob"`
	PatchSum Sum      `json:"patch_sum,omitempty"`
}

// A Recheck is a check that did not follow its run at once, a review or a comparison. It has a log of its own.
type Recheck struct {
	Step    int      `json:"step"`
	Kind    StepKind `json:"kind"`
	CostUSD *float64 `json:"cost_usd,omitempty"` // a review's
	After   int      `json:"after_run"`          // the number of the last run before it
	Worker  string   `json:"worker"`
	Outcome Outcome  `json:"outcome,omitempty"` // empty while it runs
	Log     string   `json:"log_blob"`
	LogSum  Sum      `json:"log_sum,omitempty"`
}

// Verify is the check of a task's change.
type Verify struct {
	Command    Nullable `json:"command"`
	Status     Status   `json:"status"`
	BaseStatus Nullable `json:"base_status"`
	Proof      string   `json:"proof,omitempty"`
	Output     string   `json:"output,omitempty"` // its end, when the check did not pass
	Tests      *Tests   `json:"tests,omitempty"`
	// Outdated says that the project's check has been edited since, so the status does not count.
	Outdated bool `json:"outdated,omitempty"`
}

// NoWorse reports whether the check failed, but only as it does without the change.
func (v Verify) NoWorse() bool { return v.Tests.Excuse(v.Status) }

// A Reply is what a bridge should tell the person who asked.
type Reply struct {
	Task
	Seq     uint64          `json:"seq"` // of the event that caused it: the same again is a repeat
	ReplyTo json.RawMessage `json:"reply_to"`
	Message string          `json:"message"`
}
