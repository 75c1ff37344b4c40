package sandbox

import (
	"fmt"
	"strings"
)

// A Mode is a means of confinement, as --sandbox names it.
type Mode string

// The zero Mode confines nothing.
const (
	Off   Mode = ""
	Files Mode = "files" // Landlock alone
	Full  Mode = "on"    // namespaces
)

// The versions of Landlock's ABI that first have what we need.
const (
	abiRefer    = 2 // moving a file between folders; the oldest that will do
	abiTruncate = 3
	abiScopes   = 6 // signals and abstract sockets
	abiSockets  = 9 // sockets that have a path
)

// A Kernel is the confinement in use. The zero Kernel confines nothing.
type Kernel struct {
	Mode Mode
	ABI  int // of Landlock; 0 if there is none
}

// Namespaces returns the Kernel that gives each command a machine of its own.
// Whether the host allows that shows only when a command starts: see runner.Detect.
func Namespaces() Kernel {
	abi, _ := landlockABI() // it is needed only on the host's network, and optional there
	return Kernel{Mode: Full, ABI: abi}
}

// Landlock returns the Kernel that confines files alone, using no ABI above
// limit unless that is 0. It fails where the kernel cannot do that.
func Landlock(limit int) (Kernel, error) {
	abi, err := landlockABI()
	if limit > 0 {
		abi = min(abi, limit)
	}
	if err == nil && abi < abiRefer {
		err = fmt.Errorf("the kernel's Landlock has ABI %d", abi)
	}
	if err != nil {
		return Kernel{}, fmt.Errorf("runs cannot be sandboxed here (%w): use Linux 5.19 or later with Landlock, "+
			"or pass --sandbox off to give agents all of your access", err)
	}
	return Kernel{Mode: Files, ABI: abi}, nil
}

// String says what is in force, and what that leaves open.
func (k Kernel) String() string {
	switch k.Mode {
	case Full:
		return "namespaces"
	case Off:
		return "off: runs have all of the user's access; network open"
	}
	open := []string{"network", "file modes", "shared homes and caches"}
	if k.ABI < abiSockets {
		open = append(open, "Unix sockets")
	}
	if k.ABI < abiScopes {
		open = append(open, "signals")
	}
	return fmt.Sprintf("files (landlock %d); open: %s", k.ABI, strings.Join(open, ", "))
}
