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
	Name   string `json:"name"`
	Detail string `json:"detail"` // one line, of at most MaxReason bytes
}

// What the change's tests do on the base's code.
const (
	FailsWithoutChange  = "fails-without-change"
	PassesWithoutChange = "passes-without-change"
)

// An Approval is a person's yes to one tree.
type Approval struct {
	By     string    `json:"by"`
	Tree   string    `json:"tree"`
	Time   time.Time `json:"time"`
	Forced bool      `json:"forced,omitempty"`
}

// A Review is a person's decision, which a bridge sends as a request on
// SubjectReview. It is answered with an Effect.
type Review struct {
	Task        string          `json:"task"`
	Action      Verb            `json:"action"`                // Approve, which also publishes; Reject, Rework, Pick or Cancel
	Tree        string          `json:"tree,omitempty"`        // the one that the person was shown; Approve needs it
	Feedback    string          `json:"feedback,omitempty"`    // for Rework
	Key         string          `json:"key,omitempty"`         // for Rework: the same again does nothing
	Attachments []Attachment    `json:"attachments,omitempty"` // for Rework
	ReplyTo     json.RawMessage `json:"reply_to,omitempty"`    // for Rework of a final task: that of the new one
	Run         int             `json:"run,omitempty"`         // for Pick
	Sender      string          `json:"user_id"`
	Tier        Tier            `json:"access_tier,omitempty"`
}
