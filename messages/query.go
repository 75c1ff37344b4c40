package messages

import (
	"slices"
	"strings"
	"time"
)

// A Query asks the lead about its state. Exactly one field is set, Source aside.
type Query struct {
	Show    string     `json:"show,omitempty"`     // a task's id; answered with a Task
	ShowAll []string   `json:"show_all,omitempty"` // ids; answered with the Task of each, in order, for as many as fit
	Keys    *KeysQuery `json:"keys,omitempty"`     // answered with the ids, in order
	List    *ListQuery `json:"list,omitempty"`     // answered with a TaskPage
	Workers bool       `json:"workers,omitempty"`  // answered with []Worker
	Status  bool       `json:"status,omitempty"`   // answered with a FleetStatus
	Budgets bool       `json:"budgets,omitempty"`  // answered with Budgets
	// Try is answered with a Trial for each, as if they were submitted in order.
	Try     []Submission `json:"try,omitempty"`
	Source  string       `json:"source,omitempty"`  // goes with Try
	Routing bool         `json:"routing,omitempty"` // answered with what routing depends on, for `route explain`
}

// A KeysQuery asks which tasks a source's keys became. The lead answers once it
// has taken the inbox message with sequence After.
type KeysQuery struct {
	Source string   `json:"source"`
	Keys   []string `json:"keys"`
	After  uint64   `json:"after"`
}

// A Trial says what would become of a submission.
type Trial struct {
	Choice
	Refusal string `json:"refusal,omitempty"`
}

// A ListQuery asks for tasks, newest first, with their text and answer shortened.
type ListQuery struct {
	All    bool   `json:"all,omitempty"`    // final ones too
	Before string `json:"before,omitempty"` // only lower ids
	Limit  int    `json:"limit,omitempty"`  // 0: as many as fit one answer

	// All that are set must hold.
	States  []State `json:"states,omitempty"`
	Project string  `json:"project,omitempty"`
	Worker  string  `json:"worker,omitempty"`
	Search  string  `json:"search,omitempty"` // the id, or part of the text's first MaxInlineText bytes, in any letter case

	Stranded bool `json:"stranded,omitempty"` // it builds on a task that was closed without landing
}

// Matcher returns a test of whether a task is one that the query asks for, Before and Limit aside.
func (q *ListQuery) Matcher() func(*Task) bool {
	search := strings.ToLower(q.Search)
	return func(t *Task) bool {
		inState := q.All || !t.State.Final()
		if len(q.States) > 0 {
			inState = slices.Contains(q.States, t.State)
		}
		return inState && (q.Project == "" || q.Project == string(t.Project)) && (q.Worker == "" || q.Worker == string(t.Worker)) &&
			(search == "" || search == t.ID || strings.Contains(strings.ToLower(t.Text), search)) && (!q.Stranded || t.Stranded())
	}
}

// A TaskPage is one answer to a ListQuery.
type TaskPage struct {
	Tasks []Task `json:"tasks"`
	More  bool   `json:"more,omitempty"`
	// Reached, if set, is the next page's Before, in place of the last task's id:
	// a search stops after some thousands of tasks, even if it has found none.
	Reached string `json:"reached,omitempty"`
}

// A Worker is one member of the fleet, as `muster workers --json` prints it.
type Worker struct {
	Name            string            `json:"name"`
	Claiming        bool              `json:"claiming"`
	Slots           int               `json:"slots"`
	Load            int               `json:"load"`
	Running         int               `json:"running"`
	State           string            `json:"state"` // claiming, paused, draining, unfit, lost, left, own or "no lead"
	Home            bool              `json:"home"`
	Own             bool              `json:"own,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Agents          []string          `json:"agents"`
	Resting         map[string]string `json:"resting,omitempty"`          // why each agent that it lacks just now is unavailable
	RestingProjects map[string]string `json:"resting_projects,omitempty"` // why it takes no work on each just now
	Unfit           string            `json:"unfit,omitempty"`
	Sandbox         string            `json:"sandbox,omitempty"`
	Pins            []Pin             `json:"pins,omitempty"`
}

// A FleetStatus sums up the lead.
type FleetStatus struct {
	Tasks        map[State]int `json:"tasks"` // the tasks that are not final
	OldestQueued time.Time     `json:"oldest_queued,omitzero"`
	Finished     int           `json:"finished"`
	Config       string        `json:"config,omitempty"`       // the file in force
	ConfigError  string        `json:"config_error,omitempty"` // why its latest edit is not
	// Forges has the projects whose issues or pull requests are followed, with what failed at the last look, if anything.
	Forges map[string]string `json:"forges,omitempty"`
}

// A HistoryQuery asks for stored events, oldest first.
type HistoryQuery struct {
	Since  time.Time `json:"since"`
	After  uint64    `json:"after,omitempty"`  // an event's Seq, in place of Since
	Cursor uint64    `json:"cursor,omitempty"` // from the last page, in place of either
	// Task, if set, keeps only that task's events. Until, if set, ends the history
	// at the first commit that began after it.
	Task  string    `json:"task,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// A HistoryPage is one answer to a HistoryQuery. An empty one is the last, unless it says More.
type HistoryPage struct {
	Events []Event `json:"events"`
	Cursor uint64  `json:"cursor"`
	More   bool    `json:"more,omitempty"` // the page ends before the history does
}

// A ProjectsQuery asks for the projects.
type ProjectsQuery struct {
	For *Submission `json:"for,omitempty"` // one that the asker is about to send; its text is not needed
}

// Projects answers a ProjectsQuery.
type Projects struct {
	Names   []string `json:"names"`
	Default string   `json:"default,omitempty"`
	// Choices is set if the submission would have no project: those that would admit it.
	Choices []string `json:"choices,omitempty"`
}
