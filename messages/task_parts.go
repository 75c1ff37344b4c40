package messages

import (
	"cmp"
	"fmt"
	"slices"
)

// A Log is what one run wrote, with the check that followed it, or what a
// review, a comparison or a check wrote that ran alone.
type Log struct {
	Kind      StepKind
	Run       int    // for a step that ran alone, the last run before it
	Check     int    // the number of that step, or 0
	Candidate string // whose run it is, if it is the latest of a candidate
	Worker    string
	Agent     string
	Blob      string
	Sum       Sum  // empty until it is whole
	Open      bool // it may still grow
}

// Logs returns the task's logs, in the order in which they began. Several may be open. An amended run has none.
func (t *Task) Logs() (logs []Log) {
	checks := t.Rechecks
	addChecksBefore := func(run int) {
		for ; len(checks) > 0 && checks[0].After < run; checks = checks[1:] {
			c := checks[0]
			logs = append(logs, Log{
				Kind: cmp.Or(c.Kind, StepCheck), Run: c.After, Check: c.Step, Worker: c.Worker,
				Blob: c.Log, Sum: c.LogSum, Open: c.Outcome == "",
			})
		}
	}
	for _, r := range t.History {
		addChecksBefore(r.Number)
		if r.By != "" {
			continue
		}
		log := Log{
			Kind: StepRun, Run: r.Number, Worker: r.Worker, Agent: r.Agent, Candidate: r.Candidate,
			Blob: RunBlobs(t.ID, r.Number) + string(BlobLog), Sum: r.LogSum,
		}
		// The check that follows a run writes on after the run has its outcome.
		writes := r.Number == t.Runs || r.Outcome == "" || log.Candidate != "" && r.Outcome == OutcomeOK
		log.Open = writes && r.LogSum == "" && t.State.Active()
		logs = append(logs, log)
	}
	addChecksBefore(t.Runs + 1)
	return logs
}

// Title names the log in a few words.
func (l Log) Title() string {
	switch {
	case l.Kind == StepReview:
		return fmt.Sprint("Review after run ", l.Run)
	case l.Kind == StepCompare:
		return "Comparison of candidates"
	case l.Check > 0:
		return fmt.Sprint("Check after run ", l.Run)
	case l.Candidate != "":
		return fmt.Sprintf("Run %d, candidate %s", l.Run, l.Candidate)
	default:
		return fmt.Sprint("Run ", l.Run)
	}
}

// ChangeOf returns the change that a run left or, for run 0, the current one. It is nil if there is none.
func (t *Task) ChangeOf(run int) *RunChange {
	for _, r := range t.History {
		if r.Number == run {
			return r.Change
		}
	}
	if run != 0 || t.Patch == "" {
		return nil
	}
	c := &RunChange{
		Current: true, Base: string(t.Base), Tree: string(t.Tree), Status: t.Verify.Status, Flags: t.Flags,
		Patch: t.Patch, PatchSum: t.PatchSum,
	}
	if t.Stat != nil {
		c.Stat = *t.Stat
	}
	return c
}

// OtherChanges returns the runs whose change is kept, and is not the current one.
func (t *Task) OtherChanges() (runs []Run) {
	for _, r := range t.History {
		if r.Change != nil && !r.Change.Current {
			runs = append(runs, r)
		}
	}
	return runs
}

// Stranded reports whether the task builds on one that was closed, and so waits until a person closes it too.
func (t *Task) Stranded() bool {
	return !t.State.Final() && slices.ContainsFunc(t.After, Dependency.Closed)
}

// Waits reports whether Reason says what the task's run, check or publication waits for.
func (t *Task) Waits() bool {
	return t.Reason != "" && (t.State == Queued || t.State == Verifying || t.Publishing)
}
