package side

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/transcript"
)

// A Name is that of one of a slot's two sides.
type Name string

// The sides.
const (
	Work  Name = "work"
	Check Name = "check"
)

// Survey looks at the side's worktree in a slot, for Checkout. It needs no base, so it can overlap a fetch.
func (n Name) Survey(s *slot.Slot) git.Survey { return git.TakeSurvey(filepath.Join(s.Dir, string(n))) }

// A Place says where, and for what, a step's commands run.
type Place struct {
	Task  string // empty for a preflight
	Run   int
	Plan  *messages.Plan
	Slot  *slot.Slot
	Space *git.Workspace // on the step's base; nil with no project
	Log   *transcript.Log
}

// Base returns the commit that the step works on, or "" with no project.
func (p Place) Base() string {
	if p.Space == nil {
		return ""
	}
	return p.Space.Base().Commit
}

// A Side is the surroundings of the agent, or of one check.
type Side struct {
	Dir    string // the worktree, or an empty folder with no project
	Home   string
	Out    string // $MUSTER_OUT
	Env    []string
	Bounds runner.Bounds

	host    *Host
	at      Place
	timeout time.Duration // of setup, and of a script
	ports   io.Closer
}

// Open makes the folders and the environment of one side, with an empty TMPDIR
// and MUSTER_OUT. The caller closes it.
func (h *Host) Open(name Name, at Place) (*Side, error) {
	tmp, dir := filepath.Join(at.Slot.Scratch, string(name)), filepath.Join(at.Slot.Dir, string(name))
	s := &Side{Dir: dir, Home: dir + ".home", Out: tmp + ".out", host: h, at: at}
	s.timeout = time.Duration(at.Plan.Limits.RunTimeout)
	if name == Check {
		s.timeout = time.Duration(at.Plan.Limits.VerifyTimeout)
	}
	cache := filepath.Join(at.Slot.Shared, string(name)+".cache")
	folders := []string{s.Home, s.Out, tmp, cache}
	if at.Plan.Project == nil {
		s.Dir = tmp + ".dir"
		folders = append(folders, s.Dir)
	}
	if err := errors.Join(git.Discard(tmp), git.Discard(s.Out)); err != nil {
		return nil, err
	}
	for _, dir := range folders {
		if err := makeFolder(dir); err != nil {
			return nil, err
		}
	}
	if err := resetHome(s.Home, h.config.Env); err != nil {
		return nil, err
	}
	port, lease, err := reservePorts(s.Dir)
	if err != nil {
		return nil, err
	}
	s.ports, s.Bounds = lease, h.bounds(at, append(folders, s.Dir)...)
	s.Env = append(toolEnv(h.config.Env, cache),
		"HOME="+s.Home,
		"TMPDIR="+tmp,
		"GOENV="+filepath.Join(s.Home, "go.env"),
		// Cargo goes by paths and times, so two worktrees cannot share what it builds.
		"CARGO_BUILD_BUILD_DIR="+filepath.Join(s.Home, "cargo-build"),
		// Without a .git, git would look upwards, and might find the user's checkout.
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(s.Dir)+string(filepath.ListSeparator)+at.Slot.Scratch,
		"MUSTER_TASK="+at.Task,
		"MUSTER_RUN="+strconv.Itoa(at.Run),
		"MUSTER_WORKER="+h.config.Worker,
		"MUSTER_BASE="+at.Base(),
		"MUSTER_PORT="+strconv.Itoa(port),
		"MUSTER_OUT="+s.Out,
	)
	if p := at.Plan.Project; p != nil {
		s.Env = append(s.Env, runner.Pick(h.config.Env, p.Env...)...)
	}
	return s, nil
}

// makeFolder replaces whatever else has the folder's name.
func makeFolder(dir string) error {
	if os.MkdirAll(dir, 0o700) == nil {
		return nil
	}
	_ = git.Discard(dir) // the second try says what is wrong
	return os.MkdirAll(dir, 0o700)
}

// Close gives up the side's ports. It is safe twice.
func (s *Side) Close() {
	_ = s.ports.Close() // nothing was sent on it
}

// An Ending is how a script ended.
type Ending struct {
	runner.Exit
	Output string // its end
}

// NotFound reports whether the shell could not find or start a program.
func (e Ending) NotFound() bool { return e.Code == 126 || e.Code == 127 }

// Shell runs a script in a folder of the worktree, as a section of the log with
// that label. The error is not nil only if the script could not start.
func (s *Side) Shell(ctx context.Context, label, dir, script string) (Ending, error) {
	return s.shell(ctx, s.command(dir), label, script)
}

func (s *Side) command(dir string) runner.Command {
	return runner.Command{Dir: filepath.Join(s.Dir, dir), Env: s.Env, Bounds: s.Bounds, Timeout: s.timeout}
}

func (s *Side) shell(ctx context.Context, c runner.Command, label, script string) (Ending, error) {
	log := s.at.Log
	log.Note("%s: %s", label, script)
	tail := runner.NewTail(messages.MaxOutput)
	c.Args, c.Stdout = []string{"/bin/sh", "-c", script}, io.MultiWriter(tail, log)
	c.Stderr, c.Bounds = c.Stdout, c.Running(c.Env, c.Args...)
	exit, err := runner.Run(ctx, c)
	if err != nil {
		return Ending{}, fmt.Errorf("start the %s: %w", label, err)
	}
	if exit.Code != 0 {
		log.Note("%s %s", label, exit)
	}
	return Ending{exit, tail.String()}, nil
}
