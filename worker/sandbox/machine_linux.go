package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Separate has a process start in namespaces of its own, able to Build a machine there.
func (p Policy) Separate(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !p.Machine.HostNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: p.user.UID, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: p.user.GID, HostID: os.Getegid(), Size: 1}}
	// A layer is read and written with the rights of whoever mounted it.
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID, unix.CAP_MKNOD,
	}
}

// Build makes the planned machine around the calling process, which Separate
// started, and confines the calling thread. That must be locked, and go on to
// start the command. It returns sockets that listen on the plan's ports.
func (p Plan) Build() (listeners []int, err error) {
	yieldMemory()
	if !p.HostNetwork {
		if listeners, err = p.listen(); err != nil {
			return nil, err
		}
	}
	if err := p.mount(); err != nil {
		return nil, err
	}
	// The command is the same user, and could otherwise use this process's memory and pipes.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	if err := renounce(0); err != nil {
		return nil, err
	}
	if p.HostNetwork {
		if err := p.closeAbstractSockets(); err != nil {
			return nil, err
		}
	}
	return listeners, p.filter()
}

// listen brings loopback up, and opens the plan's ports there.
func (p Plan) listen() (listeners []int, err error) {
	if err := raiseLoopback(); err != nil {
		return nil, fmt.Errorf("bring loopback up: %w", err)
	}
	addInterface()
	_ = os.WriteFile(lowestPortSetting, []byte(p.LowestPort), 0) // else it is 1024
	for _, port := range p.Ports {
		fd, err := listenAt(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
		if err != nil {
			return nil, fmt.Errorf("listen on port %d: %w", port, err)
		}
		listeners = append(listeners, fd)
		// The host may have no IPv6.
		if fd, err := listenAt(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}}); err == nil {
			listeners = append(listeners, fd)
		}
	}
	return listeners, nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

func listenAt(family int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err = unix.Bind(fd, address); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}
