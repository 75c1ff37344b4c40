package flow

import (
	"cmp"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// New returns the task that a task.accepted or task.refused event makes.
func New(e *messages.Event) Task {
	t := Task{ID: e.Task, Source: e.Source, Created: e.Time, Updated: e.Time, Request: e.Request}
	if e.Type == messages.TaskRefused {
		t.end(messages.Refused, e.Reason)
		return t
	}
	t.Choice, t.Ground = *e.Choice, newGround(e.Request.After)
	t.pursue(Goal{Aim: Work})
	t.startRace(e.Request.Candidates)
	for _, note := range e.Request.Earlier {
		t.Notes = append(t.Notes, Note{Note: note, Done: true})
	}
	t.Preset = t.Choice.Preset
	if t.Local() {
		t.Goal.Own = e.Request.Own.Worker
	}
	if e.Request.Parent != "" {
		t.Prefer, t.PreferBasis = e.Worker, messages.ByFanOut
	}
	return t
}

// endings gives the state that each event leaves a task to rest in.
var endings = map[messages.EventType]messages.State{
	messages.TaskRefused:     messages.Refused,
	messages.TaskAsked:       messages.Asked,
	messages.TaskReady:       messages.Ready,
	messages.TaskDone:        messages.Done,
	messages.TaskFailed:      messages.Failed,
	messages.TaskCancelled:   messages.Cancelled,
	messages.ReviewRejected:  messages.Rejected,
	messages.ReviewDiscarded: messages.Discarded,
	messages.PublishFinished: messages.Shipped,
	messages.PublishFailed:   messages.Ready,
	messages.PullMerged:      messages.Merged,
	messages.PullClosed:      messages.Closed,
}

// Apply adds any later event to the task's history. It depends on no setting,
// so a replay gives the same task.
func (t *Task) Apply(e *messages.Event) {
	t.Updated = e.Time
	if e.Step > 0 {
		t.applyStep(e)
		return
	}
	t.applyPull(e)
	switch d := e.Decision; e.Type {
	case messages.TaskRouted, messages.TaskWaiting: // where a step waits is the lead's business
	case messages.TaskChanged:
		t.Choice = *e.Choice
		if e.Own != nil {
			t.Request = new(*t.Request) // the event that brought it may yet be written
			t.Request.Own = e.Own
		}
	case messages.TaskFooting:
		t.learn(e)
	case messages.TrainLeft:
		t.Goal.With = d.With
	case messages.TrainMissed:
		t.miss(d)
	case messages.TaskFanned:
		t.Copies.Fanned = true
	case messages.TaskRequeued:
		t.lastTry().Requeued = true
	case messages.TaskDelegated:
		before := t.Goal
		t.askAgent(e, &messages.Decision{Note: messages.NoteDelegation})
		t.Goal.keepBudget(before)
		t.Prefer, t.PreferBasis = e.Worker, messages.ByDelegation
	case messages.TaskEscalated:
		t.climbOn(0)
		t.askAgent(e, d)
		t.moveOn(e.Choice)
		t.Prefer = t.boundWorker()
		t.startRace(d.Candidates)
	case messages.TaskMending:
		t.climbOn(t.Climb.Mends + 1)
		t.askAgent(e, d)
		t.preferLastWorker()
	case messages.TaskSwitched:
		t.fallBack(e)
	case messages.TaskChosen:
		t.choose(e)
	case messages.StepSkipped:
		t.skip(e)
	case messages.ReviewAmended:
		t.amend(e)
	case messages.ReviewRework, messages.PullRework:
		t.Climb = Climb{}
		t.askAgent(e, d)
		t.preferLastWorker()
	case messages.ReviewPicked:
		t.pick(e.Run, d.Own)
	case messages.VerifyRequested:
		t.pursue(Goal{Aim: Judge, Own: d.Own, Move: d.Move, Secrets: d.Secrets})
		t.Ground.Tried = t.adrift()
	case messages.ReviewApproved:
		t.Approval = &Approval{messages.Approval{By: e.By, Tree: d.Tree, Time: e.Time, Forced: d.Forced}, d.Tier, t.Change().Obstacle()}
		t.Ending.Reason, t.LeftOut = "", nil // its flag stood in the way, so the person has accepted the loss
	case messages.PublishStarted:
		if t.Goal.Aim != Publish { // else a command only takes over, and a push that was let go stays so
			t.pursue(Goal{Aim: Publish, Draft: d.Draft, Ticket: e.Seq})
		}
		t.Goal.Own = d.Own
	default:
		if state, ends := endings[e.Type]; ends {
			t.applyEnding(e, state)
		}
	}
}

func (t *Task) applyEnding(e *messages.Event, state messages.State) {
	unanswered := t.LetGo()
	switch e.Type {
	case messages.TaskReady:
		if e.Check != nil {
			t.judge(t.Change(), *e.Check, e.Digest)
		}
		climbedInVain := t.Climb.Best > 0 && t.Change().grade() == gradeForced
		if t.Goal.Aim == Work && (t.Change().failed() || climbedInVain) {
			t.useAttempt()
		}
	case messages.TaskAsked:
		t.noteAnswer()
		t.Answer = "" // what it said as it asked is no result
		for _, question := range t.questions() {
			t.Notes = append(t.Notes, Note{Note: question, Done: true})
		}
	case messages.ReviewRejected:
		if !e.Decision.Infra {
			t.useAttempt()
		}
	case messages.PublishFailed:
		unanswered = t.Unanswered
		t.rebuff(e)
	case messages.PublishFinished:
		unanswered, t.Unanswered = false, false
		t.Published, t.PublishedRun = e.Published, t.Current
		if t.Change().Obstacle() == "" {
			t.Attempts = 0
		}
	}
	if t.Pull() != nil && t.unpublished() == nil && (state == messages.Done || state == messages.Ready || state == messages.Shipped) {
		state = messages.PROpen
	}
	t.end(state, e.Reason)
	t.Ending.MayHaveLanded = unanswered
}

func (t *Task) useAttempt() { t.Attempts++ }

// pursue sets a new goal, which withdraws any open step.
func (t *Task) pursue(g Goal) {
	g.Since = t.LastStep + 1
	t.Goal, t.Ending.Reason, t.Ground.Tried = g, "", false
	if t.Race.Open = t.Race.Open && g.Aim == Work; t.Race.Open {
		t.Race.Skipped = nil
	}
}

func (t *Task) end(state messages.State, reason string) {
	t.Goal, t.Ending = Goal{}, Ending{State: state, Reason: reason}
}

// askAgent adds to the conversation, and so calls for another run.
func (t *Task) askAgent(e *messages.Event, d *messages.Decision) {
	t.noteAnswer()
	note := messages.Note{Kind: d.Note, By: e.By, Time: e.Time, Text: d.Feedback, Attachments: d.Attachments, Key: d.Key}
	t.Notes, t.Approval = append(t.Notes, Note{Note: note}), nil
	t.pursue(Goal{Aim: Work, Own: d.Own, Budget: policy.FromUSD(d.BudgetUSD)})
}

// noteAnswer adds to the conversation what the latest run said, unless it has that.
func (t *Task) noteAnswer() {
	if last := t.lastNote(messages.NoteResult); t.Answer == "" || last >= 0 && t.Notes[last].Text == t.Answer {
		return
	}
	run := t.latest(func(s *Step) bool { return s.Kind == messages.StepRun && s.Outcome != "" && !t.Race.lost(s) })
	said := messages.Note{Kind: messages.NoteResult, By: cmp.Or(run, &Step{}).Agent, Time: t.Updated, Text: t.Answer}
	t.Notes = append(t.Notes, Note{Note: said, Done: true})
}

// preferLastWorker sends the next run to the agent's own session, if there is one.
func (t *Task) preferLastWorker() {
	if worker := t.LastWorker(); worker != "" {
		t.Prefer, t.PreferBasis = worker, messages.ByRework
	}
}

// boundWorker returns the worker that the task is bound to by more than a session, if any.
func (t *Task) boundWorker() string {
	if t.PreferBasis == messages.ByRework && t.Request.Parent == "" {
		return ""
	}
	return t.Prefer
}

func (t *Task) pick(run int, own string) {
	if run != t.Current {
		t.Approval, t.LeftOut = nil, t.changeOf(run).LeftOut
	}
	t.makeCurrent(run)
	t.closeNotes(len(t.Notes))
	t.pursue(Goal{Aim: Judge, Own: own})
}

// makeCurrent goes back to a run's work. If that is a candidate's, later runs are that candidate's too.
func (t *Task) makeCurrent(run int) {
	made := t.RunStep(run)
	if c := t.changeOf(run); c != nil {
		t.Current, t.Answer = run, c.Answer
	}
	if made != nil && made.Candidate > 0 {
		if t.Race.Winner == 0 {
			t.Race.Preset = t.Choice.Preset
		}
		t.Race.Winner, t.Answer, t.LeftOut, t.MovedOn = made.Candidate, made.Answer, t.leftOut(made), true
		t.Choice.Agent, t.Choice.Model, t.Choice.Preset = made.Agent, made.Model, made.Preset
	}
}

// choose has a run that has finished serve the goal: the best candidate's, or the best of a climb.
func (t *Task) choose(e *messages.Event) {
	if t.Race.Open = false; e.Candidate > 0 {
		t.Race.Chosen, t.Race.Why = e.Run, e.Reason
		if work := t.candidateChange(e.Candidate, e.Run); work != nil { // an earlier run's, if this one failed
			t.Current = work.Run
		}
		t.makeCurrent(e.Run)
	} else { // the ladder goes on from the preset that it has reached
		best := t.changeOf(e.Run)
		t.Current, t.Answer, t.LeftOut, t.Climb.Stalled = best.Run, best.Answer, best.LeftOut, true
	}
	if t.RunStep(e.Run).Outcome == messages.OutcomeOK || e.Candidate == 0 { // else no candidate has acted on them
		t.closeNotes(len(t.Notes))
	}
	t.pursue(Goal{Aim: Work, Own: t.Goal.Own, Ran: e.Run})
}

// fallBack has another preset take over from the task's, from its reviewer, or from one candidate's.
func (t *Task) fallBack(e *messages.Event) {
	if e.Kind == messages.StepReview {
		t.changeOf(e.Run).Reviewer = e.Choice.Preset
		return
	}
	if e.Candidate > 0 {
		if t.Race.Fallbacks == nil {
			t.Race.Fallbacks = make([]string, len(t.Race.Names))
		}
		t.Race.Fallbacks[e.Candidate-1] = e.Choice.Preset
		return
	}
	before := t.Goal
	t.moveOn(e.Choice)
	t.pursue(Goal{Aim: Work, Own: before.Own})
	t.Goal.keepBudget(before)
}

// skip goes on without a step that could have no worker or no money.
func (t *Task) skip(e *messages.Event) {
	if e.Kind == messages.StepReview {
		t.changeOf(e.Run).Review = &messages.Critique{Findings: []messages.Finding{}, Error: e.Reason}
	} else {
		t.Race.Skipped = append(t.Race.Skipped, Skip{e.Candidate, e.Reason})
	}
}

// amend takes a person's commit as the change of a run of its own.
func (t *Task) amend(e *messages.Event) {
	t.Runs, t.LastStep = t.Runs+1, t.LastStep+1
	run := Step{Number: t.LastStep, Kind: messages.StepRun, Run: t.Runs, By: e.By, Outcome: messages.OutcomeOK, CostUSD: new(0.0)}
	c := t.successor(&run, e.Decision.Change)
	c.Run, c.Stale = run.Run, false
	t.Steps, t.Approval = append(t.Steps, run), nil
	t.keep(&run, c)
	t.closeNotes(len(t.Notes))
	t.pursue(Goal{Aim: Judge, Own: e.Decision.Own})
}

// closeNotes marks the first n notes as acted on.
func (t *Task) closeNotes(n int) {
	for i := range t.Notes[:n] {
		t.Notes[i].Done = true
	}
}

// CountCopy follows a copy of a fan-out as it is made, as it ends and as it is
// reworked. was is its state before its last event, and wasGood its Succeeded.
func (t *Task) CountCopy(c *Task, was messages.State, wasGood bool) {
	switch active := c.State().Active(); {
	case t.State().Final(): // it may be in the archive already
	case was == "":
		t.Copies.IDs = append(t.Copies.IDs, c.ID)
		t.Copies.Open++
	case was.Active() && !active:
		t.Copies.Open--
		if !c.Succeeded() {
			t.Copies.Failed++
		}
	case !was.Active() && active:
		t.Copies.Open++
		if !wasGood {
			t.Copies.Failed--
		}
	}
}
