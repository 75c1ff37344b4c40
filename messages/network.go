package messages

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// NetworkOpen, among the entries of a Network, lifts the wall.
	NetworkOpen = "open"
	// Localhost names the worker's own host.
	Localhost = "localhost"
	// MaxBlocked is the most refused hosts that a step or a task lists.
	MaxBlocked = 32
	// MaxNetwork is the most entries of a Network.
	MaxNetwork = 256
)

// A Network lists what commands may reach beside the defaults: NetworkOpen, or entries that ParseHost reads.
type Network []string

// Open reports whether the wall is lifted.
func (n Network) Open() bool { return slices.Contains(n, NetworkOpen) }

// Validate names the first entry that cannot be read.
func (n Network) Validate() error {
	if len(n) > MaxNetwork {
		return fmt.Errorf("it has %d entries, and the most is %d", len(n), MaxNetwork)
	}
	for _, entry := range n {
		if _, err := ParseHost(entry); err != nil {
			return err
		}
	}
	return nil
}

// Hosts is a list that is never null in JSON, even in a record from before there was one.
type Hosts []string

// MarshalJSON implements json.Marshaler.
func (h Hosts) MarshalJSON() ([]byte, error) {
	if len(h) == 0 {
		return []byte("[]"), nil
	}
	return json.Marshal([]string(h))
}

// A Host is an entry of a Network.
type Host struct {
	Name string // in lower case; "*.example.com" stands for all names under that one
	Port int    // zero: 80 and 443
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)

// ParseHost reads NAME, *.NAME or an address, each with an optional :PORT.
// 127.0.0.1 and ::1 become Localhost, which needs a port.
func ParseHost(entry string) (Host, error) {
	h, valid := Host{Name: entry}, true
	if name, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		h, valid = Host{name, int(number)}, err == nil && number > 0
	}
	h.Name = strings.TrimSuffix(strings.ToLower(h.Name), ".")
	if address, err := netip.ParseAddr(h.Name); err == nil && address.Zone() == "" {
		h.Name = address.Unmap().String()
	} else if len(h.Name) > 253 || !hostName.MatchString(h.Name) {
		valid = false
	}
	if h.Name == "127.0.0.1" || h.Name == "::1" {
		h.Name = Localhost
	}
	switch {
	case !valid:
		return Host{}, fmt.Errorf("%.80q is not like api.example.com, *.example.com, localhost:5432 or open", entry)
	case h.Name == Localhost && h.Port == 0:
		return Host{}, fmt.Errorf("%q needs a port, as in localhost:5432", entry)
	}
	return h, nil
}

// String returns the entry that ParseHost reads as h.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// Covers reports whether the entry h allows a name and port.
func (h Host) Covers(asked Host) bool {
	domain, wild := strings.CutPrefix(h.Name, "*")
	named := h.Name == asked.Name || wild && strings.HasSuffix(asked.Name, domain)
	return named && (h.Port == asked.Port || h.Port == 0 && asked.usualPort())
}

func (h Host) usualPort() bool { return h.Port == 80 || h.Port == 443 }

// Allowing returns the entries that would allow the blocked hosts.
func Allowing(blocked []string) Network {
	var entries Network
	for _, entry := range blocked {
		h, err := ParseHost(entry)
		if h.usualPort() && h.Name != Localhost {
			h.Port = 0
		}
		if err == nil && !slices.Contains(entries, h.String()) {
			entries = append(entries, h.String())
		}
	}
	return entries
}

// Setting returns the line of a project's settings that lists n.
func (n Network) Setting() string {
	entries := slices.Clone(n)
	for i, entry := range entries {
		if strings.ContainsAny(entry, "*[") { // which YAML would read as its own
			entries[i] = strconv.Quote(entry)
		}
	}
	return "network: [" + strings.Join(entries, ", ") + "]"
}

// AddBlocked returns a list of blocked hosts with those of more that are well formed, new, and find room.
func AddBlocked(blocked []string, more ...string) []string {
	for _, entry := range more {
		h, err := ParseHost(entry)
		asked := err == nil && h.Port != 0 && !strings.HasPrefix(h.Name, "*")
		if asked && len(blocked) < MaxBlocked && !slices.Contains(blocked, h.String()) {
			blocked = append(slices.Clip(blocked), h.String())
		}
	}
	return blocked
}
