package supervisor

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// gateName is the only argument of a process that enters the sandbox and
	// becomes the command. A thread of the supervisor could do that, but the
	// command could then signal the thread, and with it the supervisor.
	gateName = "muster-sandbox"
	// The gate's socket to the supervisor, and its rules.
	supervisorFD, rulesetFD = 3, 4
)

func init() {
	if len(os.Args) != 1 || os.Args[0] != gateName {
		return
	}
	syscall.CloseOnExec(supervisorFD)
	syscall.CloseOnExec(rulesetFD)
	supervisor := os.NewFile(supervisorFD, "supervisor")
	_, _ = supervisor.WriteString(passGate(supervisor).Error())
	syscall.Exit(1)
}

// passGate returns only if the command did not start.
func passGate(supervisor *os.File) error {
	var o Order
	if err := gob.NewDecoder(supervisor).Decode(&o); err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := o.Sandbox.Enter(rulesetFD); err != nil {
		return err
	}
	return &os.PathError{Op: "exec", Path: o.Path, Err: syscall.Exec(o.Path, o.Args, o.Env)}
}

// startConfined starts cmd by way of a gate, and returns once Landlock holds it.
func startConfined(cmd *exec.Cmd, o Order) error {
	ruleset, err := o.Sandbox.Ruleset()
	if err != nil {
		return err
	}
	defer func() { _ = ruleset.Close() }()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	gate, theirs := os.NewFile(uintptr(ends[0]), "gate"), os.NewFile(uintptr(ends[1]), "supervisor")
	defer func() { _ = gate.Close() }()
	cmd.Path, cmd.Args, cmd.Env, cmd.ExtraFiles = Self, []string{gateName}, Env, []*os.File{theirs, ruleset}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return err
	}
	if err := gob.NewEncoder(gate).Encode(o); err != nil {
		return err
	}
	// Executing the command closes the gate's end.
	complaint, err := io.ReadAll(gate)
	if len(complaint) > 0 {
		return errors.New(string(complaint))
	}
	return err
}
