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
	TaskFooting   EventType = "task.footing"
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
	TrainLeft       EventType = "train.left"
	TrainMissed     EventType = "train.missed"
	PullMerged      EventType = "pull.merged"
	PullClosed      EventType = "pull.closed"
	PullChanged     EventType = "pull.changed"
	PullRework      EventType = "pull.rework"
	PullStuck       EventType = "pull.stuck"
	PullOutrun      EventType = "pull.outrun"

	IssueLabelled   EventType = "issue.labelled"
	IssueUnlabelled EventType = "issue.unlabelled"
	IssueDropped    EventType = "issue.dropped"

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
	Seq       uint64    `json:"seq"` // its place in the log; a gap shows a lost event
	Type      EventType `json:"type"`
	Time      time.Time `json:"time"`                // when it happened
	Task      string    `json:"task,omitempty"`      // the task that it concerns
	Source    string    `json:"source,omitempty"`    // that task's source
	Key       string    `json:"key,omitempty"`       // that task's key
	Worker    string    `json:"worker,omitempty"`    // the worker that it concerns
	Run       int       `json:"run,omitempty"`       // the number of the run
	Step      int       `json:"step,omitempty"`      // the number of the step, in every event of one
	Kind      StepKind  `json:"kind,omitempty"`      // the kind of the step, in step.*
	Candidate int       `json:"candidate,omitempty"` // the candidate, from 1, whose step it is or who was chosen
	Reason    string    `json:"reason,omitempty"`    // why it happened
	By        string    `json:"by,omitempty"`        // the person who caused it

	*Placement // task.routed
	*Result    // the end of any step; run.charged
	*Check     // verify.started, verify.finished, base.checked; the end of StepPrepare
	*Published // publish.finished; the end of StepPush

	Request    *Request     `json:"request,omitempty"`      // the request, in task.accepted and task.refused
	Choice     *Choice      `json:"choice,omitempty"`       // the agent and project, when they are chosen or change
	Hello      *Hello       `json:"hello,omitempty"`        // the worker, in worker.joined and worker.changed
	Digest     string       `json:"digest,omitempty"`       // a digest of the settings that it concerns
	Named      bool         `json:"named,omitempty"`        // in base.checked: its tests could be told apart
	Gate       string       `json:"gate,omitempty"`         // in task.waiting: what holds it, such as a budget
	Lost       bool         `json:"lost,omitempty"`         // in verify.finished: its worker vanished
	Again      bool         `json:"again,omitempty"`        // in task.ready: it follows a recheck or a pick, not a run
	Reserved   float64      `json:"reserved_usd,omitempty"` // in run.assigned: the money set aside for the run
	Unreserved bool         `json:"unreserved,omitempty"`   // in run.assigned: it is charged only what it reports
	Checkpoint *Change      `json:"checkpoint,omitempty"`   // the work so far, in run.checkpointed
	Push       *Push        `json:"push,omitempty"`         // what is to be pushed, at the end of a prepare step
	Read       *ReadRequest `json:"read,omitempty"`         // in step.assigned: what a step with no task is to read
	Decision   *Decision    `json:"decision,omitempty"`     // the particulars of a review, a recheck or a publication
	Own        *OwnRun      `json:"own,omitempty"`          // task.changed, for a task of `muster run`: its settings
	Raise      *Raise       `json:"raise,omitempty"`        // the new limit, in budget.raised
	About      string       `json:"about,omitempty"`        // the commit, task, epoch or schedule that it concerns
	Pin        *Pin         `json:"pin,omitempty"`          // the pin, in channel.pinned and channel.unpinned
	Train      *Seating     `json:"train,omitempty"`        // in step.assigned: the train that the step is for
	Footing    *Footing     `json:"footing,omitempty"`      // in task.footing: how far the tasks that it builds on are
	PullStatus *PullStatus  `json:"pull_status,omitempty"`  // in pull.changed: how the pull request stands
	Issue      *NotedIssue  `json:"issue,omitempty"`        // the issue, in issue.labelled, issue.unlabelled and issue.dropped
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
	TextBlob string  `json:"text_blob,omitempty"` // the blob with the whole of a text over MaxInlineText bytes
	TextSum  Sum     `json:"text_sum,omitempty"`
	Revision string  `json:"revision,omitempty"` // what its attempts count against
	Schedule string  `json:"schedule,omitempty"` // the schedule that made it
	Follows  string  `json:"follows,omitempty"`  // the final task that it follows up
	Earlier  []Note  `json:"earlier,omitempty"`  // that task's conversation
	From     *Change `json:"from,omitempty"`     // that task's unpublished work
	Parent   string  `json:"parent,omitempty"`   // the task that it is a fan-out copy of
}

// A Decision holds the particulars of a review.
type Decision struct {
	Tree        string       `json:"tree,omitempty"`        // the git tree that was decided about
	Forced      bool         `json:"forced,omitempty"`      // true if the approval needed force
	Draft       bool         `json:"draft,omitempty"`       // no person approved, and the review is on the forge
	Infra       bool         `json:"infra,omitempty"`       // the rejection uses no attempt
	Feedback    string       `json:"feedback,omitempty"`    // what the agent is told
	Key         string       `json:"key,omitempty"`         // the sender's own id for a reply
	Stale       bool         `json:"stale,omitempty"`       // the change no longer fits the project's branch
	Tier        Tier         `json:"access_tier,omitempty"` // the tier of who approved
	Move        bool         `json:"move,omitempty"`        // a recheck moves the change onto the branch as it is now
	Note        NoteKind     `json:"note,omitempty"`        // what Feedback is
	Attachments []Attachment `json:"attachments,omitempty"` // the files that came with Feedback
	Change      *Change      `json:"change,omitempty"`      // the person's change, in review.amended
	BudgetUSD   float64      `json:"budget_usd,omitempty"`  // in task.mending: what is left of the run budget
	Own         string       `json:"own,omitempty"`         // the worker that the command brought
	Secrets     bool         `json:"secrets,omitempty"`     // a recheck's setup gets the project's secrets
	Candidates  []string     `json:"candidates,omitempty"`  // task.escalated: those of the next preset
	With        string       `json:"with,omitempty"`        // in train.left: the task whose push has its commit
	Alone       bool         `json:"alone,omitempty"`       // in train.missed: it goes with no other from now on
	Unanswered  bool         `json:"unanswered,omitempty"`  // in train.missed: the push was given up, and may have landed
}

// A Choice is what the configuration made of a request.
type Choice struct {
	Project string `json:"project,omitempty"` // the task's project
	Agent   string `json:"agent,omitempty"`   // its agent; if absent, the first built-in one that the worker has
	Model   string `json:"model,omitempty"`   // that agent's model
	Preset  string `json:"preset,omitempty"`  // the preset that chose them
	Branch  string `json:"branch,omitempty"`  // the branch that publishing makes
}

// A Pin ties a channel to workers.
type Pin struct {
	Channel   string   `json:"channel"`             // the channel's id
	Workers   []string `json:"workers,omitempty"`   // the workers that take its tasks
	Dedicated bool     `json:"dedicated,omitempty"` // true if they take no other channel's
}
