package sandbox

import (
	"fmt"
	"os"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// writeAccess lacks only the making of devices.
	writeAccess = readAccess | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSResolveUnix | ll.AccessFSIoctlDev
	// fileAccess is what a rule on anything but a folder can grant.
	fileAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix

	// sharedMemory has to be open for POSIX semaphores and shared memory, which
	// Python and PostgreSQL use under random names. It cannot be listed.
	sharedMemory = "/dev/shm"
	memoryAccess = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSMakeReg | ll.AccessFSRemoveFile

	// keptCapabilities let root unpack archives and become another user.
	// Landlock binds them all the same; some of the others would get round it.
	keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
)

// versions are by ABI. What came after the last is about the network, which stays open.
var versions = []landlock.Config{{}, landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9}

func landlockABI() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("no Landlock: %w", err)
	}
	return abi, nil
}

// Ruleset returns the policy's paths in the form that Enter takes.
func (p Policy) Ruleset() (*os.File, error) {
	version := versions[min(p.ABI, len(versions)-1)]
	var rules []landlock.Rule
	grant := func(access landlock.AccessFSSet, paths ...string) {
		for _, path := range paths {
			granted := access & version.HandledAccessFS
			if info, err := os.Stat(path); err != nil {
				continue
			} else if !info.IsDir() {
				granted &= fileAccess
			}
			if granted != 0 {
				rules = append(rules, landlock.PathAccess(granted, path).IgnoreIfMissing())
			}
		}
	}
	// The kernel keeps the memory, environment and open files of other processes in /proc closed.
	grant(readAccess, p.visible(slices.Concat(p.Read, resolvers, []string{"/proc"}))...)
	grant(writeAccess, p.visible(slices.Concat(p.Write, devices))...)
	grant(ll.AccessFSResolveUnix, p.visible(slices.Concat(p.Sockets, nameServices))...)
	grant(ll.AccessFSReadDir, "/etc")
	if !holds(sharedMemory, p.Hidden) {
		grant(memoryAccess, sharedMemory)
	}
	fd, _, err := landlock.Config{HandledAccessFS: version.HandledAccessFS, Scoped: version.Scoped}.NewRulesetFD(rules...)
	if err != nil {
		return nil, fmt.Errorf("build the sandbox: %w", err)
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

// visible returns the paths without links, and without what is hidden beneath them.
func (p Policy) visible(paths []string) (parts []string) {
	for _, path := range resolve(paths...) {
		// To name a hidden path itself is to ask for it.
		hidden := slices.DeleteFunc(slices.Clone(p.Hidden), func(hidden string) bool { return hidden == path })
		parts = append(parts, without(path, hidden)...)
	}
	return parts
}

// Enter confines the calling thread, which must be locked and go on to execute the command.
func (k Kernel) Enter(ruleset int) error {
	yieldMemory()
	if err := renounce(keptCapabilities); err != nil {
		return err
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return os.NewSyscallError("landlock_restrict_self", err)
	}
	return k.filter()
}

// closeAbstractSockets keeps the calling thread from the sockets that have no
// path, such as the X server's, which belong to the host's network.
func (k Kernel) closeAbstractSockets() error {
	if k.ABI < abiScopes {
		return nil
	}
	ruleset, err := ll.LandlockCreateRuleset(&ll.RulesetAttr{Scoped: ll.ScopeAbstractUnixSocket}, 0)
	if err != nil {
		return os.NewSyscallError("landlock_create_ruleset", err)
	}
	defer func() { _ = unix.Close(ruleset) }()
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(ruleset, 0))
}

// yieldMemory has a run go before the worker does, when the host runs out of memory.
func yieldMemory() { _ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0) }

// renounce drops all capabilities but the kept. That is for good: with no new
// privileges, a program cannot regain them.
func renounce(kept uint32) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	left := [2]unix.CapUserData{{Effective: held[0].Effective & kept, Permitted: held[0].Permitted & kept}}
	return os.NewSyscallError("capset", unix.Capset(&header, &left[0]))
}
