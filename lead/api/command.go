package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/lead/upload"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// commands carries out the requests that change the state.
type commands struct {
	loop        Loop
	tasks       *tasks
	credentials *credentials
	signIns     SignIns
	uploads     *upload.Keeper
	blobs       *store.Blobs
}

func (s *commands) fromOperator(ctx context.Context, by string, c *messages.Command) (messages.Effect, error) {
	switch c.Verb {
	case messages.Issue:
		return s.credentials.issue(ctx, by, c.Identity)
	case messages.Revoke:
		return s.credentials.revoke(ctx, by, c.Identity)
	case messages.SignIn, messages.SignOut:
		return signing(s.signIns, messages.Identity{Role: messages.RoleOperator, Name: by}, c.Verb)
	case messages.Holders:
		return s.credentials.holders()
	case messages.Authority:
		return s.credentials.authority()
	}
	who := func(*state.Views) flow.Caller { return flow.Operator(by) }
	if slices.Contains(memberVerbs, c.Verb) {
		return s.fromPerson(ctx, messages.SourceCLI, who, c)
	}
	return s.carryOut(ctx, who, c, func(m *state.Machine) error { return m.Admin.Do(by, c) })
}

var memberVerbs = []messages.Verb{
	messages.Cancel, messages.Discard, messages.Approve, messages.Reject, messages.Rework, messages.Pick,
	messages.Amend, messages.CheckAgain, messages.Publish, messages.Read,
}

func (s *commands) fromMember(ctx context.Context, by string, c *messages.Command) (messages.Effect, error) {
	refuse := messages.ErrRefused.Errorf
	switch {
	case c.Verb == messages.SignIn, c.Verb == messages.SignOut:
		return signing(s.signIns, messages.Identity{Role: messages.RoleMember, Name: by}, c.Verb)
	case !slices.Contains(memberVerbs, c.Verb):
		const advice = "use a URL from `muster creds operator NAME`"
		return messages.Effect{}, refuse("only an operator may do that (%.40s); %s", c.Verb, advice)
	case c.Own != "", c.Keep:
		return messages.Effect{}, refuse("only an operator may bring a worker, or accept a changed clone")
	}
	return s.fromPerson(ctx, by, func(v *state.Views) flow.Caller { return v.Member(by) }, c)
}

func (s *commands) fromPerson(
	ctx context.Context, source string, who caller, c *messages.Command,
) (messages.Effect, error) {
	if c.Verb == messages.Read {
		return s.read(ctx, who, c)
	}
	if len(c.Tasks) > 0 || c.Batch != "" {
		return s.several(ctx, who, c)
	}
	return s.withUploads(ctx, source, who, c, func(m *state.Machine) error { return m.Commands.Do(who(m.Views), c) })
}

// withUploads is carryOut for a command that may name uploads of its source.
func (s *commands) withUploads(
	ctx context.Context, source string, who caller, c *messages.Command, decision func(*state.Machine) error,
) (messages.Effect, error) {
	claim, err := s.uploads.Claim(ctx, source, c.Attachments, c.Change)
	if err != nil {
		return messages.Effect{}, err
	}
	effect, err := s.carryOut(ctx, who, c, decision)
	claim.End(err == nil)
	return effect, err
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
	review := func(m *state.Machine) error { return m.Commands.Review(source, r) }
	return s.withUploads(ctx, source, who, state.CommandOf(r), review)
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
	archived := errors.Is(refusal, messages.ErrNotFound)
	replies := c.Verb == messages.Rework && (archived || errors.Is(refusal, messages.ErrRefused))
	switch {
	case c.Task == "", refusal != nil && !archived && !replies:
		return messages.Effect{}, refusal
	case refusal == nil:
		return s.effect(ctx, who, c.Task)
	}
	task, err := s.tasks.show(ctx, who, c.Task)
	switch {
	case err != nil:
		return messages.Effect{}, err
	case !task.State.Final():
		return messages.Effect{}, refusal
	case replies:
		return s.followUp(ctx, who, task, c)
	}
	fit(task)
	return messages.Effect{Task: task}, state.CommandOnFinal(c, task)
}

func (s *commands) effect(ctx context.Context, who caller, id string) (messages.Effect, error) {
	task, err := s.tasks.showFitted(ctx, who, id)
	return messages.Effect{Task: task}, err
}
