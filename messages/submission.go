package messages

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits on a submission, in bytes.
const (
	MaxText    = 512 << 10
	MaxField   = 256 // any other string
	MaxReplyTo = 16 << 10
)

// MaxUSD bounds any amount of money, so that sums stay finite.
const MaxUSD = 1_000_000_000

// NoProject is the project of a task whose agent only answers.
const NoProject = "none"

// A Priority orders waiting tasks.
type Priority string

// The priorities. An empty one is normal.
const (
	Urgent Priority = "urgent"
	Normal Priority = "normal"
	Low    Priority = "low"
)

// Priorities lists the priorities, first served first.
var Priorities = []Priority{Urgent, Normal, Low}

// A Tier says how far the person who asked is trusted.
type Tier string

// The tiers.
const (
	Owner   Tier = "owner"
	Team    Tier = "team"
	Guest   Tier = "guest"
	Ambient Tier = "ambient"
)

// Tiers lists the tiers, most trusted first.
var Tiers = []Tier{Owner, Team, Guest, Ambient}

// A Submission is what someone asks for. ParseSubmissions reads it from the
// wire, with its aliases and limits.
type Submission struct {
	Text            string          `json:"text"`              // the request
	Key             string          `json:"key,omitempty"`     // your own id; the same source and key is the same task
	Project         string          `json:"project,omitempty"` // the project, or none if the agent should only answer
	Priority        Priority        `json:"priority,omitempty"`
	Tier            Tier            `json:"access_tier,omitempty"`
	Channel         string          `json:"channel_id,omitempty"`       // the channel that it comes from
	Sender          string          `json:"user_id,omitempty"`          // the person who asks
	RoomName        string          `json:"room_name,omitempty"`        // the name of the room that it comes from
	Target          string          `json:"target_worker,omitempty"`    // the worker that should take it
	FanOut          bool            `json:"fan_out,omitempty"`          // run one copy on each permitted worker
	InteractionType string          `json:"interaction_type,omitempty"` // self_reflective marks background work
	Agent           string          `json:"agent,omitempty"`            // the agent that should work on it
	Model           string          `json:"model,omitempty"`            // that agent's model
	Preset          string          `json:"preset,omitempty"`           // the preset of agent and model
	Candidates      []string        `json:"candidates,omitempty"`       // agents or presets that work on it at once
	Attachments     []Attachment    `json:"attachments,omitempty"`      // uploaded files for the agent
	Unit            *Unit           `json:"unit,omitempty"`
	ReplyTo         json.RawMessage `json:"reply_to,omitempty"`     // any JSON, which is handed back in replies
	Batch           string          `json:"batch,omitempty"`        // tasks of one source and batch share a budget
	BatchBudget     float64         `json:"batch_budget,omitempty"` // the batch's budget, in US dollars
	MaxParallel     int             `json:"max_parallel,omitempty"` // how many of the batch's tasks may run at once
	Retry           bool            `json:"retry,omitempty"`        // forget the attempts that this request has used
	After           []string        `json:"after,omitempty"`        // the tasks that it builds on: ids, or keys of the same source
	Item            *Item           `json:"item,omitempty"`
	Issue           *IssueRef       `json:"issue,omitempty"`
	// Signal, such as "deps" or "ci:build,lint", stands for the text in the task's revision.
	Signal string  `json:"signal,omitempty"`
	Own    *OwnRun `json:"own,omitempty"`
}

// ContextMark parts a text into the request and its context, such as a chat's
// thread. The context is for the agent: no branch's name or pull request shows it.
const ContextMark = "\n\n--- Context, not part of the request ---\n"

// WithoutContext returns the request in a task's text.
func WithoutContext(text string) string {
	request, _, _ := strings.Cut(text, ContextMark)
	return request
}

// A Unit is the workflow unit that a task serves.
type Unit struct {
	Instance string `json:"instance"` // the id of the workflow's instance
	Root     string `json:"root"`     // the id of the unit's root
}

// An OwnRun is how `muster run` hands a task to the worker that it brought,
// with a plan that the lead's configuration need not name. The lead takes it
// from source cli alone.
type OwnRun struct {
	Worker string `json:"worker"`
	Plan   Plan   `json:"plan"`
	// Presets and Agents are those that its preset, candidates and reviewer lead to. Each preset names its agent.
	Presets  map[string]Preset `json:"presets,omitempty"`
	Agents   map[string]Agent  `json:"agents,omitempty"`
	Reviewer string            `json:"reviewer,omitempty"`
	Flags    *RunFlags         `json:"flags,omitempty"` // with which a later command reads the settings again
}

// RunFlags says where `muster run` found its configuration, and what its flags set over that.
type RunFlags struct {
	Dir     string   `json:"dir"`               // the folder in which it was given
	Config  string   `json:"config,omitempty"`  // the file that --config named
	Verify  string   `json:"verify,omitempty"`  // what --verify gave
	Network []string `json:"network,omitempty"` // what --network gave
	Timeout Duration `json:"timeout,omitempty"` // what --timeout gave
}

// Check reports the first value that no configuration could accept.
func (s *Submission) Check() error {
	switch {
	case strings.TrimSpace(s.Text) == "":
		return errors.New("text is required")
	case len(s.Text) > MaxText:
		return fmt.Errorf("text is %d bytes; the limit is %d (512 KiB)", len(s.Text), MaxText)
	case s.Priority != "" && !slices.Contains(Priorities, s.Priority):
		return fmt.Errorf("priority must be urgent, normal or low, not %.40q", s.Priority)
	case s.Tier != "" && !slices.Contains(Tiers, s.Tier):
		return fmt.Errorf("access_tier must be owner, team, guest or ambient, not %.40q", s.Tier)
	case strings.HasPrefix(s.Model, "-"):
		return fmt.Errorf("model %.40q starts with a dash, as a flag does", s.Model)
	case !(s.BatchBudget >= 0 && s.BatchBudget <= MaxUSD) || s.MaxParallel < 0:
		return fmt.Errorf("batch_budget must be from 0 to %d, and max_parallel not negative", MaxUSD)
	case s.Batch == "" && s.MaxParallel > 0:
		return errors.New("max_parallel needs a batch")
	case s.Batch != "" && CheckName(s.Batch) != nil:
		return fmt.Errorf("batch: %w", CheckName(s.Batch))
	case s.Item != nil && len(s.Item.Title) > MaxReason, len(s.Signal) > MaxReason:
		return fmt.Errorf("item.title and signal may have %d bytes", MaxReason)
	case s.Issue != nil && (s.Issue.Number < 1 || len(strings.Join(s.Issue.Heard, " ")) > MaxFeedback):
		return fmt.Errorf("issue.number must be above 0, and issue.heard may have %d bytes", MaxFeedback)
	case len(s.Candidates) > MaxCandidates:
		return fmt.Errorf("%d candidates are named; the limit is %d", len(s.Candidates), MaxCandidates)
	case s.FanOut && len(s.Candidates) > 0:
		return errors.New("fan_out runs on every worker, so it cannot have candidates")
	case len(s.After) > MaxAfter:
		return fmt.Errorf("after names %d tasks; the limit is %d", len(s.After), MaxAfter)
	case slices.ContainsFunc(s.After, func(name string) bool { return name == "" || len(name) > len(KeyPrefix)+MaxField }):
		return fmt.Errorf("each entry of after must be a task's id, or a key of at most %d bytes", MaxField)
	case len(s.After) > 0 && (s.FanOut || s.Own != nil):
		return errors.New("neither a fan-out nor a task of `muster run` can come after other tasks")
	case s.FanOut && s.Target != "":
		return errors.New("fan_out runs on every worker, so it cannot have a target_worker")
	}
	var unit Unit
	if s.Unit != nil {
		unit = *s.Unit
	}
	for _, field := range [...]struct{ name, value string }{
		{"key", s.Key}, {"project", s.Project}, {"channel_id", s.Channel}, {"user_id", s.Sender},
		{"room_name", s.RoomName}, {"target_worker", s.Target}, {"interaction_type", s.InteractionType},
		{"agent", s.Agent}, {"model", s.Model}, {"preset", s.Preset},
		{"unit.instance", unit.Instance}, {"unit.root", unit.Root},
	} {
		if len(field.value) > MaxField {
			return fmt.Errorf("%s is %d bytes; the limit is %d", field.name, len(field.value), MaxField)
		}
	}
	return CheckAttachments(s.Attachments)
}

// An Item is a line of a project's TODO.md that a task serves.
type Item struct {
	Title string `json:"title"`           // its title, which finds it again when lines move
	Line  int    `json:"line"`            // its line, from 1, when it was dispatched
	Issue int    `json:"issue,omitempty"` // the issue that it links with gh:N
}
