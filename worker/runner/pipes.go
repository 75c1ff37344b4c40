package runner

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/worker/mask"
)

const (
	// pipeCapacity is the most that an ordinary process can make a pipe hold.
	pipeCapacity = 1 << 20
	// drainWait is spent only when a process out of our reach holds a pipe.
	drainWait = time.Second
)

// pipes are the connections to one supervisor. The copying in os/exec does not
// fit: it either waits for every holder of a pipe, or drops the end of the
// output when the writer is slow.
type pipes struct {
	err     error
	files   []*os.File
	theirs  []*os.File // the ends that the supervisor inherits
	copying sync.WaitGroup
}

// open makes a pipe. A failure is kept for start to return.
func (p *pipes) open() (r, w *os.File) {
	r, w, err := os.Pipe()
	p.err = errors.Join(p.err, err)
	p.files = append(p.files, r, w)
	return r, w
}

// openSockets makes a pair of sockets, which can carry open files.
func (p *pipes) openSockets() (ours, theirs *os.File) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if p.err = errors.Join(p.err, err); err != nil {
		return nil, nil
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	ours, theirs = os.NewFile(uintptr(ends[0]), "sockets"), os.NewFile(uintptr(ends[1]), "sockets")
	p.files = append(p.files, ours, theirs)
	return ours, theirs
}

// connect gives cmd the standard streams of c.
func (p *pipes) connect(cmd *exec.Cmd, c Command) {
	if c.Stdin != nil {
		cmd.Stdin = p.feed(c.Stdin)
	}
	if c.Stdout != nil {
		cmd.Stdout = p.collect(c.Secrets.Writer(c.Stdout))
	}
	switch {
	case c.Stderr == nil:
	case reflect.ValueOf(c.Stderr).Comparable() && c.Stderr == c.Stdout:
		cmd.Stderr = cmd.Stdout
	default:
		cmd.Stderr = p.collect(c.Secrets.Writer(c.Stderr))
	}
}

func (p *pipes) feed(from io.Reader) *os.File {
	r, w := p.open()
	p.theirs = append(p.theirs, r)
	p.copying.Go(func() {
		_, _ = io.Copy(w, from) // A command need not read its input.
		_ = w.Close()
	})
	return r
}

func (p *pipes) collect(to *mask.Writer) *os.File {
	r, w := p.open()
	p.theirs = append(p.theirs, w)
	p.copying.Go(func() {
		defer func() { _ = to.Flush() }()
		_, err := io.Copy(to, r)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			_, _ = io.Copy(io.Discard, r)
			return
		}
		// The command is over, so all that it wrote is in the pipe.
		_ = r.SetReadDeadline(time.Now().Add(drainWait))
		if rest, _ := io.ReadAll(io.LimitReader(r, pipeCapacity)); len(rest) > 0 {
			_, _ = to.Write(rest)
		}
	})
	return w
}

// start starts cmd and lets go of its ends of the pipes.
func (p *pipes) start(cmd *exec.Cmd) error {
	if p.err == nil {
		p.err = cmd.Start()
	}
	for _, f := range append(p.theirs, cmd.ExtraFiles...) {
		_ = f.Close()
	}
	return p.err
}

// close ends the copying, once what is left in the pipes has been written.
func (p *pipes) close() {
	for _, f := range p.files {
		_ = f.SetDeadline(time.Now())
	}
	p.copying.Wait()
	for _, f := range p.files {
		_ = f.Close()
	}
}
