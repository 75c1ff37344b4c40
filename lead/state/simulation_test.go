package state_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

var seeds = flag.Int("seeds", 20, "how many simulations to run")

// movesPerSimulation is how many things happen before the simulation lets all work end.
const movesPerSimulation = 1500

// A simulation runs a fleet around a Machine. It loses, repeats and delays messages, freezes
// and kills workers and the lead, and edits the configuration, while people decide at random.
// The workers and the remote are models. The audit judges by the events and the remote alone.
type simulation struct {
	*rig
	rand    *rand.Rand
	config  simulatedConfig
	passing bool
	workers []*modelWorker
	remote  *modelRemote
	audit   *audit
	late    []func()            // reports that arrive again
	strays  []func()            // pushes that have outlived their worker
	said    []*messages.Command // the latest replies
	calm    bool                // nothing fails any more

	saved    []byte // the last snapshot
	replied  uint64
	archived map[uint64]messages.Task
	blobs    map[string][]string // by task
}

func simulate(t *testing.T, seed uint64) *simulation {
	s := &simulation{
		rig: newRig(t, ""), rand: rand.New(rand.NewPCG(seed, 0)), remote: newModelRemote(),
		archived: map[uint64]messages.Task{}, blobs: map[string][]string{},
	}
	s.audit = newAudit(s)
	s.config = simulatedConfig{verify: "test", publish: pick(s, publishModes...), runBudget: 2, model: "big"}
	s.config.reviewer = s.oneIn(2)
	s.configure()
	s.Admin.AddBridge("operator", "chat")
	s.Admin.AddMember("operator", "ann")
	s.Admin.AddMember("operator", "guest")
	for _, name := range []string{"w1", "w2", "w3", "w4"} {
		s.startWorker(name)
	}
	for range movesPerSimulation {
		s.move()
		s.settle()
	}
	s.drain()
	for _, push := range s.strays {
		push()
	}
	s.compareReplay()
	s.audit.close()
	return s
}

func TestNoAccidentDecidesATasksFate(t *testing.T) {
	count, ran, seen := *seeds, 0, map[string]int{}
	if testing.Short() {
		count = 2
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ran++
			for what, n := range simulate(t, seed).audit.seen {
				seen[what] += n
			}
		})
	}
	t.Log(seen)
	if ran < 20 || t.Failed() {
		return
	}
	for _, what := range mustOccur {
		if seen[what] == 0 {
			t.Errorf("no simulation came to %q", what)
		}
	}
}

// mustOccur keeps the simulation from passing by doing nothing.
var mustOccur = []string{
	"publish.finished", "publish.failed", "pull.merged", "review.picked", "review.comments", "verify.requested",
	"task.changed", "task.escalated", "task.fanned", "run.resumed", "run.charged", "task.waiting",
	"a no withdrew a publication", "a no came too late", "closed as may have landed", "landed from a lost step",
	"archived", "swept", "task.asked", "task.mending", "task.switched", "task.chosen", "step.skipped", "review.amended",
	"climbed to candidates", "candidates asked",
	"train.left", "train.missed", "landed in another's push", "landed in one train with what it builds on",
	"a no about a task ahead in a prepare: taken is true", "a no about a task ahead in a push: taken is false",
	"a run after another task", "a culprit was sent back",
	"followed up", "a step of kind review", "a step of kind compare", "a reply while queued", "a reply while running",
	"a reply while verifying", "a reply while asked", "a reply while ready", "a reply while failed", "a reply while done",
}

func TestASeedGivesOneRun(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	first, second := simulate(t, 1).log, simulate(t, 1).log
	for i := range min(len(first), len(second)) {
		if !bytes.Equal(first[i], second[i]) {
			t.Fatalf("the runs part at\n%s\n%s", first[i], second[i])
		}
	}
	if len(first) != len(second) {
		t.Fatalf("the runs have %d and %d events", len(first), len(second))
	}
}

func pick[T any](s *simulation, from ...T) T { return from[s.rand.IntN(len(from))] }

func (s *simulation) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

// mishap is oneIn, until the simulation is calm.
func (s *simulation) mishap(n int) bool { return !s.calm && s.oneIn(n) }

func (s *simulation) move() {
	w := pick(s, s.workers...)
	switch n := s.rand.IntN(1000); {
	case w.pushing() && s.oneIn(4): // where a mishap matters most
		s.harm(w)
		s.settle()
		s.decideAny()
	case len(s.strays) > 0 && s.oneIn(20):
		s.strays[0]()
		s.strays = s.strays[1:]
	case n < 40:
		s.submitAny()
	case n < 65:
		s.replyAny()
	case n < 71:
		s.submitSeveral()
	case n < 80:
		s.approveAll()
	case n < 130:
		s.refuseOneAhead(w)
	case n < 720:
		w.work()
		w.report(s.oneIn(3))
	case n < 830:
		s.decideAny()
	case n < 840:
		s.administer(w.name)
	case n < 890:
		s.passTime()
	case n < 915:
		s.harm(w)
	case n < 930 && len(s.late) > 0:
		pick(s, s.late...)()
	case n < 945:
		s.remote.change(s)
	case n < 955:
		s.config.edit(s)
		s.configure()
	case n < 963:
		s.runOwn()
	case n < 975:
		s.sweep()
	case n < 983:
		s.archive()
	case n < 988:
		s.compareReplay()
		s.saved = s.snapshot(s.Machine)
	case n < 993 || s.passing:
		s.replaceLead()
	}
}

func (s *simulation) passTime() {
	step := time.Duration(s.rand.IntN(4000)) * time.Millisecond
	s.pass(step)
	for _, w := range s.workers {
		if !s.oneIn(4) {
			w.report(true)
		}
	}
	s.expire()
	s.Scheduler.TellOverdue()
	if s.oneIn(15) {
		s.pass(10 * time.Hour)
		s.Leases.Renew()
	}
}

func (s *simulation) expire() {
	s.Leases.Expire(func(name string) bool {
		return !slices.ContainsFunc(s.workers, func(w *modelWorker) bool { return w.name == name })
	})
}

func (s *simulation) harm(w *modelWorker) {
	switch {
	case w.frozen:
		w.frozen = false
	case s.oneIn(2):
		w.frozen = true
		if s.oneIn(2) { // for longer than its lease
			s.pass(messages.LostAfter + time.Second)
			for _, other := range s.workers {
				other.report(true)
			}
			s.expire()
		}
	default:
		w.kill()
	}
	if thawed := pick(s, s.workers...); thawed != w {
		thawed.frozen = false
	}
}

func (s *simulation) configure() {
	if !s.passing {
		s.settings = s.config.load(s)
		s.audit.config = s.config
		s.Configure(s.settings, s.config.digest())
	}
}

// settle commits, audits the events and pushes the orders that are not lost.
func (s *simulation) settle() {
	out := s.commit()
	for i := range out.Events {
		s.audit.check(&out.Events[i])
	}
	for _, w := range s.workers {
		if orders := out.Orders[w.name]; orders != nil && !s.mishap(6) {
			w.pushed = append(w.pushed, orders)
		}
	}
	for _, w := range s.Views.Fleet() {
		idle := w.Claiming && w.Running < w.Slots
		if w.Running > w.Slots || w.Load > w.Running && (idle || !w.Claiming && w.State != "no lead") {
			s.Fatalf("slots are overfull, or idle beside work: %+v", w)
		}
	}
}

// openTasks returns those that are not final, newest first.
func (s *simulation) openTasks() []messages.Task {
	return s.Views.List(flow.Operator("operator"), 0, new(messages.ListQuery).Matcher(), 1<<30)
}

// drain ends all mishaps, and lets every worker work until nothing is left.
func (s *simulation) drain() {
	s.calm, s.remote.down, s.config.dropped = true, false, false
	s.replaceLead()
	s.config.dropped = false
	s.configure()
	for _, w := range slices.Clone(s.workers) {
		w.frozen = false
		if w.own {
			w.kill()
		}
	}
	for range 500 {
		s.clearTheWay()
		for _, w := range s.workers {
			w.work()
			w.report(true)
		}
		s.pass(24 * time.Hour)
		s.Leases.Renew()
		s.expire()
		s.settle()
		open := slices.Collect(maps.Keys(s.audit.open))
		held := slices.ContainsFunc(open, func(id messages.StepID) bool { return id.Task != "" })
		if !held && !slices.ContainsFunc(s.openTasks(), s.busy) {
			return
		}
	}
	for _, task := range s.openTasks() {
		if s.busy(task) {
			s.audit.fail(task.ID, "it is stuck as %s: %s", task.State, task.Reason)
		}
	}
	s.Fatalf("steps stay open: %v", s.audit.open)
}

func (s *simulation) busy(task messages.Task) bool {
	return (task.State.Active() || task.Publishing) && !s.held(task)
}

// clearTheWay does what only an operator can.
func (s *simulation) clearTheWay() {
	for _, channel := range channels {
		_ = s.Admin.Do("operator", &messages.Command{Verb: messages.Unpin, Pin: &messages.Pin{Channel: channel}})
	}
	for _, w := range s.workers {
		_ = s.Admin.Do("operator", &messages.Command{Verb: messages.Resume, Worker: w.name})
	}
	for _, b := range s.Views.Budgets().Batches {
		if b.Held > 0 {
			raise := &messages.Raise{Batch: b.Name, USD: b.Spent + batchBudget}
			s.must(s.Admin.Do("operator", &messages.Command{Verb: messages.SetBudget, Raise: raise}))
		}
	}
	for _, task := range s.openTasks() {
		if task.MayHaveLanded && s.audit.tasks[task.ID].request.Own != nil { // the fleet lacks its repository
			discard := &messages.Command{Verb: messages.Discard, Task: task.ID, Force: true}
			_ = s.Commands.Do(flow.Operator("operator"), discard)
		}
	}
}

var newline = []byte("\n")

func (s *simulation) unique(prefix string) string {
	return prefix + strconv.FormatUint(1<<40+s.rand.Uint64N(1<<40), 36)
}

// viewOf returns a task from memory or the archive.
func (s *simulation) viewOf(id string) messages.Task {
	if task := s.show(id); task != nil {
		return *task
	}
	number, _ := state.Number(id)
	return s.archived[number]
}
