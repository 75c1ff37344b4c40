package runner

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"github.com/muster/muster/worker/runner/supervisor"
	"github.com/muster/muster/worker/wall"
)

// sockets is the connection by which a supervisor hands over sockets of its machine's network.
type sockets struct {
	mu   sync.Mutex
	conn *net.UnixConn
}

// serveWall has the wall answer at the listeners that a supervisor opens, until stop.
func serveWall(w wall.Wall, from *os.File) (stop func()) {
	conn, err := net.FileConn(from)
	if err != nil {
		return func() {}
	}
	s := &sockets{conn: conn.(*net.UnixConn)}
	var listeners []net.Listener
	for file := s.receive(); file != nil; file = s.receive() {
		if listener, err := net.FileListener(file); err == nil {
			listeners = append(listeners, listener)
		}
		_ = file.Close() // the listener has a copy
	}
	stopWall := w.Serve(listeners, s.dial)
	return func() {
		_ = conn.Close()
		stopWall()
	}
}

// receive returns the socket that comes with the next byte, or nil.
func (s *sockets) receive() *os.File {
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := s.conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		if fds, _ := syscall.ParseUnixRights(&message); len(fds) > 0 {
			return os.NewFile(uintptr(fds[0]), "socket")
		}
	}
	return nil
}

func (s *sockets) dial(to netip.AddrPort) net.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := supervisor.Dial{IPv4: to.Addr().Is4(), Address: to.Addr().As16(), Port: to.Port()}
	if binary.Write(s.conn, binary.NativeEndian, d) != nil {
		return nil
	}
	file := s.receive()
	if file == nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	conn, _ := net.FileConn(file) // nil if the worker has no files left
	return conn
}
