// Package sandbox says what a command may reach, and has the kernel hold it to
// that. With namespaces, the command gets a machine of its own, on which nothing
// else exists. Without them, Landlock refuses it the host's other files.
package sandbox

import (
	"path/filepath"
	"slices"
)

// A Policy lists what a command may reach. Paths are absolute, cover all that
// lies beneath them, and need not exist.
type Policy struct {
	Kernel
	Read    []string // and execute
	Write   []string // and read, and use the sockets in these folders
	Sockets []string
	Hidden  []string // stay closed when a folder above them is opened

	// Machine counts only with namespaces.
	Machine Machine

	toolchains []string // those of Read that New found
	links      []Mount  // that lead to them
	own        []string // muster's data and credentials, which no toolchain opens
	home       string   // the person's, which no toolchain opens either
	user       User
	jdks       map[string]string // their files of network defaults
}

// Reading returns p with further paths to read.
func (p Policy) Reading(paths ...string) Policy {
	p.Read = slices.Concat(p.Read, paths)
	return p
}

// Writing returns p with further paths to write.
func (p Policy) Writing(paths ...string) Policy {
	p.Write = slices.Concat(p.Write, paths)
	return p
}

// Running returns p with the programs and scripts that a command line names.
// The line must come from the configuration, and hold nothing of a task's.
func (p Policy) Running(path string, args ...string) Policy {
	if p.Mode == Off {
		return p
	}
	t := &tools{Policy: p, seen: map[string]bool{}}
	t.commandLine(filepath.SplitList(path), args)
	return t.Policy
}

// opens reports whether a path without links can be read. Of the open and the
// hidden folders above it, the nearest decides.
func (p Policy) opens(path string) bool {
	open := max(nearest(path, p.Read), nearest(path, p.Write))
	return open > 0 && open >= nearest(path, p.Hidden)
}

// nearest returns the length of the longest of dirs that holds path, or 0.
func nearest(path string, dirs []string) (length int) {
	for _, dir := range dirs {
		if len(dir) > length && within(path, dir) {
			length = len(dir)
		}
	}
	return length
}
