package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/worker"
	"github.com/muster/muster/worker/sandbox"
)

// SandboxFlag adds --sandbox to a command that may bring a worker.
func (w *Workers) SandboxFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&w.sandbox, "sandbox", "",
		"confine commands in this `MODE`: on; files, which leaves the network open; or off, which gives "+
			"agents and checks all of your access (default: $MUSTER_SANDBOX, else on)")
	return cmd
}

// NeedsSandbox adds --sandbox to a command that always runs a worker, and has
// it refuse before it starts or stores anything.
func (w *Workers) NeedsSandbox(cmd *cobra.Command) {
	w.SandboxFlag(cmd).PreRunE = func(*cobra.Command, []string) error {
		_, err := w.ChooseSandbox(new(worker.Options))
		return err
	}
}

// ChooseSandbox gives a worker this process's environment and --sandbox. It
// returns what is then in force, or why no worker may start.
func (w *Workers) ChooseSandbox(o *worker.Options) (sandbox.Kernel, error) {
	setting := cmp.Or(w.sandbox, os.Getenv("MUSTER_SANDBOX"), "on")
	o.Env, o.Unconfined, o.FilesOnly = os.Environ(), setting == "off", setting == "files"
	if setting != "on" && !o.Unconfined && !o.FilesOnly {
		return sandbox.Kernel{}, cli.Usagef("--sandbox and MUSTER_SANDBOX take on, files or off, not %.40q", setting)
	}
	tried := *o
	if tried.Dir == "" { // it is the disk that counts
		var err error
		if tried.Dir, err = w.fleet.DataPath(); err != nil {
			return sandbox.Kernel{}, err
		}
		// Else the trial fails there, and blames the host.
		if err := datadir.CheckOwner(tried.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return sandbox.Kernel{}, cli.Usage(err)
		}
	}
	kernel, err := tried.Sandbox()
	if err != nil {
		return kernel, cli.Usage(err)
	}
	return kernel, nil
}

// Contain readies a worker's options, so that its runs cannot read muster's
// data and credentials even where they lie among the system's files.
func (w *Workers) Contain(o *worker.Options, dir *datadir.Dir) error {
	o.Private = append(o.Private, dir.Path(), "/etc/muster")
	o.Private = append(o.Private, w.fleet.SecretFiles()...)
	_, err := w.ChooseSandbox(o)
	return err
}
