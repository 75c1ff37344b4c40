package messages

import (
	"cmp"
	"time"
)

// An EventType is "<noun>.<verb>".
type EventType string

// The event types.
const (
	TaskAccepted  EventType = "task.accepted"
	TaskRefused   EventType = "task.refused"
	TaskChanged   EventType = "task.changed"
	TaskWaiting   EventType = "task.waiting"
	TaskRouted    EventType = "task.routed"
	TaskFanned    EventType = "task.fanned"
	TaskRequeued  EventType = "task.requeued"
	TaskDelegated EventType = "task.delegated"
	TaskEscalated EventType = "task.escalated"
	TaskMending   EventType = "task.mending"
	TaskSwitched  EventType = "task.switched"
	TaskChosen    EventType = "task.chosen"
	TaskAsked     EventType = "task.asked"
	TaskOverdue   EventType = "task.overdue"
	TaskReady     EventType = "task.ready"
	TaskDone      EventType = "task.done"
	TaskFailed    EventType = "task.failed"
	TaskCancelled EventType = "task.cancelled"

	RunAssigned     EventType = "run.assigned"
	RunStarted      EventType = "run.started"
	RunSpending     EventType = "run.spending"
	RunFinished     EventType = "run.finished"
	RunCheckpointed EventType = "run.checkpointed"
	RunResumed      EventType = "run.resumed"
	RunCharged      EventType = "run.charged"
	VerifyRequested EventType = "verify.requested"
	VerifyStarted   EventType = "verify.started"
	VerifyFinished  EventType = "verify.finished"
	StepAssigned    EventType = "step.assigned"
	StepStarted     EventType = "step.started"
	StepWorking     EventType = "step.working"
	StepResumed     EventType = "step.resumed"
	StepSkipped     EventType = "step.skipped"
	StepFinished    EventType = "step.finished"

	ReviewApproved  EventType = "review.approved"
	ReviewRejected  EventType = "review.rejected"
	ReviewRework    EventType = "review.rework"
	ReviewPicked    EventType = "review.picked"
	ReviewAmended   EventType = "review.amended"
	ReviewComments  EventType = "review.comments"
	ReviewDiscarded EventType = "review.discarded"

	PublishStarted  EventType = "publish.started"
	PublishFinished EventType = "publish.finished"
	PublishFailed   EventType = "publish.failed"
	PullMerged      EventType = "pull.merged"
	PullClosed      EventType = "pull.closed"

	ScheduleSet     EventType = "schedule.set"
	ScheduleFired   EventType = "schedule.fired"
	ScheduleSkipped EventType = "schedule.skipped"

	DelegationRefused EventType = "delegation.refused"

	WorkerJoined  EventType = "worker.joined"
	WorkerChanged EventType = "worker.changed"
	WorkerPaused  EventType = "worker.paused"
	WorkerResumed EventType = "worker.resumed"
	WorkerDrained EventType = "worker.drained"
	WorkerLost    EventType = "worker.lost"
	WorkerLeft    EventType = "worker.left"

	ChannelPinned   EventType = "channel.pinned"
	ChannelUnpinned EventType = "channel.unpinned"
	BaseChecked     EventType = "base.checked"
	BudgetRaised    EventType = "budget.raised"
	HoldLifted      EventType = "hold.lifted"
	FleetRestored   EventType = "fleet.restored"
	BridgeRemoved   EventType = "bridge.removed"
	MemberAdded     EventType = "member.added"
	BridgeAdded     EventType = "bridge.added"
	ConfigLoaded    EventType = "config.loaded"
	ConfigRejected  EventType = "config.rejected"
)

// An Event is one fact in the lead's log. The embedded parts are present for
// the types that their comments name.
type Event struct {
	Seq       uint64    `json:"seq"`
	Type      EventType `json:"type"`
	Time      time.Time `json:"time"`
	Task      string    `json:"task,omitempty"`
	Source    string    `json:"source,omitempty"`
	Key       string    `json:"key,omitempty"`
	Worker    string    `json:"worker,omitempty"`
	Run       int       `json:"run,omitempty"`
	Step      int       `json:"step,omitempty"`      // set in every event of a step, and in no other
	Kind      StepKind  `json:"kind,omitempty"`      // of the step, in those named step.*
	Candidate int       `json:"candidate,omitempty"` // from 1: whose step it is, or who was chosen
	Reason    string    `json:"reason,omitempty"`
	By        string    `json:"by,omitempty"`

	*Placement // task.routed
	*Result    // the end of any step; run.charged
	*Check     // verify.started, verify.finished, base.checked; the end of StepPrepare
	*Published // publish.finished; the end of StepPush

	Request    *Request     `json:"request,omitempty"`      // task.accepted, task.refused
	Choice     *Choice      `json:"choice,omitempty"`       // task.accepted, task.changed, task.escalated, task.switched; an assignment, if it differs
	Hello      *Hello       `json:"hello,omitempty"`        // worker.joined, worker.changed
	Digest     string       `json:"digest,omitempty"`       // config.loaded; schedule.*: its times; base.checked: the project's CheckDigest
	Named      bool         `json:"named,omitempty"`        // base.checked, if its tests were told apart
	Gate       string       `json:"gate,omitempty"`         // task.waiting, if it is held for other than a worker
	Lost       bool         `json:"lost,omitempty"`         // verify.finished, if its worker vanished
	Again      bool         `json:"again,omitempty"`        // task.ready, after a recheck or a pick: no agent's work has just ended
	Reserved   float64      `json:"reserved_usd,omitempty"` // run.assigned
	Unreserved bool         `json:"unreserved,omitempty"`   // run.assigned: it is charged only what it reports
	Checkpoint *Change      `json:"checkpoint,omitempty"`   // run.checkpointed
	Push       *Push        `json:"push,omitempty"`         // the end of StepPrepare
	Read       *ReadRequest `json:"read,omitempty"`         // step.assigned, for a reading
	Decision   *Decision    `json:"decision,omitempty"`     // review.*, task.escalated, verify.requested, publish.started, publish.failed
	Raise      *Raise       `json:"raise,omitempty"`        // budget.raised
	About      string       `json:"about,omitempty"`        // base.checked: the project and commit; hold.lifted: the task; fleet.restored: the epoch; schedule.*: its name
	Pin        *Pin         `json:"pin,omitempty"`          // channel.pinned, channel.unpinned
}

// stepEvents names the phases of the steps whose events people follow.
// The rest are step.assigned, step.started and step.finished, with their Kind.
var stepEvents = []struct {
	name  EventType
	kind  StepKind
	phase Phase
}{
	{RunAssigned, StepRun, Assigned},
	{RunStarted, StepRun, Started},
	{RunFinished, StepRun, Finished},
	{RunSpending, StepRun, Working},
	{VerifyStarted, StepCheck, Working},
	{VerifyFinished, StepCheck, Finished},
	{ReviewComments, StepComments, Finished},
	{StepAssigned, "", Assigned},
	{StepStarted, "", Started},
	{StepWorking, "", Working},
	{StepFinished, "", Finished},
}

// SetPhase makes the event say that a step of that kind has reached that phase.
func (e *Event) SetPhase(kind StepKind, phase Phase) {
	for _, known := range stepEvents {
		if known.phase == phase && (known.kind == kind || known.kind == "") {
			if e.Type = known.name; known.kind == "" {
				e.Kind = kind
			}
			return
		}
	}
}

// Phase is the reverse of SetPhase. For any other event, the phase is 0.
func (e *Event) Phase() (StepKind, Phase) {
	if e.Step > 0 {
		for _, known := range stepEvents {
			if known.name == e.Type {
				return cmp.Or(known.kind, e.Kind), known.phase
			}
		}
	}
	return "", 0
}

// Subject returns where the event is published. One that concerns neither a
// task nor a worker ends in "fleet".
func (e *Event) Subject() string {
	return "muster.event." + string(e.Type) + "." + cmp.Or(e.Task, e.Worker, "fleet")
}

// A Request is a submission as the lead took it, with its tier settled.
type Request struct {
	Submission
	TextBlob string `json:"text_blob,omitempty"` // holds the whole of a text longer than MaxInlineText
	TextSum  Sum    `json:"text_sum,omitempty"`
	Revision string `json:"revision,omitempty"` // what its attempts count against
	Schedule string `json:"schedule,omitempty"` // that made it
	// A task that follows up a final one has that one's id, conversation and unpublished work.
	Follows string  `json:"follows,omitempty"`
	Earlier []Note  `json:"earlier,omitempty"`
	From    *Change `json:"from,omitempty"`
	Parent  string  `json:"parent,omitempty"` // the task that it is a fan-out copy of
}

// A Decision holds the particulars of a review.
type Decision struct {
	Tree        string       `json:"tree,omitempty"`
	Forced      bool         `json:"forced,omitempty"`
	Draft       bool         `json:"draft,omitempty"` // publish.started: no person approved, and the review is on the forge
	Infra       bool         `json:"infra,omitempty"` // the rejection uses no attempt
	Feedback    string       `json:"feedback,omitempty"`
	Key         string       `json:"key,omitempty"`
	Stale       bool         `json:"stale,omitempty"`
	Tier        Tier         `json:"access_tier,omitempty"` // of who approved
	Move        bool         `json:"move,omitempty"`        // verify.requested: onto the branch as it is now
	Note        NoteKind     `json:"note,omitempty"`        // what Feedback is
	Attachments []Attachment `json:"attachments,omitempty"`
	Change      *Change      `json:"change,omitempty"`     // review.amended
	BudgetUSD   float64      `json:"budget_usd,omitempty"` // task.mending: what is left of the run budget
	Own         string       `json:"own,omitempty"`        // the worker that the command brought
	Secrets     bool         `json:"secrets,omitempty"`    // verify.requested: its setup gets the project's
	Candidates  []string     `json:"candidates,omitempty"` // task.escalated: those of the next preset
}

// A Choice is what the configuration made of a request.
type Choice struct {
	Project string `json:"project,omitempty"`
	Agent   string `json:"agent,omitempty"` // empty: the first built-in agent that the worker has
	Model   string `json:"model,omitempty"`
	Preset  string `json:"preset,omitempty"`
	Branch  string `json:"branch,omitempty"`
}

// A Basis is what decided a placement. It also says whether the task may move
// to an idle worker.
type Basis string

// The bases.
const (
	ByLoad       Basis = "load"    // moves at once
	ByLane       Basis = "lane"    // moves after affinity_wait
	ByChannel    Basis = "channel" // moves after affinity_wait
	BySender     Basis = "sender"  // moves after affinity_wait
	ByRework     Basis = "rework"  // moves after affinity_wait
	ByTarget     Basis = "target"
	ByPin        Basis = "pin"
	ByRule       Basis = "to"
	ByCustom     Basis = "custom"
	ByTurn       Basis = "turn" // round-robin
	ByHome       Basis = "home" // home-first
	ByFanOut     Basis = "fan-out"
	ByDelegation Basis = "delegation"
	ByApart      Basis = "apart" // from other tasks whose workers keep vanishing
	ByOwner      Basis = "own"   // the worker that a command brought
)

// A Placement says how a task came to its worker.
type Placement struct {
	Policy   string `json:"policy"`
	Rule     *int   `json:"rule"` // from 0; nil when none matched
	Fallback bool   `json:"fallback"`
	Basis    Basis  `json:"basis"`
	// Binds is ByChannel or BySender if the placement ties that to the worker.
	Binds Basis `json:"binds,omitempty"`
}

// A Pin ties a channel to workers.
type Pin struct {
	Channel   string   `json:"channel"`
	Workers   []string `json:"workers,omitempty"`
	Dedicated bool     `json:"dedicated,omitempty"`
}
