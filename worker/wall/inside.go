package wall

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/muster/muster/worker/sandbox"
)

// Inside connects to an address on the command's own machine. It returns nil if nothing listens there.
//
// No list in NO_PROXY keeps every tool from asking the proxy for its own servers:
// Node wants [::1], at which httpx fails, and Yarn reads no list.
type Inside func(netip.AddrPort) net.Conn

// ownAddresses returns the addresses of the command's own machine that a host:port stands for, or nil.
func ownAddresses(target string) []netip.Addr {
	name, _, _ := net.SplitHostPort(strings.ToLower(target))
	address, err := netip.ParseAddr(name)
	switch address = address.Unmap(); {
	case address.IsLoopback(), address.IsUnspecified(), address == sandbox.Address:
		return []netip.Addr{address}
	case err != nil && (strings.HasSuffix(name, ".localhost") || slices.Contains(direct(), name)):
		return loopbacks
	}
	return nil
}

// reach returns a connection to the route's host, which may be the command's own machine.
func (s *server) reach(r route) (net.Conn, error) {
	if r.unlessInside == nil {
		return s.open(s.life, r)
	}
	for _, address := range r.addresses {
		if conn := s.inside(netip.AddrPortFrom(address, uint16(r.host.Port))); conn != nil {
			return conn, nil
		}
	}
	return nil, r.unlessInside
}
