package state_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// The audit holds what must be true of any run. It keeps records of its own, from the events.
type audit struct {
	sim     *simulation
	config  simulatedConfig // in force
	tasks   map[string]*auditedTask
	open    map[messages.StepID]*auditedStep
	given   map[messages.StepID]uint64 // the event that assigned each step
	patches map[string]string          // by tree
	takenBy map[string]string          // the task of each reply
	books   books
	seen    map[string]int
}

type auditedStep struct {
	worker    string
	kind      messages.StepKind
	candidate int
}

type auditedTask struct {
	source  string
	request *messages.Request
	final   messages.EventType // that closed it
	working bool               // the agent's part, or a recheck, has yet to end
	step    int                // the latest
	// wantedFrom is the first step that no decision of a person has withdrawn.
	wantedFrom int
	// These are the latest events of their kind.
	refusedAt, approvedAt, reworkedAt uint64

	worked, landed bool // at any time
	mayLand        bool // an owner closed it though its push had no answer
	publishing     bool
	draft          bool
	attended       bool // a command has brought a worker for it

	spending map[int]bool // the runs whose agents the lead has let start
	attempts int          // at most
	faulty   bool         // a check has found fault with one of its changes
	dialogue dialogue
	prepared string // the settings of the last commit that was made

	approved string // the patch
	forcedBy string // who approved it over its check
	unheard  string // a commit that has landed, and that no event has announced
}

func newAudit(s *simulation) *audit {
	return &audit{
		sim: s, tasks: map[string]*auditedTask{}, open: map[messages.StepID]*auditedStep{},
		given:   map[messages.StepID]uint64{},
		patches: map[string]string{}, takenBy: map[string]string{}, seen: map[string]int{},
		books: books{runs: map[messages.StepID]*entry{}, limits: map[string]float64{}},
	}
}

// fail ends the test with the story of a task.
func (a *audit) fail(id, format string, args ...any) {
	a.sim.Helper()
	var story strings.Builder
	for _, line := range a.sim.log {
		if bytes.Contains(line, []byte(`"task":"`+id+`"`)) || bytes.Contains(line, []byte(messages.ConfigLoaded)) {
			fmt.Fprintf(&story, "\n%s", line)
		}
	}
	a.sim.Fatalf("task %s: %s%s", id, fmt.Sprintf(format, args...), &story)
}

func (a *audit) wants(id messages.StepID) bool {
	return id.Task == "" || id.Step >= a.tasks[id.Task].wantedFrom
}

func (a *audit) check(e *messages.Event) {
	a.seen[string(e.Type)]++
	if e.Request != nil {
		a.accept(e)
	}
	t := a.tasks[e.Task]
	var request *messages.Request
	if t != nil {
		request = t.request
	}
	if e.Footing != nil && !slices.Contains(request.After, e.Footing.Task) { // it was handed on
		t.request = new(*request)
		t.request.After = append(slices.Clip(request.After), e.Footing.Task)
	}
	if err := a.books.enter(e, request); err != nil {
		a.fail(e.Task, "at event %d: %v", e.Seq, err)
	}
	if t != nil {
		a.checkTalk(t, e)
	}
	switch {
	case e.Step > 0:
		a.checkLease(e)
		if t != nil {
			a.checkStep(t, e)
		}
	case t != nil && e.Request == nil:
		a.checkTask(t, e)
	}
}

func (a *audit) accept(e *messages.Event) {
	t := &auditedTask{source: e.Source, request: e.Request, working: true, spending: map[int]bool{}}
	t.attended = e.Request.Own != nil
	for _, other := range a.tasks {
		if other.source == t.source && other.request.Key == e.Key && e.Key != "" {
			a.fail(e.Task, "its key is another task's")
		}
		if other.request.Revision == t.request.Revision && t.request.Revision != "" {
			t.attempts += other.attempts
		}
	}
	if e.Type == messages.TaskRefused {
		t.final, t.working = e.Type, false
	}
	a.tasks[e.Task] = t
}

// checkLease sees that only the worker that holds a step is heard on it.
func (a *audit) checkLease(e *messages.Event) {
	id := messages.StepID{Task: e.Task, Step: e.Step}
	kind, phase := e.Phase()
	switch held := a.open[id]; {
	case e.Type == messages.RunCharged:
	case phase == messages.Assigned, e.Type == messages.RunResumed, e.Type == messages.StepResumed:
		a.seen["a step of kind "+string(kind)]++
		for other, step := range a.open {
			racing := e.Candidate > 0 && step.candidate > 0 && e.Candidate != step.candidate
			if other.Task == e.Task && e.Task != "" && !racing {
				a.fail(e.Task, "event %d opens a step beside step %d", e.Seq, other.Step)
			}
		}
		a.given[id] = cmp.Or(a.given[id], e.Seq)
		a.open[id] = &auditedStep{e.Worker, kind, e.Candidate}
	case held == nil || held.worker != e.Worker:
		a.fail(e.Task, "event %d is about a step that its worker does not hold", e.Seq)
	case phase == messages.Finished:
		delete(a.open, id)
	}
}

func (a *audit) checkStep(t *auditedTask, e *messages.Event) {
	kind, phase := e.Phase()
	switch {
	case phase == messages.Assigned && e.Step > t.step, e.Type == messages.RunResumed:
		t.step = e.Step
		if t.final != "" || !t.working && !t.publishing {
			a.fail(e.Task, "event %d gives it a step that nobody has asked for", e.Seq)
		}
		if kind.TakesSlot() || e.Type == messages.RunResumed {
			a.checkBoundary(t, e)
			a.checkGround(t, e)
		}
		if kind == messages.StepPush && t.prepared != "" && t.request.Own == nil {
			if project := a.config.load(a.sim).Projects["api"]; t.prepared != project.Digest() && !a.sim.passing {
				a.fail(e.Task, "event %d lets go a commit that was made under other settings", e.Seq)
			}
			t.prepared = ""
		}
	case kind.HasAgent() && phase == messages.Working:
		t.spending[e.Step] = true
	case e.Type == messages.RunFinished && e.Answer != "" && e.Answer != fmt.Sprint(e.Worker, " ", e.Run):
		a.fail(e.Task, "run %d on %s ends with the result of %s", e.Run, e.Worker, e.Answer)
	case e.Step < t.wantedFrom:
	case e.Type == messages.VerifyFinished && e.Outcome == messages.OutcomeOK && e.Fault == "":
		t.faulty = t.faulty || e.Status == messages.CheckFailed || e.Tests != nil
	case kind == messages.StepPrepare && phase == messages.Finished:
		t.prepared = e.Settings
	}
}

func (a *audit) checkBoundary(t *auditedTask, e *messages.Event) {
	own, guest := strings.HasPrefix(e.Worker, messages.OwnPrefix), t.request.Tier == messages.Guest
	switch {
	case own && t.attended:
	case own, t.request.Own != nil, guest && e.Worker != "w3",
		!guest && t.request.RoomName == "docs" && e.Worker == "w1":
		a.fail(e.Task, "event %d takes it across a boundary, to %s", e.Seq, e.Worker)
	}
}

func (a *audit) checkTask(t *auditedTask, e *messages.Event) {
	if t.final != "" {
		a.fail(e.Task, "event %d follows its %s", e.Seq, t.final)
	}
	t.attended = t.attended || e.Decision != nil && e.Decision.Own != ""
	switch e.Type {
	case messages.TaskRouted:
		a.checkBoundary(t, e)
	case messages.TaskEscalated:
		if !t.faulty {
			a.fail(e.Task, "event %d escalates with no failed check", e.Seq)
		}
	case messages.TaskReady, messages.TaskDone, messages.TaskFailed, messages.TaskAsked:
		a.checkEnding(t, e)
	case messages.TaskDelegated, messages.ReviewPicked, messages.ReviewAmended, messages.VerifyRequested:
		t.working, t.wantedFrom = true, t.step+1
	case messages.ReviewApproved:
		t.approved, t.approvedAt, t.forcedBy = a.patches[e.Decision.Tree], e.Seq, ""
		if e.Decision.Forced {
			t.forcedBy = e.By
		}
	case messages.PublishStarted:
		t.working, t.draft = false, e.Decision.Draft || t.publishing && t.draft
		if !t.publishing {
			t.publishing, t.wantedFrom = true, t.step+1
		}
	case messages.PublishFinished:
		if !slices.Contains(a.sim.remote.branches[e.Branch], e.Commit) {
			a.fail(e.Task, "event %d announces a commit that the remote lacks", e.Seq)
		}
		t.publishing, t.unheard = false, ""
	case messages.PublishFailed:
		if t.publishing = false; e.Reason == brokenTrain {
			a.seen["a culprit was sent back"]++
		}
		if t.mayLand = t.mayLand || strings.Contains(e.Reason, "may have landed"); t.unheard != "" && !t.mayLand {
			a.fail(e.Task, "event %d says that it was not published, and it was", e.Seq)
		}
	case messages.ReviewRework, messages.ReviewRejected, messages.ReviewDiscarded, messages.TaskCancelled:
		a.takeNo(t, e)
	case messages.TaskRefused, messages.PullMerged, messages.PullClosed:
		t.final, t.working = e.Type, false
	}
}

func (a *audit) checkEnding(t *auditedTask, e *messages.Event) {
	if !t.working {
		a.fail(e.Task, "event %d ends it a second time", e.Seq)
	}
	if (e.Reason == outage || e.Reason == lostGround) && !t.attended {
		a.fail(e.Task, "event %d ends it for a fault of its surroundings", e.Seq)
	}
	if e.Type == messages.TaskReady && t.faulty && !e.Again { // once, however many rounds, presets and candidates it took
		t.attempts++
	}
	t.working, t.wantedFrom, t.worked = false, t.step+1, true
}

func (a *audit) takeNo(t *auditedTask, e *messages.Event) {
	t.mayLand = strings.Contains(e.Reason, "may have landed")
	switch {
	case t.mayLand:
		a.seen["closed as may have landed"]++
	case t.unheard != "":
		a.fail(e.Task, "event %d takes a no, though %s has landed", e.Seq, t.unheard)
	case t.publishing:
		a.seen["a no withdrew a publication"]++
	}
	t.refusedAt, t.wantedFrom, t.publishing, t.approved = e.Seq, t.step+1, false, ""
	t.working = e.Type == messages.ReviewRework
	if t.working {
		t.reworkedAt = e.Seq
	} else {
		t.final = e.Type
	}
	if e.Type == messages.ReviewRejected {
		t.attempts++
	}
}

// spends is called as a paid agent starts.
func (a *audit) spends(id messages.StepID) {
	if !a.tasks[id.Task].spending[id.Step] {
		a.fail(id.Task, "the agent of step %d starts, and the log does not say that it may", id.Step)
	}
}

// lands is called as a branch of the remote takes a commit.
func (a *audit) lands(worker string, push *messages.Assignment, commit *modelCommit) {
	id, t, branch := commit.car.Task, a.tasks[commit.car.Task], push.Publication.Push.Branch
	if step := a.open[push.StepID]; step == nil || step.worker != worker {
		a.seen["landed from a lost step"]++
	}
	if id != push.Task {
		a.seen["landed in another's push"]++
	}
	approved := t.approved == a.patches[commit.car.Change.Tree]
	t.landed = true
	switch {
	case t.mayLand:
		return
	case a.given[commit.prepared] < t.refusedAt:
		a.fail(id, "the commit of step %v lands after a no", commit.prepared)
	case !t.publishing:
		a.fail(id, "the commit of step %v lands after its publication has ended", commit.prepared)
	case t.unheard != "":
		a.fail(id, "it lands twice")
	case !approved && (!t.draft || push.Publication.Push.PullInto == ""):
		a.fail(id, "a patch that nobody approved lands on %s", branch)
	case branch == projectBranch && commit.car.Publication.Verify.Status != messages.Passed && t.forcedBy != "operator":
		a.fail(id, "it lands on the project's branch though its check did not pass, and no owner forced it")
	}
	a.checkOrder(id, t)
	t.unheard = commit.id
}

// close looks at how each task is left.
func (a *audit) close() {
	for _, id := range slices.Sorted(maps.Keys(a.tasks)) {
		t, view := a.tasks[id], a.sim.viewOf(id)
		switch {
		case (t.working || t.publishing) && !a.sim.held(view) || a.sim.busy(view):
			a.fail(id, "it never ended, and is %s", view.State)
		case view.Held && !a.stalled(view):
			a.fail(id, "it is held for nothing: %s", view.Reason)
		case t.unheard != "" && !t.mayLand:
			a.fail(id, "%s has landed, and it is %s", t.unheard, view.State)
		case view.Attempts > t.attempts:
			a.fail(id, "it has used %d attempts on %d failed checks and rejections", view.Attempts, t.attempts)
		}
		for _, run := range view.History {
			if run.Change != nil && !strings.HasPrefix(run.Change.Patch, messages.UploadPrefix) {
				a.sim.mustHave(id, run.Change.Patch)
			}
		}
	}
}
