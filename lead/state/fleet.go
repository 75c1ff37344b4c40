package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// The Fleet is the workers: those that are present, and those that were lost or are paused.
type Fleet struct {
	Workers map[string]*Worker `json:"workers"`
	Epoch   string             `json:"epoch"` // empty until the first restore

	list     []*Worker        // in name order
	offer    []*policy.Worker // the same, as routing sees them; nil until it asks
	settings *policy.Settings
	passing  bool
}

func (f *Fleet) fold(e *messages.Event) {
	w := f.Workers[e.Worker]
	if w == nil {
		w = &Worker{Name: e.Worker, queue: newQueue(byPriority)}
		f.Workers[w.Name] = w
		f.list = slices.Insert(slices.Clip(f.list), f.placeOf(w), w)
	}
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
	f.refresh(w)
	if !w.present() && (w.Hello.Own || w.Absent == "left" && !w.Paused) {
		f.drop(w)
	} else if e.Type == messages.WorkerLost {
		f.trimLost()
	}
}

// keptLost is how many lost workers stay in the list, beside those that are paused.
const keptLost = 100

func (f *Fleet) trimLost() {
	lost := slices.DeleteFunc(slices.Clone(f.list), func(w *Worker) bool { return w.present() || w.Paused })
	slices.SortStableFunc(lost, func(a, b *Worker) int { return cmp.Compare(b.Lost, a.Lost) })
	for _, w := range lost[min(len(lost), keptLost):] {
		f.drop(w)
	}
}

func (f *Fleet) drop(w *Worker) {
	delete(f.Workers, w.Name)
	i := f.placeOf(w)
	f.list = slices.Concat(f.list[:i], f.list[i+1:]) // a copy, since a caller may be going through it
}

// placeOf returns where the worker is in the list, or belongs.
func (f *Fleet) placeOf(w *Worker) int {
	i, _ := slices.BinarySearchFunc(f.list, w.Name, func(other *Worker, name string) int { return strings.Compare(other.Name, name) })
	return i
}

// refresh derives what routing sees of a worker.
func (f *Fleet) refresh(w *Worker) {
	w.outdated = w.Hello.Epoch != f.Epoch
	willing := w.present() && !w.Paused && !w.Drained && !w.outdated && w.Hello.Claims()
	w.offer = policy.Worker{
		Name: w.Name, Slots: w.Hello.Slots, Load: w.offer.Load, Home: w.Hello.Home, Labels: w.Hello.Labels,
		Claiming: willing && (w.Hello.Own || !f.passing), Agents: f.settings.Usable(&w.Hello), Resting: f.rests(&w.Hello),
	}
	f.offer = nil
}

// rests returns the projects that a worker rests for, but for those whose settings have been edited since.
func (f *Fleet) rests(hello *messages.Hello) map[string]string {
	rests := maps.Clone(hello.RestingProjects)
	maps.DeleteFunc(rests, func(name, _ string) bool {
		project := f.settings.Projects[name]
		return hello.RestingUnder[name] != "" && hello.RestingUnder[name] != project.Digest()
	})
	return rests
}

func (f *Fleet) refreshAll() {
	f.list, f.offer = make([]*Worker, 0, len(f.Workers)), nil
	for _, name := range slices.Sorted(maps.Keys(f.Workers)) {
		f.list = append(f.list, f.Workers[name])
		f.refresh(f.Workers[name])
	}
}

func (f *Fleet) configure(settings *policy.Settings) {
	f.settings = settings
	f.refreshAll()
}

func (f *Fleet) enterEpoch(epoch string) {
	f.Epoch = epoch
	f.refreshAll()
}

// offered returns the workers that routing chooses among.
func (f *Fleet) offered() []*policy.Worker {
	if f.offer == nil {
		for _, w := range f.list {
			if !w.Hello.Own {
				f.offer = append(f.offer, &w.offer)
			}
		}
	}
	return f.offer
}

// own returns the worker of that name, if a command has brought it and it is still there.
func (f *Fleet) own(name string) *Worker {
	if w := f.Workers[name]; w.present() && w.Hello.Own {
		return w
	}
	return nil
}

// A wish says which worker should take a step that needs no slot.
type wish struct {
	project string
	only    *policy.Selector // if set, the workers that may
	prefer  string
	after   string // a worker that has just failed at it, so that the next in turn is tried
}

func (want wish) allows(w *Worker) bool {
	return w.offer.Claiming && !w.Hello.Own && (want.only == nil || want.only.Has(&w.offer))
}

// taker returns the worker of the fleet that suits the wish best, or nil. One
// that rests for the project comes last, since the step may not need what it lacks.
func (f *Fleet) taker(want wish) (best *Worker) {
	rank := func(w *Worker) (rank int) {
		if w.offer.Resting[want.project] != "" {
			rank += 2
		}
		if want.after != "" && w.Name <= want.after || want.after == "" && w.Name != want.prefer {
			rank++
		}
		return rank
	}
	for _, w := range f.list {
		if want.allows(w) && (best == nil || rank(w) < rank(best)) {
			best = w
		}
	}
	return best
}

// checkTaker returns why no worker can take the step now, or nil. own is one that a command has brought, if any.
func (f *Fleet) checkTaker(want wish, own string) error {
	switch {
	case own == "" && f.taker(want) != nil, want.only == nil && f.own(own) != nil:
		return nil
	case want.only != nil:
		return messages.ErrRefused.Errorf("no worker of `publish_on` (%s) is taking tasks; start or resume one", want.only)
	default:
		return messages.ErrNoWorker.Errorf("no worker is taking tasks; start or resume one")
	}
}

// wishFor returns which workers may take a kind of step. Those that need the forge or a push keep to publish_on.
func wishFor(settings *policy.Settings, project string, kind messages.StepKind) wish {
	if kind == messages.StepTodo || kind == messages.StepPreflight {
		return wish{project: project}
	}
	return wish{project: project, only: settings.Projects[project].PublishOn}
}
