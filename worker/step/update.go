package step

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/link"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/publish"
	"github.com/muster/muster/worker/rest"
	"github.com/muster/muster/worker/transcript"
)

// maxName bounds the names and paths in an update, so that one always fits a message.
const maxName = 512

// ran returns the update that ends the agent's part of a run.
func ran(id messages.StepID, r agent.Result) messages.Update {
	if r.Outcome != messages.OutcomeOK {
		r.Question = ""
	}
	return messages.Update{
		StepID: id, Kind: messages.StepRun, Phase: messages.Finished,
		Reason: messages.Head(r.Reason, messages.MaxReason),
		Result: &messages.Result{
			Outcome:   r.Outcome,
			CostUSD:   r.CostUSD,
			Question:  messages.Head(r.Question, messages.MaxQuestion),
			Answer:    messages.Head(r.Answer, messages.MaxAnswer),
			Session:   messages.Head(r.Session, maxName),
			Heard:     r.Heard,
			Delegate:  messages.Head(r.Delegate, maxName),
			Changelog: messages.Head(r.Changelog, messages.MaxChangelog),

			CommitMessage: publish.CleanMessage(r.CommitMessage),
		},
	}
}

// ended returns the last update of a step that has ended with err, which may be nil.
func (s step) ended(ctx context.Context, err error) messages.Update {
	result := &messages.Result{Outcome: messages.OutcomeOK, Seconds: time.Since(s.began).Seconds()}
	u := messages.Update{StepID: s.StepID, Kind: s.Kind, Phase: messages.Finished, Result: result}
	if err == nil {
		return u
	}
	cause := context.Cause(ctx)
	switch {
	case errors.Is(cause, link.ErrStopped):
		result.Outcome, err = messages.OutcomeCancelled, cause
	case fault.Of(cause) != "":
		result.Outcome, result.Fault, err = messages.OutcomeFailed, fault.Of(cause), cause
	case cause != nil:
		result.Outcome, err = messages.OutcomeInterrupted, link.ErrInterrupted
	default:
		result.Outcome, result.Fault = messages.OutcomeFailed, fault.Of(err)
	}
	// Before the cut, which could leave half of a secret.
	u.Reason = messages.Head(s.secrets().Hide(err.Error()), messages.MaxReason)
	return u
}

// blameDisk makes a fault of a failure that a lack of room may have caused. The
// task itself may be what fills the disk, so the fault is not a sure one.
func (s step) blameDisk(u *messages.Update) {
	if why := s.worker.Disk.Short(); why != "" && u.Result.Fault == "" && !s.worker.Own {
		u.Result.Fault = messages.FaultUnsure
		u.Reason = messages.Head(joinReasons(why, u.Reason), messages.MaxReason)
	}
}

func joinReasons(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// restFor rests for the step's project if err, which kept the step from getting
// at it, is a fault that its other steps would meet here too.
func (s step) restFor(ctx context.Context, err error) {
	kind, p := fault.Of(err), s.Plan.Project
	if kind == "" || p == nil || s.worker.Own || ctx.Err() != nil {
		return
	}
	trouble := rest.Trouble{Why: s.secrets().Hide(err.Error()), Fault: kind}
	if git.TroubleOf(err) == git.RemoteAway {
		trouble.Probe = func(ctx context.Context) error {
			_, err := git.ListBranches(ctx, p.Repo, s.worker.Env)
			return err
		}
	}
	if s.worker.Projects.Begin(s.lease.Life(), p, trouble) {
		s.logger.Warn().Str("project", p.Name).Str("reason", trouble.Why).Msg("resting for a project")
	}
}

// secrets returns those that the worker knows without the step's agent.
func (s step) secrets() mask.Secrets { return s.worker.Host.Secrets(s.Plan.Project) }

// post reports on the step, without its secrets or those that its log, which may be nil, has learned.
func (s step) post(log *transcript.Log, updates ...messages.Update) {
	secrets := s.secrets()
	if log != nil {
		secrets = slices.Concat(secrets, log.Secrets())
	}
	for i := range updates {
		hide(secrets, &updates[i])
	}
	s.lease.Post(updates...)
}

func hide(secrets mask.Secrets, u *messages.Update) {
	secrets.HideIn(&u.Reason)
	if r := u.Result; r != nil {
		secrets.HideIn(&r.Question, &r.Answer, &r.Changelog, &r.CommitMessage, &r.Session, &r.Delegate, &r.FailedSetup)
		r.Flags = hideInFlags(secrets, r.Flags)
		for i := range r.Findings {
			secrets.HideIn(&r.Findings[i].Path, &r.Findings[i].Text)
		}
	}
	if c := u.Check; c != nil {
		secrets.HideIn(&c.Command, &c.Output, &c.ChecksChanged, &c.SetupFailure)
	}
	if c := u.Check; c != nil && c.Tests != nil {
		c.Tests = hideInTests(secrets, c.Tests)
	}
	if r := u.Reading; r != nil {
		secrets.HideIn(&r.Comments)
		for i := range r.Failing {
			secrets.HideIn(&r.Failing[i].Log)
		}
	}
}

func hideInFlags(secrets mask.Secrets, flags []messages.Flag) []messages.Flag {
	flags = slices.Clone(flags)
	for i := range flags {
		secrets.HideIn(&flags[i].Detail)
	}
	return flags
}

func hideInTests(secrets mask.Secrets, tests *messages.Tests) *messages.Tests {
	t := tests.Bounded() // a copy
	for _, names := range [][]string{t.Fixed, t.Broken, t.Failing, t.Added, t.Gone, t.Flaky} {
		for i := range names {
			secrets.HideIn(&names[i])
		}
	}
	for i := range t.Failures {
		secrets.HideIn(&t.Failures[i].Name, &t.Failures[i].Where, &t.Failures[i].Output)
	}
	secrets.HideIn(&t.Trouble, &t.NothingRan, &t.Unread)
	return t
}
