package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Self names the running binary, even after its file has been replaced.
const Self = "/proc/self/exe"

// adoptOrphans makes this process the parent of each descendant that loses its
// own, so that none can leave the tree.
func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func killChildren() {
	supervisor := os.Getpid()
	kill(func(p process) bool { return p.parent == supervisor })
}

// KillSession clears up after a supervisor that was itself killed. A process
// that had left the session by then is out of reach.
func KillSession(id int) {
	for end := time.Now().Add(patience); time.Now().Before(end); {
		if !kill(func(p process) bool { return p.session == id && p.state != 'Z' }) {
			return
		}
	}
}

type process struct {
	state                  rune
	parent, group, session int
}

// kill kills the processes that match, with their groups, and reports whether
// there were any. Killing a group catches a process that is forking meanwhile.
func kill(match func(process) bool) (found bool) {
	for pid, p := range processes {
		if match(p) {
			found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			if p.group > 1 && p.group != syscall.Getpgrp() {
				_ = syscall.Kill(-p.group, syscall.SIGKILL)
			}
		}
	}
	return found
}

// processes yields those of the whole host.
func processes(yield func(int, process) bool) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p, err := readProcess(pid); err == nil && !yield(pid, p) {
			return
		}
	}
}

func readProcess(pid int) (p process, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return p, err
	}
	// The fields follow the name, which is in brackets and may hold any byte.
	fields := stat[bytes.LastIndexByte(stat, ')')+1:]
	_, err = fmt.Sscanf(string(fields), " %c %d %d %d", &p.state, &p.parent, &p.group, &p.session)
	return p, err
}
