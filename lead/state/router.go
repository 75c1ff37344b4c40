package state

import (
	"fmt"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// The router places each step that needs a slot in a worker's queue.
type router struct{ *state }

// placeAll reports whether it left some for another turn.
func (r router) placeAll() (more bool) {
	defer r.endPatience()
	for range placementsPerTurn {
		t := head(r.queues.fresh)
		for _, c := range r.queues.waiting {
			if first := head(c.tasks); first != nil && c.blocked == "" && (t == nil || byPriority(first, t)) {
				t = first
			}
		}
		for gate, q := range r.queues.gates {
			if first := head(q); (t == nil || byPriority(first, t)) && (gates(r)).opens(gate, first) {
				t = first
			}
		}
		if t == nil {
			return false
		}
		r.place(t)
	}
	return true
}

func (r router) place(t *Task) {
	if t.Request.FanOut && t.Request.Parent == "" && t.LastStep == 0 && r.fanOut(t) {
		return
	}
	decision := r.settings.Route(t.routing(), r.fleet.offered(), r.memory)
	if decision.Worker != "" && t.suspect() {
		if decision = gates(r).routeApart(t); decision.Worker == "" {
			r.keepBack(t, gateApart+t.ID)
			return
		}
	}
	if decision.Worker != "" {
		r.route(t, decision)
		return
	}
	if r.doWithoutAgent(t, decision.Reason) {
		return
	}
	if !t.Place.Nobody {
		r.emitFor(t, messages.Event{Type: messages.TaskWaiting, Reason: decision.Reason})
	}
	t.entry.class.blocked = decision.Reason
}

// doWithoutAgent leaves out an optional step, or has a fallback take over, if all that the workers lack is its agent.
func (r router) doWithoutAgent(t *Task, why string) bool {
	asked := t.routing()
	routable := func(task policy.Task) bool { return r.settings.Route(task, r.fleet.offered(), r.memory).Worker != "" }
	anyAgent := asked
	anyAgent.NoAgent = true
	_, hasFallback := r.settings.Fallback(asked.Choice)
	if asked.NoAgent || !hasFallback && !asked.Optional || !routable(anyAgent) {
		return false
	}
	for range r.settings.Presets { // the configuration has no loop, and this has none either
		choice, has := r.settings.Fallback(asked.Choice)
		if asked.Choice = choice; !has {
			break
		} else if routable(asked) {
			r.record(t, t.next.Due.Switch(choice, why))
			return true
		}
	}
	if asked.Optional {
		r.giveUp(t, why)
	}
	return asked.Optional
}

func (r router) route(t *Task, d policy.Decision) {
	r.emitFor(t, messages.Event{Type: messages.TaskRouted, Worker: d.Worker, Reason: d.Reason, Placement: &d.Placement})
}

// fanOut makes a copy of the task for each worker that may take one.
func (r router) fanOut(t *Task) bool {
	decisions := r.settings.FanOut(t.routing(), r.fleet.offered(), r.memory)
	if len(decisions) == 0 {
		return false
	}
	request := *t.Request
	request.Key, request.Parent = "", t.ID
	for _, d := range decisions {
		accepted := messages.Event{Type: messages.TaskAccepted, Source: t.Source, Worker: d.Worker, Request: &request, Choice: new(t.Choice)}
		c := r.add(accepted)
		r.catchUp(c, t)
		if c.waitsForSlot() {
			r.route(c, d)
		}
	}
	r.record(t, messages.Event{Type: messages.TaskFanned, Reason: fmt.Sprintf("fanned out to each permitted worker (%d)", len(decisions))})
	return true
}

// catchUp gives a new copy what has happened to its parent while that was queued.
func (r router) catchUp(c, parent *Task) {
	for _, f := range parent.Ground.Footings {
		r.tell(c, &f)
	}
	if parent.MovedOn && !c.State().Final() {
		r.record(c, flow.Switch(parent.Choice, "it had for the fan-out"))
	}
	for _, note := range parent.Notes {
		if !note.Done && note.Kind != messages.NoteDelegation && !c.State().Final() {
			d := &messages.Decision{Note: note.Kind, Feedback: note.Text, Attachments: note.Attachments}
			r.record(c, messages.Event{Type: messages.ReviewRework, By: note.By, Decision: d})
		}
	}
}

// endPatience frees the tasks that have waited affinity_wait for their worker.
func (r router) endPatience() {
	wait := r.settings.Routing.AffinityWait
	if wait == policy.Never {
		return
	}
	for t := head(r.queues.patient); t != nil && !t.Place.Since.Add(wait).After(r.now); t = head(r.queues.patient) {
		r.queues.patient.PopMin()
		r.enterClass(t, &r.queues.movable)
	}
}

// next returns the task for a free slot: the worker's own first one, unless it
// has none, or a more urgent one can move here from a worker that is full.
func (r router) next(w *Worker, movable classes) *Task {
	own := head(w.queue)
	var moved *Task
	var move policy.Decision
	for _, c := range movable {
		t := head(c.tasks)
		if t == nil || own != nil && t.rank >= own.rank || moved != nil && byPriority(moved, t) || t.entry.placedOn.free() {
			continue
		}
		if d, ok := r.settings.Move(t.routing(), &w.offer, r.memory); ok {
			moved, move = t, d
		}
	}
	if moved == nil {
		return own
	}
	r.route(moved, move)
	return moved
}
