package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// commands carries out the requests that change the state.
type commands struct {
	loop        Loop
	tasks       *tasks
	credentials *credentials
}

func (s *commands) fromOperator(ctx context.Context, by string, c *messages.Command) (messages.Effect, error) {
	switch c.Verb {
	case messages.Issue:
		return s.credentials.issue(ctx, by, c.Identity)
	case messages.Revoke:
		return s.credentials.revoke(ctx, by, c.Identity)
	case messages.Holders:
		return s.credentials.holders()
	case messages.Authority:
		return s.credentials.authority()
	}
	who := func(*state.Views) flow.Caller { return flow.Operator(by) }
	if slices.Contains(memberVerbs, c.Verb) {
		return s.fromPerson(ctx, who, c)
	}
	return s.carryOut(ctx, who, c, func(m *state.Machine) error { return m.Admin.Do(by, c) })
}

var memberVerbs = []messages.Verb{
	messages.Cancel, messages.Discard, messages.Approve, messages.Reject, messages.Rework, messages.Pick,
	messages.CheckAgain, messages.Publish, messages.Read,
}

func (s *commands) fromMember(ctx context.Context, by string, c *messages.Command) (messages.Effect, error) {
	refuse := messages.ErrRefused.Errorf
	switch {
	case !slices.Contains(memberVerbs, c.Verb):
		const advice = "use a URL from `muster creds operator NAME`"
		return messages.Effect{}, refuse("only an operator may do that (%.40s); %s", c.Verb, advice)
	case c.Own != "", c.Keep:
		return messages.Effect{}, refuse("only an operator may bring a worker, or accept a changed clone")
	}
	return s.fromPerson(ctx, func(v *state.Views) flow.Caller { return v.Member(by) }, c)
}

func (s *commands) fromPerson(ctx context.Context, who caller, c *messages.Command) (messages.Effect, error) {
	if c.Verb == messages.Read {
		return s.read(ctx, who, c)
	}
	return s.carryOut(ctx, who, c, func(m *state.Machine) error { return m.Commands.Do(who(m.Views), c) })
}

// readPoll is how long the answer about a reading waits for its result. It is within a client's patience for one try.
const readPoll = 3 * time.Second

func (s *commands) read(ctx context.Context, who caller, c *messages.Command) (messages.Effect, error) {
	err := decide(ctx, s.loop, func(m *state.Machine) error { return m.Readings.Ask(who(m.Views), c.Read, c.Own) })
	if err != nil {
		return messages.Effect{}, err
	}
	var result *messages.ReadResult
	deadline := time.Now().Add(readPoll)
	err = s.loop.Await(ctx, func(m *state.Machine) bool {
		result = m.Readings.Result(c.Read)
		return result != nil || time.Now().After(deadline)
	})
	if err != nil {
		return messages.Effect{}, err
	}
	return messages.Effect{Read: result}, nil
}

// review carries out a decision that a bridge passes on, and tells it nothing of another source's task.
func (s *commands) review(ctx context.Context, source string, r *messages.Review) (messages.Effect, error) {
	who := func(v *state.Views) flow.Caller { return v.Reviewer(source, r) }
	if task, err := s.tasks.show(ctx, who, r.Task); err != nil {
		return messages.Effect{}, err
	} else if task.Source != source {
		return messages.Effect{}, state.NoTask(r.Task)
	}
	c := &messages.Command{Verb: r.Action, Task: r.Task, Tree: r.Tree}
	return s.carryOut(ctx, who, c, func(m *state.Machine) error { return m.Commands.Review(source, r) })
}

func (s *commands) base(ctx context.Context, worker string, q *messages.BaseQuery) (messages.BaseAnswer, error) {
	var answer messages.BaseAnswer
	err := decide(ctx, s.loop, func(m *state.Machine) (refusal error) {
		answer, refusal = m.Leases.Base(worker, q)
		return refusal
	})
	if err != nil {
		return messages.BaseAnswer{}, err
	}
	return answer, nil
}

func (s *commands) fromWorker(ctx context.Context, worker string, c *messages.Command) (messages.Effect, error) {
	if c.Verb != messages.Delegate {
		return messages.Effect{}, messages.ErrRefused.Errorf("a worker may not %.40s", c.Verb)
	}
	who := func(*state.Views) flow.Caller { return flow.Caller{Name: worker, Tier: messages.Ambient} }
	return s.carryOut(ctx, who, c, func(m *state.Machine) error { return m.Admin.DelegateHeld(worker, c) })
}

// carryOut answers with the command's task, once the decision is stored.
func (s *commands) carryOut(
	ctx context.Context, who caller, c *messages.Command, decision func(*state.Machine) error,
) (messages.Effect, error) {
	refusal := decide(ctx, s.loop, decision)
	if c.Task == "" || refusal != nil && !errors.Is(refusal, messages.ErrNotFound) {
		return messages.Effect{}, refusal
	}
	task, err := s.tasks.show(ctx, who, c.Task)
	if err == nil && refusal != nil { // it is in the archive
		err = state.CommandOnFinal(c, task)
	}
	return messages.Effect{Task: task}, err
}
