package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker/runner"
)

// execAgent is the name of the agent that --exec makes.
const execAgent = "exec"

type runFlags struct {
	repo, agent, model, preset, exec, verify, config string
	timeout                                          time.Duration
	network                                          []string
}

func (f *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.repo, "repo", "", "the repository's `PATH` or URL (default: the one around this folder)")
	flags.StringVar(&f.agent, "agent", "",
		"the agent's `NAME` (default: the first of "+strings.Join(messages.BuiltinAgents, ", ")+" on PATH)")
	flags.StringVar(&f.model, "model", "", "the model's `NAME` (default: the agent's own choice)")
	flags.StringVar(&f.preset, "preset", "", "a preset's `NAME` from the configuration")
	flags.StringVar(&f.exec, "exec", "", "run a `SHELL` command as the agent, with the text on its standard input")
	flags.StringVar(&f.verify, "verify", "",
		"check the change with a `SHELL` command, or none (default: the project's, else detected)")
	usage := "stop the agent after `DURATION`, such as 10m (default: run_timeout, which is 30m)"
	flags.Func("timeout", usage, func(text string) (err error) {
		if f.timeout, err = time.ParseDuration(text); err != nil || f.timeout <= 0 {
			return errors.New("write a duration above zero, such as 90s or 10m")
		}
		return nil
	})
	flags.StringSliceVar(&f.network, "network", nil,
		"also allow these `HOSTS`, such as api.example.com,localhost:5432, or open for all")
	cli.ConfigFlag(cmd, &f.config)
	for _, other := range []string{"agent", "model", "preset"} {
		cmd.MarkFlagsMutuallyExclusive("exec", other)
	}
}

// ownSubmission settles all about the task of `muster run` but its worker.
func (o *runOptions) ownSubmission(ctx context.Context, argument string) (*messages.Submission, error) {
	f := &o.flags
	text, err := o.TaskText(argument)
	if err != nil {
		return nil, err
	}
	s := &messages.Submission{Text: text, Agent: f.agent, Model: f.model, Preset: f.preset}
	if err := s.Check(); err != nil {
		return nil, cli.Usage(cli.WithAdvice(err, "See `muster run --help`."))
	}
	if err := messages.Network(f.network).Validate(); err != nil {
		return nil, cli.Usagef("--network: %w", err)
	}
	cfg, err := cli.LoadConfig(f.config)
	if err != nil {
		return nil, err
	}
	project, configured, err := o.ownProject(ctx, cfg.Settings, f.repo)
	if err != nil {
		return nil, err
	}
	s.Project = cmp.Or(configured, messages.NoProject)
	// Whatever the fleet does with this project, the user's checked-out branch is theirs to move.
	project.Verify, project.Publish = cmp.Or(f.verify, project.Verify), messages.PublishBranch
	project.Network = slices.Concat(project.Network, f.network)
	if s.Own, err = f.plans(cfg.Settings, *s); err != nil {
		return nil, cli.Usage(err)
	}
	for _, plan := range []*messages.Plan{&s.Own.Plan, s.Own.Escalate} {
		if plan != nil {
			plan.Project = project
			plan.Limits.RunTimeout = cmp.Or(messages.Duration(f.timeout), plan.Limits.RunTimeout)
		}
	}
	return s, nil
}

// plans chooses the agent, and the one to escalate to.
func (f *runFlags) plans(settings *policy.Settings, s messages.Submission) (*messages.OwnRun, error) {
	if f.exec != "" {
		agent := messages.Agent{
			Name: execAgent, Kind: messages.KindCommand, Command: []string{"sh", "-c", f.exec}, Unreserved: true,
		}
		return &messages.OwnRun{Plan: messages.Plan{Agent: agent, Limits: settings.Limits.Limits}}, nil
	}
	if _, ok := settings.Presets[s.Preset]; !ok && s.Preset != "" {
		return nil, policy.Unknown("preset", s.Preset, slices.Sorted(maps.Keys(settings.Presets)))
	}
	choice := settings.Choose(messages.SourceCLI, &s)
	plan, err := planHere(settings, choice)
	if err != nil {
		return nil, err
	}
	own := &messages.OwnRun{Plan: *plan}
	choice.Agent = plan.Agent.Name
	if stronger, ok := settings.Escalation(choice); ok {
		if own.Escalate, err = planHere(settings, stronger); err != nil {
			return nil, fmt.Errorf("preset %s escalates to %s: %w", choice.Preset, stronger.Preset, err)
		}
	}
	return own, nil
}

// planHere makes the plan of a choice, whose agent must be on this machine.
func planHere(settings *policy.Settings, choice messages.Choice) (*messages.Plan, error) {
	here := agentsHere(settings)
	choice.Agent = cmp.Or(choice.Agent, policy.FirstBuiltin(here))
	if choice.Agent == "" {
		return nil, cli.WithAdvice(errors.New("no coding agent is on PATH"), noAgentAdvice)
	}
	plan, err := settings.Plan(choice)
	// A relative path is a program in the repository, which only the worker can find.
	if err == nil && !slices.Contains(here, choice.Agent) && !inRepository(plan.Agent.Program()) {
		err = errors.New("agent " + choice.Agent + " needs " + plan.Agent.Program() + ", which is not on PATH; " +
			"install it, or choose another with --agent")
	}
	return plan, err
}

var noAgentAdvice = "Install one of " + strings.Join(messages.BuiltinAgents, ", ") +
	", name a configured one with --agent, or give any command with --exec."

func inRepository(program string) bool {
	return strings.Contains(program, "/") && !filepath.IsAbs(program)
}

// agentsHere returns the agents whose programs this machine has.
func agentsHere(settings *policy.Settings) []string {
	found := map[string]bool{}
	for _, program := range settings.Programs() {
		_, err := runner.LookPath(program, os.Environ())
		found[program] = err == nil
	}
	return settings.AgentsOf(found)
}
