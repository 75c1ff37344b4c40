package state

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// tidy makes a step's last update fit for the log. It bounds its texts, drops what
// its kind of step cannot have, and fails a success that lacks what it should bring.
func tidy(l lease, u *messages.Update) {
	step, r := l.step(), u.Result
	u.Reason, r.Outcome = messages.Head(u.Reason, messages.MaxReason), cmp.Or(r.Outcome, messages.OutcomeFailed)
	fail := func(lacks string) {
		if r.Outcome == messages.OutcomeOK {
			r.Outcome, u.Reason = messages.OutcomeFailed, cmp.Or(u.Reason, "the worker reported no "+lacks)
		}
	}
	r.Blocked, r.Sandbox = messages.AddBlocked(nil, r.Blocked...), messages.Head(r.Sandbox, messages.MaxReason)
	r.FailedSetup = messages.Head(r.FailedSetup, messages.MaxReason)
	if r.Stale {
		fail("reason")
	}
	if step.Kind == messages.StepRun {
		tidyRun(l, r)
		u.Check, u.Push, u.Published = nil, nil, nil
		return
	}
	if u.Check != nil && u.Check.Tests != nil {
		u.Check = new(*u.Check)
		u.Check.Tests = u.Check.Tests.Bounded()
	}
	moved, whole := r.Change, *r
	*r = messages.Result{
		Outcome: r.Outcome, Fault: r.Fault, Seconds: r.Seconds, Settings: r.Settings, Stale: r.Stale, LogSum: r.LogSum,
		Blocked: r.Blocked, Sandbox: r.Sandbox,
	}
	switch step.Kind {
	case messages.StepReview:
		r.CostUSD, r.Findings = cost(step, &whole), whole.Findings[:min(len(whole.Findings), messages.MaxFindings)]
		for i := range r.Findings {
			f := &r.Findings[i]
			f.Path, f.Text = messages.Head(f.Path, messages.MaxField), messages.Head(f.Text, messages.MaxFindingText)
		}
	case messages.StepCompare:
		r.Passes = slices.Compact(slices.Sorted(slices.Values(whole.Passes)))
		r.Passes = r.Passes[:min(len(r.Passes), messages.MaxCandidates-1)]
	case messages.StepCheck:
		if u.Check == nil || u.Check.Status == "" {
			fail("verdict")
			u.Check = &messages.Check{Command: cmp.Or(u.Check, step.Check, &messages.Check{}).Command, Status: messages.NoCheck}
		}
		if moved != nil && moved.Run == step.Run && moved.MovedBy == step.Number && moved.Foreign == "" {
			r.Change = moved
		}
	case messages.StepPrepare:
		if u.Push == nil {
			fail("commit")
		} else if n := len(step.Train.Ahead); n > 0 && len(u.Push.Landings) != n+1 {
			fail("commit for each task of the train")
		}
		if r.Outcome != messages.OutcomeOK {
			r.Misfits = whole.Misfits[:min(len(whole.Misfits), len(step.Train.Ahead)+1)]
		}
	case messages.StepPush:
		if u.Published == nil {
			fail("place where it went")
		}
	}
	if step.Kind != messages.StepPrepare || r.Outcome != messages.OutcomeOK {
		u.Push = nil
	}
	if step.Kind != messages.StepPush || r.Outcome != messages.OutcomeOK {
		u.Published = nil
	}
}

func tidyRun(l lease, r *messages.Result) {
	step, ok := l.step(), r.Outcome == messages.OutcomeOK
	r.Answer, r.Changelog = messages.Head(r.Answer, messages.MaxAnswer+len("…")), messages.Head(r.Changelog, messages.MaxChangelog)
	r.CommitMessage = messages.Head(r.CommitMessage, 2*messages.MaxCommitMessage) // masks may have made it longer
	r.CostUSD, r.Question, r.Findings, r.Passes = cost(step, r), messages.Head(r.Question, messages.MaxQuestion), nil, nil
	if ok {
		r.Fault = ""
	} else {
		r.Question = ""
	}
	if c, from := r.Change, l.task.Change(); c != nil && (c.Run != step.Run || c.MovedBy != 0 || c.Foreign != "") && (from == nil || !c.Is(&from.Change)) {
		r.Change = nil // it is neither the run's own nor the one that it was given
	}
	if r.LeftOut != nil && (r.LeftOut.Run != step.Run || len(r.LeftOut.Flags) == 0) {
		r.LeftOut = nil
	}
	r.Checking = r.Checking && ok && r.Change != nil && r.Question == ""
}

func cost(step *flow.Step, r *messages.Result) *float64 {
	if knownCost(r) == nil && step.Unreserved {
		return new(0.0)
	}
	return knownCost(r)
}

func knownCost(r *messages.Result) *float64 {
	if r.CostUSD != nil && *r.CostUSD < 0 {
		return nil
	}
	return r.CostUSD
}
