package messages

// Limits on a task's candidates, and on what a reviewing agent reports.
const (
	MaxCandidates  = 8
	MaxFindings    = 50
	MaxFindingText = 1 << 10
)

// A Candidate is one of the agents or presets that work on a task at once, as people see it.
type Candidate struct {
	Name  string `json:"name"`            // the agent or preset, as it was named
	Agent string `json:"agent,omitempty"` // its agent
	Model string `json:"model,omitempty"` // that agent's model
	Run   int    `json:"run,omitempty"`   // its latest run, whose change is in the task's history
	Rank  int    `json:"rank,omitempty"`  // its place, from 1, once one has been chosen
	// Votes is how many other candidates' new tests its change passes. It is nil if that was not tried.
	Votes    *int   `json:"votes,omitempty"`
	Proof    string `json:"proof,omitempty"`    // what its own tests do on the base's code
	Findings int    `json:"findings,omitempty"` // how many findings the reviewing agent had
	Reason   string `json:"reason,omitempty"`   // why it has no change to rank; for the first, why it won
}

// A Finding is one remark of the reviewing agent.
type Finding struct {
	Path     string `json:"path"`     // the file that it is about
	Line     int    `json:"line"`     // the line in that file
	Text     string `json:"text"`     // the remark
	Blocking bool   `json:"blocking"` // true if the agent should mend it
}

// A Critique is what the reviewing agent made of a change.
type Critique struct {
	Findings []Finding `json:"findings"`        // the reviewing agent's remarks
	Error    string    `json:"error,omitempty"` // why it did not review the change, which blocks nothing
}

// A Preset is a named choice of agent and model, and what muster does when its change is not green.
type Preset struct {
	Agent string   `json:"agent,omitempty"`
	Model string   `json:"model,omitempty"`
	Args  []string `json:"args,omitempty"`
	// Mend is how many rounds the agent gets to mend its change. nil: 2 for a built-in agent, else 0.
	Mend       *int     `json:"mend,omitempty"`
	Escalate   string   `json:"escalate,omitempty"` // the preset that goes on if it is still not green
	Fallback   string   `json:"fallback,omitempty"` // the preset that takes over when no worker can use the agent
	Candidates []string `json:"candidates,omitempty"`
}
