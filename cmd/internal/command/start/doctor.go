package start

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/git"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker"
	"github.com/muster/muster/worker/runner"
)

// A finding is the result of one of doctor's checks.
type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Warn   bool   `json:"warn,omitempty"` // something is amiss, but it need not matter
	Detail string `json:"detail"`         // for a failure, with its fix
}

// excused makes a failure a warning, and adds why it may not matter.
func (f finding) excused(why string) finding {
	if !f.OK {
		f.OK, f.Warn, f.Detail = true, true, strings.TrimSpace(f.Detail+"\n"+why)
	}
	return f
}

func found(check, detail string, err error) finding {
	if err != nil {
		return finding{Check: check, Detail: err.Error()}
	}
	return finding{Check: check, OK: true, Detail: detail}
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
		Long: `Check what a worker needs on this machine: git, the sandbox, the disk, the agents and their prices,
and for each project its repository, git's identity and the forge's token. Then check the server,
the lead and the workers. Each failure comes with its fix, and the exit code is then 1. A warning
leaves it 0.

With a member's URL, this checks only git and the fleet. With a worker's, it checks only this
machine and the server. Where a lead runs by itself, what only a worker needs gives a warning.`,
		Example: `  muster doctor
  muster doctor --url-file pool.url`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	cli.ConfigFlag(cmd, &o.configFile)
	o.fleet.Flags(cmd)
	o.workers.SandboxFlag(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *doctorOptions) run(cmd *cobra.Command, _ []string) error {
	done := o.Err.Busy("Checking")
	findings := o.examine(cmd.Context())
	done()
	o.Print(findings, func() {
		for _, f := range findings {
			o.printFinding(f)
		}
	})
	if slices.ContainsFunc(findings, func(f finding) bool { return !f.OK }) {
		return cli.ErrFailed
	}
	return nil
}

func (o *doctorOptions) printFinding(f finding) {
	label := display.Red.Of("FAIL")
	switch {
	case f.Warn:
		label = display.Yellow.Of("warn")
	case f.OK:
		label = display.Green.Of("ok")
	}
	if f.OK && !strings.Contains(f.Detail, "\n") {
		o.Out.Printf("%-4s  %-7s  %s\n", label, f.Check, f.Detail)
		return
	}
	o.Out.Printf("%-4s  %s\n", label, f.Check)
	o.Out.Block("      ", f.Detail)
}

// examine looks at what this machine needs for its part in the fleet.
func (o *doctorOptions) examine(ctx context.Context) []finding {
	settings, configuration := examineConfig(o.configFile)
	part, fleet := o.examineFleet(ctx, configuration.OK)
	machine := []finding{examineGit(ctx)}
	if part == asksOnly {
		return append([]finding{machine[0].excused("Only `checkout` and `amend` need it here.")}, fleet...)
	}
	machine = slices.Concat(machine, []finding{o.examineSandbox(), o.examineDisk()}, examineAgents(settings))
	if part == worksForALead { // which has the configuration
		return slices.Concat(machine, []finding{examineIdentity(ctx, anyRepository).excused("")}, fleet)
	}
	machine = append(machine, examineProjects(ctx, settings)...)
	if part == mayWork {
		for i, f := range machine {
			machine[i] = f.excused("That matters only if tasks run on this machine.")
		}
	}
	return slices.Concat(machine, []finding{configuration, examinePrices(settings)}, fleet)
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

func (o *doctorOptions) examineDisk() finding {
	dir, err := o.fleet.Dir()
	if err != nil {
		return found("disk", "", err)
	}
	if why := worker.DiskShortage(dir.Path()); why != "" {
		const advice = "A worker takes no work until it has room. Free some, or choose another disk with --data."
		return finding{Check: "disk", Detail: why + "\n" + advice}
	}
	return found("disk", dir.Path()+" has room", nil)
}
