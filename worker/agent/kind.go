package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/muster/muster/messages"
)

// A kind runs the agents of one [messages.Agent.Kind].
type kind interface {
	// instant reports whether run needs no process and no folder, and never waits.
	instant() bool
	// run returns an error only if the agent did not start.
	run(ctx context.Context, j Job) (Result, error)
}

var kinds = map[string]kind{
	"claude":             builtin{claude{}},
	"codex":              builtin{codex{}},
	"gemini":             builtin{gemini{}},
	"opencode":           builtin{opencode{}},
	messages.KindCommand: ownCommand{},
	messages.KindEcho:    echo{},
}

func kindOf(a messages.Agent) kind { return cmp.Or[kind](kinds[a.Kind], unknown{}) }

// echo answers with the prompt.
type echo struct{}

func (echo) instant() bool { return true }

func (echo) run(_ context.Context, j Job) (Result, error) {
	return Result{Outcome: messages.OutcomeOK, Answer: j.Prompt, CostUSD: new(0.0)}, nil
}

// builtin is an agent that muster knows by name.
type builtin struct{ adapter }

func (builtin) instant() bool { return false }

func (b builtin) run(ctx context.Context, j Job) (Result, error) {
	return runProgram(j, func(j Job, _ outDir) (Result, error) { return j.runBuiltin(ctx, b.adapter) })
}

// ownCommand is any program that the configuration names.
type ownCommand struct{}

func (ownCommand) instant() bool { return false }

func (ownCommand) run(ctx context.Context, j Job) (Result, error) {
	return runProgram(j, func(j Job, out outDir) (Result, error) {
		r, err := j.runCommand(ctx)
		r.CostUSD = out.cost()
		return r, err
	})
}

// unknown stands for a kind that only a newer worker has.
type unknown struct{}

func (unknown) instant() bool { return true }

func (unknown) run(_ context.Context, j Job) (Result, error) {
	return Result{}, fmt.Errorf("this worker knows no agent of kind %q", j.Agent.Kind)
}

// runProgram calls run, and adds what the program left in $MUSTER_OUT to its result.
func runProgram(j Job, run func(Job, outDir) (Result, error)) (Result, error) {
	if strings.HasPrefix(j.Model, "-") {
		return Result{}, fmt.Errorf("%q is not a model's name: it starts with a dash", j.Model)
	}
	j.Log = cmp.Or(j.Log, io.Discard)
	out, err := openOutDir(j.Out, j.Log)
	if err != nil {
		return Result{}, err
	}
	defer out.close()
	r, err := run(j, out)
	r.Answer, r.Delegate, r.Changelog = cmp.Or(out.answer(), r.Answer), out.delegate(), out.draft("changelog.md", messages.MaxChangelog)
	r.CommitMessage = out.draft("message", messages.MaxCommitMessage)
	r.Question = out.question()
	r.Findings, r.FindingsError = out.findings()
	return r, err
}
