package messages

// A Log is what one run wrote, with the check that followed it, or what a check wrote that ran alone.
type Log struct {
	Run    int // for a check that ran alone, the last run before it
	Check  int // that check's step, or 0
	Worker string
	Agent  string
	Blob   string
	Sum    Sum  // empty until it is whole
	Open   bool // it may still grow
}

// Logs returns the task's logs, oldest first.
func (t *Task) Logs() (logs []Log) {
	checks := t.Rechecks
	addChecksBefore := func(run int) {
		for ; len(checks) > 0 && checks[0].After < run; checks = checks[1:] {
			c := checks[0]
			logs = append(logs, Log{
				Run: c.After, Check: c.Step, Worker: c.Worker, Blob: c.Log, Sum: c.LogSum, Open: c.Outcome == "",
			})
		}
	}
	for _, r := range t.History {
		addChecksBefore(r.Number)
		logs = append(logs, Log{
			Run: r.Number, Worker: r.Worker, Agent: r.Agent, Blob: RunBlobs(t.ID, r.Number) + string(BlobLog),
			Sum: r.LogSum, Open: r.LogSum == "" && r.Number == t.Runs && t.State.Active(),
		})
	}
	addChecksBefore(t.Runs + 1)
	return logs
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

// Waits reports whether Reason says what the task's run, check or publication waits for.
func (t *Task) Waits() bool {
	return t.Reason != "" && (t.State == Queued || t.State == Verifying || t.Publishing)
}
