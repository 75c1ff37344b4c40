package flow

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Race is the state of a task's latest candidates, which its request or a rung of its ladder
// names. They work at once until one is chosen, and from then on the task is that candidate's.
type Race struct {
	Names []string `json:"names,omitempty"`
	Open  bool     `json:"open,omitempty"` // neither muster nor a person has chosen
	// Preset is the task's as they were chosen among, until the task moves on from the winner's.
	Preset string `json:"preset,omitempty"`

	Winner  int    `json:"winner,omitempty"` // the candidate whose work goes on, from 1
	Chosen  int    `json:"chosen,omitempty"` // the run that muster ranked first
	Why     string `json:"why,omitempty"`
	Skipped []Skip `json:"skipped,omitempty"` // for the present goal
	// Fallbacks has, once any has taken over, the preset that stands in for each candidate, or "".
	Fallbacks []string `json:"fallbacks,omitempty"`
}

// A Skip is a candidate that could have no worker or no money.
type Skip struct {
	Candidate int    `json:"candidate"`
	Reason    string `json:"reason"`
}

// lost reports whether the step is that of a candidate other than the winner.
func (r *Race) lost(s *Step) bool { return r.Winner > 0 && s.Candidate > 0 && s.Candidate != r.Winner }

func (t *Task) racing() bool { return t.Goal.Aim == Work && t.Race.Open }

// startRace has candidates, if any are named, go on from the current change.
func (t *Task) startRace(names []string) {
	if len(names) == 0 {
		return
	}
	for i := range t.Steps { // those of an earlier race are now runs like any other
		t.Steps[i].Candidate = 0
	}
	t.Race = Race{Names: names, Open: true}
}

func (t *Task) raceState() messages.State {
	state := messages.Queued
	for _, s := range t.tries() {
		switch {
		case s.Kind == messages.StepRun && s.Outcome == "" && s.Phase > messages.Assigned:
			return messages.Running
		case s.Outcome == messages.OutcomeOK, s.Kind != messages.StepRun:
			state = messages.Verifying
		}
	}
	return state
}

// A contender is one candidate, and what it has to show.
type contender struct {
	number  int
	run     *Step   // its latest for the goal, if any
	change  *Change // of that run, if it ended well
	busy    bool
	skipped string // why
}

func (c *contender) finished() bool { return c.run != nil && c.run.Outcome == messages.OutcomeOK }

// promising reports whether the task may well do with the candidate's work: it has finished, and no verdict is against it.
func (c *contender) promising() bool {
	grade := c.change.grade()
	return c.finished() && grade != gradeRed && grade != gradeForced && grade != gradeLeaks
}

func (c *contender) asks() bool { return c.finished() && c.run.Question != "" }

func (t *Task) contenders() []contender {
	all := make([]contender, len(t.Race.Names))
	for i := range all {
		all[i].number = i + 1
	}
	for i := range t.Steps {
		if s := &t.Steps[i]; s.Candidate > 0 && (!t.racing() || !t.Withdrawn(s)) {
			c := &all[s.Candidate-1]
			if c.busy = c.busy || s.Outcome == ""; s.Kind == messages.StepRun {
				c.run, c.change = s, nil
			}
			if c.finished() {
				c.change = t.changeOf(c.run.Run)
			}
		}
	}
	for _, skip := range t.Race.Skipped {
		all[skip.Candidate-1].skipped = skip.Reason
	}
	return all
}

// candidateChange returns a candidate's work as of a run, which may be none.
func (t *Task) candidateChange(candidate, upTo int) *Change {
	run := t.latest(func(s *Step) bool {
		tells := s.Outcome == messages.OutcomeOK || t.changeOf(s.Run) != nil
		return s.Kind == messages.StepRun && s.Candidate == candidate && s.Run <= upTo && tells
	})
	if run == nil {
		return t.unpublished()
	}
	return t.changeOf(run.Run)
}

// race gives each candidate a run, each change a verdict and a review, has the
// best of them run each other's new tests, and chooses.
func race(t *Task, s *policy.Settings) Plan {
	for open := range t.Open() {
		if t.Withdrawn(open) { // its work is to go on
			return Plan{}
		}
	}
	if p := reconsider(t, s); !t.Busy() && !t.begun() && p.exists() {
		return p
	}
	all := t.contenders()
	if p := raceRun(t, s, all); p.exists() {
		return p
	}
	for i := range all {
		if p := raceVerdict(t, s, &all[i], all); p.exists() {
			return p
		}
	}
	if slices.ContainsFunc(all, func(c contender) bool { return c.busy && t.tried(messages.StepCompare, c.number) == 0 }) {
		return Plan{}
	}
	slices.SortStableFunc(all, compareContenders)
	if p := raceCompare(t, all); p.exists() || t.Busy() {
		return p
	}
	return raceEnd(t, all)
}

// raceEnd chooses the first. If that one asks, nobody is chosen yet, and the answer goes to them all.
func raceEnd(t *Task, ranked []contender) Plan {
	first := &ranked[0]
	chosen := func(why string) messages.Event {
		return messages.Event{Type: messages.TaskChosen, Run: first.run.Run, Candidate: first.number, Reason: why}
	}
	none := "no candidate finished; " + t.Race.Names[first.number-1] + ": " + first.whyOut()
	switch {
	case first.asks():
		return record(ending(t, messages.TaskAsked, ""))
	case first.finished():
		return record(chosen(whyFirst(ranked)))
	case t.Climb.Best > 0:
		return backToBest(t, none)
	case first.run == nil:
		return record(ending(t, messages.TaskFailed, none))
	default:
		return record(chosen("none finished"), ending(t, messages.TaskFailed, none))
	}
}

// questions returns what the goal's runs have asked: one, or several candidates.
func (t *Task) questions() (notes []messages.Note) {
	for _, s := range t.tries() {
		if s.Question != "" && !slices.ContainsFunc(notes, func(n messages.Note) bool { return n.Text == s.Question }) {
			notes = append(notes, messages.Note{Kind: messages.NoteQuestion, By: s.Agent, Time: t.Updated, Text: s.Question})
		}
	}
	return notes
}

func (t *Task) tried(kind messages.StepKind, candidate int) int {
	return t.countTries(func(s *Step) bool { return s.Kind == kind && s.Candidate == candidate })
}

// raceRun returns the next run that is due, those that need no pause first.
func raceRun(t *Task, s *policy.Settings, all []contender) (p Plan) {
	for i := range all {
		c := &all[i]
		others := slices.Delete(slices.Clone(all), i, i+1)
		if c.skipped != "" || c.run != nil && !t.runsAgain(c, others) {
			continue
		}
		name := t.Race.Names[i]
		if t.Race.Fallbacks != nil {
			name = cmp.Or(t.Race.Fallbacks[i], name)
		}
		d := Due{
			Kind: messages.StepRun, Choice: new(s.Candidate(t.Choice, name)), Candidate: c.number,
			Prefer: t.boundWorker(), Basis: t.PreferBasis,
			Optional: slices.ContainsFunc(others, func(o contender) bool {
				return o.skipped == "" && (o.run == nil || o.busy || o.finished())
			}),
		}
		last := t.latest(func(s *Step) bool { return s.Kind == messages.StepRun && s.Candidate == c.number })
		if last != nil && t.Withdrawn(last) {
			d.Prefer, d.Basis = last.Worker, messages.ByRework
		}
		if d.pauseAfter(t.tries(), c.number); !p.exists() || d.NotBefore.Before(p.Due.NotBefore) {
			p.Due = d
		}
	}
	return p
}

// runsAgain reports whether a candidate whose run was cut short gets another. It
// must not hold up the rest: once its agent has started, it gets one only if they have nothing that would do.
func (t *Task) runsAgain(c *contender, others []contender) bool {
	count := func(match func(*Step) bool) int {
		return t.countTries(func(s *Step) bool { return s.Candidate == c.number && match(s) })
	}
	switch {
	case c.busy, !c.run.cutShort(), t.Goal.Own != "", slices.ContainsFunc(others, func(o contender) bool { return o.promising() }):
		return false
	case count(func(s *Step) bool { return s.Fault == messages.FaultUnsure }) >= unsureTries:
		return false
	case count(func(s *Step) bool { return s.Outcome == messages.OutcomeLost }) >= maxLosses:
		return false
	default:
		unstarted := c.run.Outcome == messages.OutcomeNotStarted || c.run.Phase == messages.Assigned
		return unstarted || !slices.ContainsFunc(others, func(o contender) bool { return o.busy && t.tried(messages.StepRun, o.number) == 1 })
	}
}

func raceVerdict(t *Task, s *policy.Settings, c *contender, all []contender) Plan {
	if c.busy || c.change == nil || c.asks() {
		return Plan{}
	}
	var p Plan
	if t.counts(c.change.Verdict, s) {
		p = review(t, s, c.change, c.number)
	} else if t.checksAgain(c, all) {
		p = t.dueAbout(messages.StepCheck, c.run, c.number)
	}
	return p
}

// checksAgain reports whether a candidate that lacks a verdict gets a check. Until
// another is green, it waits out an outage, which would otherwise choose the winner.
func (t *Task) checksAgain(c *contender, all []contender) bool {
	if t.tried(messages.StepCheck, c.number) < optionalTries {
		return true
	}
	last := t.latest(func(s *Step) bool { return s.Kind == messages.StepCheck && s.Candidate == c.number })
	green := slices.ContainsFunc(all, func(o contender) bool { return o.change.green() })
	return last.Fault == messages.FaultSure && t.Goal.Own == "" && !green
}

// raceCompare has the others' new tests run on each change that its verdict and flags leave tied for first.
func raceCompare(t *Task, ranked []contender) Plan {
	tied := slices.DeleteFunc(slices.Clone(ranked), func(c contender) bool {
		return c.change == nil || c.change.grade() > gradeForced || compareVerdicts(c, ranked[0]) != 0
	})
	for _, c := range tied {
		last := t.latest(func(s *Step) bool { return s.Kind == messages.StepCompare && s.Candidate == c.number })
		if len(tied) > 1 && (last == nil || t.Withdrawn(last) || t.getsAnotherTry(last)) {
			return t.dueAbout(messages.StepCompare, c.run, c.number)
		}
	}
	return Plan{}
}

// whyOut says why a candidate has no change to rank.
func (c *contender) whyOut() string {
	switch {
	case c.run == nil:
		return c.skipped
	case c.asks():
		return messages.Head("it asked: "+c.run.Question, messages.MaxField)
	case c.run.Outcome == "" || c.change != nil:
		return ""
	case c.finished():
		return "it changed nothing"
	default:
		return cmp.Or(c.run.Reason, "its run ended as "+string(c.run.Outcome))
	}
}
