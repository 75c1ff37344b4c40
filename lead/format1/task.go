package format1

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A task is what people saw of it, and what the lead needed to carry it on.
// Where it waited is left out, since it is routed again.
type task struct {
	messages.Task
	Request *messages.Request `json:"request"`
	Choice  messages.Choice   `json:"choice"`

	Overdue     bool           `json:"overdue"`
	Prefer      string         `json:"prefer"`
	PreferBasis messages.Basis `json:"prefer_basis"`
	Hops        int            `json:"hops"`   // delegations
	Losses      int            `json:"losses"` // workers that vanished while they ran it

	Progress   progress         `json:"stage"`
	Superseded bool             `json:"superseded"` // the open run is told to stop
	Change     *messages.Change `json:"change"`
	CheckOnly  bool             `json:"check_only"` // the agent had finished Change, so the next run only checks it

	After     string `json:"after"`    // why there is another run
	Feedback  string `json:"feedback"` // all that no run has finished acting on
	Stale     bool   `json:"stale"`
	Escalated bool   `json:"escalated"`
	ReworkKey string `json:"rework_key"`

	Solo     state.Batch         `json:"solo"`
	Reserved policy.Money        `json:"reserved"`
	Guesses  map[int]state.Guess `json:"guesses"`

	Draft     bool             `json:"draft"`     // its Approval is by "forge", and no person's
	Publisher string           `json:"publisher"` // the worker that a command brought to publish it
	Shipped   *messages.Change `json:"shipped"`   // what its pull request holds

	OpenCopies   int `json:"open_copies"`
	FailedCopies int `json:"failed_copies"`

	past past
}

// A progress is how far the last run has come. Until it is closed, the run holds a slot.
type progress int

const (
	closed progress = iota
	assigned
	started
	finished // a check follows
	checking
)

// The values of After.
const (
	afterInterruption = "interruption"
	afterDelegation   = "delegation"
	afterRework       = "rework"
	afterFailedCheck  = "failed-check"
)

func (t *task) run() *messages.Run { return &t.History[len(t.History)-1] }

func (t *task) settled() bool { return t.State.Final() && t.Progress == closed }

func (t *task) origin() string {
	if t.Choice.Project == "" || t.Parent != "" {
		return ""
	}
	return policy.Origin(t.Choice.Project, &t.Request.Submission)
}

func (t *task) onOwnBranch() bool { return strings.HasPrefix(t.Published.Branch, "muster/") }

func (t *task) choose(c *messages.Choice) {
	t.Choice = *c
	t.Project, t.Agent = messages.Nullable(c.Project), messages.Nullable(c.Agent)
	t.Model = messages.Nullable(c.Model)
}

// endings gives the state that each ending leaves a task in.
var endings = map[messages.EventType]messages.State{
	messages.TaskRefused:     messages.Refused,
	messages.TaskReady:       messages.Ready,
	messages.TaskDone:        messages.Done,
	messages.TaskFailed:      messages.Failed,
	messages.TaskCancelled:   messages.Cancelled,
	messages.ReviewRejected:  messages.Rejected,
	messages.ReviewDiscarded: messages.Discarded,
	messages.PullMerged:      messages.Merged,
	messages.PullClosed:      messages.Closed,
}

func (t *task) fold(e *messages.Event) {
	if state, ends := endings[e.Type]; ends {
		t.State, t.Reason, t.Superseded = state, messages.Nullable(e.Reason), t.Progress != closed
		if e.Type == messages.TaskDone && t.Published != nil && t.Published.Pull != nil {
			t.State = messages.PROpen // a rework that changed nothing
		}
		return
	}
	t.foldRouting(e)
	t.foldRun(e)
	t.foldReview(e)
	t.foldPublication(e)
}

func (t *task) foldRouting(e *messages.Event) {
	switch e.Type {
	case messages.TaskAccepted:
		t.State = messages.Queued
		if t.Parent != "" {
			t.Prefer, t.PreferBasis = e.Worker, messages.ByFanOut
		}
	case messages.TaskWaiting:
		t.unplace()
		t.Reason = messages.Nullable(e.Reason)
	case messages.TaskOverdue:
		t.Overdue = true
	case messages.TaskRouted:
		t.Worker, t.Why, t.Reason = messages.Nullable(e.Worker), e.Reason, ""
		if e.Rule != nil {
			t.Why = fmt.Sprintf("rule %d: %s", *e.Rule, e.Reason)
		}
	case messages.TaskFanned:
		t.State, t.Why, t.Reason = messages.Running, e.Reason, ""
	case messages.TaskRequeued:
		t.CheckOnly = t.CheckOnly || t.State == messages.Verifying
		t.State, t.After = messages.Queued, afterInterruption
		t.unplace()
	case messages.TaskDelegated:
		t.again(afterDelegation, "")
		t.Superseded, t.Prefer, t.PreferBasis = t.Progress != closed, e.Worker, messages.ByDelegation
		t.Hops++
	case messages.DelegationRefused:
		t.Why = e.Reason
	}
}

func (t *task) unplace() { t.Worker, t.Why, t.Reason = "", "", "" }

func (t *task) foldReview(e *messages.Event) {
	switch d := e.Decision; e.Type {
	case messages.ReviewApproved:
		t.State, t.Draft = messages.Approved, d.Draft
		t.Approval = &messages.Approval{By: e.By, Tree: d.Tree, Time: e.Time, Forced: d.Forced}
	case messages.ReviewRework:
		if t.State == messages.PROpen {
			t.Changelog = "" // it is in the file now
		}
		t.again(afterRework, d.Feedback)
		t.ReworkKey, t.Losses = d.Key, 0
		if t.Runs > 0 {
			t.Prefer, t.PreferBasis = t.run().Worker, messages.ByRework
		}
	case messages.ReviewComments:
		t.again(afterRework, d.Feedback)
	case messages.TaskEscalated:
		t.again(afterFailedCheck, d.Feedback)
		t.Escalated = true
		t.choose(e.Choice)
	}
}

// again queues the task for another go of an agent.
func (t *task) again(after, feedback string) {
	t.State, t.After, t.CheckOnly, t.Approval = messages.Queued, after, false, nil
	t.unplace()
	t.Feedback = strings.TrimSpace(messages.Head(t.Feedback, messages.MaxFeedback) + "\n\n" + feedback)
}

func (t *task) foldPublication(e *messages.Event) {
	switch e.Type {
	case messages.PublishStarted:
	case messages.PublishFailed:
		t.Stale = t.Stale || e.Decision.Stale
	case messages.PublishFinished:
		t.State, t.Published, t.Stale = messages.Shipped, e.Published, false
		if e.Pull != nil {
			t.State, t.Shipped = messages.PROpen, t.Change
		}
		if t.onOwnBranch() {
			t.Branch = messages.Nullable(e.Branch)
		}
	default:
		return
	}
	t.Publishing, t.Publisher, t.Reason = e.Type == messages.PublishStarted, e.Worker, messages.Nullable(e.Reason)
}

// countCopy counts a fan-out's copy as it is made, as it ends and as it is reworked.
func (t *task) countCopy(c *task, before messages.State, wasGood bool) {
	switch {
	case t.State.Final():
	case before == "":
		t.Copies = append(t.Copies, c.ID)
		t.Answer = messages.Nullable("Ran as tasks " + strings.Join(t.Copies, ", ") + ".")
		t.OpenCopies++
	case before.Active() && !c.State.Active():
		t.OpenCopies--
		if !c.Succeeded() {
			t.FailedCopies++
		}
	case !before.Active() && c.State.Active():
		t.OpenCopies++
		if !wasGood {
			t.FailedCopies--
		}
	}
}

func (t *task) foldRun(e *messages.Event) {
	switch e.Type {
	case messages.RunAssigned:
		if e.Choice != nil {
			t.Agent = messages.Nullable(e.Choice.Agent)
		}
		t.Progress, t.Superseded, t.Runs, t.Reserved = assigned, false, e.Run, policy.FromUSD(e.Reserved)
		t.History = append(t.History, messages.Run{Number: e.Run, Worker: e.Worker, Agent: string(t.Agent)})
	case messages.RunStarted:
		t.advance(started, messages.Running)
	case messages.RunCheckpointed:
		t.setChange(e.Checkpoint)
	case messages.RunFinished:
		t.foldResult(e.Result)
	case messages.RunResumed:
		t.Worker, t.Why, t.Reason, t.Losses = messages.Nullable(e.Worker), e.Reason, "", max(t.Losses-1, 0)
		t.run().Outcome = ""
		t.advance(started, messages.Running)
	case messages.RunCharged:
		t.History[e.Run-1].CostUSD = e.CostUSD
		t.CostUSD = totalCost(t.History)
	case messages.VerifyStarted:
		t.Progress, t.Verify.Command = checking, messages.Nullable(e.Command)
	case messages.VerifyFinished:
		t.Progress = closed
		t.Verify.Status, t.Verify.Output, t.Verify.Proof = e.Status, e.Output, e.Proof
		t.Verify.BaseStatus = messages.Nullable(e.BaseStatus)
		if e.ChecksChanged != "" {
			t.flag(messages.Flag{Name: messages.FlagChecksChanged, Detail: e.ChecksChanged})
		}
		if e.Lost {
			t.Losses++
		}
	}
}

func (t *task) advance(to progress, state messages.State) {
	t.Progress = to
	if !t.Superseded {
		t.State = state
	}
}

func (t *task) foldResult(r *messages.Result) {
	if r.Outcome == messages.OutcomeLost && t.Progress == started {
		t.Losses++
	}
	run := t.run()
	run.Outcome, run.CostUSD, run.Seconds, run.Session = r.Outcome, r.CostUSD, r.Seconds, r.Session
	t.CostUSD = totalCost(t.History)
	t.Answer, t.Changelog = cmp.Or(messages.Nullable(r.Answer), t.Answer), cmp.Or(r.Changelog, t.Changelog)
	if r.Change != nil || r.Outcome == messages.OutcomeOK {
		t.setChange(cmp.Or(r.Change, t.Shipped))
	}
	for _, flag := range r.Flags {
		t.flag(flag)
	}
	if t.Change == nil {
		t.Base = cmp.Or(messages.Nullable(r.Base), t.Base)
	}
	if r.Outcome == messages.OutcomeOK && !t.Superseded {
		t.Feedback, t.Stale = "", false
	}
	t.Progress = closed
	if r.Checking {
		t.advance(finished, messages.Verifying)
	}
}

// setChange drops the verdict on the last change, and its flags too unless the new one is that same change.
func (t *task) setChange(c *messages.Change) {
	if c == nil || t.Change == nil || !c.Is(t.Change) {
		t.Flags, t.FlagDetails = []string{}, nil
	}
	t.Change, t.Verify = c, messages.Verify{Status: messages.NoCheck}
	t.Tree, t.Stat, t.Patch = "", nil, ""
	if c != nil {
		t.Stale = t.Stale && c.Base == string(t.Base)
		t.Base, t.Tree = messages.Nullable(c.Base), messages.Nullable(c.Tree)
		t.Stat, t.Patch = &c.Stat, c.Blob(t.ID, messages.BlobPatch)
	}
}

func (t *task) flag(f messages.Flag) {
	if !t.Flagged(f.Name) {
		t.Flags, t.FlagDetails = append(slices.Clip(t.Flags), f.Name), append(slices.Clip(t.FlagDetails), f)
	}
}

func totalCost(runs []messages.Run) *float64 {
	var total policy.Money
	for _, run := range runs {
		if run.CostUSD == nil {
			return nil
		}
		total += policy.FromUSD(*run.CostUSD)
	}
	return new(total.USD())
}
