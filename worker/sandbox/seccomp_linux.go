package sandbox

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data. An argument's is that of its lower half.
const numberAt, archAt, argumentsAt = 0, 4, 16

const (
	refuse  = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)

	firstX32  = 0x40000000 // amd64 has a second set of system calls from here on
	openAmd64 = 2          // newer architectures have only openat
)

// architectures are little-endian, and have no socketcall, which hides its arguments.
var architectures = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64,
}

// closedCalls reach what no namespace separates, or are the usual ways into the
// kernel. Programs that try them do without. Each is beside its number on i386.
var closedCalls = [][2]uint32{
	{unix.SYS_KEYCTL, 288}, {unix.SYS_ADD_KEY, 286}, {unix.SYS_REQUEST_KEY, 287}, // the user's tickets and tokens
	{unix.SYS_SYSLOG, 103}, {unix.SYS_BPF, 357}, {unix.SYS_PERF_EVENT_OPEN, 336}, {unix.SYS_USERFAULTFD, 374},
	{unix.SYS_OPEN_BY_HANDLE_AT, 342},
	{unix.SYS_IO_URING_SETUP, 425}, // its operations pass no filter
}

// More of i386's system calls.
const socket386, socketcall386, socketcallSocket = 359, 102, 1

// A rule says what becomes of a system call. With a mask, it holds only if those bits of the argument have the value.
type rule struct{ call, action, argument, mask, value uint32 }

func ifFirstIs(value, call, action uint32) rule { return rule{call, action, 0, ^uint32(0), value} }

// rules returns the rules for native programs, and for those of i386 if they may run.
func (k Kernel) rules() (native, i386 []rule) {
	for _, call := range closedCalls {
		native, i386 = append(native, rule{call: call[0], action: unknown}), append(i386, rule{call: call[1], action: unknown})
	}
	// These sockets lead to a virtual machine's host from any network namespace.
	native = append(native, ifFirstIs(unix.AF_VSOCK, unix.SYS_SOCKET, refuse))
	i386 = append(i386, ifFirstIs(unix.AF_VSOCK, socket386, refuse), ifFirstIs(socketcallSocket, socketcall386, unknown))
	if k.Mode == Files && k.ABI < abiTruncate {
		const mode = unix.O_ACCMODE | unix.O_TRUNC
		native = append(native, rule{call: unix.SYS_TRUNCATE, action: refuse}, rule{call: unix.SYS_OPENAT2, action: unknown})
		for _, unwritable := range []uint32{unix.O_RDONLY, unix.O_ACCMODE} {
			native = append(native, rule{unix.SYS_OPENAT, refuse, 2, mode, unwritable | unix.O_TRUNC})
			if runtime.GOARCH == "amd64" {
				native = append(native, rule{openAmd64, refuse, 1, mode, unwritable | unix.O_TRUNC})
			}
		}
		return native, nil
	}
	return native, i386
}

func load(at uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: at}
}

func answer(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }

func skipUnless(value uint32, skipped int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(skipped)}
}

// section allows each call of an architecture that no rule matches. Other architectures' go on to what follows.
func section(architecture uint32, rules []rule) []unix.SockFilter {
	body := []unix.SockFilter{load(numberAt), {Code: unix.BPF_JMP | unix.BPF_JGE, K: firstX32, Jf: 1}, answer(unknown)}
	for _, r := range rules {
		then := []unix.SockFilter{answer(r.action)}
		if r.mask != 0 {
			then = []unix.SockFilter{
				load(argumentsAt + 8*r.argument), {Code: unix.BPF_ALU | unix.BPF_AND, K: r.mask}, skipUnless(r.value, 1), then[0],
			}
		}
		body = append(append(body, load(numberAt), skipUnless(r.call, len(then))), then...)
	}
	body = append(body, answer(unix.SECCOMP_RET_ALLOW))
	return append([]unix.SockFilter{load(archAt), skipUnless(architecture, len(body))}, body...)
}

// filter holds the calling thread's system calls to k's rules.
func (k Kernel) filter() error {
	architecture, known := architectures[runtime.GOARCH]
	if !known {
		return nil
	}
	native, i386 := k.rules()
	filter := section(architecture, native)
	if runtime.GOARCH == "amd64" && i386 != nil {
		filter = append(filter, section(unix.AUDIT_ARCH_I386, i386)...)
	}
	filter = append(filter, answer(unknown))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Some kernels otherwise slow every filtered process down, against speculation.
	const flags = unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
