package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
)

// wordings gives each type of event its style, and what to say when it carries no particulars.
var wordings = map[messages.EventType]Span{
	messages.TaskAccepted:  Plain.Of("a new task"),
	messages.TaskRefused:   Red.Of("it will not run"),
	messages.TaskChanged:   Plain.Of("today's settings apply to it"),
	messages.TaskWaiting:   Yellow.Of("it waits"),
	messages.TaskRouted:    Plain.Of("it is placed with this worker"),
	messages.TaskFanned:    Plain.Of("each permitted worker gets a copy"),
	messages.TaskRequeued:  Yellow.Of("it is back in the queue"),
	messages.TaskDelegated: Plain.Of("it is handed to this worker"),
	messages.TaskEscalated: Yellow.Of("the check failed, so another preset gets a run"),
	messages.TaskMending:   Yellow.Of("the agent gets a round to mend its change"),
	messages.TaskSwitched:  Yellow.Of("no worker can use its agent, so another preset takes over"),
	messages.TaskChosen:    Plain.Of("the best change is chosen"),
	messages.TaskAsked:     Yellow.Of("the agent waits for an answer"),
	messages.TaskFooting:   Plain.Of("there is news of a task that it builds on"),
	messages.TaskOverdue:   Yellow.Of("it has waited long"),
	messages.TaskReady:     Green.Of("its change awaits review"),
	messages.TaskDone:      Green.Of("answered, with no change"),
	messages.TaskFailed:    Red.Of("the agent did not finish"),
	messages.TaskCancelled: Plain.Of("it is stopped"),

	messages.RunAssigned:     Plain.Of("the worker is given a run"),
	messages.RunStarted:      Plain.Of("the run is under way"),
	messages.RunSpending:     Plain.Of("the agent starts, and may spend money"),
	messages.RunFinished:     Plain.Of("the agent has stopped"),
	messages.RunCheckpointed: Plain.Of("its work so far is stored"),
	messages.RunResumed:      Plain.Of("the worker is back, and its run goes on"),
	messages.RunCharged:      Plain.Of("the cost of a run came late"),
	messages.VerifyRequested: Plain.Of("its change is to be checked again"),
	messages.VerifyStarted:   Plain.Of("the check is under way"),
	messages.VerifyFinished:  Plain.Of("the check has ended"),

	messages.StepAssigned: Plain.Of("assigned"),
	messages.StepStarted:  Plain.Of("under way"),
	messages.StepWorking:  Plain.Of("at work"),
	messages.StepResumed:  Plain.Of("the worker is back, and goes on"),
	messages.StepSkipped:  Yellow.Of("skipped"),
	messages.StepFinished: Plain.Of("ended"),

	messages.ReviewApproved:  Green.Of("its change may be published"),
	messages.ReviewRejected:  Yellow.Of("it is turned down"),
	messages.ReviewRework:    Plain.Of("it goes back to the agent"),
	messages.ReviewPicked:    Plain.Of("another run's change is current"),
	messages.ReviewAmended:   Plain.Of("a person's commit is its change"),
	messages.ReviewComments:  Plain.Of("its pull request's comments are read"),
	messages.ReviewDiscarded: Plain.Of("it is closed"),

	messages.PublishStarted:  Plain.Of("its change is being published"),
	messages.PublishFinished: Green.Of("its change is published"),
	messages.PublishFailed:   Red.Of("nothing was published"),
	messages.TrainLeft:       Plain.Of("its commit is being pushed with others"),
	messages.TrainMissed:     Yellow.Of("it waits for another train"),
	messages.PullMerged:      Green.Of("its pull request is merged"),
	messages.PullClosed:      Yellow.Of("its pull request is closed without a merge"),

	messages.PullChanged: Plain.Of("its pull request has changed"),
	messages.PullRework:  Yellow.Of("the agent gets a round on its pull request"),
	messages.PullStuck:   Red.Of("its pull request needs a person"),
	messages.PullOutrun:  Yellow.Of("its pull request is merged without the rework, which gets one of its own"),

	messages.IssueLabelled:   Plain.Of("is labelled"),
	messages.IssueUnlabelled: Plain.Of("is closed, or has lost its label"),
	messages.IssueDropped:    Plain.Of("is no longer followed"),

	messages.ScheduleSet:     Plain.Of("a schedule has new times"),
	messages.ScheduleFired:   Plain.Of("a schedule's time has come"),
	messages.ScheduleSkipped: Yellow.Of("a schedule's time is passed over"),

	messages.DelegationRefused: Yellow.Of("it stays on this worker"),

	messages.WorkerJoined:  Plain.Of("it takes work"),
	messages.WorkerChanged: Plain.Of("what it offers has changed"),
	messages.WorkerPaused:  Yellow.Of("it takes no new task"),
	messages.WorkerResumed: Plain.Of("it takes tasks again"),
	messages.WorkerDrained: Yellow.Of("it finishes its runs and stops"),
	messages.WorkerLost:    Red.Of("it has gone silent"),
	messages.WorkerLeft:    Plain.Of("it has stopped"),

	messages.ChannelPinned:   Plain.Of("a channel is pinned"),
	messages.ChannelUnpinned: Plain.Of("a channel may go to any worker"),
	messages.BaseChecked:     Plain.Of("a base is checked"),
	messages.BudgetRaised:    Plain.Of("a budget has a new limit"),
	messages.HoldLifted:      Yellow.Of("the changed hooks and settings are accepted"),
	messages.FleetRestored:   Plain.Of("restored from a backup"),
	messages.BridgeRemoved:   Plain.Of("replies are no longer kept"),
	messages.MemberAdded:     Plain.Of("tasks now have the tier team"),
	messages.BridgeAdded:     Plain.Of("replies are now kept"),
	messages.ConfigLoaded:    Plain.Of("the configuration is in force"),
	messages.ConfigRejected:  Red.Of("the last good configuration stays in force"),
}

// stepNames says what each kind of step is, in the events that all kinds share.
var stepNames = map[messages.StepKind]string{
	messages.StepRun:       "the run",
	messages.StepCheck:     "the check",
	messages.StepReview:    "the review",
	messages.StepCompare:   "the other candidates' tests",
	messages.StepPrepare:   "making the commit",
	messages.StepPush:      "the push",
	messages.StepComments:  "reading the pull request",
	messages.StepTodo:      "reading TODO.md",
	messages.StepCI:        "reading the CI",
	messages.StepPreflight: "the preflight",
	messages.StepFollow:    "following the forge",
	messages.StepIssue:     "reading an issue",
}

// Routine reports whether an event only says that a forge is looked at, as it is all the time.
func Routine(e *messages.Event) bool {
	return e.Kind == messages.StepFollow && (e.Result == nil || e.Outcome == messages.OutcomeOK)
}

// Event prints one line for an event.
func (p *Printer) Event(e *messages.Event) {
	at, layout := e.Time.Local(), time.DateTime
	if p.Terminal && time.Since(at) < 12*time.Hour {
		layout = time.TimeOnly
	}
	told := tell(e)
	p.Printf("%s  %-16s %-3s %-5s %s\n", Dim.Of(at.Format(layout)), told.Style.Of(e.Type),
		Bold.Of(cmp.Or(e.Task, "-")), cmp.Or(e.Worker, "-"), told.Text)
}

// Story prints an event as a line of its task's own story, which has those candidates.
func (p *Printer) Story(e *messages.Event, candidates []string) {
	var who string
	if e.Candidate > 0 && e.Candidate <= len(candidates) {
		who = candidates[e.Candidate-1]
	}
	told := tellOf(e, who)
	p.Printf("  %-16s %-3s %s\n", told.Style.Of(e.Type), e.Worker, told.Text)
}

// tell says what an event means.
func tell(e *messages.Event) Span {
	return tellOf(e, when(e.Candidate > 0, fmt.Sprint("candidate ", e.Candidate)))
}

// tellOf is tell with a name for the event's candidate, if it has one.
func tellOf(e *messages.Event, candidate string) Span {
	wording := wordings[e.Type]
	if e.Result != nil && e.Fault != "" {
		wording.Style = Yellow
	}
	particulars := join("; ", detail(e, wording.Text), e.Reason)
	if e.Placement != nil {
		particulars = e.InPlainWords(e.Reason)
	}
	text := join(": ", candidate, cmp.Or(particulars, wording.Text))
	if !strings.HasPrefix(e.Reason, e.By+" ") {
		text = join(", ", text, labelled("by", e.By))
	}
	return wording.Style.Of(text)
}

// detail words the particulars of an event, in some cases after the usual wording of its type.
func detail(e *messages.Event, usual string) string {
	switch {
	case e.Request != nil:
		return request(e.Request, e.Source)
	case e.Reason != "" && (e.Type == messages.TaskMending || e.Type == messages.TaskEscalated || e.Type == messages.PullRework):
		return "" // the reason says it all
	case e.PullStatus != nil:
		return join(": ", "its pull request is at "+short(e.PullStatus.Head), e.PullStatus.String())
	case e.Issue != nil:
		return fmt.Sprintf("issue #%d of %s %s", e.Issue.Number, e.Issue.Project, usual)
	case e.Type == messages.TaskChosen && e.Candidate > 0:
		return fmt.Sprintf("run %d is chosen", e.Run)
	case e.Type == messages.ReviewAmended && e.Decision != nil && e.Decision.Change != nil:
		return usual + ": " + join(", ", changed(&e.Decision.Change.Stat), decision(e.Decision))
	case e.Type == messages.RunCharged && e.Result != nil:
		return fmt.Sprintf("run %d cost %s", e.Run, cost(e.CostUSD))
	case e.Type == messages.RunFinished && e.Result != nil:
		return result(e.Result)
	case e.Kind != "":
		return step(e, usual)
	case e.Check != nil || e.Result != nil && e.Outcome != messages.OutcomeOK:
		return ending(e)
	case e.Published != nil:
		return Publication(e.Published)
	case e.Checkpoint != nil:
		return usual + ": " + changed(&e.Checkpoint.Stat)
	case e.Type == messages.TaskEscalated && e.Choice != nil:
		return join(": ", usual, cmp.Or(e.Choice.Preset, e.Choice.Agent))
	case e.Type == messages.TaskChanged && e.Choice != nil:
		return join(": ", usual, join(", ", e.Choice.Preset, e.Choice.Agent, e.Choice.Model))
	case e.Type == messages.ReviewPicked:
		return fmt.Sprintf("the change of run %d is current", e.Run)
	case e.Type == messages.VerifyRequested && e.Decision != nil:
		return usual + when(e.Decision.Move, ", on the branch as it is now")
	case e.Decision != nil && e.Decision.Note == messages.NoteAnswer:
		return "the answer: " + decision(e.Decision)
	case e.Decision != nil:
		return decision(e.Decision)
	case e.Reserved > 0:
		return usual + ", with " + Dollars(e.Reserved) + " reserved"
	case e.Raise != nil:
		return fmt.Sprintf("the limit of %s is %s",
			cmp.Or(labelled("batch", e.Raise.Batch), "today"), Dollars(e.Raise.USD))
	case e.Hello != nil:
		return offer(e.Hello)
	case e.Pin != nil:
		return join(" to ", "channel "+e.Pin.Channel, strings.Join(e.Pin.Workers, ", "))
	case strings.HasPrefix(string(e.Type), "schedule."):
		return "schedule " + e.About
	case e.Type == messages.HoldLifted:
		return usual + " for task " + e.About
	case e.Task == "" && e.Source != "":
		return usual + " for " + e.Source
	default:
		return ""
	}
}

func request(r *messages.Request, source string) string {
	return join(", ", fmt.Sprintf("%q from %s", headline(r.Text), source), labelled("after task", r.Follows),
		labelled("for the candidates", strings.Join(r.Candidates, ", ")), labelled("with", attached(r.Attachments)))
}

// step words a phase of a step that has no types of event of its own.
func step(e *messages.Event, usual string) string {
	name := cmp.Or(stepNames[e.Kind], string(e.Kind))
	if e.Read != nil {
		name += " of " + e.Read.Project
	}
	switch ok := e.Result != nil && e.Outcome == messages.OutcomeOK; {
	case ok && e.Kind == messages.StepReview:
		return fmt.Sprintf("%s: %s, cost %s", name, Count(len(e.Findings), "finding"), cost(e.CostUSD))
	case ok && e.Kind == messages.StepCompare:
		return "it passes the new tests of " + Count(len(e.Passes), "other candidate")
	default:
		return name + ": " + cmp.Or(ending(e), usual)
	}
}

// ending words how a step other than a run ended, or which check has begun.
func ending(e *messages.Event) string {
	var parts []string
	if r := e.Result; r != nil {
		parts = append(parts, when(r.Outcome != messages.OutcomeOK || e.Check == nil, string(r.Outcome)), fault(r))
		if r.Change != nil {
			parts = append(parts, "moved onto "+short(r.Change.Base))
		}
	}
	if c := e.Check; c != nil {
		parts = append(parts, e.About, join(": ", againstBase(c.Status, c.BaseStatus), c.Command), c.Proof,
			when(c.Tests.Told(), c.Tests.String()), labelled(messages.FlagChecksChanged+":", c.ChecksChanged))
	}
	if e.Push != nil {
		parts = append(parts, fmt.Sprintf("commit %s for branch %s", short(e.Push.Commit), e.Push.Branch))
	}
	return join(", ", append(parts, Publication(e.Published))...)
}

func fault(r *messages.Result) string { return when(r.Fault != "", "not the task's fault") }

func result(r *messages.Result) string {
	parts := []string{string(r.Outcome), "nothing changed", "cost " + cost(r.CostUSD), fault(r)}
	if r.Change != nil {
		parts[1] = changed(&r.Change.Stat)
	}
	for _, flag := range r.Flags {
		parts = append(parts, flag.Name)
	}
	if r.Question != "" {
		parts = append(parts, fmt.Sprintf("asks %q", headline(r.Question)))
	}
	return join(", ", parts...)
}

func decision(d *messages.Decision) string {
	return join(", ", labelled("tree", short(d.Tree)), headline(d.Feedback), labelled("with", attached(d.Attachments)),
		when(d.Forced, "with --force"), when(d.Draft, "as a draft, for review on the forge"),
		when(d.Infra, "no attempt is used"), when(d.Stale, "the base has moved"))
}

func offer(h *messages.Hello) string {
	return join(", ", Count(h.Slots, "slot"), when(h.Draining, "draining"), labelled("takes no work:", h.Unfit),
		labelled("unavailable:", strings.Join(slices.Sorted(maps.Keys(h.Resting)), " ")),
		labelled("takes no work on:", strings.Join(slices.Sorted(maps.Keys(h.RestingProjects)), " ")))
}

func when(holds bool, words string) string {
	if holds {
		return words
	}
	return ""
}
