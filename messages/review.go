package messages

import (
	"encoding/json"
	"time"
)

// MaxFeedback is the most bytes of a reviewer's feedback, MaxChangelog of drafted entries,
// and MaxCommitMessage of a drafted message.
const (
	MaxFeedback      = 32 << 10
	MaxChangelog     = 8 << 10
	MaxCommitMessage = 8 << 10
)

// The names of flags.
const (
	FlagChecksChanged = "checks-changed"  // the base's own checks fail on the change; approval needs force
	FlagTestsGone     = "tests-gone"      // tests of the base are missing or newly skipped; approval needs force
	FlagNoTests       = "no-tests"        // a runner or make said that nothing ran; approval needs force
	FlagFlaky         = "flaky"           // a test failed, and passed when the check ran again
	FlagGitChanged    = "git-changed"     // approval needs force
	FlagSubmodule     = "edits-submodule" // the change lacks those edits; approval needs force
	FlagLeftOut       = "left-out"        // the change lacks other work of the agent's; approval needs force
	FlagLeak          = "leaks-secret"    // it holds a secret that the worker knows; it cannot be approved
	FlagFindings      = "findings"        // the reviewing agent has blocking findings that were not mended
	FlagSecret        = "likely-secret"
	FlagDetectsTests  = "detects-tests"
	FlagCI            = "edits-ci"
	FlagTodo          = "edits-todo"
	FlagLicence       = "edits-licence"
	FlagLarge         = "large-file"
	FlagBinary        = "binary-file"
	FlagConflict      = "conflict-markers"
	FlagScratch       = "scratch-file"
)

// ForceFlags lists the flags with which approval needs force.
var ForceFlags = []string{FlagChecksChanged, FlagTestsGone, FlagNoTests, FlagGitChanged, FlagSubmodule, FlagLeftOut}

// A Flag is something about a change that its reviewer should see.
type Flag struct {
	Name   string `json:"name"`   // the flag, such as checks-changed
	Detail string `json:"detail"` // its cause, in one line of at most MaxReason bytes
}

// What the change's tests do on the base's code.
const (
	FailsWithoutChange  = "fails-without-change"
	PassesWithoutChange = "passes-without-change"
)

// An Approval is a person's yes to one tree.
type Approval struct {
	By     string    `json:"by"`               // who approved
	Tree   string    `json:"tree"`             // the git tree that they approved
	Time   time.Time `json:"time"`             // when they did
	Forced bool      `json:"forced,omitempty"` // true if the approval needed force
}

// A Review is a person's decision, which a bridge sends as a request on
// SubjectReview. It is answered with an Effect.
type Review struct {
	Task        string          `json:"task"`                  // the task's id
	Action      Verb            `json:"action"`                // the decision; approve also publishes
	Tree        string          `json:"tree,omitempty"`        // the tree that the person was shown; approve needs it
	Feedback    string          `json:"feedback,omitempty"`    // for rework: what to tell the agent
	Key         string          `json:"key,omitempty"`         // for rework: your own id, so that a repeat does nothing
	Attachments []Attachment    `json:"attachments,omitempty"` // for rework: files for the agent
	ReplyTo     json.RawMessage `json:"reply_to,omitempty"`    // for rework of a final task: the new task's reply_to
	Run         int             `json:"run,omitempty"`         // for pick: the run whose change to take
	Sender      string          `json:"user_id"`               // the person who decides
	Tier        Tier            `json:"access_tier,omitempty"`
}
