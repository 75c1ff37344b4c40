package state_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// replyPrefix starts the text of each reply, no two of which are alike.
const replyPrefix = "reply-"

// reply fills in what a person says, and sometimes attaches a file.
func (s *simulation) reply(c *messages.Command) {
	c.Feedback = s.unique(replyPrefix)
	c.Key = c.Feedback
	if s.oneIn(4) {
		c.Attachments = []messages.Attachment{{Name: "shot.png", Blob: s.unique(messages.UploadPrefix) + ".file"}}
	}
}

func (s *simulation) amendment() *messages.Change {
	tree, patch := s.unique("t"), s.unique("p")
	s.audit.patches[tree] = patch
	return &messages.Change{
		Base: "b", Tree: tree, Foreign: s.unique(messages.UploadPrefix) + ".patch", PatchSum: messages.SumOf([]byte(patch)),
	}
}

// replyAny replies to any task, in whatever state, as the lead's API does. It may send an earlier reply again.
func (s *simulation) replyAny() {
	c := &messages.Command{Verb: messages.Rework, Task: fmt.Sprint(s.lastID() - s.rand.IntN(12))}
	s.reply(c)
	if len(s.said) > 0 && s.oneIn(3) {
		c = pick(s, s.said...)
	}
	s.said = append(s.said[max(0, len(s.said)-20):], c)
	s.settle()
	old, who := s.viewOf(c.Task), flow.Operator("operator")
	if old.ID == "" {
		return
	}
	s.audit.seen["a reply while "+string(old.State)]++
	id, err := c.Task, s.Commands.Do(who, c)
	if old.State.Final() {
		id, err = s.Intake.FollowUp(who, &old, c)
	}
	s.settle()
	if err == nil && s.audit.takenBy[c.Feedback] != id {
		s.audit.fail(id, "it is said to have taken %s, which went to task %q", c.Feedback, s.audit.takenBy[c.Feedback])
	}
}

// A dialogue follows the replies to one task, and the rounds in which its change is mended.
type dialogue struct {
	pending []string         // replies that no run of the task's own has finished acting on
	acted   map[string][]int // for each reply, the candidates that have; 0 is the task itself
	given   map[int][]string // by step: what was pending as it was assigned
	owed    bool             // the last that a person asked for was a reply

	lastRun messages.StepID   // that ended well, or was chosen
	steps   map[int]int       // of each run
	rounds  []messages.StepID // the run that is being mended, and all since
}

// checkTalk sees that each reply is taken once and comes to a run, and that mends keep to one run budget.
func (a *audit) checkTalk(t *auditedTask, e *messages.Event) {
	d, id := &t.dialogue, messages.StepID{Task: e.Task, Step: e.Step}
	take := func(reply string) {
		if other := a.takenBy[reply]; other != "" {
			a.fail(e.Task, "event %d takes %s, as task %s has", e.Seq, reply, other)
		}
		a.takenBy[reply] = e.Task
	}
	switch e.Type {
	case messages.TaskAccepted:
		*d = dialogue{acted: map[string][]int{}, given: map[int][]string{}, steps: map[int]int{}}
		if e.Request.Follows != "" {
			take(e.Request.Text)
			a.seen["followed up"]++
		}
	case messages.ReviewRework:
		if e.Decision.Key != "" { // else it is a copy's, of its fan-out's
			take(e.Decision.Feedback)
		}
		d.pending, d.owed, d.rounds = append(d.pending, e.Decision.Feedback), true, nil
	case messages.ReviewPicked, messages.ReviewAmended: // the person has settled it
		d.pending, d.rounds = nil, nil
	case messages.TaskFanned:
		for _, id := range a.sim.viewOf(e.Task).Copies {
			if copied := a.tasks[id]; copied.final == "" && !slices.Equal(copied.dialogue.pending, d.pending) {
				a.fail(e.Task, "its copy %s has the replies %v, and not %v", id, copied.dialogue.pending, d.pending)
			}
		}
		d.pending = nil
	case messages.VerifyRequested:
		d.owed = false
	case messages.RunAssigned:
		d.given[e.Step], d.steps[e.Run] = slices.Clone(d.pending), e.Step
		if d.rounds != nil {
			d.rounds = append(d.rounds, id)
			a.checkRounds(d, e)
		}
	case messages.RunFinished:
		if e.Outcome == messages.OutcomeOK {
			d.act(id, e.Candidate)
		}
	case messages.TaskChosen:
		if id.Step = d.steps[e.Run]; e.Candidate > 0 && e.Reason != "none finished" {
			d.act(id, 0)
		}
	case messages.TaskMending:
		if d.rounds == nil {
			d.rounds = []messages.StepID{d.lastRun}
		}
	case messages.TaskEscalated:
		d.rounds = nil
		a.seen["climbed to candidates"] += len(e.Decision.Candidates)
	case messages.TaskReady, messages.TaskDone, messages.TaskAsked:
		// Candidates that ask are not chosen among, so a reply stays pending for those that have yet to act on it.
		unheard := slices.ContainsFunc(d.pending, func(reply string) bool { return len(d.acted[reply]) == 0 })
		if e.Type == messages.TaskAsked && len(d.pending) > 0 && !unheard {
			a.seen["candidates asked"]++
		} else if d.owed && len(d.pending) > 0 {
			a.fail(e.Task, "event %d ends it, and no run has acted on %v", e.Seq, d.pending)
		}
	}
}

func (d *dialogue) act(run messages.StepID, candidate int) {
	for _, reply := range d.given[run.Step] {
		d.acted[reply] = append(d.acted[reply], candidate)
	}
	if candidate == 0 {
		d.lastRun = run
		d.pending = slices.DeleteFunc(d.pending, func(reply string) bool { return slices.Contains(d.given[run.Step], reply) })
	}
}

func (a *audit) checkRounds(d *dialogue, e *messages.Event) {
	var spent float64
	for _, id := range d.rounds {
		spent += a.books.runs[id].charge
	}
	if budget := a.books.runs[d.rounds[0]].reserved; budget > 0 && spent > budget {
		a.fail(e.Task, "with event %d, its mends may come to $%v of a run budget of $%v", e.Seq, spent, budget)
	}
}

// briefs is called as a worker begins a step that its task wants.
func (a *audit) briefs(worker string, m *messages.Assignment) {
	var blobs []string
	for _, f := range m.Attachments {
		blobs = append(blobs, f.Blob)
	}
	changes := slices.Clone(m.Others)
	if m.From != nil {
		changes = append(changes, *m.From)
	}
	for _, c := range changes {
		bundle := c.Blob(m.Task, messages.BlobBundle)
		if blobs = append(blobs, bundle); strings.HasPrefix(bundle, "task.") {
			a.sim.mustHave(strings.Split(bundle, ".")[1], bundle)
		}
	}
	for _, blob := range blobs {
		if err := a.sim.Blobs.MayFetch(worker, blob); err != nil {
			a.fail(m.Task, "step %d cannot read what it is given: %v", m.Step, err)
		}
	}
	if m.Kind != messages.StepRun {
		return
	}
	d, candidate := &a.tasks[m.Task].dialogue, a.open[m.StepID].candidate
	var got []string
	for _, note := range m.Notes {
		if strings.HasPrefix(note.Text, replyPrefix) {
			got = append(got, note.Text)
		}
	}
	want := slices.DeleteFunc(slices.Clone(d.given[m.Step]), func(reply string) bool {
		return slices.Contains(d.acted[reply], candidate)
	})
	if !slices.Equal(got, want) {
		a.fail(m.Task, "step %d is told to act on %v, and should be on %v", m.Step, got, want)
	}
}

// review has an agent read a change. It may find something, or fail.
func (m *modelStep) review() {
	if !m.spend() {
		return
	}
	u := endedAs(pick(m.w.simulation, messages.OutcomeOK, messages.OutcomeOK, messages.OutcomeOK, messages.OutcomeFailed))
	u.Result.CostUSD = m.cost()
	if m.w.oneIn(2) {
		u.Result.Findings = []messages.Finding{{Path: "main.go", Line: 1, Text: "no", Blocking: m.w.oneIn(2)}}
	}
	m.finish(u)
}

func (m *modelStep) compare() {
	u := endedAs(messages.OutcomeOK)
	for _, other := range m.Others {
		if m.w.oneIn(2) {
			u.Result.Passes = append(u.Result.Passes, other.Run)
		}
	}
	m.finish(u)
}

// spend reports whether the step's agent may start.
func (m *modelStep) spend() bool {
	if !m.Plan.Agent.Free && !m.spent {
		if len(m.updates) > 0 { // the lead has yet to take the last
			return false
		}
		m.spent = true
		m.w.audit.spends(m.StepID)
	}
	return true
}

// cost keeps to the step's budget, as the proxy does.
func (m *modelStep) cost() *float64 {
	if m.w.oneIn(6) {
		return nil
	}
	return new(min(pick(m.w.simulation, 0.25, 0.25, 1.0), m.Plan.Limits.RunBudget))
}
