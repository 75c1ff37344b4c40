package messages

import "encoding/json"

// A Verb is what a Command does.
type Verb string

// The verbs, with the fields that they use. Those from Delegate on are an
// operator's, but that a worker may delegate a task that it holds.
const (
	Cancel  Verb = "cancel"  // Task
	Discard Verb = "discard" // Task, Force
	Approve Verb = "approve" // Task, Tree, Force, Publish, Own
	Reject  Verb = "reject"  // Task, Tree, Force, Keep, Infra
	// Rework is any reply, in any state. It takes Task, Tree, Feedback, Attachments, Key and Own.
	// On a final task it starts a new one, which is the Effect's.
	Rework Verb = "rework"
	Amend  Verb = "amend" // Task, Tree, Change, Own. It leaves the task verifying
	Pick   Verb = "pick"  // Task, Run, Own. A change that lacks a verdict for today's check leaves the task verifying
	// CheckAgain moves the change onto the branch as it is now and checks it. It takes Task, Tree
	// and Own, and is answered once it has begun. When the task is no longer verifying, a Reason says why it failed.
	CheckAgain Verb = "recheck"
	Publish    Verb = "publish" // Task, Own. Answered once it has begun: Task.Publishing tells when it has ended
	Read       Verb = "read"    // Read, Own. Answered with no Effect.Read while it is under way

	SignIn  Verb = "sign-in"  // Answered with a URL that opens the dashboard as the caller
	SignOut Verb = "sign-out" // Ends all of the caller's sign-ins

	Delegate  Verb = "delegate" // Task, Worker
	Pause     Verb = "pause"    // Worker
	Resume    Verb = "resume"   // Worker
	SetPin    Verb = "pin"      // Pin
	Unpin     Verb = "unpin"    // Pin
	Drain     Verb = "drain"    // Worker
	SetBudget Verb = "budget"   // Raise
	Issue     Verb = "issue"    // Identity
	Revoke    Verb = "revoke"   // Identity
	Holders   Verb = "holders"
	Authority Verb = "ca"
)

// A Command asks the lead to change something. It is answered with an Effect
// once that is on disk, and is safe to repeat.
type Command struct {
	Verb     Verb      `json:"verb"`
	Task     string    `json:"task,omitempty"`
	Worker   string    `json:"worker,omitempty"`
	Pin      *Pin      `json:"pin,omitempty"`
	Identity *Identity `json:"identity,omitempty"`

	// Tasks, in place of Task, has Approve, Publish, Reject or Discard decide about each at one moment, so that
	// those which are published share a train. Batch names those of a batch instead: for Approve, the ones
	// that are plain green, and for Publish, the approved ones. Either is answered with Effect.Decided.
	Tasks []string `json:"tasks,omitempty"`
	Batch string   `json:"batch,omitempty"`

	Run         int             `json:"run,omitempty"`
	Tree        string          `json:"tree,omitempty"`  // if set, the task's tree must still start with this
	Force       bool            `json:"force,omitempty"` // with Discard or Reject: close a task that may have landed
	Publish     bool            `json:"publish,omitempty"`
	Keep        bool            `json:"keep,omitempty"`
	Infra       bool            `json:"infra,omitempty"`
	Feedback    string          `json:"feedback,omitempty"`
	Key         string          `json:"key,omitempty"` // the same again does nothing
	Read        *ReadRequest    `json:"read,omitempty"`
	Attachments []Attachment    `json:"attachments,omitempty"`
	ReplyTo     json.RawMessage `json:"reply_to,omitempty"` // for the task that a bridge's reply starts
	Change      *Change         `json:"change,omitempty"`   // a Foreign one, with its Base, Tree, Stat and sums
	Raise       *Raise          `json:"raise,omitempty"`
	Secrets     bool            `json:"secrets,omitempty"` // with CheckAgain, by an owner: its setup gets the project's
	// Own names a worker that an operator's command has brought to do the work.
	// The lead answers ErrNoWorker when it needs one: for a task of `muster run`,
	// and for a step that no worker of the fleet can take.
	Own string `json:"own,omitempty"`
	// Settings has, by id, today's settings for tasks of `muster run`. They apply to whatever has not started.
	Settings map[string]*OwnRun `json:"settings,omitempty"`
}

// An Effect is the answer to a Command.
type Effect struct {
	Task *Task       `json:"task,omitempty"`
	Read *ReadResult `json:"read,omitempty"`
	URL  string      `json:"url,omitempty"` // a link, or an issued credential unless the server is an outside one

	Decided []Decided `json:"decided,omitempty"`

	Holders []Holder `json:"holders,omitempty"` // all of them, or those that were revoked
	CA      string   `json:"ca,omitempty"`      // in PEM
}

// MaxDecided is the most tasks that one command decides about.
const MaxDecided = 2000

// Decided says what became of one of a command's several tasks. With neither text, the command had its effect.
type Decided struct {
	Task    string `json:"task"`
	Refusal string `json:"refusal,omitempty"`
	Skipped string `json:"skipped,omitempty"` // why an open task of the batch was not meant
}
