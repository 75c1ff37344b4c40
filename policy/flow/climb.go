package flow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Climb is muster's own work toward green since a person last spoke: rounds in
// which the agent mends its change, and then the same with each stronger preset.
type Climb struct {
	Best    int  `json:"best,omitempty"`    // the run with the best change before the latest round or preset
	From    int  `json:"from,omitempty"`    // the run whose change that went on from
	Mends   int  `json:"mends,omitempty"`   // by the present preset
	Stalled bool `json:"stalled,omitempty"` // the present preset gets no more rounds
	// Presets are those that it has moved on to. It goes to none twice, since a fallback may lead back down the ladder.
	Presets []string `json:"presets,omitempty"`
}

// leastBudget is the least that is worth a round: a cent.
const leastBudget policy.Money = 10_000

// climb says what muster does by itself about a change that has its verdict. With no plan, the change goes to a person.
func climb(t *Task, s *policy.Settings) Plan {
	c, best := t.Change(), t.changeOf(t.Climb.Best)
	if p := review(t, s, c, 0); p.exists() {
		return p
	}
	if t.Climb.Mends == 0 || progress(c, t.changeOf(t.Climb.From)) {
		if p := mend(t, s, c); p.exists() {
			return p
		}
	}
	if best != nil && compareWork(c, best) > 0 {
		return backToBest(t, fmt.Sprintf("that of run %d is worse", c.Run))
	}
	return escalate(t, s, c)
}

// review has the project's reviewer read a green change, once. Its failure blocks nothing.
func review(t *Task, s *policy.Settings, c *Change, candidate int) Plan {
	choice, has := s.Reviewer(t.Choice)
	if !has || !c.green() || c.Review != nil {
		return Plan{}
	}
	if c.Reviewer != "" {
		choice = s.Candidate(choice, c.Reviewer)
	}
	p := t.dueAbout(messages.StepReview, t.RunStep(c.Run), candidate)
	p.Due.Choice, p.Due.Optional = &choice, true
	return p
}

// rung returns the task's choice with the presets whose `mend` and `escalate` hold. Those of
// a preset that names candidates come before the winner's own.
func (t *Task) rung(s *policy.Settings) (mends, escalates messages.Choice) {
	mends, escalates = t.Choice, t.Choice
	named := s.Presets[t.Race.Preset]
	if len(named.Candidates) > 0 && named.Mend != nil {
		mends.Preset = t.Race.Preset
	}
	if len(named.Candidates) > 0 && named.Escalate != "" {
		escalates.Preset = t.Race.Preset
	}
	return mends, escalates
}

// compareWork orders two changes of one climb, the better first.
func compareWork(a, b *Change) int {
	order := cmp.Compare(max(a.grade(), gradeGreen), max(b.grade(), gradeGreen))
	return cmp.Or(order, a.harm()-b.harm(), len(a.blocking())-len(b.blocking()))
}

// progress reports whether a round has brought any. Where there is nothing to count, any other tree is worth another.
func progress(c, before *Change) bool {
	order, uncounted := compareWork(c, before), c.harm()+len(c.blocking()) == 0
	return order < 0 || order == 0 && uncounted && c.Tree != before.Tree
}

// climbOn notes that another round or preset goes on from the current change.
func (t *Task) climbOn(mends int) {
	best := t.Climb.Best
	if best == 0 || compareWork(t.Change(), t.changeOf(best)) <= 0 {
		best = t.Current
	}
	t.Climb = Climb{Best: best, From: t.Current, Mends: mends, Presets: t.Climb.Presets}
}

func (t *Task) moveOn(to *messages.Choice) {
	t.Choice, t.MovedOn, t.Race.Preset = *to, true, ""
	if !slices.Contains(t.Climb.Presets, to.Preset) {
		t.Climb.Presets = append(t.Climb.Presets, to.Preset)
	}
}

// backToBest makes the best change of the climb current again.
func backToBest(t *Task, why string) Plan {
	reason := messages.Head(fmt.Sprintf("the change of run %d stays, since %s", t.Climb.Best, why), messages.MaxReason)
	return record(messages.Event{Type: messages.TaskChosen, Run: t.Climb.Best, Reason: reason})
}

// mend gives the same agent another round, with what is left of its first run's budget.
func mend(t *Task, s *policy.Settings, c *Change) Plan {
	d, fault := toMend(t, s, c)
	left, bounded := t.mendBudget()
	if d == nil || bounded && left < leastBudget {
		return Plan{}
	}
	d.BudgetUSD = left.USD()
	reason := fault + ", so the agent gets a round to mend it"
	return record(messages.Event{Type: messages.TaskMending, Decision: d, Reason: reason})
}

// toMend returns what a round would be told, and why there would be one. It is nil if none is called for, or left.
func toMend(t *Task, s *policy.Settings, c *Change) (d *messages.Decision, fault string) {
	if rung, _ := t.rung(s); t.Climb.Stalled || t.Climb.Mends >= s.Mends(rung.Preset, t.workRun().Agent) {
		return nil, ""
	}
	told := func(kind messages.NoteKind, text string) *messages.Decision {
		return &messages.Decision{Note: kind, Feedback: messages.Head(text, messages.MaxFeedback), Own: t.Goal.Own}
	}
	switch {
	case c.grade() == gradeRed:
		return told(messages.NoteFailedCheck, c.problems()), "its change breaks the check"
	case c.flagged(messages.FlagTestsGone), c.flagged(messages.FlagNoTests):
		return told(messages.NoteFailedCheck, c.problems()), "its change loses tests"
	case len(c.blocking()) > 0:
		return told(messages.NoteFindings, listFindings(c.blocking())), "the reviewer has blocking findings"
	default:
		return nil, ""
	}
}

// mendBudget returns what is left for a round. A free agent's are not bounded.
func (t *Task) mendBudget() (left policy.Money, bounded bool) {
	reserved := t.workRun().Reserved
	if reserved == 0 {
		return 0, false
	}
	return t.budgetLeft(cmp.Or(t.Goal.Budget, reserved)), true
}

// whyUnmended tells a person that a change lacks a round only for want of money. It is empty otherwise.
func whyUnmended(t *Task, s *policy.Settings) string {
	if left, bounded := t.mendBudget(); !bounded || left >= leastBudget {
		return ""
	} else if d, _ := toMend(t, s, t.Change()); d == nil {
		return ""
	} else if t.workRun().CostUSD == nil {
		return "it got no round to mend it: a run of unknown cost counts as all of `run_budget`. " +
			"Have the agent write $MUSTER_OUT/cost_usd, or mark it `free`"
	}
	return "it got no further round to mend it, since `run_budget` is spent"
}

// budgetLeft returns what the goal's runs have left of a budget. One of unknown cost has spent all that it had reserved.
func (t *Task) budgetLeft(budget policy.Money) policy.Money {
	for i := range t.Steps {
		switch s := &t.Steps[i]; {
		case s.Kind != messages.StepRun, s.Number < cmp.Or(t.Goal.Funded, t.Goal.Since) && s.Run != t.Goal.Ran:
		case s.CostUSD == nil:
			budget -= s.Reserved
		default:
			budget -= policy.FromUSD(*s.CostUSD)
		}
	}
	return budget
}

// keepBudget has a mend that goes on with another worker or preset make do with what it had left.
func (g *Goal) keepBudget(before Goal) {
	if before.Budget > 0 {
		g.Budget, g.Funded = before.Budget, cmp.Or(before.Funded, before.Since)
	}
}

// escalate gives the next preset of the ladder a go at a change that is not good enough.
func escalate(t *Task, s *policy.Settings, c *Change) Plan {
	_, rung := t.rung(s)
	choice, has := s.Escalation(rung)
	var reason string
	switch grade := c.grade(); {
	case !has, slices.Contains(t.Climb.Presets, choice.Preset), c.status() == messages.NoCheck, c.status() == messages.Unable:
		return Plan{}
	case c.status() == messages.Passed && c.Obstacle() == "", grade == gradeNoWorse && c.tests().Counts.Fixed > 0:
		return Plan{}
	case c.status() == messages.Passed:
		reason = "the check passed, but " + c.Obstacle()
	default:
		reason = "the check failed"
	}
	return record(messages.Event{
		Type: messages.TaskEscalated, Choice: &choice, Reason: reason + ", so preset " + choice.Preset + " goes on",
		Decision: &messages.Decision{
			Note: messages.NoteFailedCheck, Feedback: c.problems(), Own: t.Goal.Own,
			Candidates: s.Presets[choice.Preset].Candidates,
		},
	})
}
