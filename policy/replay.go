package policy

import (
	"slices"

	"github.com/muster/muster/messages"
)

// A Replay puts recorded traffic to candidate settings. Each task meets the
// workers and loads that it really met, so that one difference does not set off
// a train of others; round-robin turns and bindings are the candidate's own.
type Replay struct {
	Tasks   int  // how many were compared
	Partial bool // the start of the log is gone, so the first workers and pins are a guess

	settings *Settings
	view     *View
	memory   *Memory
	workers  []*Worker
	absent   Set // lost, left or draining
	paused   Set
	live     map[string]*replayed
	begun    bool
}

// replayed is a task that has not ended, or whose run has not.
type replayed struct {
	Task
	worker  *Worker  // whose load it counts in
	running bool     // it has an open run there
	ended   bool     // it is forgotten once that run closes
	judged  bool     // its first placement is past, or it has been listed
	copies  []string // the workers of its fan-out copies
}

// A Difference is a task that the candidate would have placed otherwise. An empty
// list of workers means waiting, and a longer one a fan-out.
type Difference struct {
	Task   string   `json:"task"`
	Source string   `json:"source"`
	Was    []string `json:"was"`
	Would  []string `json:"would"`
	Reason string   `json:"reason"`
	messages.Placement
}

// NewReplay returns a replay of the fleet that view describes.
func NewReplay(candidate *Settings, view *View) *Replay {
	return &Replay{settings: candidate, view: view, memory: NewMemory(), absent: Set{}, paused: Set{}, live: map[string]*replayed{}}
}

// Fold takes the log's next event. It returns a Difference, at most once for a
// task, if the event first placed the task or made it wait and the candidate would not.
func (r *Replay) Fold(e *messages.Event) *Difference {
	if !r.begun && e.Seq > 1 {
		r.guessStart()
	}
	r.begun = true
	switch t := r.live[e.Task]; {
	case e.Task == "":
		r.foldFleet(e)
	case t != nil:
		return r.foldTask(t, e)
	case e.Type == messages.TaskAccepted && e.Request.Own == nil:
		r.accept(e)
	case e.Type == messages.ReviewRework, e.Type == messages.VerifyRequested, e.Type == messages.ReviewPicked: // It adds to a load again; its first placement is past.
		r.live[e.Task] = &replayed{Task: Task{Source: e.Source, Submission: &messages.Submission{}}, judged: true}
	}
	return nil
}

// guessStart takes the fleet as it is now for the fleet as it was.
func (r *Replay) guessStart() {
	r.Partial = true
	for _, now := range r.view.Workers {
		w := *now
		w.Load = 0
		r.workers = append(r.workers, &w)
	}
	for _, pin := range r.view.Memory.Pins {
		r.memory.Pin(pin)
	}
}

func (r *Replay) accept(e *messages.Event) {
	t := &replayed{Task: Task{Source: e.Source, Submission: new(e.Request.Submission)}}
	t.Choice = r.settings.Choose(e.Source, t.Submission)
	r.live[e.Task] = t
	if e.Request.Parent == "" {
		r.Tasks++
		return
	}
	t.Prefer, t.PreferBasis, t.judged = e.Worker, messages.ByFanOut, true
	if parent := r.live[e.Request.Parent]; parent != nil {
		parent.copies = append(parent.copies, e.Worker)
	}
}

func (r *Replay) foldTask(t *replayed, e *messages.Event) (d *Difference) {
	switch e.Type {
	case messages.TaskWaiting:
		t.unplace()
		if e.Gate == "" { // No file decides what a budget holds back.
			d = r.compare(e.Task, t, []string{})
		}
	case messages.TaskFanned:
		d = r.compare(e.Task, t, t.copies)
	case messages.TaskRouted:
		// No file decides a move to an idle worker, or where a task is kept apart.
		if t.worker == nil && e.Basis != messages.ByApart {
			d = r.compare(e.Task, t, []string{e.Worker})
		}
		r.memory.recordPick(e.Worker)
		t.placeOn(named(r.workers, e.Worker))
	case messages.RunAssigned:
		t.running = true
	case messages.StepAssigned:
		t.running = t.running || e.Kind.TakesSlot()
	case messages.RunFinished, messages.VerifyFinished:
		t.running = e.Result != nil && e.Checking
		t.unplace()
	case messages.TaskDelegated:
		t.Prefer, t.PreferBasis, t.judged = e.Worker, messages.ByDelegation, true
		t.unplace()
	case messages.RunResumed, messages.StepResumed:
		t.running = true
		t.placeOn(named(r.workers, e.Worker))
	case messages.TaskRequeued, messages.TaskEscalated, messages.TaskChanged:
		t.unplace()
	case messages.TaskReady, messages.TaskDone, messages.TaskFailed, messages.TaskCancelled, messages.TaskRefused:
		t.ended = true
		t.unplace()
	}
	if t.ended && !t.running {
		delete(r.live, e.Task)
	}
	return d
}

func (r *Replay) compare(id string, t *replayed, was []string) *Difference {
	decisions := r.settings.Decide(t.Task, r.workers, r.memory)
	would := []string{}
	for _, d := range decisions {
		if d.Worker != "" {
			would = append(would, d.Worker)
			r.memory.recordTies(t.Task, d.Worker, d.Placement)
		}
	}
	differs := !t.judged && !slices.Equal(was, would)
	t.judged = t.judged || differs || len(was) > 0
	if !differs {
		return nil
	}
	return &Difference{id, t.Source, was, would, decisions[0].Reason, decisions[0].Placement}
}

func (t *replayed) placeOn(w *Worker) {
	if t.worker != nil {
		t.worker.Load--
	}
	t.worker = w
	if w != nil {
		w.Load++
	}
}

func (t *replayed) unplace() {
	if !t.running {
		t.placeOn(nil)
	}
}

// foldFleet also unplaces the tasks that the lead routes again after the event.
func (r *Replay) foldFleet(e *messages.Event) {
	switch e.Type {
	case messages.ConfigLoaded:
		r.unplace(func(*replayed) bool { return true })
	case messages.ChannelPinned:
		r.memory.Pin(*e.Pin)
		r.unplace(func(t *replayed) bool {
			return t.Channel == e.Pin.Channel || e.Pin.Dedicated && slices.Contains(e.Pin.Workers, t.worker.Name)
		})
	case messages.ChannelUnpinned:
		r.memory.Unpin(e.Pin.Channel)
		r.unplace(func(t *replayed) bool { return t.Channel == e.Pin.Channel })
	default:
		if w := r.foldWorker(e); w != nil {
			w.Claiming = !r.absent[w.Name] && !r.paused[w.Name]
			r.unplace(func(t *replayed) bool { return t.worker == w })
		}
	}
}

func (r *Replay) unplace(affected func(*replayed) bool) {
	for _, t := range r.live {
		if t.worker != nil && affected(t) {
			t.unplace()
		}
	}
}

// foldWorker returns the worker that the event changed, if routing knows it.
func (r *Replay) foldWorker(e *messages.Event) *Worker {
	i, known := slices.BinarySearchFunc(r.workers, e.Worker, byName)
	if !known {
		if e.Hello == nil || e.Hello.Own {
			return nil
		}
		r.workers = slices.Insert(r.workers, i, &Worker{Name: e.Worker})
	}
	w := r.workers[i]
	switch e.Type {
	case messages.WorkerJoined, messages.WorkerChanged:
		w.Slots, w.Home, w.Labels, w.Agents = e.Hello.Slots, e.Hello.Home, e.Hello.Labels, r.view.AgentsOf(e.Hello.Programs)
		w.Agents = slices.DeleteFunc(w.Agents, func(agent string) bool { return e.Hello.Resting[agent] != "" })
		r.absent[w.Name] = !e.Hello.Claims() || e.Hello.Own
	case messages.WorkerLost, messages.WorkerLeft, messages.WorkerDrained:
		r.absent[w.Name] = true
	case messages.WorkerPaused, messages.WorkerResumed:
		r.paused[w.Name] = e.Type == messages.WorkerPaused
	default:
		return nil
	}
	return w
}
