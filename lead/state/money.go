package state

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

const (
	// soloPrefix and its id name the batch of a task that was submitted in none.
	soloPrefix = "task:"
	// batchKept is for how many days a batch with no open task keeps its figures.
	batchKept = 30
	dayMillis = 24 * 60 * 60 * 1000
)

// Money is what the fleet has spent and reserved.
type Money struct {
	Today   Day               `json:"today"`
	Batches map[string]*Batch `json:"batches"`
}

// A Batch is tasks that share a budget.
type Batch struct {
	policy.Account
	MaxParallel int   `json:"max_parallel,omitempty"`
	Used        int64 `json:"used,omitempty"` // when a task last joined it, in Unix milliseconds

	tasks   int // that are not settled
	running int
	placed  int // on a worker's queue
}

// A Day is the spending of one UTC day. A run counts on the day that it ends.
type Day struct {
	policy.Account
	Number int64 `json:"number"` // since 1970
}

// on returns the day at that time. It never goes back, whatever the clock does.
func (d Day) on(now time.Time) Day {
	if number := now.UnixMilli() / dayMillis; number > d.Number {
		return Day{policy.Account{Reserved: d.Reserved}, number}
	}
	return d
}

// A Guess is what a lost run is charged until it is heard of again: all that it had reserved, if its agent had started.
type Guess struct {
	Amount policy.Money `json:"amount"`
	Day    int64        `json:"day"`
}

// sharedBatch returns the name of the batch that the task was submitted in, or "".
func (t *Task) sharedBatch() string { return policy.BatchName(t.Source, t.Request.Batch) }

func (t *Task) batchName() string { return cmp.Or(t.sharedBatch(), soloPrefix+t.ID) }

// accept folds a new task into its batch.
func (m *Money) accept(t *Task, now time.Time) {
	if today := m.Today.on(now); today.Number != m.Today.Number {
		m.Today = today
		maps.DeleteFunc(m.Batches, func(_ string, b *Batch) bool { return b.tasks == 0 && b.Used/dayMillis < today.Number-batchKept })
	}
	b := &t.Solo
	if name := t.sharedBatch(); name != "" {
		b = cmp.Or(m.Batches[name], &Batch{})
		m.Batches[name], b.Used = b, now.UnixMilli()
	}
	b.Limit = cmp.Or(policy.FromUSD(t.Request.BatchBudget), b.Limit)
	b.MaxParallel = cmp.Or(t.Request.MaxParallel, b.MaxParallel)
}

// adopt counts a task that is not settled, or is about to be, in its batch.
func (m *Money) adopt(t *Task) {
	t.batch = cmp.Or(m.Batches[t.sharedBatch()], &t.Solo)
	t.batch.tasks++
}

func (m *Money) reserve(t *Task, amount policy.Money) {
	t.batch.Reserved += amount
	m.Today.Reserved += amount
}

// fold charges for a run or a review as it ends, and corrects the charge for a lost run that is heard of again.
func (m *Money) fold(t *Task, e *messages.Event) {
	kind, phase := e.Phase()
	ends := phase == messages.Finished && kind.HasAgent()
	if !ends && e.Type != messages.RunResumed && e.Type != messages.RunCharged {
		return
	}
	m.Today = m.Today.on(e.Time)
	charge := func(amount policy.Money, known, today bool) {
		t.batch.Charge(amount, known)
		if today {
			m.Today.Charge(amount, known)
		}
	}
	if g, guessed := t.Guesses[e.Step]; guessed {
		charge(-g.Amount, false, g.Day == m.Today.Number)
		delete(t.Guesses, e.Step)
	}
	if e.Type == messages.RunResumed {
		return
	}
	var guess policy.Money
	switch run := t.Step(e.Step); {
	case run.Reserved == 0 && !run.Unreserved: // a free agent
	case e.CostUSD != nil:
		charge(policy.FromUSD(*e.CostUSD), true, true)
	default:
		guess = run.Reserved
		charge(guess, false, true)
	}
	if ends && e.Outcome == messages.OutcomeLost {
		if t.Guesses == nil {
			t.Guesses = map[int]Guess{}
		}
		t.Guesses[e.Step] = Guess{guess, m.Today.Number}
	}
}

// raise sets the limit of a batch or, with none, of today.
func (m *Money) raise(b *Batch, e *messages.Event) {
	m.Today = m.Today.on(e.Time)
	account := &m.Today.Account
	if b != nil {
		account = &b.Account
	}
	account.Limit = policy.FromUSD(e.Raise.USD)
}

// findBatch returns the batch of that name, or nil.
func (s *state) findBatch(name string) *Batch {
	if id, solo := strings.CutPrefix(name, soloPrefix); solo {
		if t := s.tasks.get(id); t != nil && !t.State().Final() {
			return t.batch
		}
	}
	return s.money.Batches[name]
}
