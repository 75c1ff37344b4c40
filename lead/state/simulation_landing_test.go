package state_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// buildOnOthers has a submission come after one or two recent tasks.
func (s *simulation) buildOnOthers(submission *messages.Submission) {
	for range 1 + s.rand.IntN(2) {
		submission.After = append(submission.After, fmt.Sprint(s.lastID()-s.rand.IntN(4)))
	}
	s.Intake.Forget()
	_ = s.Intake.Recall("", submission.After, func(numbers []uint64) ([]*messages.Task, error) {
		tasks := make([]*messages.Task, len(numbers))
		for i, number := range numbers {
			if task, has := s.archived[number]; has {
				tasks[i] = &task
			}
		}
		return tasks, nil
	})
}

// submitSeveral queues a few plain tasks, some on top of others, so that there is enough to make trains of.
func (s *simulation) submitSeveral() {
	for i := range 2 + s.rand.IntN(3) {
		submission := messages.Submission{Text: s.unique("x"), Agent: "plain", Priority: messages.Urgent}
		if i > 0 && s.oneIn(2) {
			submission.After = []string{fmt.Sprint(s.lastID() - s.rand.IntN(i))}
		}
		s.Intake.Submit("cli", &messages.Request{Submission: submission}, s.now, nil)
	}
}

// approveAll has an operator approve and publish in one commit all that needs no force.
func (s *simulation) approveAll() {
	for _, task := range s.openTasks() {
		if task.May(messages.Approve) || task.May(messages.Publish) {
			_ = s.Commands.Do(flow.Operator("operator"), &messages.Command{Verb: messages.Approve, Task: task.ID, Publish: true})
		}
	}
}

// refuseOneAhead says no to a task that is in another's train.
func (s *simulation) refuseOneAhead(w *modelWorker) {
	for _, step := range w.steps {
		if step.ended || step.Publication == nil {
			continue
		}
		ids := cars(&step.Assignment)
		if shown := s.show(pick(s, ids...)); len(ids) > 1 && shown != nil && !shown.State.Final() {
			c := &messages.Command{Verb: pick(s, noes...), Task: shown.ID, Force: s.oneIn(2)}
			if c.Verb == messages.Rework {
				s.reply(c)
			}
			before := s.Seq()
			s.decide(flow.Operator("operator"), c, shown)
			if shown.ID != step.Task {
				s.audit.seen[fmt.Sprintf("a no about a task ahead in a %s: taken is %t", step.Kind, s.Seq() > before)]++
			}
			return
		}
	}
}

// carsOf returns the changes that a prepare step makes commits of, with its own as the last.
func carsOf(a *messages.Assignment) (all []messages.Car) {
	if train := a.Publication.Train; train != nil {
		all = slices.Clone(train.Ahead)
	}
	return append(all, messages.Car{Task: a.Task, Change: *a.From, Publication: *a.Publication})
}

// checkGround sees that a task's agent starts only on changes that exist, or after tasks that have ended well.
func (a *audit) checkGround(t *auditedTask, e *messages.Event) {
	for _, id := range t.request.After {
		a.seen["a run after another task"]++
		if under := a.tasks[id]; !under.worked {
			a.fail(e.Task, "event %d starts it, and task %s has not finished any work", e.Seq, id)
		}
	}
}

// checkOrder sees that nothing of a task lands before all that it builds on, or with an approval that is older than that.
func (a *audit) checkOrder(id string, t *auditedTask) {
	for _, name := range t.request.After {
		under, view := a.tasks[name], a.sim.viewOf(name)
		switch {
		case view.State == messages.Done:
		case !under.landed:
			a.fail(id, "it lands before task %s, which is %s", name, view.State)
		case under.unheard != "":
			a.seen["landed in one train with what it builds on"]++
		}
		if !t.draft && t.approvedAt < under.reworkedAt {
			a.fail(id, "its approval has outlasted a rework of task %s", name)
		}
	}
}

// stalled reports whether a task says that it waits for another, which has really neither landed nor ended well.
func (a *audit) stalled(task messages.Task) bool {
	return slices.ContainsFunc(a.tasks[task.ID].request.After, func(id string) bool {
		state := a.sim.viewOf(id).State
		return strings.Contains(string(task.Reason), "task "+id+",") &&
			state != messages.Done && state != messages.Merged && state != messages.Shipped
	})
}

// held reports whether a task, or a copy of it, waits for one that it builds on.
func (s *simulation) held(task messages.Task) bool {
	return task.Held || slices.ContainsFunc(task.Copies, func(id string) bool { return s.viewOf(id).Held })
}

// lostGround is the reason of a step that cannot fetch a change that it is to start on, since that was replaced or has landed.
const lostGround = "what it builds on cannot be fetched"

func (m *modelStep) readsGround() bool {
	if held := m.w.audit.open[m.StepID]; held == nil || held.worker != m.w.name { // a worker waits to be heard again
		return true
	}
	return !slices.ContainsFunc(m.Ground.Footings, func(f messages.Footing) bool {
		bundle := f.Change.Blob(f.Task, messages.BlobBundle)
		return m.w.Blobs.MayFetch(m.w.name, bundle) != nil || !slices.Contains(m.w.blobs[f.Task], bundle)
	})
}
