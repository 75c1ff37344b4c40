package format1

import (
	"cmp"
	"strings"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// keptTasks is how many rejections with --keep were remembered.
const keptTasks = 64

// foldFleet leaves out the checks of bases, which did not say with which settings they were made.
func (f *Fleet) foldFleet(e *messages.Event) {
	switch e.Type {
	case messages.BridgeAdded:
		f.Bridges[e.Source] = true
		delete(f.Members, e.Source)
	case messages.MemberAdded:
		f.Members[e.Source] = true
	case messages.BridgeRemoved:
		delete(f.Bridges, e.Source)
	case messages.FleetRestored:
		f.Epoch = e.About
	case messages.BudgetRaised:
		f.foldRaise(e)
	case messages.HoldLifted:
		f.Kept = append(f.Kept, e.About)
		f.Kept = f.Kept[max(0, len(f.Kept)-keptTasks):]
	case messages.ConfigLoaded:
		f.Config = e.Digest
	case messages.ChannelPinned:
		f.Memory.Pin(*e.Pin)
	case messages.ChannelUnpinned:
		f.Memory.Unpin(e.Pin.Channel)
	default:
		if e.Worker != "" {
			f.foldWorker(e)
		}
	}
}

func (f *Fleet) foldWorker(e *messages.Event) {
	w := cmp.Or(f.Workers[e.Worker], &state.Worker{Name: e.Worker})
	f.Workers[w.Name] = w
	switch e.Type {
	case messages.WorkerJoined, messages.WorkerChanged:
		w.Drained = w.Drained && w.Hello.Session == e.Hello.Session
		w.Hello, w.Absent = *e.Hello, ""
	case messages.WorkerDrained:
		w.Drained = true
	case messages.WorkerPaused, messages.WorkerResumed:
		w.Paused = e.Type == messages.WorkerPaused
	case messages.WorkerLost:
		w.Absent, w.Lost = "lost", e.Seq
	case messages.WorkerLeft:
		w.Absent = "left"
	}
	if w.Absent != "" && (w.Hello.Own || w.Absent == "left" && !w.Paused) {
		delete(f.Workers, w.Name)
	}
}

func (f *Fleet) foldTask(e *messages.Event) {
	if e.Request != nil {
		f.create(e)
	}
	t := f.tasks[e.Task]
	before, settled, good := t.State, t.settled(), t.Succeeded()
	t.Updated = e.Time
	switch e.Type {
	case messages.RunFinished, messages.RunResumed, messages.RunCharged:
		f.foldMoney(t, e)
	case messages.ReviewRework:
		f.claimOrigin(t)
	case messages.TaskRouted:
		if e.Basis != messages.ByOwner {
			f.Memory.Record(policy.Task{Source: t.Source, Submission: &t.Request.Submission}, e.Worker, *e.Placement)
		}
	}
	f.foldAttempt(t, e)
	t.fold(e)

	if parent := f.tasks[t.Parent]; parent != nil {
		parent.countCopy(t, before, good)
	}
	if f.Bridges[t.Source] {
		f.foldReply(t, before, e)
	}
	if t.settled() && !settled {
		f.releaseOrigin(t)
	}
}

func (f *Fleet) create(e *messages.Event) {
	r := e.Request
	t := &task{Request: r, Task: messages.Task{
		ID: e.Task, Source: e.Source, Key: messages.Nullable(e.Key), Text: r.Text, TextBlob: r.TextBlob,
		Flags: []string{}, Verify: messages.Verify{Status: messages.NoCheck}, Created: e.Time,
		Priority: cmp.Or(r.Priority, messages.Normal), Tier: r.Tier, Channel: r.Channel, Sender: r.Sender,
		Parent: r.Parent, Batch: policy.BatchName(e.Source, r.Batch), Item: r.Item,
	}}
	if e.Choice != nil {
		t.choose(e.Choice)
		t.Branch = messages.Nullable(e.Choice.Branch)
	}
	f.claimOrigin(t)
	if r.Retry && r.Parent == "" {
		delete(f.Attempts, r.Revision)
	}
	t.Attempts = f.Attempts[r.Revision].Used
	f.joinBatch(t, e.Time)
	f.tasks[t.ID], f.LastID = t, number(t.ID)
}

func (f *Fleet) claimOrigin(t *task) {
	if origin := t.origin(); origin != "" {
		f.Origins[origin] = t.ID
	}
}

// releaseOrigin keeps that of an item whose branch awaits its merge.
func (f *Fleet) releaseOrigin(t *task) {
	awaitsMerge := t.State == messages.Shipped && t.Item != nil && t.onOwnBranch()
	if origin := t.origin(); f.Origins[origin] == t.ID && !awaitsMerge {
		delete(f.Origins, origin)
	}
}

func (f *Fleet) foldAttempt(t *task, e *messages.Event) {
	failed := e.Type == messages.VerifyFinished && e.Status == messages.CheckFailed && !t.Superseded
	if !failed && (e.Type != messages.ReviewRejected || e.Decision.Infra) {
		return
	}
	t.Attempts++
	if revision := t.Request.Revision; revision != "" {
		f.Attempts[revision] = state.Tally{Used: f.Attempts[revision].Used + 1, Task: t.ID}
	}
}

// turnDay starts a new day's account, if the time is on a later one.
func (f *Fleet) turnDay(now time.Time) {
	if day := now.UnixMilli() / (24 * time.Hour).Milliseconds(); day > f.Today.Number {
		f.Today = state.Day{Number: day}
	}
}

func (f *Fleet) batchOf(t *task) *state.Batch { return cmp.Or(f.Batches[t.Batch], &t.Solo) }

func (f *Fleet) joinBatch(t *task, now time.Time) {
	f.turnDay(now)
	if t.Batch != "" {
		f.Batches[t.Batch] = cmp.Or(f.Batches[t.Batch], &state.Batch{})
		f.Batches[t.Batch].Used = now.UnixMilli()
	}
	b := f.batchOf(t)
	b.Limit = cmp.Or(policy.FromUSD(t.Request.BatchBudget), b.Limit)
	b.MaxParallel = cmp.Or(t.Request.MaxParallel, b.MaxParallel)
}

func (f *Fleet) foldMoney(t *task, e *messages.Event) {
	f.turnDay(e.Time)
	charge := func(amount policy.Money, known, today bool) {
		f.batchOf(t).Charge(amount, known)
		if today {
			f.Today.Charge(amount, known)
		}
	}
	reserved := t.Reserved
	if g, guessed := t.Guesses[e.Run]; guessed && e.Type != messages.RunFinished {
		charge(-g.Amount, false, g.Day == f.Today.Number)
		delete(t.Guesses, e.Run)
		reserved = g.Amount
	}
	switch {
	case e.Type == messages.RunResumed:
		t.Reserved = reserved
		return
	case reserved == 0: // a free agent
	case e.CostUSD != nil:
		charge(policy.FromUSD(*e.CostUSD), true, true)
	default:
		charge(reserved, false, true)
	}
	if e.Type != messages.RunFinished {
		return
	}
	t.Reserved = 0
	if e.Outcome == messages.OutcomeLost {
		if t.Guesses == nil {
			t.Guesses = map[int]state.Guess{}
		}
		t.Guesses[e.Run] = state.Guess{Amount: reserved, Day: f.Today.Number}
	}
}

func (f *Fleet) foldRaise(e *messages.Event) {
	f.turnDay(e.Time)
	limit := policy.FromUSD(e.Raise.USD)
	id, solo := strings.CutPrefix(e.Raise.Batch, "task:")
	switch t := f.tasks[id]; {
	case e.Raise.Batch == "":
		f.Today.Limit = limit
	case solo && t != nil && !t.State.Final():
		f.batchOf(t).Limit = limit
	case f.Batches[e.Raise.Batch] != nil:
		f.Batches[e.Raise.Batch].Limit = limit
	}
}
