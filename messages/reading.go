package messages

// Limits on a Reading, in bytes.
const (
	MaxTodoFile = 512 << 10 // compressed
	MaxComments = 32 << 10
	MaxCILogs   = 96 << 10 // of all workflows together
)

// A ReadRequest asks for a step that belongs to no task. People may ask for
// StepTodo, StepCI, StepIssue and StepPreflight. Sending one again with the same ID
// asks for its result, and starts nothing new.
type ReadRequest struct {
	ID      string   `json:"id,omitempty"` // the asker's own id for it
	Kind    StepKind `json:"kind"`
	Project string   `json:"project"`         // the project that is read
	Issue   int64    `json:"issue,omitempty"` // the number of the issue that is read
}

// A Reading is what a step read of a project or its forge. StepKind says which fields it has.
type Reading struct {
	Commit   string     `json:"commit,omitempty"`
	File     []byte     `json:"file,omitempty"` // compressed with S2; empty if there is none
	Failing  []Workflow `json:"failing,omitempty"`
	News     *News      `json:"news,omitempty"`
	Issue    *Offer     `json:"issue,omitempty"` // with no labelling
	Comments string     `json:"comments,omitempty"`
}

// A Workflow is one that fails on the forge.
type Workflow struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
	Log  string `json:"log,omitempty"` // the end of what its failing jobs printed
}

// A ReadResult answers a ReadRequest.
type ReadResult struct {
	Reading
	Check *Check `json:"check,omitempty"`
	Error string `json:"error,omitempty"`
}
