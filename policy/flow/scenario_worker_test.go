package flow_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// take returns the oldest open step, which is the due one if there was none.
func (s *scenario) take() *flow.Step {
	for open := range s.task.Open() {
		return open
	}
	return s.assign()
}

func (s *scenario) assign() *flow.Step {
	due := flow.Next(s.task, s.settings()).Due
	if due.Kind == "" {
		s.t.Fatalf("nothing is due after:\n%s", strings.Join(s.out, "\n"))
	}
	e := messages.Event{Worker: "w1", Step: s.task.LastStep + 1, Run: due.Run, Candidate: due.Candidate, Choice: due.Choice}
	if due.Kind == messages.StepRun {
		e.Run, e.Reserved = s.task.Runs+1, cmp.Or(due.Budget.USD(), s.settings().Limits.RunBudget)
	}
	for _, phase := range []messages.Phase{messages.Assigned, messages.Started} {
		e.SetPhase(due.Kind, phase)
		s.apply(e)
	}
	return s.task.LastOpen()
}

func (s *scenario) describe(step *flow.Step) {
	a := s.task.Assignment(step)
	parts := []string{string(a.Kind)}
	add := func(has bool, format string, args ...any) {
		if has {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(step.Model != "", "by model %s", step.Model)
	add(a.From != nil, "from %s", cmp.Or(a.From, &messages.Change{}).Tree)
	add(len(a.Others) > 0, "against %d others", len(a.Others))
	add(a.LeftOut != nil, "offered what run %d left out", cmp.Or(a.LeftOut, &messages.LeftOut{}).Run)
	add(a.Interrupted, "unfinished")
	add(a.Session != "", "in session %s, which has heard %d", a.Session, a.Heard)
	add(a.Move, "moved onto the branch")
	add(a.PullBranch != "", "on %s", a.PullBranch)
	add(a.Merge != nil, "as a merge of %s", cmp.Or(a.Merge, &messages.Merge{}).Head)
	for _, note := range a.Earlier {
		add(true, "after %s %q", note.Kind, note.Text)
	}
	for _, note := range a.Notes {
		add(true, "with %s %q", note.Kind, note.Text)
	}
	if p := a.Publication; p != nil {
		add(p.Approval == nil, "as a draft")
		add(p.Push != nil, "of commit %s", cmp.Or(p.Push, &messages.Push{}).Commit)
	}
	s.say("%s", strings.Join(parts, ", "))
}

func change(tree string, run int) *messages.Change {
	patch, _, _ := strings.Cut(tree, "'") // A' is the patch of A on another base
	return &messages.Change{Base: "base", Tree: tree, Run: run, PatchSum: messages.SumOf([]byte(patch))}
}

// result reads an outcome, a status, "fault" or "unsure", "stale", tree=TREE, flag=NAME, "pull", cost=USD,
// "ask", "blocking", votes=N, and counts of tests: broken=N, gone=N, and failing=N with fixed=N; or
// tests=WORDS. A run may have session=NAME, and "heard" once its model has answered. "left" stands for work that is left out.
func (s *scenario) result(step *flow.Step, words []string) messages.Event {
	project := s.settings().Projects[s.task.Choice.Project]
	r := &messages.Result{Outcome: messages.OutcomeOK, Settings: project.CheckDigest(), CostUSD: new(0.0)}
	e := messages.Event{Step: step.Number, Result: r}
	switch step.Kind {
	case messages.StepCheck:
		e.Check = &messages.Check{Command: project.Verify}
	case messages.StepComments:
		e.Decision = &messages.Decision{Feedback: "a comment"}
	case messages.StepPrepare:
		r.Settings, e.Push = project.Digest(), &messages.Push{Commit: fmt.Sprint("c", step.Number)}
	case messages.StepPush:
		e.Published = &messages.Published{Branch: "muster/fix-it"}
	}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "fault":
			r.Fault = messages.FaultSure
		case "unsure":
			r.Fault = messages.FaultUnsure
		case "stale":
			r.Outcome, r.Stale = messages.OutcomeFailed, true
		case "tree":
			if r.Change = change(value, step.Run); step.Kind == messages.StepCheck {
				r.Change.MovedBy = step.Number
			}
		case "flag":
			r.Flags = append(r.Flags, messages.Flag{Name: value})
		case "left":
			r.LeftOut = &messages.LeftOut{Run: step.Run, Flags: []messages.Flag{{Name: messages.FlagLeftOut}}}
		case "pull":
			e.Pull = &messages.PullRequest{Number: 7, State: messages.PROpen}
		case "cost":
			usd, _ := strconv.ParseFloat(value, 64)
			r.CostUSD = &usd
		case "ask":
			r.Question = "Which " + cmp.Or(value, "name") + "?"
		case "session":
			r.Session = value
		case "heard":
			r.Heard = true
		case "blocking":
			r.Findings = []messages.Finding{{Path: "main.go", Line: 1, Text: "no shortcuts", Blocking: true}}
		case "votes":
			r.Passes = make([]int, number(value))
		case "broken", "gone", "failing", "fixed":
			e.Tests = cmp.Or(e.Tests, &messages.Tests{Counts: messages.TestCounts{Passed: 9}, NoWorse: key == "failing"})
			n := &e.Tests.Counts
			*map[string]*int{"broken": &n.Broken, "gone": &n.Gone, "failing": &n.Failing, "fixed": &n.Fixed}[key] = number(value)
		case "tests":
			e.Tests = testsOf(value)
		case "status":
			e.Status = messages.Status(value)
		default:
			r.Outcome = messages.Outcome(word)
		}
	}
	if r.Outcome != messages.OutcomeOK {
		e.Push, e.Published = nil, nil
	}
	r.Checking = step.Kind == messages.StepRun && r.Outcome == messages.OutcomeOK && r.Change != nil && r.Question == "" && project.Verify != messages.VerifyNone
	return e
}

func (s *scenario) end(words []string, reason string) {
	step := s.take()
	e := s.result(step, words)
	e.Reason = reason
	e.SetPhase(step.Kind, messages.Finished)
	s.apply(e)
	if e.Checking {
		follows := messages.Event{Worker: step.Worker, Step: step.Number, Run: step.Run}
		follows.SetPhase(messages.StepCheck, messages.Assigned)
		s.apply(follows)
	}
}

// testsOf reads some of no-worse, broken, gone, flaky and none.
func testsOf(words string) *messages.Tests {
	t := &messages.Tests{NoWorse: strings.Contains(words, "no-worse"), Counts: messages.TestCounts{Passed: 1}}
	t.Counts.Gone, t.Counts.Flaky = strings.Count(words, "gone"), strings.Count(words, "flaky")
	if strings.Contains(words, "broken") {
		t.Counts.Broken, t.Broken, t.Failures = 1, []string{"adds"}, []messages.Failure{{Name: "adds", Output: "got 4"}}
	}
	if strings.Contains(words, "none") {
		t.NothingRan = "pytest ran no tests"
	}
	return t
}
