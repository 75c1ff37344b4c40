package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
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
	default:
		return s.fromPerson(ctx, by, c)
	}
}

var memberVerbs = []messages.Verb{
	messages.Cancel, messages.Discard, messages.Approve, messages.Reject, messages.Rework, messages.Publish,
	messages.RunJob,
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
	return s.fromPerson(ctx, by, c)
}

// jobPoll is how long the answer about a job waits for its result. It is within a client's patience for one try.
const jobPoll = 3 * time.Second

func (s *commands) fromPerson(ctx context.Context, by string, c *messages.Command) (messages.Effect, error) {
	effect, err := s.carryOut(ctx, c, func(m *state.Machine) error { return m.Command(by, c) })
	if err != nil || c.Verb != messages.RunJob {
		return effect, err
	}
	var result *messages.JobResult
	deadline := time.Now().Add(jobPoll)
	err = s.loop.Await(ctx, func(m *state.Machine) bool {
		result = m.JobResult(c.Job)
		return result != nil || time.Now().After(deadline)
	})
	if err != nil {
		return effect, err
	}
	return messages.Effect{Job: result}, nil
}

// review carries out a decision that a bridge passes on, and tells it nothing of another source's task.
func (s *commands) review(ctx context.Context, source string, r *messages.Review) (messages.Effect, error) {
	c := &messages.Command{Verb: r.Action, Task: r.Task, Tree: r.Tree}
	if task, err := s.tasks.show(ctx, r.Task); err != nil {
		return messages.Effect{}, err
	} else if task.Source != source {
		return messages.Effect{}, state.NoTask(r.Task)
	}
	return s.carryOut(ctx, c, func(m *state.Machine) error { return m.Review(source, r) })
}

func (s *commands) base(ctx context.Context, worker string, q *messages.BaseQuery) (messages.BaseAnswer, error) {
	var answer messages.BaseAnswer
	err := decide(ctx, s.loop, func(m *state.Machine) (refusal error) {
		answer, refusal = m.Base(worker, q)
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
	return s.carryOut(ctx, c, func(m *state.Machine) error { return m.DelegateHeld(worker, c) })
}

// carryOut answers with the command's task, once the decision is stored.
func (s *commands) carryOut(
	ctx context.Context, c *messages.Command, decision func(*state.Machine) error,
) (messages.Effect, error) {
	refusal := decide(ctx, s.loop, decision)
	if c.Task == "" || refusal != nil && !errors.Is(refusal, messages.ErrNotFound) {
		return messages.Effect{}, refusal
	}
	task, err := s.tasks.show(ctx, c.Task)
	if err == nil && refusal != nil { // it is in the archive
		err = state.CommandOnFinal(c, task)
	}
	return messages.Effect{Task: task}, err
}
