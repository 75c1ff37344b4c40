package wall

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/proxy"

	"github.com/muster/muster/messages"
)

const (
	// dialLimit is how long a host has to answer, and addressLimit each of its addresses but the last.
	dialLimit    = 30 * time.Second
	addressLimit = 3 * time.Second
	// lookLimit is the time for a name that an upstream proxy can also resolve.
	lookLimit = 2 * time.Second
)

// A refusal is the error for a host that the wall does not allow.
type refusal struct {
	host messages.Host
	why  string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("muster blocked %s: %s. To allow it, add to the project: %s",
		r.host, r.why, messages.Allowing([]string{r.host.String()}).Setting())
}

// A route is the way to a host that is allowed.
type route struct {
	host      messages.Host
	listed    bool         // by name, and not by default or by a wildcard
	addresses []netip.Addr // these were judged, so no later answer of the resolver's counts
	upstream  *url.URL     // nil: direct
	// unlessInside is set if the addresses are the command's own. It is the answer if nothing listens there.
	unlessInside *refusal
}

var (
	loopbacks = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}
	// inner are the ranges that netip does not call private: "this network", and that of carriers and VPNs.
	inner = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10")}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func isPrivate(a netip.Addr) bool {
	if a = a.Unmap(); nat64.Contains(a) {
		a = netip.AddrFrom4([4]byte(a.AsSlice()[12:]))
	}
	return !a.IsGlobalUnicast() || a.IsPrivate() || slices.ContainsFunc(inner, func(p netip.Prefix) bool { return p.Contains(a) })
}

// find returns the route to a host, or a *refusal. It looks up no name that is
// not allowed, since a lookup would carry the name out.
func (w Wall) find(ctx context.Context, scheme string, h messages.Host) (route, error) {
	covers := func(entry messages.Host) bool { return entry.Covers(h) }
	if !slices.ContainsFunc(w.listed, covers) && !slices.ContainsFunc(w.public, covers) {
		return route{}, &refusal{h, "it is not in the project's network"}
	}
	r := route{host: h, addresses: loopbacks}
	r.listed = slices.ContainsFunc(w.listed, func(entry messages.Host) bool { return entry.Name == h.Name && covers(entry) })
	if h.Name == messages.Localhost {
		return r, nil
	}
	var err error
	if r.upstream, err = w.upstream(&url.URL{Scheme: scheme, Host: h.String()}); err != nil {
		return route{}, errors.New("the worker's proxy setting cannot be read") // which may hold a password
	}
	limit := dialLimit
	if r.upstream != nil {
		limit = lookLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if r.addresses, err = w.network.LookupNetIP(ctx, "ip", h.Name); err != nil && r.upstream == nil {
		return route{}, err
	}
	if !r.listed && slices.ContainsFunc(r.addresses, isPrivate) {
		return route{}, &refusal{h, "it has a private address, and is not listed by name"}
	}
	return r, nil
}

// open returns a connection to the route's host.
func (w Wall) open(ctx context.Context, r route) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	if r.upstream != nil {
		return w.openUpstream(ctx, r)
	}
	err = fmt.Errorf("%s has no address", r.host.Name)
	for i, address := range r.addresses {
		limit := addressLimit
		if i == len(r.addresses)-1 {
			limit = dialLimit
		}
		attempt, cancel := context.WithTimeout(ctx, limit)
		conn, err = w.network.DialContext(attempt, "tcp", net.JoinHostPort(address.Unmap().String(), strconv.Itoa(r.host.Port)))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// dialer is a Network as a SOCKS client wants it.
type dialer struct{ Network }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (w Wall) openUpstream(ctx context.Context, r route) (net.Conn, error) {
	if r.upstream.Scheme != "http" && r.upstream.Scheme != "https" {
		socks, err := proxy.FromURL(r.upstream, dialer{w.network})
		if err != nil {
			return nil, err
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", r.host.String())
	}
	raw, err := w.network.DialContext(ctx, "tcp", hostPort(r.upstream))
	if err != nil {
		return nil, fmt.Errorf("reach the worker's proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if r.upstream.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: r.upstream.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.host.String()}, Host: r.host.String(), Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	var answer *http.Response
	if err = request.Write(conn); err == nil {
		answer, err = http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	}
	if err == nil && answer.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %d", answer.StatusCode)
	}
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("ask the worker's proxy for %s: %w", r.host, err)
	}
	return readingFrom{conn, reader}, nil
}
