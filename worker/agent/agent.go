// Package agent runs one coding agent on one prompt and says how it went.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/runner"
)

// A Job is one run of an agent.
type Job struct {
	Agent  messages.Agent
	Model  string   // empty: the agent's own choice
	Args   []string // the preset's further arguments
	Prompt string
	Brief  Brief // only a built-in agent gets it
	// Session, if set, is the agent's own from an earlier run with this Dir and
	// Home. It is resumed with ResumePrompt. If that fails, a fresh one gets Prompt.
	Session, ResumePrompt string

	Dir  string // the worktree
	Home string // the slot's lasting private folder, for the agent's settings and sessions
	Out  string // $MUSTER_OUT, which exists and is empty

	Env       []string // the run's environment, already allow-listed, with HOME (which is Home), TMPDIR and MUSTER_*
	WorkerEnv []string // where credentials, base URLs and logins are found

	Timeout     time.Duration             // zero: none
	IdleTimeout time.Duration             // how long a built-in agent may show no sign of life; zero: any time
	Budget      float64                   // in USD; zero: none
	Prices      map[string]messages.Price // as in a Plan
	Log         io.Writer                 // gets the agent's steps as they happen, one write at a time

	Bounds runner.Bounds      // the run's; the agent also gets its own program and login
	Learn  func(mask.Secrets) // if set, is told a built-in agent's keys, tokens and login before it starts
}

// A Result says how a job went.
type Result struct {
	Outcome       messages.Outcome
	Reason        string    // why the outcome is not OK
	Answer        string    // what to tell the person who asked
	CostUSD       *float64  // nil when unknown
	Session       string    // the agent's own name for the conversation
	Heard         bool      // the model has answered, so the session holds the prompt
	Delegate      string    // the worker that the agent wants the task to go to
	Changelog     string    // the entries that the agent drafted
	CommitMessage string    // that it drafted
	RetryAt       time.Time // when the model service says that its limit resets; zero if it does not

	Question      string    // what the agent asks a person, whatever the outcome
	Findings      []Finding // nil if the agent left no findings.json, or one that cannot be used
	FindingsError string    // why that file cannot be used
}

// Instant reports whether the agent needs no process and no folder, and never
// waits. A Job for it needs only Agent and Prompt, and [Run] returns at once.
func Instant(a messages.Agent) bool { return kindOf(a).instant() }

// Run runs the job. When it returns, nothing that the agent started is alive.
// If ctx ends first, the outcome is cancelled, with the session and the cost so far.
func Run(ctx context.Context, job Job) Result {
	r, err := kindOf(job.Agent).run(ctx, job)
	if err != nil {
		r = Result{Outcome: messages.OutcomeNotStarted, Reason: err.Error(), CostUSD: new(0.0)}
	}
	if ctx.Err() != nil {
		r.Outcome, r.Reason = messages.OutcomeCancelled, "the run was cancelled"
	}
	job.Bounds.Secrets.HideIn(&r.Answer, &r.Reason, &r.Question, &r.FindingsError) // before a cut can leave half of one
	r.Answer, r.Reason = clip(r.Answer, messages.MaxAnswer), clip(r.Reason, messages.MaxReason)
	r.Question, r.Findings = clip(r.Question, maxQuestion), job.boundFindings(r.Findings)
	return r
}

// command returns what every kind of agent is started with. The variables that
// the configuration names come last, so that they win.
func (j Job) command(args, env []string) runner.Command {
	j.Bounds.Wall = j.wall()
	configured := slices.Concat([]string{j.Agent.Program()}, j.Agent.Command[min(1, len(j.Agent.Command)):], j.Args)
	return runner.Command{
		Args: args, Dir: j.Dir, Timeout: j.Timeout, Stdin: strings.NewReader(j.Prompt),
		Env: slices.Concat(j.Env, env, runner.Pick(j.WorkerEnv, j.Agent.Env...)),
		// Not args, in which a task's text could name a file.
		Bounds: j.Bounds.Running(j.Env, configured...),
	}
}

// stopped describes a process that did not succeed, with its last words.
func (j Job) stopped(exit runner.Exit, words string) (messages.Outcome, string) {
	name := cmp.Or(j.Agent.Name, j.Agent.Kind)
	if exit.TimedOut {
		return messages.OutcomeTimeout, fmt.Sprintf("%s timed out after %s", name, j.Timeout)
	}
	reason := name + " " + exit.String()
	if words = strings.TrimSpace(words); words != "" {
		reason += ": " + words
	}
	return messages.OutcomeFailed, reason
}

// clip returns valid UTF-8 of at most limit bytes.
func clip(s string, limit int) string {
	if s = strings.ToValidUTF8(s, "\uFFFD"); len(s) <= limit {
		return s
	}
	return messages.Head(s, limit-len("…"))
}
