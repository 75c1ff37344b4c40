package worker

import (
	"context"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/link"
	"github.com/muster/muster/worker/rest"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/step"
)

// A member is the worker as its session presents it to the fleet.
type member struct {
	hello    messages.Hello // the part that never changes
	env      []string
	disk     *disk
	agents   *rest.Agents
	projects *rest.Projects
	steps    *step.Runner
	closed   chan<- []string
}

// Describe looks for the programs afresh, so that one installed since the last heartbeat is noticed.
func (m *member) Describe(programs []string) *messages.Hello {
	h := m.hello
	h.Programs = make(map[string]bool, len(programs))
	for _, program := range programs {
		_, err := runner.LookPath(program, m.env)
		h.Programs[program] = err == nil
	}
	h.Unfit, h.Resting = m.disk.unfit(), m.agents.Resting(time.Now())
	h.RestingProjects, h.RestingUnder = m.projects.Resting()
	return &h
}

// Traces implements link.Worker.
func (m *member) Traces() []string {
	tasks := m.disk.folder.Tasks()
	return tasks[:min(len(tasks), messages.MaxTraces)]
}

// Forget does not wait, since the next heartbeat asks again.
func (m *member) Forget(tasks []string) {
	select {
	case m.closed <- tasks:
	default:
	}
}

// AtOnce also declines what needs a slot while the disk is short of room.
func (m *member) AtOnce(a *messages.Assignment) (messages.Update, bool) {
	if last, done := step.AtOnce(a); done {
		return last, true
	}
	if why := m.disk.unfit(); why != "" && a.Kind.TakesSlot() {
		return link.Declined(a, why), true
	}
	return messages.Update{}, false
}

// Work implements link.Worker.
func (m *member) Work(ctx context.Context, a *messages.Assignment, lease *link.Lease) {
	m.steps.Do(ctx, a, lease)
}
