package side

import (
	"errors"
	"hash/crc32"
	"io"
	"net"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/fault"
)

// Blocks of ports lie below the range from which systems pick a client's port.
const (
	firstPort   = 20000
	portsPerRun = 10
	portBlocks  = 1100
)

var loopback = net.IPv4(127, 0, 0, 1)

// reservePorts returns the first of ten free ports, which no worker on the host
// gives out again until the lease is closed. A slot gets the same ones each
// time, unless they are taken.
func reservePorts(slot string) (first int, lease io.Closer, err error) {
	start := int(crc32.ChecksumIEEE([]byte(slot)) % portBlocks)
	for i := range portBlocks {
		first = firstPort + (start+i)%portBlocks*(portsPerRun+1)
		// The eleventh port is the lock: every user sees it, and it dies with its holder.
		lock, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback, Port: first + portsPerRun})
		if err != nil {
			continue
		}
		if portsFree(first) {
			return first, lock, nil
		}
		_ = lock.Close() // nothing was sent on it
	}
	err = errors.New("no ten ports in a row are free on 127.0.0.1 between 20000 and 32099")
	return 0, nil, fault.Mark(messages.FaultSure, err)
}

func portsFree(first int) bool {
	for port := first; port < first+portsPerRun; port++ {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback, Port: port})
		if err != nil || listener.Close() != nil {
			return false
		}
	}
	return true
}
