// Package runner starts setup commands, agents and checks, and owns everything
// that they start in turn.
//
// Each command runs under a supervisor, which is this binary executed again.
package runner

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/muster/muster/worker/clock"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/runner/supervisor"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/wall"
)

// A Command is a program to run.
type Command struct {
	Args []string // Args[0] is looked up on the PATH in Env; a relative path starts at Dir
	Dir  string   // on the host
	Env  []string // the whole environment; of two values for a name, the later wins

	// Stdin is closed when it is used up. Its reads must not block.
	Stdin io.Reader
	// Stdout and Stderr may be the same writer, which keeps the output in
	// order. Two different writers are called concurrently. A writer that
	// fails loses the rest of the output, and the command goes on.
	Stdout, Stderr io.Writer

	Timeout    time.Duration  // zero: none
	StopSignal syscall.Signal // asks the command to stop; zero: SIGTERM

	Bounds
}

// Bounds are what a command is held to. The zero Bounds hold it to nothing.
type Bounds struct {
	Sandbox sandbox.Policy
	Wall    wall.Wall // is the way out of a machine's own network
	Limits  Limits
	Secrets mask.Secrets // are hidden in its output
}

// Running returns b with the programs and scripts that a configured command line names.
func (b Bounds) Running(env []string, args ...string) Bounds {
	b.Sandbox = b.Sandbox.Running(Getenv(env, "PATH"), args...)
	return b
}

// Limits cap all of a command's processes together.
type Limits = supervisor.Limits

// An Exit says how a command ended.
type Exit struct {
	// Code is the exit code. It is -1 after a signal, a timeout or a stop, so
	// zero always means that the command succeeded by itself.
	Code     int
	Signal   string // such as "SIGKILL", if a signal ended the command
	TimedOut bool   // it ran past its Timeout
	Stopped  bool   // the context ended first
	Exceeded string // the limit that it was killed for
}

// String completes a sentence that starts with the command's name.
func (e Exit) String() string {
	switch {
	case e.TimedOut:
		return "timed out"
	case e.Stopped:
		return "was stopped"
	case e.Exceeded != "":
		return "was killed for using " + e.Exceeded
	case e.Signal != "":
		return "was killed by " + e.Signal
	default:
		return fmt.Sprintf("exited with code %d", e.Code)
	}
}

var errTimeout = errors.New("timed out")

// Run runs the command to its end. When ctx ends or the timeout passes, the
// command is asked to stop and, after a short grace, killed. When Run returns,
// nothing that the command started is alive and all output has been written.
// The error is not nil only if the command could not start.
func Run(ctx context.Context, c Command) (Exit, error) {
	if ctx.Err() != nil {
		return Exit{Code: -1, Stopped: true}, nil
	}
	c.Sandbox.Machine.HostNetwork, c.Sandbox.Machine.Ports = c.Wall.Lifted(), c.Wall.Ports()
	c.Sandbox.Machine.Java = c.Wall.Java()
	o, err := c.order()
	if err != nil {
		return Exit{}, err
	}
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = clock.WithTimeout(ctx, c.Timeout, errTimeout)
		defer cancel()
	}
	rep, err := c.supervised(ctx, o)
	if err != nil {
		return Exit{}, fmt.Errorf("start %s: %w", c.Args[0], err)
	}
	exit := Exit{Code: rep.Code, Signal: rep.Signal, Exceeded: rep.Exceeded}
	if rep.Stopped {
		exit.Code = -1
		exit.TimedOut = errors.Is(context.Cause(ctx), errTimeout)
		exit.Stopped = !exit.TimedOut
	}
	return exit, nil
}

// order resolves the command into what its supervisor needs.
func (c Command) order() (supervisor.Order, error) {
	if len(c.Args) == 0 {
		return supervisor.Order{}, errors.New("start a command: it is empty")
	}
	dir, err := filepath.Abs(c.Dir)
	if err == nil {
		// Without this check, a missing folder reads as a missing program.
		_, err = os.Stat(dir)
	}
	if err != nil {
		return supervisor.Order{}, fmt.Errorf("start %s: %w", c.Args[0], err)
	}
	path, err := lookPath(c.Args[0], c.Env, dir)
	dir = c.Sandbox.Inside(dir)
	o := supervisor.Order{
		Path: c.Sandbox.Inside(path), Args: c.Args, Dir: dir,
		// Some programs trust PWD over their real folder.
		Env:        distinct(slices.Concat(c.Wall.Point(c.Env), []string{"PWD=" + dir})),
		StopSignal: cmp.Or(c.StopSignal, syscall.SIGTERM),
		Limits:     c.Limits,
	}
	switch c.Sandbox.Mode {
	case sandbox.Files:
		o.Sandbox = &c.Sandbox
	case sandbox.Full:
		o.Machine = new(c.Sandbox.Plan())
	}
	return o, err
}

// supervised starts a supervisor, gives it the order and waits for its report.
func (c Command) supervised(ctx context.Context, o supervisor.Order) (supervisor.Report, error) {
	var p pipes
	defer p.close()
	ordersR, ordersW := p.open()
	reportR, reportW := p.open()
	cmd := &exec.Cmd{
		Path: supervisor.Self, Args: []string{supervisor.Name}, Env: supervisor.Env,
		ExtraFiles: []*os.File{ordersR, reportW},
		// A session of its own keeps the terminal's signals and prompts away.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	var handed *os.File
	if o.Machine != nil {
		c.Sandbox.Separate(cmd.SysProcAttr)
		var theirs *os.File
		handed, theirs = p.openSockets()
		cmd.ExtraFiles = append(cmd.ExtraFiles, theirs)
	}
	p.connect(cmd, c)
	if err := p.start(cmd); err != nil {
		return supervisor.Report{}, err
	}

	// A supervisor that cannot be written to has died, which shows below.
	orders := gob.NewEncoder(ordersW)
	_ = orders.Encode(o)
	stop := context.AfterFunc(ctx, func() {
		// The command may have suspended its supervisor.
		_ = cmd.Process.Signal(syscall.SIGCONT)
		_ = orders.Encode(true)
	})
	defer stop()

	if handed != nil {
		defer serveWall(c.Wall, handed)()
	}

	var rep supervisor.Report
	if gob.NewDecoder(reportR).Decode(&rep) != nil {
		// Until it is waited for, the supervisor's id names no other session.
		supervisor.KillSession(cmd.Process.Pid)
		rep = supervisor.Report{Code: -1, Signal: "SIGKILL"}
	}
	_ = cmd.Wait() // The report says how the command ended.
	if rep.StartError != "" {
		return rep, errors.New(rep.StartError)
	}
	return rep, nil
}
