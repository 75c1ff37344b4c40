package messages

// Budgets is what `muster budget --json` prints.
type Budgets struct {
	RunBudget float64  `json:"run_budget"`
	Today     Budget   `json:"today"`
	Batches   []Budget `json:"batches"` // the latest to be used, newest first
}

// A Budget is the money of one batch or one UTC day, in USD.
type Budget struct {
	Name        string   `json:"name"`
	Limit       *float64 `json:"limit"`    // nil: none
	Spent       float64  `json:"spent"`    // unknown costs included, in full
	Unknown     float64  `json:"unknown"`  // the part of Spent that stands for unknown costs
	Reserved    float64  `json:"reserved"` // for runs in flight
	Running     int      `json:"running"`
	Held        int      `json:"held"` // tasks that wait for it
	MaxParallel int      `json:"max_parallel,omitempty"`
}

// A Raise sets the limit of a batch or, with no name, of today. A task in no
// batch is a batch of its own, whose name is "task:" and its id.
type Raise struct {
	Batch string  `json:"batch,omitempty"` // the batch; if absent, the limit is today's
	USD   float64 `json:"usd"`             // the new limit
}
