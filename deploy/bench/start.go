package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/wall"
)

// start compares the start of a command on a machine of its own with bubblewrap's.
func (b *bench) start(ctx context.Context) error {
	const starts = 100
	k, err := runner.Detect(b.dir)
	if err != nil {
		return err
	}
	folders := map[string]string{}
	for _, inside := range []string{sandbox.Work, sandbox.Tmp, sandbox.Out, "trusted/home", "layer/home", "layer/theirs"} {
		folders[inside] = filepath.Join(b.dir, "start", inside)
		err = errors.Join(err, os.MkdirAll(folders[inside], 0o700))
	}
	c := runner.Command{Args: []string{"/bin/true"}, Dir: folders[sandbox.Work]}
	c.Wall = wall.New(wall.Host, os.Getenv)
	c.Sandbox = sandbox.New(k, sandbox.Host{Home: runner.Getenv(b.env, "HOME"), Path: runner.Getenv(b.env, "PATH")})
	c.Sandbox.Machine = sandbox.Machine{
		Layer: filepath.Dir(folders["layer/home"]), Below: []string{filepath.Dir(folders["trusted/home"])},
		Folders: map[string]string{sandbox.Work: c.Dir, sandbox.Tmp: folders[sandbox.Tmp], sandbox.Out: folders[sandbox.Out]},
	}
	args := append(bubblewrapArgs(c.Sandbox.Plan(), folders["layer/theirs"]), c.Args...)
	repeated := func(once func() error) measure {
		return timed(func() (err error) {
			for i := 0; i < starts && err == nil; i++ {
				err = once()
			}
			return err
		})
	}
	medians, failed := b.alternate(repeated(func() error {
		exit, err := runner.Run(ctx, c)
		if err == nil && exit.Code != 0 {
			err = fmt.Errorf("true %s", exit)
		}
		return err
	}), repeated(func() error {
		_, err := output(exec.CommandContext(ctx, "bwrap", args...))
		return err
	}))
	if err = errors.Join(err, failed); err == nil {
		b.rows = append(b.rows, row{
			what: "starting a command", unit: "ms", ours: medians[0] / starts,
			against: "bubblewrap with the same mounts", theirs: medians[1] / starts, limit: 1.5,
		})
	}
	return err
}

// bubblewrapArgs returns the plan as bubblewrap 0.11 takes it. work is an empty folder beside the layer's.
func bubblewrapArgs(plan sandbox.Plan, work string) []string {
	id := strconv.Itoa(max(os.Geteuid(), 1000))
	args := []string{"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--uid", id, "--gid", id}
	for _, m := range plan.Mounts {
		switch m.Kind {
		case sandbox.Link:
			args = append(args, "--symlink", m.Source, m.Target)
		case sandbox.Empty, sandbox.Memory, sandbox.Terminals: // it has no devpts by itself
			args = append(args, "--tmpfs", m.Target)
		case sandbox.Absent, sandbox.Text:
			args = append(args, "--ro-bind", "/etc/passwd", m.Target)
		case sandbox.ReadOnly:
			args = append(args, "--ro-bind", m.Source, m.Target)
		case sandbox.Writable:
			args = append(args, "--bind", m.Source, m.Target)
		case sandbox.Layered:
			args = append(args, "--overlay-src", m.Lower[0], "--overlay", m.Source, work, m.Target)
		case sandbox.Processes:
			args = append(args, "--proc", m.Target)
		}
	}
	return args
}
