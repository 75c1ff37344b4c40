package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// shownLatest is how many rechecks a view has.
const shownLatest = 32

// View returns the task as people see it, but for where and why it waits, and
// their actions. Later events do not change it.
func (t *Task) View() messages.Task {
	r := t.Request
	v := messages.Task{
		ID: t.ID, State: t.State(), Reason: messages.Nullable(t.Ending.Reason), Source: t.Source, Key: messages.Nullable(r.Key),
		Project: messages.Nullable(t.Choice.Project), Text: r.Text, TextBlob: r.TextBlob, TextSum: r.TextSum,
		Worker: messages.Nullable(t.LastWorker()), Agent: messages.Nullable(t.Choice.Agent), Model: messages.Nullable(t.Choice.Model),
		Runs: t.Runs, Attempts: t.Attempts, Branch: messages.Nullable(t.Choice.Branch), Answer: messages.Nullable(t.Answer),
		Flags: []string{}, Verify: messages.Verify{Status: messages.NoCheck}, Created: t.Created, Updated: t.Updated,
		Priority: cmp.Or(r.Priority, messages.Normal), Tier: r.Tier, Channel: r.Channel, Sender: r.Sender,
		Parent: r.Parent, Copies: t.Copies.IDs, Batch: policy.BatchName(t.Source, r.Batch), Item: r.Item,
		Attachments: r.Attachments, Follows: r.Follows, Preset: t.Preset, Own: r.Own, Candidates: t.viewCandidates(),
		Publishing: t.Goal.Aim == Publish, Published: t.Published, MayHaveLanded: t.Ending.MayHaveLanded || t.LetGo(),
	}
	v.Schedule, v.Stuck = r.Schedule, t.stuck()
	if r.Issue != nil {
		v.Issue = r.Issue.Number
	}
	if !v.State.Final() {
		v.PullStatus = t.Following.Status
	}
	v.After, v.Held = t.Ground.shown(), t.Held()
	if v.Held {
		v.Reason = messages.Nullable(t.Awaits())
	}
	v.Blocked, v.Sandbox, v.SetupFailure = t.Blocked, t.Sandbox, t.FailedSetup
	if len(t.Copies.IDs) > 0 {
		v.Answer = messages.Nullable("Ran as tasks " + strings.Join(t.Copies.IDs, ", ") + ".")
	}
	if t.OnOwnBranch() {
		v.Branch = messages.Nullable(t.Published.Branch)
	}
	if t.Approval != nil {
		v.Approval = new(t.Approval.Approval)
	}
	if v.State == messages.Asked {
		v.Question = t.openQuestions()
	}
	v.Conversation = t.conversation()
	t.viewSteps(&v)
	t.viewChange(&v)
	return v
}

// openQuestions returns the questions that the conversation ends with.
func (t *Task) openQuestions() string {
	var texts []string
	for i := len(t.Notes) - 1; i >= 0 && t.Notes[i].Kind == messages.NoteQuestion; i-- {
		texts = slices.Insert(texts, 0, t.Notes[i].Text)
	}
	return messages.Head(strings.Join(texts, "\n\n"), messages.MaxQuestion+len("…"))
}

// conversation gives the latest notes whole, and the start of those that are past the limit.
func (t *Task) conversation() []messages.Note {
	if len(t.Notes) == 0 {
		return nil
	}
	const start = 200
	notes, room := make([]messages.Note, len(t.Notes)), messages.MaxConversation
	for i, note := range slices.Backward(t.Notes) {
		if notes[i], room = note.Note, room-len(note.Text); room < 0 {
			notes[i].Text = messages.Head(note.Text, start)
		}
	}
	return notes
}

// OnOwnBranch reports whether the task was published to a branch of its own.
func (t *Task) OnOwnBranch() bool { return t.Published.OnOwnBranch() }

// Succeeded is that of the task's View.
func (t *Task) Succeeded() bool {
	v := messages.Task{State: t.State()}
	t.viewChange(&v)
	return v.Succeeded()
}

// Outdated reports whether the project's check, or work that the task builds on, has
// changed since the change that awaits review had its verdict.
func (t *Task) Outdated(s *policy.Settings) bool {
	c := t.unpublished()
	return c != nil && c.Verdict != nil && !t.State().Final() && (!t.judged(s) || t.adrift())
}

func (t *Task) viewSteps(v *messages.Task) {
	var cost policy.Money
	known, lastRun := t.Runs > 0, 0
	for i := range t.Steps {
		switch s := &t.Steps[i]; {
		case s.Kind == messages.StepRun:
			lastRun = s.Run
			v.History = append(v.History, t.viewRun(s))
			v.Base, v.FlagDetails = cmp.Or(messages.Nullable(s.Base), v.Base), s.Flags
			if t.Choice.Agent == "" && s.Agent != "" {
				v.Agent = messages.Nullable(s.Agent)
			}
			if s.CostUSD != nil {
				cost += policy.FromUSD(*s.CostUSD)
			} else if s.Outcome != "" || len(v.History) == 1 {
				known = false
			}
		case s.Follows:
			if i := slices.IndexFunc(v.History, func(run messages.Run) bool { return run.Number == s.Run }); i >= 0 {
				v.History[i].LogSum = s.LogSum
			}
		case s.Kind.TakesSlot():
			if s.CostUSD != nil {
				cost += policy.FromUSD(*s.CostUSD)
			} else if s.Outcome != "" && s.Reserved > 0 {
				known = false
			}
			v.Rechecks = append(v.Rechecks, messages.Recheck{
				Step: s.Number, Kind: s.Kind, CostUSD: s.CostUSD, After: lastRun, Worker: s.Worker, Outcome: s.Outcome,
				Log: t.Blobs(s) + string(messages.BlobLog), LogSum: s.LogSum, ChargedUSD: s.charged(),
			})
		}
	}
	v.Rechecks = v.Rechecks[max(0, len(v.Rechecks)-shownLatest):]
	if known {
		v.CostUSD = new(cost.USD())
	}
}

// charged returns what budgets count for a step that has ended at an unknown cost.
func (s *Step) charged() float64 {
	if s.Outcome == "" || s.CostUSD != nil {
		return 0
	}
	return s.Reserved.USD()
}

func (t *Task) viewRun(s *Step) messages.Run {
	run := messages.Run{
		Number: s.Run, Worker: s.Worker, Agent: s.Agent, Model: s.Model, Preset: s.Preset, By: s.By, Outcome: s.Outcome,
		CostUSD: s.CostUSD, ChargedUSD: s.charged(), Seconds: s.Seconds, Session: s.Session, LogSum: s.LogSum,
	}
	if s.Candidate > 0 {
		run.Candidate = t.Race.Names[s.Candidate-1]
	}
	if c := t.changeOf(s.Run); c != nil {
		run.Change = &messages.RunChange{
			Current: c.Run == t.Current, Base: c.Base, Tree: c.Tree, Stat: c.Stat, Status: c.status(),
			Flags: flagNames(c.AllFlags()), Patch: c.Blob(t.ID, messages.BlobPatch), PatchSum: c.PatchSum,
		}
		run.Change.Stat.Paths = nil
	}
	return run
}

func (t *Task) viewChange(v *messages.Task) {
	if c := t.Change(); c != nil {
		v.Base, v.Tree, v.Stat = messages.Nullable(c.Base), messages.Nullable(c.Tree), new(c.Stat)
		v.Patch, v.PatchSum, v.Changelog = c.Blob(t.ID, messages.BlobPatch), c.PatchSum, c.Changelog
		v.Verify, v.FlagDetails = c.verify(), withFlags(c.AllFlags(), v.FlagDetails...)
		if c.Verdict != nil && c.Verdict.Status != messages.NoCheck {
			v.SetupFailure = c.Verdict.SetupFailure
		}
		v.LeftOut, v.CommitMessage, v.Root = c.LeftOut, c.CommitMessage, c.Root
		if v.State == messages.Ready {
			v.NeedsForce = c.Obstacle()
		}
		if made := t.RunStep(c.Run); made != nil && made.Agent != "" && t.Goal.Aim != Work {
			v.Agent, v.Model = messages.Nullable(made.Agent), messages.Nullable(made.Model)
		}
		v.Review = c.Review
		if open := t.LastOpen(); open != nil && open.Check != nil && c.Verdict == nil {
			v.Verify.Command = messages.Nullable(open.Check.Command)
		}
	}
	v.LeftOut = cmp.Or(t.LeftOut, v.LeftOut)
	v.FlagDetails = withFlags(v.FlagDetails, t.LeftOut.AllFlags()...)
	v.Flags = flagNames(v.FlagDetails)
}

func (c *Change) verify() messages.Verify {
	if c.Verdict == nil {
		return messages.Verify{Status: messages.NoCheck}
	}
	v := c.Verdict
	return messages.Verify{
		Command: messages.Nullable(v.Command), Status: v.Status, BaseStatus: messages.Nullable(v.BaseStatus), Proof: v.Proof, Output: v.Output,
		Tests: v.Tests,
	}
}

func flagNames(flags []messages.Flag) []string {
	names := make([]string, len(flags))
	for i, f := range flags {
		names[i] = f.Name
	}
	return names
}
