package messages

import "time"

// The worker's lease. Each side measures it on its own clock.
const (
	HeartbeatEvery = 2 * time.Second
	LostAfter      = 10 * time.Second
)

// MaxTraces bounds Report.Traces.
const MaxTraces = 1000

// Orders are what the lead tells a worker. They may be lost or repeated; the
// next heartbeat repairs either.
type Orders struct {
	Session string `json:"session"` // the worker ignores orders for another
	// Seq is that of the lead's latest event. A worker ignores pushed
	// assignments unless it is above the Seq of its last heartbeat's Receipt,
	// which has already covered them.
	Seq    uint64        `json:"seq"`
	Assign []*Assignment `json:"assign,omitempty"`
	Stop   []StepID      `json:"stop,omitempty"`
	Ping   bool          `json:"ping,omitempty"`  // send a heartbeat now
	Drain  bool          `json:"drain,omitempty"` // shut down as on SIGTERM
}

// A Report is a worker's request to the lead. A worker has one in flight at a
// time, and repeats its updates until a Receipt takes them.
type Report struct {
	Session string   `json:"session"` // random for each start of the worker
	Updates []Update `json:"updates,omitempty"`
	// Hello makes the report a heartbeat. The first heartbeat joins the fleet.
	Hello *Hello `json:"hello,omitempty"`
	// Steps, in a heartbeat, lists each assignment that the worker has taken and
	// whose last update no Receipt has taken yet. That may include those of an earlier
	// session from the same folder, whose updates are still to be delivered. A run or
	// a check that the lead had given up for lost carries on, unless the task has had
	// another step since. Any other is ordered to stop, and only its cost counts.
	Steps []StepID `json:"steps,omitempty"`
	// Traces, in a heartbeat, lists up to MaxTraces tasks whose files the worker still has.
	Traces []string `json:"traces,omitempty"`
	// Leaving ends the session, after the updates.
	Leaving bool `json:"leaving,omitempty"`
}

// A Hello describes a worker.
type Hello struct {
	Protocol int    `json:"protocol"` // the version of the protocol that the worker speaks
	Session  string `json:"session"`  // an id that is new at each start of the worker
	// Install names the worker's folder, which one process holds at a time. A
	// new session from the same folder proves that the last one is dead.
	Install  string            `json:"install"`
	Slots    int               `json:"slots"`              // how many tasks it runs at once
	Home     bool              `json:"home,omitempty"`     // true if it is the home worker of routing policies
	Own      bool              `json:"own,omitempty"`      // a command brought it, for its own work alone
	Draining bool              `json:"draining,omitempty"` // true if it takes no new work
	Labels   map[string]string `json:"labels,omitempty"`   // its labels, which routing rules can select
	// Programs says whether the worker has each program that the lead asked about.
	Programs map[string]bool `json:"programs,omitempty"`
	// Resting says, by agent, why it cannot be used here just now, and RestingProjects
	// the same by project. Send a rest in the report that ends the step which began it,
	// so that the lead takes the task elsewhere.
	Resting         map[string]string `json:"resting,omitempty"`
	RestingProjects map[string]string `json:"resting_projects,omitempty"` // by project, why it cannot be used here
	// RestingUnder has, for each of RestingProjects, the Digest of the settings that met
	// the fault. The rest does not count once the project has other settings.
	RestingUnder map[string]string `json:"resting_under,omitempty"`
	Unfit        string            `json:"unfit,omitempty"`   // why it takes no work, such as a full disk
	Sandbox      string            `json:"sandbox,omitempty"` // what is in force around runs, for people to read
	// Epoch is that of the lead that gave the worker its steps. Under
	// another epoch their ids may mean other work, so the lead has them stopped,
	// takes nothing from them but their cost, and gives the worker nothing new.
	Epoch string `json:"epoch,omitempty"`
}

// Claims reports whether the worker, for its part, takes new work.
func (h *Hello) Claims() bool { return !h.Draining && h.Unfit == "" }

// An Update says that a step has reached a phase, or has stored a checkpoint.
//
// Started acknowledges an assignment. A run whose agent is not free then sends
// Working, and starts the agent only once a Receipt has taken that, and not if
// the Receipt stops the step: a run that is lost earlier costs nothing. If a
// run's Result says Checking, updates of kind StepCheck follow under the same
// id, from Working on.
type Update struct {
	StepID
	Kind  StepKind `json:"kind"`
	Phase Phase    `json:"phase,omitempty"` // 0 with a Checkpoint

	Checkpoint *Change `json:"checkpoint,omitempty"`
	// Check has only its Command with Working. A check that ends with a Fault has the
	// Status that stands if the lead tries no more, and one that was stopped has none.
	Check *Check `json:"check,omitempty"`

	// The rest goes with Finished, which always has a Result.

	Result    *Result    `json:"result,omitempty"`
	Reason    string     `json:"reason,omitempty"` // why the outcome is not OutcomeOK, or what the Fault is
	Push      *Push      `json:"push,omitempty"`
	Published *Published `json:"published,omitempty"`
	Reading   *Reading   `json:"reading,omitempty"`
}

// Last reports whether the update ends its assignment. The slot is free once it is taken.
func (u *Update) Last() bool { return u.Phase == Finished && (u.Result == nil || !u.Result.Checking) }

// A Receipt answers a Report once its updates are on disk.
type Receipt struct {
	// Orders, after a heartbeat, repair what differs from its list of steps. After any
	// report, they stop each step of its updates that is not to go on. The
	// worker obeys them before it forgets the updates of this report.
	Orders
	// Probe lists programs that the Hello must cover. The worker looks for them
	// and sends a heartbeat at once; it does not join until then.
	Probe []string `json:"probe,omitempty"`
	// Closed lists those of the report's Traces that no step will need again.
	Closed []string `json:"closed,omitempty"`
	// Unknown says that the session is not in the fleet, and that the updates
	// were not taken: repeat them with a heartbeat.
	Unknown bool `json:"unknown,omitempty"`
	// Epoch changes with each restore from a backup. A worker takes it up once it has no steps.
	Epoch string `json:"epoch,omitempty"`
}

// A BaseQuery is how a step shares the check of its base with the fleet. With a
// Status it records that result; without, it asks for it.
type BaseQuery struct {
	StepID
	Commit   string `json:"commit"`
	Command  string `json:"command"`
	Settings string `json:"settings"` // the project's CheckDigest
	Status   Status `json:"status,omitempty"`
	// Tests goes with a Status. It has each test's result, in a form that only workers read.
	Tests []byte `json:"tests,omitempty"`
	// Large says that Tests is left out, since it has more than MaxBaseTests bytes.
	Large bool `json:"large,omitempty"`
}

// MaxBaseTests is the most bytes of a base's results that workers share.
const MaxBaseTests = 600 << 10

// A BaseAnswer is empty while another step measures that base: ask again later. The lead
// keeps Tests only in memory, so it may have a base measured again whose Status it knows.
type BaseAnswer struct {
	Status  Status `json:"status,omitempty"`
	Tests   []byte `json:"tests,omitempty"`
	Measure bool   `json:"measure,omitempty"` // nobody else will, for as long as this step is open
}
