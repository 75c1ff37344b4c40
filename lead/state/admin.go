package state

import (
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// Admin carries out what operators decide about the fleet.
type Admin struct{ *state }

// Do carries out an operator's command. For a task that is not in memory it
// returns messages.ErrNotFound, as Commands.Do does.
func (a *Admin) Do(by string, c *messages.Command) error {
	switch c.Verb {
	case messages.Delegate:
		return a.delegateTask(by, c)
	case messages.Pause:
		return a.setPaused(by, c.Worker, true)
	case messages.Resume:
		return a.setPaused(by, c.Worker, false)
	case messages.Drain:
		return a.drain(by, c.Worker)
	case messages.SetPin:
		return a.pin(by, c.Pin)
	case messages.Unpin:
		return a.unpin(by, c.Pin)
	case messages.SetBudget:
		return a.setBudget(by, c.Raise)
	default:
		return messages.ErrInvalid.Errorf("there is no command %.40q", c.Verb)
	}
}

func (a *Admin) setBudget(by string, raise *messages.Raise) error {
	switch {
	case raise == nil || policy.FromUSD(raise.USD) <= 0:
		return messages.ErrInvalid.Errorf("a limit is a number of US dollars above zero")
	case raise.Batch != "" && a.findBatch(raise.Batch) == nil:
		return messages.ErrNotFound.Errorf("there is no batch %.80q; `muster budget` lists them", raise.Batch)
	}
	a.emit(messages.Event{Type: messages.BudgetRaised, Raise: raise, By: by})
	return nil
}

func (a *Admin) member(name string) (*Worker, error) {
	if w := a.fleet.Workers[name]; w != nil && !w.Hello.Own {
		return w, nil
	}
	return nil, messages.ErrNotFound.Errorf("there is no worker %.64q; `muster workers` lists them", name)
}

func (a *Admin) setPaused(by, name string, paused bool) error {
	w, err := a.member(name)
	if err != nil || w.Paused == paused {
		return err
	}
	e := messages.Event{Type: messages.WorkerResumed, Worker: name, By: by}
	if paused {
		e.Type = messages.WorkerPaused
	}
	a.emit(e)
	return nil
}

func (a *Admin) drain(by, name string) error {
	w, err := a.member(name)
	if err != nil || w.Drained || !w.present() {
		return err
	}
	a.emit(messages.Event{Type: messages.WorkerDrained, Worker: name, By: by})
	a.orders(w).Drain = true
	return nil
}

func (a *Admin) pin(by string, pin *messages.Pin) error {
	if pin == nil || pin.Channel == "" || len(pin.Channel) > messages.MaxField || len(pin.Workers) == 0 {
		return messages.ErrInvalid.Errorf("a pin needs a channel of at most %d bytes, and a worker", messages.MaxField)
	}
	pin.Workers = slices.Compact(slices.Sorted(slices.Values(pin.Workers)))
	for _, name := range pin.Workers {
		if _, err := a.member(name); err != nil {
			return err
		}
	}
	a.emit(messages.Event{Type: messages.ChannelPinned, Pin: pin, By: by})
	return nil
}

func (a *Admin) unpin(by string, pin *messages.Pin) error {
	if pin == nil || !a.memory.Pinned(pin.Channel) {
		return messages.ErrNotFound.Errorf("that channel is not pinned; `muster workers` lists the pins")
	}
	a.emit(messages.Event{Type: messages.ChannelUnpinned, Pin: &messages.Pin{Channel: pin.Channel}, By: by})
	return nil
}

// AddMember makes the tasks of a person whom an operator has let in those of the team, unless they say otherwise.
func (a *Admin) AddMember(by, name string) {
	if !a.sources.Members[name] {
		a.emit(messages.Event{Type: messages.MemberAdded, Source: name, By: by})
	}
}

// AddBridge makes the lead send replies to a source from now on.
func (a *Admin) AddBridge(by, source string) {
	if !a.sources.Bridges[source] {
		a.emit(messages.Event{Type: messages.BridgeAdded, Source: source, By: by})
	}
}

// RemoveBridge ends the replies to a source.
func (a *Admin) RemoveBridge(by, source string) {
	if a.sources.Bridges[source] {
		a.emit(messages.Event{Type: messages.BridgeRemoved, Source: source, By: by})
	}
}
