package state_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// A modelWorker keeps to the protocol of messages.Report, and makes up the work.
type modelWorker struct {
	*simulation
	name, session string
	own, frozen   bool
	resting       bool
	joined        bool
	covered       uint64 // the Seq of the last heartbeat's receipt
	pushed        []*messages.Orders
	steps         []*modelStep
}

// startWorker returns a worker that has tried to join.
func (s *simulation) startWorker(name string) *modelWorker {
	w := &modelWorker{simulation: s, name: name, session: s.unique("s")}
	w.own = strings.HasPrefix(name, messages.OwnPrefix)
	s.workers = append(s.workers, w)
	w.report(true)
	return w
}

// kill ends a command's worker, and starts any other again with the results that it had on disk.
// A push that it had begun may still arrive.
func (w *modelWorker) kill() {
	w.steps = slices.DeleteFunc(w.steps, func(step *modelStep) bool {
		if step.pushing() {
			w.strays = append(w.strays, func() { w.remote.push(w.simulation, w.name, &step.Assignment) })
		}
		return !step.ended
	})
	w.session, w.frozen, w.joined, w.pushed = w.unique("s"), false, false, nil
	if w.own {
		w.workers = slices.DeleteFunc(slices.Clone(w.workers), func(other *modelWorker) bool { return other == w })
	}
}

func (w *modelWorker) pushing() bool { return slices.ContainsFunc(w.steps, (*modelStep).pushing) }

// work takes each step a little further.
func (w *modelWorker) work() {
	if w.frozen {
		return
	}
	for _, orders := range w.pushed {
		if orders.Seq <= w.covered {
			orders.Assign = nil
		}
		w.obey(orders)
	}
	w.pushed = nil
	if w.resting && (w.calm || w.oneIn(10)) {
		w.resting = false
	}
	for _, step := range w.steps {
		if !step.ended && !w.mishap(4) {
			step.advance()
		}
	}
}

func (w *modelWorker) step(id messages.StepID) *modelStep {
	if i := slices.IndexFunc(w.steps, func(step *modelStep) bool { return step.StepID == id }); i >= 0 {
		return w.steps[i]
	}
	return nil
}

func (w *modelWorker) obey(orders *messages.Orders) {
	if orders.Session != w.session {
		return
	}
	for _, a := range orders.Assign {
		if w.step(a.StepID) == nil {
			w.steps = append(w.steps, newModelStep(w, *a))
		}
	}
	for _, id := range orders.Stop {
		if step := w.step(id); step != nil {
			step.stopped = true
		}
	}
}

func (w *modelWorker) report(heartbeat bool) {
	if w.frozen {
		return
	}
	report, steps := &messages.Report{Session: w.session}, slices.Clone(w.steps)
	heartbeat = heartbeat || !w.joined
	for _, step := range steps {
		report.Updates = append(report.Updates, step.updates...)
		if heartbeat {
			report.Steps = append(report.Steps, step.StepID)
		}
	}
	if heartbeat {
		report.Hello = w.hello(w.name, 2)
		report.Hello.Session, report.Hello.Own = w.session, w.own
		report.Hello.Programs["claude"] = w.name == "w2"
		if w.resting {
			report.Hello.RestingProjects = map[string]string{"api": outage}
		}
	}
	wire := messages.Encode(report)
	deliver := func() error {
		copied, err := messages.DecodeReport(wire)
		w.must(err)
		return w.Leases.Report(w.name, copied)
	}
	if w.mishap(20) { // it is lost
		return
	}
	refusal := deliver()
	if !w.own {
		w.late = append(w.late[max(0, len(w.late)-20):], func() { _ = deliver() })
	}
	w.settle()
	if refusal != nil && !errors.Is(refusal, messages.ErrUnavailable) {
		w.Fatal(refusal)
	}
	if refusal == nil && !w.mishap(10) { // or the answer is lost
		w.takeReceipt(w.Leases.Receipt(w.name, report), report, steps)
	}
}

func (w *modelWorker) takeReceipt(receipt messages.Receipt, report *messages.Report, reported []*modelStep) {
	w.joined = !receipt.Unknown
	if receipt.Unknown {
		return
	}
	if report.Hello != nil {
		w.covered = receipt.Seq
	}
	w.obey(&receipt.Orders)
	for _, step := range reported {
		step.updates = nil
	}
	w.steps = slices.DeleteFunc(w.steps, func(step *modelStep) bool { return step.ended && step.updates == nil })
}

// outage is the reason of every sure fault.
const outage = "the surroundings are down"

// A modelStep is an assignment on its worker.
type modelStep struct {
	messages.Assignment
	w                     *modelWorker
	prefix                string // of its blobs
	updates               []messages.Update
	begun, stopped, ended bool
	spent                 bool
	checkpoints           int
	pushOutcome           *messages.Update
}

func newModelStep(w *modelWorker, a messages.Assignment) *modelStep {
	step := &modelStep{Assignment: a, w: w, prefix: a.Blobs()}
	step.send(messages.Update{Phase: messages.Started})
	return step
}

func (m *modelStep) pushing() bool { return m.Kind == messages.StepPush && m.begun && !m.ended }

func (m *modelStep) send(u messages.Update) {
	u.StepID, u.Kind = m.StepID, m.Kind
	m.updates = append(m.updates, u)
	m.ended = u.Last()
}

func (m *modelStep) finish(u messages.Update) {
	u.Phase = messages.Finished
	if m.Kind == messages.StepRun && u.Result.Change == nil && u.Result.Outcome != messages.OutcomeOK {
		u.Result.Change = m.From
	}
	if m.Kind.HasAgent() && !m.spent {
		u.Result.CostUSD = new(0.0)
	}
	m.send(u)
}

func endedAs(outcome messages.Outcome) messages.Update {
	return messages.Update{Result: &messages.Result{Outcome: outcome}}
}

func faulted(outcome messages.Outcome, fault messages.Fault) messages.Update {
	u := endedAs(outcome)
	u.Result.Fault, u.Reason = fault, outage
	if fault == messages.FaultUnsure {
		u.Reason = "it may be a mistake"
	}
	return u
}

// store puts blobs. If the lead is away the step waits, and if it refuses them the step ends.
func (m *modelStep) store(blobs ...string) bool {
	for _, blob := range blobs {
		err := m.w.Blobs.MayPut(m.w.name, blob)
		if errors.Is(err, messages.ErrRefused) && m.w.oneIn(3) {
			m.finish(endedAs(messages.OutcomeInterrupted))
		}
		if err != nil {
			return false
		}
		m.w.blobs[m.Task] = append(m.w.blobs[m.Task], blob)
	}
	return true
}

// capture stores a change, with the given patch.
func (m *modelStep) capture(c messages.Change, patch string) *messages.Change {
	c.Tree, c.PatchSum, c.Run = m.w.unique("t"), messages.SumOf([]byte(patch)), m.Run
	c.On = m.Ground.Version
	if !m.store(c.Blob(m.Task, messages.BlobPatch), c.Blob(m.Task, messages.BlobBundle)) {
		return nil
	}
	m.w.audit.patches[c.Tree] = patch
	return &c
}

func (m *modelStep) advance() {
	w := m.w
	switch {
	case m.pushing(): // too late to stop
		m.push()
	case m.stopped:
		m.finish(endedAs(messages.OutcomeCancelled))
	case m.Plan == nil || w.mishap(60):
		m.finish(endedAs(messages.OutcomeInterrupted))
	case !m.begun:
		m.begin()
	case m.Kind == messages.StepRun:
		m.run()
	case m.Kind == messages.StepCheck:
		m.check()
	case m.Kind == messages.StepReview:
		m.review()
	case m.Kind == messages.StepCompare:
		m.compare()
	case m.Kind == messages.StepPrepare:
		m.prepare()
	default:
		u := endedAs(messages.OutcomeOK)
		u.Reading = &messages.Reading{Comments: "said", News: w.remote.news(w.simulation, m.Follow)}
		m.finish(u)
	}
}

func (m *modelStep) begin() {
	w := m.w
	if step := w.audit.open[m.StepID]; step != nil && step.worker == w.name && w.audit.wants(m.StepID) {
		w.audit.briefs(w.name, &m.Assignment)
		if m.Kind == messages.StepPush {
			w.mustHave(m.Task, m.Publication.Push.Bundle)
		}
	}
	outcome := messages.OutcomeFailed
	if m.Kind == messages.StepRun {
		outcome = messages.OutcomeNotStarted
	}
	switch {
	case m.Plan.Project != nil && (w.remote.down || w.mishap(15)):
		w.resting = w.resting || !w.own && w.oneIn(4)
		m.finish(faulted(outcome, messages.FaultSure))
	case m.Kind.TakesSlot() && !m.readsGround():
		u := endedAs(outcome)
		u.Reason = lostGround
		m.finish(u)
	case m.Kind != messages.StepPush && w.mishap(30):
		m.finish(faulted(outcome, messages.FaultUnsure))
	case m.Kind == messages.StepCheck || m.Kind.HasAgent() && !m.Plan.Agent.Free:
		m.send(messages.Update{Phase: messages.Working})
	}
	m.begun = true
}

func (m *modelStep) run() {
	w := m.w
	if !m.spend() {
		return
	}
	project := m.Plan.Project
	if project != nil && w.oneIn(3) {
		if c := m.capture(messages.Change{Base: "b", Checkpoint: m.checkpoints + 1}, w.unique("p")); c != nil {
			m.checkpoints++
			m.send(messages.Update{Checkpoint: c})
		}
		return
	}
	u := endedAs(messages.OutcomeOK)
	if w.oneIn(6) {
		u = pick(w.simulation, endedAs(messages.OutcomeFailed), endedAs(messages.OutcomeRateLimited),
			faulted(messages.OutcomeUnavailable, messages.FaultSure))
	}
	r := u.Result
	r.Answer, r.CostUSD = fmt.Sprint(w.name, " ", m.Run), m.cost()
	if r.Outcome == messages.OutcomeOK && w.oneIn(10) {
		r.Question = "which?"
	}
	if w.oneIn(15) {
		r.Delegate = pick(w.simulation, "w1", "w2")
	}
	if project != nil && !w.oneIn(10) {
		r.Change, r.Settings = m.capture(messages.Change{Base: "b"}, w.unique("p")), project.CheckDigest()
		if r.Change == nil {
			return
		}
		r.Checking = m.ThenCheck && r.Outcome == messages.OutcomeOK && r.Question == ""
	}
	m.finish(u)
	if r.Checking {
		m.Kind, m.From, m.Move, m.begun = messages.StepCheck, r.Change, false, false
	}
}

func (m *modelStep) check() {
	w, u := m.w, endedAs(messages.OutcomeOK)
	status := pick(w.simulation, messages.Passed, messages.Passed, messages.Passed, messages.CheckFailed)
	switch {
	case m.Move && w.oneIn(5):
		u.Result.Outcome, u.Result.Stale, u.Reason = messages.OutcomeFailed, true, "conflict"
		m.finish(u)
		return
	case w.mishap(10):
		u = faulted(messages.OutcomeOK, pick(w.simulation, messages.FaultSure, messages.FaultUnsure))
		status = messages.Unable
	case m.Move, m.From.Foreign != "":
		patch := pick(w.simulation, w.audit.patches[m.From.Tree], w.unique("p"))
		u.Result.Change = m.capture(messages.Change{Base: w.unique("b"), MovedBy: m.Step}, patch)
		if u.Result.Change == nil {
			return
		}
	}
	u.Check = &messages.Check{Command: m.Plan.Project.Verify, Status: status}
	if status == messages.CheckFailed {
		u.Check.Tests = &messages.Tests{Counts: messages.TestCounts{Broken: 1 + w.rand.IntN(3)}}
	} else if status == messages.Passed && w.oneIn(10) {
		u.Check.Tests = &messages.Tests{Counts: messages.TestCounts{Gone: 1}, Gone: []string{"TestIt"}}
	}
	u.Result.Settings = m.Plan.Project.CheckDigest()
	m.finish(u)
}

const brokenTrain = "the train does not pass"

func (m *modelStep) prepare() {
	w, u := m.w, endedAs(messages.OutcomeOK)
	ids, bundle := cars(&m.Assignment), m.prefix+string(messages.BlobBundle)
	switch u.Result.Settings = settingsOf(&m.Assignment); {
	case len(ids) > 1 && w.oneIn(10):
		u.Result.Outcome, u.Result.Misfits = messages.OutcomeFailed, []string{pick(w.simulation, ids...)}
	case len(ids) > 1 && w.oneIn(3):
		u.Result.Outcome, u.Result.Stale, u.Reason = messages.OutcomeFailed, true, brokenTrain
		u.Check = &messages.Check{Status: messages.CheckFailed}
	case len(ids) == 1 && w.oneIn(10):
		u.Result.Outcome, u.Result.Stale, u.Reason = messages.OutcomeFailed, true, "conflict"
	case m.store(bundle):
		u.Push = w.remote.prepare(w.simulation, &m.Assignment)
		u.Push.Bundle = bundle
	default:
		return
	}
	m.finish(u)
}

// push takes two moves, so that the worker can be frozen or killed between the push and its result.
func (m *modelStep) push() {
	switch {
	case m.pushOutcome == nil:
		m.pushOutcome = new(m.w.remote.push(m.w.simulation, m.w.name, &m.Assignment))
	case m.w.mishap(6): // the remote's answer is lost
		m.finish(faulted(messages.OutcomeFailed, messages.FaultSure))
	default:
		m.finish(*m.pushOutcome)
	}
}
