package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
	"github.com/muster/muster/worker/runner"
)

// An adapter drives one built-in agent.
type adapter interface {
	// access finds the person's credentials for the model, which may be empty.
	access(p person, model string) access
	// prepare sets the agent's arguments, variables, settings and login.
	prepare(l *launch)
	// resume returns the last arguments, for going on with a session.
	resume(session string) []string
	// read takes in one line of the agent's event stream.
	read(line []byte, s *stream)
	// signIn tells a person how to sign the agent in.
	signIn() string
}

func (j Job) runBuiltin(ctx context.Context, a adapter) (Result, error) {
	refreshed := a.access(j.WorkerEnv, j.Model).awaitRefresh(ctx)
	defer refreshed()
	l, err := newLaunch(j, a)
	if err != nil {
		return Result{}, fmt.Errorf("prepare %s: %w", j.Agent.Kind, err)
	}
	defer l.close()
	l.answered = refreshed
	s, err := l.resumeOrStart(ctx, a)
	l.settle()
	r := l.conclude(ctx, a, s)
	if _, missing := errors.AsType[*exec.Error](err); missing || errors.Is(err, exec.ErrNotFound) {
		reason := "the agent is not installed: " + err.Error()
		r, err = Result{Outcome: messages.OutcomeUnavailable, Reason: reason, CostUSD: new(0.0)}, nil
	}
	return r, err
}

// resumeOrStart resumes the job's session if it can, and else starts a fresh one.
func (l *launch) resumeOrStart(ctx context.Context, a adapter) (*stream, error) {
	if b, ok := l.resumable(); ok {
		began := time.Now()
		s := &stream{log: l.Log, model: l.Model, before: b.Total, resumed: true}
		s.result.Session = l.Session // it outlasts a stop that comes before the agent names it
		c := l.command(slices.Concat(l.args, a.resume(l.Session)), l.env)
		c.Stdin = strings.NewReader(l.ResumePrompt)
		err := l.follow(ctx, a, s, c)
		// What stopped it before it did anything may be the session's fault,
		// unless the model service is to blame.
		stuck := s.result.Outcome == messages.OutcomeFailed || s.idled
		if err != nil || ctx.Err() != nil || s.worked || !stuck || l.status().Refused() != nil {
			return s, err
		}
		s.print("muster: the session cannot be resumed, so a fresh one starts: " + s.result.Reason)
		if l.Timeout > 0 {
			l.Timeout = max(time.Millisecond, (l.Timeout - time.Since(began)).Round(time.Millisecond))
		}
	}
	s := &stream{log: l.Log, model: l.Model, before: new(proxy.Usage)}
	return s, l.follow(ctx, a, s, l.command(l.args, l.env))
}

// follow runs the agent and reads its events into s, until it exits or the
// watch stops it.
func (l *launch) follow(ctx context.Context, a adapter, s *stream, c runner.Command) error {
	watched, stop := context.WithCancel(ctx)
	w := &watch{budget: l.Budget, idle: l.IdleTimeout, stream: s, lastSign: time.Now()}
	verdict := make(chan *proxy.Refusal)
	go func() {
		refusal := w.guard(watched, l.status)
		stop()
		verdict <- refusal
	}()

	stdout := &lines{each: func(line []byte) {
		if w.take(a, line); s.worked {
			l.answered()
		}
	}}
	// Agents chatter on stderr, so it is shown only after a failure.
	stderr := runner.NewTail(lastWords)
	c.Stdout, c.Stderr, c.StopSignal = stdout, stderr, l.stop
	exit, err := runner.Run(watched, c)
	stop()
	refusal := <-verdict
	if err != nil {
		return err
	}
	stdout.flush()

	if s.result = l.judge(s, exit, stderr.String()); s.result.Outcome != messages.OutcomeOK {
		if ctx.Err() == nil {
			s.print(stderr.String())
		}
		s.idled = refusal != nil && refusal.Outcome == messages.OutcomeUnavailable
		s.refuse(refusal)
	}
	return nil
}

// conclude adds what the proxy saw to the agent's own result.
func (l *launch) conclude(ctx context.Context, a adapter, s *stream) Result {
	calls := l.status()
	if s.result.Outcome != messages.OutcomeOK {
		s.refuse(calls.Refused())
	}
	r := s.result
	r.Heard = s.heard()
	switch r.Outcome {
	case messages.OutcomeRateLimited, messages.OutcomeUnavailable:
		r.RetryAt = cmp.Or(r.RetryAt, calls.RetryAt)
	case messages.OutcomeLoggedOut:
		r.Reason = fmt.Sprintf("%s (on the worker, %s)", clip(r.Reason, lastWords), a.signIn())
		fallthrough
	default:
		r.RetryAt = time.Time{}
	}
	if ctx.Err() != nil {
		r.Outcome = messages.OutcomeCancelled
	}
	r.CostUSD = l.cost(s, r.Outcome)
	l.explainCost(s)
	l.saveSession(s)
	return r
}

// judge decides how a run went. An exit code alone proves nothing: agents exit
// with 0 after an interrupt.
func (j Job) judge(s *stream, exit runner.Exit, stderr string) Result {
	r := s.result
	r.Answer = strings.TrimSpace(string(s.answer))
	switch succeeded := r.Outcome == messages.OutcomeOK; {
	case succeeded && (exit.Code == 0 || exit.Stopped || exit.TimedOut):
		if outcome, ok := refusal(r.Answer); ok {
			r.Outcome, r.Reason = outcome, r.Answer
		}
	case succeeded || exit.TimedOut:
		r.Outcome, r.Reason = j.stopped(exit, stderr)
	case !s.over():
		_, r.Reason = j.stopped(exit, stderr)
		r.Outcome, r.Reason = classify(0, stderr), "no result: "+r.Reason
	}
	return r
}
