package start

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/own"
	"github.com/muster/muster/messages"
)

// execAgent is the name of the agent that --exec makes.
const execAgent = "exec"

type runFlags struct {
	candidates  []string
	attachments cli.Attachments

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
	cli.CandidatesFlag(cmd, &f.candidates)
	f.attachments.Flag(cmd)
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
	for _, other := range []string{"agent", "model", "exec"} {
		cmd.MarkFlagsMutuallyExclusive("candidates", other)
	}
}

// ownSubmission settles all about the task of `muster run` but its worker.
func (o *runOptions) ownSubmission(ctx context.Context, argument string) (*messages.Submission, error) {
	f := &o.flags
	text, err := o.TaskText(argument)
	if err != nil {
		return nil, err
	}
	s := &messages.Submission{Text: text, Agent: f.agent, Model: f.model, Preset: f.preset, Candidates: f.candidates}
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
	checkout, err := own.Inspect(ctx, f.repo)
	if err != nil {
		return nil, err
	}
	if checkout.Dirty {
		o.Err.Printf("%s You have uncommitted changes, which the agent will not see: it starts from commit %.10s.\n",
			display.Yellow.Of("Note:"), checkout.Commit)
	}
	flags := &messages.RunFlags{Verify: f.verify, Network: f.network, Timeout: messages.Duration(f.timeout)}
	if flags.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if f.config != "" {
		flags.Config = cfg.Path
	}
	project, configured := own.Project(cfg.Settings, checkout, flags)
	s.Project = cmp.Or(configured, messages.NoProject)
	if s.Own, err = newPlanner(cfg.Settings, o.Err).plan(s, f.exec); err != nil {
		return nil, cli.Usage(err)
	}
	s.Own.Flags, s.Own.Plan.Project, s.Own.Plan.Limits = flags, project, own.Limits(cfg.Settings, flags)
	return s, nil
}
