package side

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/muster/muster/git"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
)

// A room is the folders that commands write, beside the worktree. Setup has one of its own.
type room struct {
	tmp, out string
	home     string   // on a machine, a layer
	below    []string // the layers under it, newest first
}

// newRoom makes a room in the slot's scratch. Its home is new too, unless one is given.
func (s *Side) newRoom(name, home string) (room, error) {
	tmp := filepath.Join(s.at.Slot.Scratch, name)
	r := room{tmp: tmp, out: tmp + ".out", home: cmp.Or(home, tmp+".home")}
	if err := cmp.Or(emptyFolders(r.tmp, r.out), git.Discard(tmp+".home"), makeFolder(r.home)); err != nil {
		return room{}, err
	}
	if s.host.machines() {
		return r, cmp.Or(os.Chmod(r.tmp, fs.ModePerm|fs.ModeSticky), makeFolder(filepath.Join(r.home, sandbox.HomePart)))
	}
	return r, cmp.Or(makeFolder(s.sharedCaches()), s.host.person.resetHome(r.home))
}

// sharedCaches are those of all the project's sides of this name, where there are no machines.
func (s *Side) sharedCaches() string {
	if s.name == Work {
		return s.at.Slot.Cache(string(Work))
	}
	return s.at.Slot.Cache(string(Check))
}

// surroundings returns the variables and the bounds of a command in a room.
func (s *Side) surroundings(r room) ([]string, runner.Bounds) {
	h, at := s.host, s.at
	b := h.bounds(at)
	var env []string
	home := r.home
	if h.machines() {
		home = b.Sandbox.Home()
		b.Sandbox.Machine = sandbox.Machine{
			Folders: map[string]string{sandbox.Work: s.Dir, sandbox.Tmp: r.tmp, sandbox.Out: r.out},
			Layer:   r.home, Below: r.below, Files: h.person.machineFiles(home),
		}
		user := b.Sandbox.User().Name
		env = append(h.person.toolEnv(home), "USER="+user, "LOGNAME="+user)
	} else {
		b.Sandbox = b.Sandbox.Writing(s.Dir, r.home, r.tmp, r.out, s.sharedCaches())
		// Without a .git, git would look upwards, and might find the person's checkout.
		ceilings := filepath.Dir(s.Dir) + string(filepath.ListSeparator) + at.Slot.Scratch
		env = append(h.person.toolEnv(s.sharedCaches()), "GIT_CEILING_DIRECTORIES="+ceilings)
	}
	env = append(env,
		"HOME="+home,
		"TMPDIR="+b.Sandbox.Inside(r.tmp),
		"GOENV="+filepath.Join(home, goSettings),
		// Cargo goes by paths and times, so two worktrees cannot share what it builds.
		"CARGO_BUILD_BUILD_DIR="+filepath.Join(home, "cargo-build", digest(s.Dir)),
		"MUSTER_TASK="+at.Task,
		"MUSTER_RUN="+strconv.Itoa(at.Run),
		"MUSTER_WORKER="+h.config.Worker,
		"MUSTER_BASE="+at.Base(),
		"MUSTER_PORT="+strconv.Itoa(s.port),
		"MUSTER_OUT="+b.Sandbox.Inside(r.out),
	)
	if p := at.Plan.Project; p != nil {
		env = append(env, runner.Pick(h.person, p.Env...)...)
	}
	return env, b
}

// digest names a folder after some values.
func digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	return fmt.Sprintf("%x", sum[:6])
}
