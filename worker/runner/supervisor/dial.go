package supervisor

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// A Dial asks a supervisor for a connection to an address of its own machine.
// The answer is one byte, which carries the socket if something listens there.
type Dial struct {
	IPv4    bool
	Address [16]byte // an IPv4 address is the last four
	Port    uint16
}

// answerDials serves the worker, which cannot enter the machine's network itself.
func answerDials() {
	worker := polled(socketsFD, "sockets")
	for {
		var d Dial
		if binary.Read(worker, binary.NativeEndian, &d) != nil {
			return
		}
		fd, err := d.connect()
		var socket []byte
		if err == nil {
			socket = unix.UnixRights(fd)
		}
		_ = unix.Sendmsg(socketsFD, []byte{0}, socket, nil, 0) // if the worker is gone, the next read ends
		if err == nil {
			_ = unix.Close(fd)
		}
	}
}

// connect does not wait for a server whose queue is full, since other dials would wait too.
func (d Dial) connect() (int, error) {
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: d.Address, Port: int(d.Port)})
	if d.IPv4 {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte(d.Address[12:]), Port: int(d.Port)}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 2})
	for again := err == nil; again; again = errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, address)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return fd, err
}
