package sandbox

import (
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
)

// The folders that are at the same path on every machine.
const (
	Top  = "/muster"
	Work = Top + "/work"
	Out  = Top + "/out"
	Tmp  = "/tmp"
	// spareHome is the home where the person's own path cannot be used.
	spareHome = Top + "/home"
)

// Address is every machine's own, beside loopback. It is set aside for examples, so no real host has it.
var Address = netip.AddrFrom4([4]byte{192, 0, 2, 254})

// The parts of a layer's folder. Each toolchain under the home has one more.
const (
	// HomePart holds what a command wrote to its home.
	HomePart = "home"
	// WorkPart is the kernel's, and holds nothing of the command's.
	WorkPart = "work"
)

// A Machine is what a command's namespaces hold beside the paths that its Policy opens.
type Machine struct {
	// Folders are the host's folders that the command writes, by their paths inside.
	Folders map[string]string
	// Borrowed are the same for reading. They need not exist.
	Borrowed map[string]string
	// Layer is the folder that takes what the command writes to its home, and to
	// the toolchains there. Below are earlier layers, newest first, which it sees
	// and cannot change. With no Layer, the home is empty and in memory.
	Layer string
	Below []string
	// Files are texts by their paths inside. Those in the home lie under the
	// layers. One gives way to the host's file of that path, if that is opened.
	Files map[string]string

	HostNetwork bool  // it shares the host's network, and has no loopback of its own
	Ports       []int // on its own loopback, at which the worker answers
	// Java are properties, as name=value, that each JDK has among its network defaults.
	Java []string
}

// Home returns the path of a command's home on its machine. If it can, that is
// the person's own, since their toolchains and scripts have it written in them.
func (p Policy) Home() string {
	taken := p.home == "" || p.home == "/" || p.home == Tmp || within(p.home, "/proc", "/dev", Top)
	if taken || p.opens(p.home) {
		return spareHome
	}
	return p.home
}

// Inside returns the path at which a command finds one of the host's.
func (p Policy) Inside(path string) string {
	for inside, host := range p.moved() {
		if within(path, host) {
			return inside + path[len(host):]
		}
	}
	return path
}

// Outside is the reverse of Inside.
func (p Policy) Outside(path string) string {
	moved := p.moved()
	if n := nearest(path, slices.Collect(maps.Keys(moved))); n > 0 {
		return moved[path[:n]] + path[n:]
	}
	return path
}

func (p Policy) moved() map[string]string {
	if p.Mode != Full {
		return nil
	}
	moved := map[string]string{}
	maps.Copy(moved, p.Machine.Folders)
	if p.Machine.Layer != "" {
		moved[p.Home()] = filepath.Join(p.Machine.Layer, HomePart)
	}
	return moved
}

// partName names the part of a layer that lies over a toolchain's folder in the home.
func partName(inHome string) string {
	return "over-" + strings.NewReplacer("%", "%25", "/", "%2F").Replace(inHome)
}
