package sandbox

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// addInterface gives a machine an eth0 that leads nowhere. With loopback alone,
// getaddrinfo with AI_ADDRCONFIG finds no IPv4 address, not even localhost's, and
// a program that looks for its own address finds none. The machine does without
// each part that the kernel lacks, so no answer is read.
func addInterface() {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(fd) }()
	const (
		index    = 61 // above those of the tunnels that some kernels put in each namespace
		udpTable = 100
	)
	up := unix.IfInfomsg{Index: index, Flags: unix.IFF_UP, Change: unix.IFF_UP}
	_ = unix.Sendto(fd, slices.Concat(
		// A bridge with no ports is the one device of this kind that nearly every kernel has.
		request(unix.RTM_NEWLINK, up, attribute(unix.IFLA_IFNAME, []byte("eth0\x00")),
			attribute(unix.IFLA_LINKINFO, attribute(unix.IFLA_INFO_KIND, []byte("bridge")))),
		request(unix.RTM_NEWADDR, unix.IfAddrmsg{Family: unix.AF_INET, Prefixlen: 32, Index: index},
			attribute(unix.IFA_LOCAL, Address.AsSlice())),
		// Without this, that flag would hide ::1 until the kernel had chosen an address.
		request(unix.RTM_NEWADDR, unix.IfAddrmsg{Family: unix.AF_INET6, Prefixlen: 64, Flags: unix.IFA_F_NODAD, Index: index},
			attribute(unix.IFA_LOCAL, []byte{0xfe, 0x80, 15: 2})),
		// Programs learn their address by connecting a UDP socket to any outside one. TCP
		// gets no such route, so that it fails at once.
		request(unix.RTM_NEWROUTE, unix.RtMsg{
			Family: unix.AF_INET, Table: udpTable, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST,
		}, attribute(unix.RTA_OIF, binary.NativeEndian.AppendUint32(nil, index))),
		request(unix.RTM_NEWRULE, unix.RtMsg{Family: unix.AF_INET, Table: udpTable, Type: unix.FR_ACT_TO_TBL},
			attribute(unix.FRA_IP_PROTO, []byte{unix.IPPROTO_UDP})),
	), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK})
}

// request returns a netlink message that makes something. header is a struct of the kernel's.
func request(kind uint16, header any, attributes ...[]byte) []byte {
	body, _ := binary.Append(nil, binary.NativeEndian, header) // its size is fixed
	body = append(body, slices.Concat(attributes...)...)
	message, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{
		Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE,
	})
	return append(message, body...)
}

func attribute(kind uint16, value []byte) []byte {
	head, _ := binary.Append(nil, binary.NativeEndian, unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind})
	return slices.Concat(head, value, make([]byte, -len(value)&3))
}
