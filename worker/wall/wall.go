// Package wall is the one way out of a command's own network: a proxy for HTTP
// and HTTPS that knows which hosts are allowed, and ports that lead to services
// on the worker's host.
package wall

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/muster/muster/messages"
)

// Port is the proxy's, on a command's own loopback. It lies above the range
// from which Linux picks a client's port, and no tool has it as its usual one.
const Port = 61080

// A Network is how the worker reaches other hosts.
type Network interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Host is the Network of the worker's host.
var Host Network = struct {
	*net.Resolver
	*net.Dialer
}{net.DefaultResolver, new(net.Dialer)}

// A Wall says what a command may reach. Its methods do not change it, and the zero Wall allows nothing.
type Wall struct {
	network  Network
	upstream func(*url.URL) (*url.URL, error) // the worker's own proxy for an address, or nil

	lifted  bool
	listed  []messages.Host // somebody has named these, so they may be private
	public  []messages.Host // muster's defaults
	blocked *Blocked
}

// New returns a wall that allows nothing yet. It goes out through the proxies that the worker's variables name.
func New(network Network, getenv func(string) string) Wall {
	first := func(names ...string) string {
		for _, name := range names {
			for _, value := range []string{getenv(name), getenv(strings.ToLower(name))} {
				if value != "" {
					return value
				}
			}
		}
		return ""
	}
	config := httpproxy.Config{
		HTTPProxy: first("HTTP_PROXY", "ALL_PROXY"), HTTPSProxy: first("HTTPS_PROXY", "ALL_PROXY"), NoProxy: first("NO_PROXY"),
	}
	return Wall{network: network, upstream: config.ProxyFunc()}
}

// Listing returns w with the entries of a project's network. It skips those that it cannot read.
func (w Wall) Listing(entries ...string) Wall {
	w.lifted = w.lifted || messages.Network(entries).Open()
	w.listed = slices.Concat(w.listed, parse(entries))
	return w
}

// Naming returns w with the hosts of the HTTP and HTTPS addresses among the worker's settings.
func (w Wall) Naming(addresses ...string) Wall {
	var entries []string
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
			entries = append(entries, hostPort(u))
		}
	}
	w.listed = slices.Concat(w.listed, parse(entries))
	return w
}

// Allowing returns w with further hosts that are open only at a public address.
func (w Wall) Allowing(names ...string) Wall {
	w.public = slices.Concat(w.public, parse(names))
	return w
}

// Telling returns w with the list to which it adds what it refuses.
func (w Wall) Telling(blocked *Blocked) Wall {
	w.blocked = blocked
	return w
}

// Lifted reports whether the command is to use the host's network as it is.
func (w Wall) Lifted() bool { return w.lifted }

// Ports returns those at which the wall answers on the command's loopback.
func (w Wall) Ports() []int {
	if w.lifted {
		return nil
	}
	ports := []int{Port}
	for _, h := range w.listed {
		if h.Name == messages.Localhost && !slices.Contains(ports, h.Port) {
			ports = append(ports, h.Port)
		}
	}
	return ports
}

func parse(entries []string) (hosts []messages.Host) {
	for _, entry := range entries {
		if h, err := messages.ParseHost(entry); err == nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func hostPort(u *url.URL) string {
	port := u.Port()
	if port == "" {
		port = strconv.Itoa(map[string]int{"http": 80, "https": 443}[u.Scheme])
	}
	return net.JoinHostPort(u.Hostname(), port)
}

// Blocked lists what a wall has refused. It is safe for concurrent use.
type Blocked struct {
	mu    sync.Mutex
	hosts []string
}

// List returns each host:port once, in the order in which they were asked for.
func (b *Blocked) List() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.hosts
}

// Add adds to the list, up to messages.MaxBlocked. b may be nil.
func (b *Blocked) Add(hosts ...string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hosts = messages.AddBlocked(b.hosts, hosts...)
}
