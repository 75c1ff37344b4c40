package side

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/wall"
)

// An Ending is how a script ended.
type Ending struct {
	runner.Exit
	Output  string   // its end
	Blocked []string // the hosts that it was refused
}

// NotFound reports whether the shell could not find or start a program.
func (e Ending) NotFound() bool { return e.Code == 126 || e.Code == 127 }

// Outage says how much a failure looks like one of the network, a registry or the
// disk. Tools speak of a block in the same words, and no wait would lift that.
func (e Ending) Outage() messages.Fault {
	if len(e.Blocked) > 0 {
		return ""
	}
	return fault.InOutput(e.Output)
}

// Shell runs a script in a folder of the worktree, as a section of the log with that
// label. The side's next script finds what it wrote. The error is not nil only if
// the script could not start.
func (s *Side) Shell(ctx context.Context, label, dir, script string) (Ending, error) {
	return s.Listen(ctx, label, dir, script, nil)
}

// A Listener is given a script's output, and may add to its variables.
type Listener interface {
	io.Writer
	Env() []string // all of them
}

// Listen is Shell with a listener, which may be nil.
func (s *Side) Listen(ctx context.Context, label, dir, script string, l Listener) (Ending, error) {
	c := runner.Command{Env: s.Env, Bounds: s.Bounds}
	if l != nil {
		// The listener's PATH hides the programs that the script must be able to reach.
		c.Env, c.Stdout, c.Bounds = l.Env(), l, c.Running(c.Env, "/bin/sh", "-c", script)
	}
	ending, err := s.shell(ctx, c, label, dir, script)
	// One that was cut short may have left a lock, or half a file.
	s.trusted = s.trusted && err == nil && ending.Code >= 0
	return ending, err
}

func (s *Side) shell(ctx context.Context, c runner.Command, label, dir, script string) (Ending, error) {
	log, blocked := s.at.Log, new(wall.Blocked)
	log.Note("%s: %s", label, script)
	tail := runner.NewTail(messages.MaxOutput)
	c.Args, c.Dir, c.Timeout = []string{"/bin/sh", "-c", script}, filepath.Join(s.Dir, dir), s.timeout
	c.Env = slices.Concat([]string{"CI=true"}, c.Env) // without it, some test runners watch for changes
	c.Stdout = io.MultiWriter(tail, cmp.Or(c.Stdout, io.Discard), log)
	c.Stderr, c.Bounds = c.Stdout, c.Running(c.Env, c.Args...)
	c.Wall = c.Wall.Telling(blocked)
	exit, err := runner.Run(ctx, c)
	if err != nil {
		return Ending{}, fmt.Errorf("start the %s: %w", label, err)
	}
	if hosts := blocked.List(); len(hosts) > 0 {
		s.at.Blocked.Add(hosts...)
		// In the output too, since nobody reads the log of a preflight or a publication.
		_, _ = fmt.Fprintf(io.MultiWriter(c.Secrets.Writer(tail), log), "\nmuster blocked %s. To allow that, add `%s` to the project.\n",
			strings.Join(hosts, ", "), messages.Allowing(hosts).Setting())
	}
	if exit.Code != 0 {
		log.Note("%s %s", label, exit)
	}
	return Ending{exit, tail.String(), blocked.List()}, nil
}
