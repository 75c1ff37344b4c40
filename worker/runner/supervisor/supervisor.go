// Package supervisor is the process that watches over one command. It takes
// that process over while it is initialised, and imports neither net nor regexp:
// with them, each start would wait for most of the program's other packages.
package supervisor

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/worker/sandbox"
)

const (
	// Name is the only argument of a process that is a supervisor.
	Name = "muster-supervisor"
	// The supervisor's pipes from and to the worker, and the socket by which it
	// hands over its machine's listeners, and then answers each Dial.
	ordersFD, reportFD, socketsFD = 3, 4, 5

	// grace is the time between asking a command to stop and killing it.
	grace = 3 * time.Second
	// patience bounds the wait for a process that cannot be killed, such as
	// one that is stuck on a dead disk.
	patience = 30 * time.Second
)

// everyProcess, as a group, stands for all others on the machine.
const everyProcess = 1

// Env is the environment of this binary when it is executed again.
var Env = []string{"GOMAXPROCS=1"}

// An Order tells a supervisor what to run. It travels by pipe, so that the
// command's environment cannot steer the supervisor. Any value that follows it
// asks for a stop, and the end of the pipe means that the worker is gone.
type Order struct {
	Path       string
	Args       []string
	Dir        string
	Env        []string
	StopSignal syscall.Signal
	Sandbox    *sandbox.Policy // for Landlock alone
	Machine    *sandbox.Plan   // for a supervisor that starts in namespaces of its own
	Limits     Limits
}

// Limits cap all of a command's processes together, on Linux. Zero is no cap.
type Limits struct {
	Memory    int64 // bytes
	Processes int
}

// A Report is the supervisor's answer, sent when no process is left.
type Report struct {
	StartError string
	Code       int
	Signal     string
	Stopped    bool
	Exceeded   string
}

func init() {
	if len(os.Args) != 1 || os.Args[0] != Name {
		return
	}
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportFD)
	rep, err := supervise(gob.NewDecoder(polled(ordersFD, "orders")))
	if err != nil {
		rep.StartError = err.Error()
	}
	// If this fails, the worker is gone and there is nobody to tell.
	_ = gob.NewEncoder(os.NewFile(reportFD, "report")).Encode(rep)
	// Under the race detector, os.Exit would linger for a second.
	syscall.Exit(0)
}

// polled returns a file whose reads wait in Go's poller. With one processor, a read that
// waits in the kernel holds up the other goroutines for as much as 10 ms.
func polled(fd int, name string) *os.File {
	_ = syscall.SetNonblock(fd, true) // without it, reads still work
	return os.NewFile(uintptr(fd), name)
}

// supervise runs the ordered command, and then kills what is left of it. Its
// goroutines end with the process.
func supervise(orders *gob.Decoder) (Report, error) {
	var o Order
	if err := orders.Decode(&o); err != nil {
		return Report{}, err
	}
	if err := adoptOrphans(); err != nil {
		return Report{}, err
	}
	// Dying of one of these would leave the command without a supervisor.
	stop := make(chan os.Signal, 1)
	signals := stop
	if o.Machine != nil {
		signals = make(chan os.Signal, 1) // as the first process of any machine, it takes no notice
	}
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	pid, err := o.start()
	if err != nil {
		return Report{}, err
	}
	ended, childless := make(chan syscall.WaitStatus, 1), make(chan struct{})
	go reap(pid, ended, childless)
	if o.Machine != nil {
		go answerDials()
		defer sweep(everyProcess, childless)
	} else {
		defer sweep(pid, childless)
	}

	abandoned := make(chan struct{})
	go func() {
		for orders.Decode(new(bool)) == nil {
			stop <- o.StopSignal
		}
		close(abandoned)
	}()

	exceeded := make(chan string)
	if o.Limits != (Limits{}) {
		go func() { exceeded <- o.Limits.watch() }()
	}

	var graceOver <-chan time.Time
	for {
		select {
		case status := <-ended:
			rep := Report{Code: status.ExitStatus(), Stopped: graceOver != nil}
			if status.Signaled() {
				rep.Signal = unix.SignalName(status.Signal())
			}
			return rep, nil
		case <-stop:
			_ = syscall.Kill(-pid, o.StopSignal)
			stop, graceOver = nil, time.After(grace)
		case <-graceOver:
			return Report{Code: -1, Signal: "SIGKILL", Stopped: true}, nil
		case limit := <-exceeded:
			return Report{Code: -1, Signal: "SIGKILL", Exceeded: limit}, nil
		case <-abandoned:
			return Report{}, nil
		}
	}
}

// start starts the command in a group of its own, and returns its id.
func (o Order) start() (pid int, err error) {
	attr := &syscall.SysProcAttr{Setpgid: true}
	if o.Sandbox != nil {
		cmd := &exec.Cmd{Dir: o.Dir, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: attr}
		if err := startConfined(cmd, o); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	}
	if o.Machine != nil {
		if err := build(o.Machine); err != nil {
			return 0, err
		}
	}
	// os/exec would first start another process, to see what the kernel can do.
	pid, err = syscall.ForkExec(o.Path, o.Args, &syscall.ProcAttr{Dir: o.Dir, Env: o.Env, Files: []uintptr{0, 1, 2}, Sys: attr})
	if err != nil {
		return 0, &os.PathError{Op: "exec", Path: o.Path, Err: err}
	}
	return pid, nil
}

// build makes the machine, and hands its listeners to the worker. The thread
// that it confines stays locked while packages are initialised.
func build(plan *sandbox.Plan) error {
	if os.Getpid() != 1 {
		return errors.New("the supervisor has no namespaces of its own")
	}
	listeners, err := plan.Build()
	for _, fd := range listeners {
		err = errors.Join(err, unix.Sendmsg(socketsFD, []byte{0}, unix.UnixRights(fd), nil, 0), unix.Close(fd))
	}
	syscall.CloseOnExec(socketsFD)
	return errors.Join(err, unix.Sendmsg(socketsFD, []byte{0}, nil, nil, 0)) // that was the last
}

// reap waits for every child, adopted ones included, and passes on the status
// of the one with the given pid.
func reap(pid int, ended chan<- syscall.WaitStatus, childless chan<- struct{}) {
	defer close(childless)
	for {
		var status syscall.WaitStatus
		got, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case got == pid:
			ended <- status
			pid = 0 // The number is free for another process now.
		}
	}
}

// sweep kills the command's group, and then each orphan that falls to the
// supervisor, until it has no child.
func sweep(group int, childless <-chan struct{}) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	giveUp := time.After(patience)
	for {
		select {
		case <-childless:
			return
		case <-giveUp:
			return
		case <-time.After(2 * time.Millisecond):
			killChildren()
		}
	}
}
