package format1

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// Convert returns the fleet as a snapshot of today's format. The settings say for which check each verdict counts.
func (f *Fleet) Convert(settings *policy.Settings) io.Reader {
	c := &converter{fleet: f, settings: settings}
	c.left = slices.SortedFunc(maps.Values(f.tasks), func(a, b *task) int {
		return cmp.Compare(number(a.ID), number(b.ID))
	})
	messages.EncodeLine(&c.line, f.convertLedger())
	return c
}

// A converter converts each task as it is read.
type converter struct {
	fleet    *Fleet
	settings *policy.Settings
	left     []*task
	line     bytes.Buffer
}

func (c *converter) Read(p []byte) (int, error) {
	if c.line.Len() == 0 && len(c.left) > 0 {
		messages.EncodeLine(&c.line, c.convert(c.left[0]))
		c.left = c.left[1:]
	}
	return c.line.Read(p)
}

// oldWorker is why a worker of format 1 takes no work.
const oldWorker = "it last ran an older muster; start it again with this version"

func (f *Fleet) convertLedger() *state.Ledger {
	workers := map[string]*state.Worker{}
	for name, w := range f.Workers {
		// A process that still runs would misread orders, and drop results that a receipt seemed to take.
		// With another session it gets neither. A new one from the same folder still takes over its steps.
		converted := *w
		converted.Hello.Session, converted.Hello.Unfit = "format 1", oldWorker
		workers[name] = &converted
	}
	return &state.Ledger{
		Seq: f.ledger.Seq, LastID: f.LastID, Config: f.Config, Memory: f.Memory, Replies: f.Replies,
		Fleet:    &state.Fleet{Workers: workers, Epoch: f.Epoch},
		Money:    &state.Money{Today: f.Today, Batches: f.Batches},
		Requests: &state.Requests{Attempts: f.Attempts, Origins: f.Origins},
		Sources:  &state.Sources{Members: f.Members, Bridges: f.Bridges},
		Projects: &state.Projects{Kept: f.Kept, Readings: map[int]*state.Reading{}},
	}
}

func (c *converter) convert(old *task) *state.Task {
	t := flow.Task{
		ID: old.ID, Source: old.Source, Created: old.Created, Updated: old.Updated,
		Request: old.Request, Choice: old.Choice, Prefer: old.Prefer, PreferBasis: old.PreferBasis,
		Notes: old.conversation(), Steps: old.steps(), LastStep: old.Runs, Runs: old.Runs,
		Changes: old.changes(), Answer: string(old.Answer), Attempts: old.Attempts, Published: old.Published,
	}
	old.convertLadder(&t)
	if len(old.Copies) > 0 {
		t.Answer = ""
		t.Copies = flow.Copies{IDs: old.Copies, Open: old.OpenCopies, Failed: old.FailedCopies, Fanned: true}
	}
	if old.Change != nil {
		t.Current = old.Change.Run
	}
	if old.Shipped != nil {
		t.PublishedRun = old.Shipped.Run
	} else if old.State == messages.Shipped {
		t.PublishedRun = t.Current
	}
	c.dateVerdicts(&t)
	if old.Approval != nil && !old.Draft {
		t.Approval = &flow.Approval{Approval: *old.Approval, Tier: messages.Owner}
		if c.fleet.Members[old.Approval.By] {
			t.Approval.Tier = c.settings.Member(old.Approval.By).DefaultTier
		}
		if change := t.Change(); change != nil {
			t.Approval.Despite = change.Obstacle()
		}
	}
	for i := range t.Steps {
		if s := &t.Steps[i]; s.Kind == messages.StepRun && s.Run == old.Runs {
			s.Notes = old.notesOfLastRun(t.Notes)
		}
	}
	old.setCourse(&t)
	return &state.Task{Task: t, Why: old.Why, Overdue: old.Overdue, Solo: old.Solo, Guesses: old.Guesses}
}

// dateVerdicts takes each verdict to be of the project's present check, unless it names another command.
func (c *converter) dateVerdicts(t *flow.Task) {
	project, known := c.settings.Projects[t.Choice.Project]
	if !known || t.Local() {
		return
	}
	for _, change := range t.Changes {
		v := change.Verdict
		if v != nil && (project.Verify == "" || project.Verify == cmp.Or(v.Command, messages.VerifyNone)) {
			v.Settings = project.CheckDigest()
		}
	}
}

// changes returns what each run left, oldest first.
func (t *task) changes() (changes []flow.Change) {
	byRun := map[int]flow.Change{}
	for run, c := range t.past.changes {
		// A run that ended well with only a checkpoint had undone it.
		if c.Checkpoint == 0 || t.History[run-1].Outcome != messages.OutcomeOK {
			byRun[run] = *c
		}
	}
	if c := t.Shipped; c != nil && t.past.changes[c.Run] == nil {
		byRun[c.Run] = flow.Change{Change: *c}
	}
	if t.Change != nil {
		byRun[t.Change.Run] = t.current()
	}
	for _, run := range slices.Sorted(maps.Keys(byRun)) {
		changes = append(changes, byRun[run])
	}
	return changes
}

func (t *task) current() flow.Change {
	c := flow.Change{Change: *t.Change, Answer: string(t.Answer), Changelog: t.Changelog, Stale: t.Stale}
	v := t.Verify
	check := messages.Check{
		Command: string(v.Command), Status: v.Status, Output: v.Output,
		BaseStatus: messages.Status(v.BaseStatus), Proof: v.Proof,
	}
	for _, flag := range t.FlagDetails {
		if flag.Name == messages.FlagChecksChanged && v.Status != messages.NoCheck {
			check.ChecksChanged = flag.Detail
		} else {
			c.Flags = append(c.Flags, flag)
		}
	}
	switch recalled := t.past.changes[c.Run]; {
	case v.Status != messages.NoCheck, t.State == messages.Ready, t.State == messages.Approved:
		c.Verdict = &flow.Verdict{Check: check}
	case recalled != nil && recalled.Is(t.Change): // a run that changed nothing erased it
		c.Verdict = recalled.Verdict
	}
	return c
}

// steps returns the task's runs, and the check that is open. Run N is step N.
func (t *task) steps() (steps []flow.Step) {
	for _, run := range t.History {
		s := flow.Step{
			Number: run.Number, Kind: messages.StepRun, Worker: run.Worker, Run: run.Number, Phase: messages.Working,
			Outcome: run.Outcome, Seconds: run.Seconds, Agent: run.Agent, CostUSD: run.CostUSD, Session: run.Session,
			Reserved: t.Guesses[run.Number].Amount,
		}
		if !t.Escalated || run.Number == t.Runs && t.State != messages.Queued {
			s.Model = t.Choice.Model
		}
		steps = append(steps, s)
	}
	if len(steps) == 0 {
		return nil
	}
	last := &steps[len(steps)-1]
	if t.Change == nil {
		last.Base, last.Flags = string(t.Base), t.FlagDetails
	}
	switch {
	case t.Progress == closed:
		return steps
	case t.Progress < finished && !t.CheckOnly:
		last.Reserved, last.CostUSD = t.Reserved, nil
		if t.Progress == assigned {
			last.Phase = messages.Assigned
		}
		return steps
	case t.Progress < finished: // it starts no agent, and goes straight on to its check
		last.Outcome, last.CostUSD = messages.OutcomeOK, new(0.0)
	}
	check := t.checkStep()
	if t.Progress == checking {
		check.Phase, check.Check = messages.Working, &messages.Check{Command: string(t.Verify.Command)}
	}
	return append(steps, check)
}

func (t *task) checkStep() flow.Step {
	return flow.Step{
		Number: t.Runs, Kind: messages.StepCheck, Worker: t.run().Worker, Run: t.Runs,
		Follows: true, Phase: messages.Assigned,
	}
}

// setCourse says what the task is working toward, or where it rests.
func (t *task) setCourse(to *flow.Task) {
	next, own := t.Runs+1, ""
	if to.Local() {
		own = cmp.Or(string(t.Worker), t.Request.Own.Worker)
	}
	switch {
	case !t.State.Active():
		to.Ending = flow.Ending{State: t.State, Reason: string(t.Reason)}
		if t.State == messages.Approved {
			to.Ending.State = messages.Ready
		}
		if t.Publishing { // whatever has been pushed, the first step finds by the change's id
			to.Goal = flow.Goal{Aim: flow.Publish, Since: next, Draft: t.Draft, Sent: true}
			if to.Local() {
				to.Goal.Own = t.Publisher
			}
		}
	case t.Progress != closed && !t.Superseded:
		to.Goal = flow.Goal{Aim: flow.Work, Since: t.markAccidents(to.Steps[:t.Runs-1]), Own: own}
	case t.Progress != closed, t.After != afterInterruption:
		to.Goal = flow.Goal{Aim: flow.Work, Since: next, Own: own}
	case !t.CheckOnly:
		to.Goal = flow.Goal{Aim: flow.Work, Since: t.markAccidents(to.Steps), Own: own}
	case t.run().Outcome == messages.OutcomeOK:
		lost := t.checkStep()
		lost.Outcome, lost.Requeued = messages.OutcomeLost, true
		to.Steps, to.Goal = append(to.Steps, lost), flow.Goal{Aim: flow.Work, Since: t.Runs, Own: own}
	default: // the run that was to check it again was lost too
		to.Goal = flow.Goal{Aim: flow.Judge, Since: next, Own: own}
	}
}

// markAccidents marks the last of these closed runs that were cut short and tried
// again. It returns the number of the first of them, or else that of the next run.
func (t *task) markAccidents(runs []flow.Step) int {
	first, losses := len(runs), t.Losses
	for ; first > 0 && t.After == afterInterruption; first-- {
		switch s := &runs[first-1]; s.Outcome {
		case messages.OutcomeLost:
			if losses--; losses < 0 { // it had not started, so it does not count against the task
				s.Phase = messages.Assigned
			}
		case messages.OutcomeInterrupted, messages.OutcomeCancelled:
		case messages.OutcomeRateLimited, messages.OutcomeLoggedOut, messages.OutcomeUnavailable:
			s.Fault, s.Reason, s.Ended = messages.FaultSure, "the run ended as "+string(s.Outcome), t.Updated
		default:
			return first + 1
		}
		runs[first-1].Requeued = true
	}
	return first + 1
}
