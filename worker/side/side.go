package side

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/layer"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/slot"
	"github.com/muster/muster/worker/transcript"
	"github.com/muster/muster/worker/wall"
)

// A Name is that of one of a slot's sides.
type Name string

// The sides.
const (
	Work  Name = "work"
	Check Name = "check"
)

// Checks are Check, and the sides for checks that run beside it. A slot has those only once it has needed them.
var Checks = []Name{Check, "check2", "check3", "check4"}

// Survey looks at the side's worktree in a slot, for Checkout. It needs no base, so it can overlap a fetch.
func (n Name) Survey(s *slot.Slot) git.Survey { return git.TakeSurvey(filepath.Join(s.Dir, string(n))) }

// Forget rids an idle slot's folder of all that its last task left there.
func Forget(ctx context.Context, slotDir string) error {
	names := []string{string(Work), string(Check)}
	for _, name := range Checks[1:] {
		if _, err := os.Lstat(filepath.Join(slotDir, string(name))); err == nil {
			names = append(names, string(name))
		}
	}
	return git.Forget(ctx, slotDir, names...)
}

// A Home says what becomes of the agent's home.
type Home int

// The kinds of home. Without machines, a slot has one home that lasts, for all its tasks.
const (
	Continued Home = iota // it is as the last run of the task, or of its candidate, left it
	Fresh                 // it starts empty, and lasts
	Throwaway             // it starts empty, and goes with the step
)

// A Place says where, and for what, a step's commands run.
type Place struct {
	Task  string // empty for a preflight
	Run   int
	Plan  *messages.Plan
	Slot  *slot.Slot
	Space *git.Workspace // on the step's base; nil with no project
	Log   *transcript.Log
	// Blocked, if set, collects the hosts that the commands were refused.
	Blocked *wall.Blocked

	// Candidate, from 1, has a home of its own.
	Candidate int
	Home      Home

	// Unreviewed says that the base is no commit of the project's branch, as a pull request's head is not.
	Unreviewed bool
	// Granted says that an owner has read the change, and lets its setup have the secrets.
	Granted bool
}

// Base returns the commit that the step works on, or "" with no project.
func (p Place) Base() string {
	if p.Space == nil {
		return ""
	}
	return p.Space.Base().Commit
}

// trusts reports whether what a command leaves on that commit may reach other tasks.
func (p Place) trusts(commit string) bool { return commit == p.Base() && !p.Unreviewed }

// A Side is the surroundings of the agent, or of one check. Its paths are the
// host's: Inside gives those that a command sees. Checkout renews Env and Bounds.
type Side struct {
	Dir    string // the worktree, or an empty folder with no project
	Home   string // on a machine, it has only what the side's commands wrote
	Out    string // $MUSTER_OUT
	Env    []string
	Bounds runner.Bounds

	host    *Host
	name    Name
	at      Place
	timeout time.Duration // of setup, and of a script
	room    room
	port    int
	ports   io.Closer // nil on a loopback of its own

	setup   *layer.Setup // that its home starts from, or nil
	trusted bool         // what its commands leave in the home may join that
}

// Open makes the folders and the environment of one side, with an empty TMPDIR
// and MUSTER_OUT. The caller closes it.
func (h *Host) Open(name Name, at Place) (*Side, error) {
	s := &Side{Dir: filepath.Join(at.Slot.Dir, string(name)), host: h, name: name, at: at, port: firstPort}
	s.timeout = time.Duration(at.Plan.Limits.RunTimeout)
	if name != Work {
		s.timeout = time.Duration(at.Plan.Limits.VerifyTimeout)
	}
	var err error
	if s.room, err = s.newRoom(string(name), s.lastingHome()); err != nil {
		return nil, err
	}
	if at.Plan.Project == nil {
		s.Dir = s.room.tmp + ".dir"
		if err := makeFolder(s.Dir); err != nil {
			return nil, err
		}
	}
	if p := at.Plan.Project; !h.machines() || p != nil && p.Network.Open() {
		if s.port, s.ports, err = reservePorts(s.Dir); err != nil {
			return nil, err
		}
	}
	s.Home, s.Out = s.room.home, s.room.out
	if h.machines() {
		s.Home = filepath.Join(s.room.home, sandbox.HomePart)
	}
	s.Env, s.Bounds = s.surroundings(s.room)
	return s, nil
}

// lastingHome returns the side's home, or "" if that goes with the side.
func (s *Side) lastingHome() string {
	if s.name == Work && s.at.Home == Throwaway {
		return ""
	}
	if !s.host.machines() {
		return s.Dir + ".home"
	}
	_ = git.Discard(s.Dir + ".home") // of a worker with another sandbox; it goes with the slot at the latest
	if s.name != Work {
		return ""
	}
	home := s.at.Slot.OfTask(s.at.Task)
	if s.at.Candidate > 0 {
		home = filepath.Join(home, "candidate-"+strconv.Itoa(s.at.Candidate))
	}
	if s.at.Home == Fresh {
		_ = git.Discard(home) // another fleet's task may have had the id
	}
	return home
}

// Survey looks at the side's worktree, for Checkout.
func (s *Side) Survey() git.Survey { return s.name.Survey(s.at.Slot) }

// Inside returns the path at which the side's commands find one of its own.
func (s *Side) Inside(path string) string { return s.Bounds.Sandbox.Inside(path) }

// Close passes on what a trusted check left in its home, and frees what the side holds. It is safe twice.
func (s *Side) Close() {
	if s.trusted && s.setup != nil {
		if err := s.setup.Push(s.room.home); err != nil {
			s.at.Log.Note("the check's caches are not kept: %s", err)
		}
	}
	s.startFrom(nil)
	if s.ports != nil {
		_ = s.ports.Close() // nothing was sent on it
	}
	if s.host.machines() && s.name == Work && layer.Empty(s.room.home) {
		_ = git.Discard(s.room.home) // else it goes with the task
	}
}

// startFrom has the side's home start from a setup, which may be nil, and takes over its release.
func (s *Side) startFrom(setup *layer.Setup) {
	s.setup.Release()
	s.setup, s.trusted, s.room.below = setup, false, nil
	if setup != nil {
		s.room.below = setup.Layers
	}
}

// emptyFolders makes each folder anew.
func emptyFolders(dirs ...string) (err error) {
	for _, dir := range dirs {
		err = errors.Join(err, git.Discard(dir), os.MkdirAll(dir, 0o700))
	}
	return err
}

// makeFolder replaces whatever else has the folder's name.
func makeFolder(dir string) error {
	if os.MkdirAll(dir, 0o700) == nil {
		return nil
	}
	return emptyFolders(dir)
}
