package state

import (
	"errors"
	"fmt"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

// maxHops is how often a task may be delegated.
const maxHops = 3

// DelegateHeld carries out a worker's own request to hand on a task.
func (a *Admin) DelegateHeld(worker string, c *messages.Command) error {
	if t := a.tasks.get(c.Task); t == nil || t.worker() != worker {
		return messages.ErrRefused.Errorf("worker %s does not hold task %.40q", worker, c.Task)
	}
	return a.delegateTask(worker, c)
}

func (a *Admin) delegateTask(by string, c *messages.Command) error {
	t := a.tasks.get(c.Task)
	switch {
	case t == nil:
		return NoTask(c.Task)
	case t.State().Final():
		return CommandOnFinal(c, new(t.view()))
	}
	if err := a.delegate(by, t, c.Worker); err != nil {
		return messages.ErrRefused.Errorf("task %s cannot be delegated: %v", t.ID, err)
	}
	a.advance(t)
	return nil
}

func (s *state) delegate(by string, t *Task, to string) error {
	w := s.fleet.Workers[to]
	switch {
	case t.attended():
		return errors.New("a task of `muster run` stays with its own worker")
	case !s.settings.Routing.AllowDelegation:
		return errors.New("delegation is off; set allow_delegation: true in the routing file")
	case t.Goal.Aim != flow.Work:
		return fmt.Errorf("it is %s", t.State())
	case t.Request.FanOut && t.Request.Parent == "":
		return errors.New("it is a fan-out; delegate one of its copies")
	case t.Race.Open:
		return errors.New("its candidates are still at work")
	case t.worker() == to:
		return fmt.Errorf("worker %s holds it already", to)
	case w == nil || w.Hello.Own:
		return fmt.Errorf("there is no worker %.64q", to)
	case t.Hops() >= maxHops:
		return fmt.Errorf("it has been delegated %d times, which is the limit", t.Hops())
	}
	if err := s.settings.Permits(policy.Task{Source: t.Source, Submission: &t.Request.Submission, Choice: t.Choice}, &w.offer); err != nil {
		return err
	}
	s.emitFor(t, messages.Event{Type: messages.TaskDelegated, Worker: to, By: by, Reason: by + " delegated it to " + to})
	return nil
}
