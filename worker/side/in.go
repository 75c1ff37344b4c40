package side

import (
	"slices"

	"github.com/muster/muster/worker/sandbox"
)

// inFolder is $MUSTER_IN on a machine.
const inFolder = sandbox.Top + "/in"

// Offer lets the side's commands read a folder, as $MUSTER_IN, and returns its path
// for them. It comes after Checkout, so that setup, whose result other tasks get, never sees it.
func (s *Side) Offer(dir string) (inside string) {
	if s.host.machines() {
		s.Bounds.Sandbox.Machine.Borrowed = map[string]string{inFolder: dir}
		dir = inFolder
	} else {
		s.Bounds.Sandbox = s.Bounds.Sandbox.Reading(dir)
	}
	s.Env = slices.Concat(s.Env, []string{"MUSTER_IN=" + dir})
	return dir
}

// Walled reports whether the side's commands reach only the hosts that are allowed.
func (s *Side) Walled() bool { return s.host.machines() && !s.Bounds.Wall.Lifted() }
