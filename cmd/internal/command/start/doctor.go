package start

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker"
	"github.com/muster/muster/worker/runner"
)

// A finding is the result of one of doctor's checks.
type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"` // for a failure, with its fix
}

func found(check, detail string, err error) finding {
	if err != nil {
		return finding{check, false, err.Error()}
	}
	return finding{check, true, detail}
}

type doctorOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	workers *host.Workers

	configFile string
}

// Doctor returns `muster doctor`.
func Doctor(streams *cli.Streams, fleet *connect.Fleet, workers *host.Workers) *cobra.Command {
	o := &doctorOptions{Streams: streams, fleet: fleet, workers: workers}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, the projects and the fleet, and say how to fix what fails",
		Long: `Check git, the sandbox, the configuration, the agents and their prices, access to each project,
the disk, the server, the lead and the workers. Each failure comes with its fix, and the exit
code is then 1.`,
		Example: "  muster doctor",
		Args:    cli.Arguments(),
		RunE:    o.run,
	}
	cli.ConfigFlag(cmd, &o.configFile)
	o.fleet.Flags(cmd)
	o.workers.SandboxFlag(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *doctorOptions) run(cmd *cobra.Command, _ []string) error {
	done := o.Err.Busy("Checking")
	settings, configuration := examineConfig(o.configFile)
	findings := []finding{examineGit(cmd.Context()), o.examineSandbox(), configuration}
	findings = slices.Concat(findings, examineAgents(settings), []finding{examinePrices(settings)},
		examineProjects(cmd.Context(), settings), []finding{o.examineDisk()}, o.examineFleet(cmd.Context()))
	done()
	o.Print(findings, func() {
		for _, f := range findings {
			if f.OK {
				o.Out.Printf("%-4s  %-7s  %s\n", display.Green.Of("ok"), f.Check, f.Detail)
			} else {
				o.Out.Printf("%-4s  %s\n", display.Red.Of("FAIL"), f.Check)
				o.Out.Block("      ", f.Detail)
			}
		}
	})
	if slices.ContainsFunc(findings, func(f finding) bool { return !f.OK }) {
		return cli.ErrFailed
	}
	return nil
}

func examineGit(ctx context.Context) finding {
	path, err := runner.LookPath("git", os.Environ())
	if err != nil {
		return found("git", "", cli.WithAdvice(err, "Install git."))
	}
	version, err := git.CheckVersion(ctx)
	if err != nil {
		err = cli.WithAdvice(err, "Install git 2.38 or later.")
	}
	return found("git", path+", "+version, err)
}

func examineConfig(flag string) (*policy.Settings, finding) {
	cfg, err := cli.LoadConfig(flag)
	if err != nil {
		return policy.Defaults(), found("config", "", err)
	}
	if cfg.Path == "" {
		return cfg.Settings, found("config", "no muster.yaml here, so the defaults hold", nil)
	}
	return cfg.Settings, found("config", cfg.Path, nil)
}

func (o *doctorOptions) examineSandbox() finding {
	kernel, err := o.workers.ChooseSandbox(new(worker.Options))
	return found("sandbox", kernel.String(), err)
}

// examineProjects tries to read each project's branch, as a worker on this machine would.
func examineProjects(ctx context.Context, settings *policy.Settings) []finding {
	findings := make([]finding, len(settings.Projects))
	var asking errgroup.Group
	asking.SetLimit(8) // sshd turns away more than ten that log in at once
	for i, name := range slices.Sorted(maps.Keys(settings.Projects)) {
		asking.Go(func() error {
			findings[i] = examineProject(ctx, settings.Projects[name].Project)
			return nil
		})
	}
	_ = asking.Wait() // the findings hold the errors
	return findings
}

func examineProject(ctx context.Context, p messages.Project) finding {
	branches, err := git.ListBranches(ctx, p.Repo, os.Environ())
	branch := cmp.Or(p.Branch, branches.Default)
	switch {
	case err != nil:
		err = cli.WithAdvice(fmt.Errorf("%s: %w", p.Name, err), "Check its repo in muster.yaml. "+
			"A worker cannot ask for a password: give it an ssh key or a credential helper.")
	case branch == "":
		err = fmt.Errorf("%s: its repository names no default branch; "+
			"push one, or set the project's branch in muster.yaml", p.Name)
	case branches.Heads[branch] == "":
		err = fmt.Errorf("%s: its repository has no branch %q; push it, or correct the project's branch in muster.yaml",
			p.Name, branch)
	}
	return found("project",
		fmt.Sprintf("%s can be read, with %s at %.10s", p.Name, branch, branches.Heads[branch]), err)
}

func (o *doctorOptions) examineDisk() finding {
	dir, err := o.fleet.Dir()
	if err != nil {
		return found("disk", "", err)
	}
	if why := worker.DiskShortage(dir.Path()); why != "" {
		const advice = "A worker takes no work until it has room. Free some, or choose another disk with --data."
		return finding{"disk", false, why + "\n" + advice}
	}
	return found("disk", dir.Path()+" has room", nil)
}
