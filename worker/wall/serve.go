package wall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/muster/muster/messages"
)

// maxConnections bounds those at one port, and with that the worker's files that
// a command can take up. Others wait.
const maxConnections = 512

// quiet takes net/http's own log lines, which are about the command's requests.
var quiet = log.New(io.Discard, "", 0)

// A server is a wall at work for one command.
type server struct {
	Wall
	inside    Inside
	life      context.Context
	transport *http.Transport
	serving   sync.WaitGroup // each listener and each connection
}

// Serve answers on listeners at the wall's Ports. stop closes them and all their connections.
func (w Wall) Serve(listeners []net.Listener, inside Inside) (stop func()) {
	life, cancel := context.WithCancel(context.Background())
	s := &server{Wall: w, inside: inside, life: life}
	s.transport = &http.Transport{DisableCompression: true, Proxy: upstreamOf, DialContext: s.dial, IdleConnTimeout: time.Minute}
	proxy := &http.Server{
		Handler: s, ErrorLog: quiet, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return life },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				s.serving.Add(1)
			case http.StateClosed, http.StateHijacked:
				s.serving.Done()
			}
		},
	}
	for _, listener := range listeners {
		if port := listener.Addr().(*net.TCPAddr).Port; port == Port {
			s.serving.Go(func() { _ = proxy.Serve(netutil.LimitListener(listener, maxConnections)) }) // until stop
		} else {
			s.serving.Go(func() { s.forward(listener, port) })
		}
	}
	return func() {
		cancel()
		_ = proxy.Close()
		for _, listener := range listeners {
			_ = listener.Close()
		}
		s.serving.Wait()
		s.transport.CloseIdleConnections()
	}
}

// forward leads a port of the command's loopback to the same of the host's.
func (s *server) forward(listener net.Listener, port int) {
	r := route{host: messages.Host{Name: messages.Localhost, Port: port}, addresses: loopbacks}
	places := make(chan struct{}, maxConnections)
	for {
		places <- struct{}{}
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		s.serving.Go(func() {
			defer func() { <-places }()
			if outside, err := s.reach(r); err == nil {
				join(s.life, inside, outside)
			}
			_ = inside.Close()
		})
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.serving.Add(1) // a tunnel outlasts the server's own count of it
	defer s.serving.Done()
	target, scheme := hostPort(request.URL), request.URL.Scheme
	if request.Method == http.MethodConnect {
		target, scheme = request.Host, "https"
	}
	h, err := messages.ParseHost(target)
	if err != nil || h.Port == 0 || strings.HasPrefix(h.Name, "*") || scheme != "http" && scheme != "https" {
		http.Error(w, "muster's proxy takes CONNECT, and requests for a whole http:// address", http.StatusBadRequest)
		return
	}
	r, err := s.find(request.Context(), scheme, h)
	if refused, ok := errors.AsType[*refusal](err); ok {
		if own := ownAddresses(target); own != nil {
			r, err = route{host: h, addresses: own, unlessInside: refused}, nil
		}
	}
	switch {
	case err != nil:
		s.fail(w, request, err)
	case request.Method == http.MethodConnect:
		s.tunnel(w, request, r)
	default:
		passing := &httputil.ReverseProxy{
			Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
			Transport: s.transport, FlushInterval: -1, ErrorLog: quiet, ErrorHandler: s.fail,
		}
		passing.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), routeKey{}, r)))
	}
}

func (s *server) fail(w http.ResponseWriter, _ *http.Request, err error) {
	if r, refused := errors.AsType[*refusal](err); refused {
		s.blocked.Add(r.host.String())
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("muster's proxy: %s", err), http.StatusBadGateway)
}

func (s *server) tunnel(w http.ResponseWriter, request *http.Request, r route) {
	outside, err := s.reach(r)
	if err != nil {
		s.fail(w, request, err)
		return
	}
	defer outside.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(s.life, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows in the copying
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	var inside net.Conn = readingFrom{conn, io.MultiReader(strings.NewReader(string(early)), conn)}
	listed := slices.ContainsFunc(s.listed, func(entry messages.Host) bool { return entry.Covers(r.host) })
	if !listed && r.unlessInside == nil {
		// A registry shares its addresses with other sites, which a handshake could name.
		var name string
		if name, inside = serverName(inside); !strings.EqualFold(name, r.host.Name) {
			s.blocked.Add(net.JoinHostPort(name, strconv.Itoa(r.host.Port)))
			return
		}
	}
	join(s.life, inside, outside)
}

// routeKey finds a request's route in its context.
type routeKey struct{}

func upstreamOf(request *http.Request) (*url.URL, error) {
	return request.Context().Value(routeKey{}).(route).upstream, nil
}

// dial connects the transport to the upstream proxy that it was told of, or else to the route's host.
func (s *server) dial(ctx context.Context, network, address string) (net.Conn, error) {
	r := ctx.Value(routeKey{}).(route)
	if r.upstream != nil {
		return s.network.DialContext(s.life, network, address)
	}
	return s.reach(r)
}
