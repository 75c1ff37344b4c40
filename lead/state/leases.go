package state

import (
	"reflect"
	"slices"
	"time"

	"github.com/muster/muster/messages"
)

const (
	// maxSlots bounds what a worker may ask for.
	maxSlots = 1024
	// suspendedFor is how long a command may be suspended before its run counts as lost.
	suspendedFor = 24 * time.Hour
)

// Leases keeps track of which workers live, and of the steps that each holds.
type Leases struct {
	*state
	updates   *updates
	measuring map[string]measurer // by the key of a base
	results   baseResults
}

// Report takes a worker's report. Once its events are stored, answer it with Receipt.
func (l *Leases) Report(name string, r *messages.Report) error {
	if r.Hello != nil {
		if err := l.greet(name, r); err != nil {
			return err
		}
	}
	w := l.session(name, r)
	if w == nil {
		return nil
	}
	w.heard = l.now
	for _, id := range r.Steps {
		if _, held := l.leaseOf(name, id); !held {
			l.out.Fence = true
			l.updates.resume(w, id)
		}
	}
	for i := range r.Updates {
		l.updates.take(w, &r.Updates[i])
	}
	if r.Hello != nil {
		for _, held := range slices.Clone(w.leases) {
			if held.begun() && !slices.Contains(r.Steps, held.id()) {
				l.updates.lose(held, messages.OutcomeLost, "worker "+name+" no longer has the run")
			}
		}
	}
	if r.Leaving {
		l.remove(w, messages.WorkerLeft, "worker "+name+" shut down")
	}
	return nil
}

// Receipt returns the answer to a report that Report took.
func (l *Leases) Receipt(name string, r *messages.Report) messages.Receipt {
	w := l.session(name, r)
	receipt := messages.Receipt{Orders: messages.Orders{Session: r.Session, Seq: l.seq}, Unknown: w == nil && !r.Leaving, Epoch: l.fleet.Epoch}
	if r.Hello != nil {
		receipt.Probe = l.unprobed(r.Hello)
	}
	if w == nil {
		return receipt
	}
	stopUnwanted := func(id messages.StepID) {
		if held, ok := l.leaseOf(name, id); !ok || held.withdrawn() {
			receipt.Stop = append(receipt.Stop, id)
		}
	}
	for i := range r.Updates {
		if u := &r.Updates[i]; u.Phase == messages.Working && !slices.Contains(r.Steps, u.StepID) {
			stopUnwanted(u.StepID)
		}
	}
	for _, id := range r.Steps {
		stopUnwanted(id)
	}
	if r.Hello == nil {
		return receipt
	}
	receipt.Drain = w.Drained
	for _, id := range r.Traces[:min(len(r.Traces), messages.MaxTraces)] {
		if t := l.tasks.get(id); t == nil || t.State().Final() {
			receipt.Closed = append(receipt.Closed, id)
		}
	}
	for _, held := range w.leases {
		if id := held.id(); !held.begun() && !slices.Contains(r.Steps, id) {
			a := l.reassignment(held)
			if held.withdrawn() {
				a.Plan = nil // so that the worker ends it at once
			}
			receipt.Assign = append(receipt.Assign, a)
		}
	}
	return receipt
}

// session returns the worker, if the report is from its session in the fleet.
func (l *Leases) session(name string, r *messages.Report) *Worker {
	if w := l.fleet.Workers[name]; w.present() && w.Hello.Session == r.Session {
		return w
	}
	return nil
}

// greet lets a worker join, or notes how it has changed.
func (l *Leases) greet(name string, r *messages.Report) error {
	hello := r.Hello
	if err := l.checkHello(name, hello); err != nil {
		return err
	}
	w := l.fleet.Workers[name]
	if w.present() && w.Hello.Session == hello.Session {
		if !reflect.DeepEqual(&w.Hello, hello) {
			l.emit(messages.Event{Type: messages.WorkerChanged, Worker: name, Hello: hello})
		}
		return nil
	}
	if l.unprobed(hello) != nil {
		return nil
	}
	restarted := w.present() && w.Hello.Install == hello.Install
	for _, other := range l.fleet.list {
		switch {
		case !other.present(), restarted && other == w:
		case other.Name == name:
			return l.contest(other, "another worker named "+name+" is running; give this one another --name")
		case other.Hello.Home && hello.Home:
			return l.contest(other, "worker "+other.Name+" is already home; a fleet has one")
		}
	}
	if restarted { // only now that it joins: no lease ends for the steps of a worker that is absent
		var kept []messages.StepID // those whose results are on its disk
		if !w.Hello.Own {
			kept = r.Steps
		}
		l.remove(w, messages.WorkerLost, "worker "+name+" started again", kept...)
	}
	l.emit(messages.Event{Type: messages.WorkerJoined, Worker: name, Hello: hello})
	return nil
}

func (l *Leases) checkHello(name string, hello *messages.Hello) error {
	switch err := messages.CheckName(name); {
	case err != nil:
		return messages.ErrRefused.Errorf("%v", err)
	case hello.Protocol != messages.Protocol:
		return messages.ErrRefused.Errorf("worker %s speaks protocol %d and the lead speaks %d: run one version of muster on both",
			name, hello.Protocol, messages.Protocol)
	case hello.Slots < 1 || hello.Slots > maxSlots:
		return messages.ErrRefused.Errorf("worker %s has %d slots; it may have 1 to %d", name, hello.Slots, maxSlots)
	case l.passing && !hello.Own:
		return messages.ErrUnavailable.Errorf("no lead is running: start `muster lead` or `muster up`")
	}
	return nil
}

// contest refuses a newcomer only once the holder has shown that it lives. One
// that does not is lost soon, and the newcomer's next try succeeds.
func (l *Leases) contest(holder *Worker, refusal string) error {
	switch {
	case l.now.Sub(holder.contested) > messages.LostAfter:
		holder.contested = l.now
		l.orders(holder).Ping = true
	case holder.heard.After(holder.contested):
		holder.contested = l.now
		return messages.ErrNameTaken.Errorf("%s", refusal)
	}
	return messages.ErrUnavailable.Errorf("waiting to see whether worker %s still lives", holder.Name)
}

// unprobed returns the programs of the settings, if the hello does not cover them all.
func (l *Leases) unprobed(hello *messages.Hello) []string {
	programs := l.settings.Programs()
	for _, program := range programs {
		if _, probed := hello.Programs[program]; !probed && !hello.Own {
			return programs
		}
	}
	return nil
}

// remove takes a worker out of the fleet, and its steps from it, but for those that it keeps.
func (l *Leases) remove(w *Worker, how messages.EventType, reason string, keeps ...messages.StepID) {
	leases := slices.SortedFunc(slices.Values(w.leases), byID)
	for _, held := range leases {
		switch {
		case slices.Contains(keeps, held.id()):
		case how == messages.WorkerLeft && !held.begun():
			l.updates.lose(held, messages.OutcomeInterrupted, reason)
		default:
			l.updates.lose(held, messages.OutcomeLost, reason)
		}
	}
	l.emit(messages.Event{Type: how, Worker: w.Name, Reason: reason})
}

// EnterEpoch gives up on every worker if the data has just been restored: they
// have gone on since the backup, with work that the state knows nothing of.
func (l *Leases) EnterEpoch(epoch string) {
	if epoch == l.fleet.Epoch {
		return
	}
	for _, w := range l.fleet.list {
		if w.present() {
			l.remove(w, messages.WorkerLost, "the fleet was restored from a backup")
		}
	}
	l.emit(messages.Event{Type: messages.FleetRestored, About: epoch})
}

// Renew gives each worker a full lease from now, because the lead itself has
// been away, and asks each for a heartbeat.
func (l *Leases) Renew() {
	for _, w := range l.fleet.list {
		w.heard = l.now
	}
	l.pingAll()
}

// Expire declares lost each worker that has been silent for too long, and each
// worker of a command whose process ended reports gone.
func (l *Leases) Expire(ended func(worker string) bool) {
	for _, w := range l.fleet.list {
		switch silence := l.now.Sub(w.heard); {
		case !w.present(), l.passing && !w.Hello.Own:
		case w.Hello.Own && ended(w.Name):
			l.remove(w, messages.WorkerLost, "worker "+w.Name+" was killed")
		case silence > suspendedFor, silence > messages.LostAfter && !w.maySuspend():
			l.remove(w, messages.WorkerLost, "worker "+w.Name+" stopped answering")
		}
	}
}

// Suspended returns the workers of commands that have been silent for longer than
// a lease, and keep their steps all the same until Expire hears that they have ended.
func (l *Leases) Suspended() (names []string) {
	for _, w := range l.fleet.list {
		if w.suspended(l.now) {
			names = append(names, w.Name)
		}
	}
	return names
}
