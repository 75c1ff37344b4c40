package wall

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A world has names and servers of the test's own. Whatever address is dialled, one of those answers.
type world struct {
	names   map[string]string
	servers map[string]*httptest.Server // by port

	mu     sync.Mutex
	events []string
}

func newWorld(t *testing.T) *world {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello from ", r.Host) })
	w := &world{
		servers: map[string]*httptest.Server{"80": httptest.NewServer(echo), "443": httptest.NewUnstartedServer(echo)},
		names: map[string]string{
			"registry.test": "192.0.2.1", "api.test": "192.0.2.2", "a.wild.test": "192.0.2.3", "db.test": "10.0.0.1",
			"loop.wild.test": "127.0.0.1", "link.wild.test": "169.254.0.9", "six.wild.test": "fd00::1", "vpn.wild.test": "100.64.0.1",
			"mapped.wild.test": "::ffff:10.0.0.1", "nat.wild.test": "64:ff9b::a00:1", "both.wild.test": "192.0.2.3 10.0.0.1",
			"moved.test": "10.0.0.2",
		},
	}
	w.servers["443"].Config.ErrorLog = quiet
	w.servers["443"].StartTLS()
	w.servers["8080"] = w.servers["80"]
	t.Cleanup(func() {
		for _, server := range w.servers {
			server.Close()
		}
	})
	return w
}

func (w *world) record(event string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, event)
}

func (w *world) happened() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.events, ", ")
}

func (w *world) LookupNetIP(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
	w.record("look up " + host)
	for address := range strings.FieldsSeq(w.names[host]) {
		addresses = append(addresses, netip.MustParseAddr(address))
	}
	if addresses == nil {
		err = &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return addresses, err
}

func (w *world) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	w.record("dial " + address)
	_, port, _ := net.SplitHostPort(address)
	if w.servers[port] == nil {
		return nil, fmt.Errorf("nothing answers at %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, w.servers[port].Listener.Addr().String())
}

// at is a listener that claims a port, as one on a command's own loopback has it.
type at struct {
	net.Listener
	port int
}

func (l at) Addr() net.Addr { return &net.TCPAddr{Port: l.port} }

func serve(t *testing.T, w Wall, port int) (address string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop = w.Serve([]net.Listener{at{listener, port}}, func(netip.AddrPort) net.Conn { return nil })
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

// get returns the page at an address, or the error. A client may ask the server for another name.
func get(proxy, address, serverName string) string {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, ServerName: serverName}}
	if proxy != "" {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: proxy})
	}
	defer transport.CloseIdleConnections()
	answer, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer answer.Body.Close()
	page, _ := io.ReadAll(answer.Body)
	return string(page)
}

func noVariables(string) string { return "" }

func TestWhatPassesAndWhatIsBlocked(t *testing.T) {
	for address, blocked := range map[string]string{
		"https://registry.test": "", "http://registry.test": "", "https://API.test": "", "https://a.wild.test": "",
		"https://db.test": "", "http://localhost:8080": "", "http://127.0.0.1:8080": "",

		"https://other.test": "other.test:443", "http://other.test": "other.test:80", "http://api.test:8080": "api.test:8080",
		"https://wild.test": "wild.test:443", "https://notwild.test": "notwild.test:443", "http://192.0.2.1": "192.0.2.1:80",
		"http://localhost": "localhost:80", "https://[::1]": "localhost:443", "https://moved.test": "moved.test:443",
		"http://loop.wild.test": "loop.wild.test:80", "http://link.wild.test": "link.wild.test:80",
		"https://six.wild.test": "six.wild.test:443", "https://vpn.wild.test": "vpn.wild.test:443",
		"https://mapped.wild.test": "mapped.wild.test:443", "https://nat.wild.test": "nat.wild.test:443",
		"https://both.wild.test": "both.wild.test:443",
	} {
		t.Run(address, func(t *testing.T) {
			world, list := newWorld(t), new(Blocked)
			w := New(world, noVariables).Allowing("registry.test", "moved.test").Telling(list).
				Listing("api.test", "*.wild.test", "localhost:8080").Naming("https://user:word@db.test/simple")
			proxy, _ := serve(t, w, Port)
			page := get(proxy, address, "")
			if got := strings.Join(list.List(), " "); got != blocked || strings.HasPrefix(page, "hello") != (blocked == "") {
				t.Errorf("the page is %q, and blocked is %q, want %q", page, got, blocked)
			}
			if blocked != "" && strings.Contains(world.happened(), "dial") {
				t.Errorf("it was refused after: %s", world.happened())
			}
		})
	}
}

func TestARefusalLooksNothingUpAndSaysWhatWouldAllowIt(t *testing.T) {
	world := newWorld(t)
	proxy, _ := serve(t, New(world, noVariables), Port)
	if page := get(proxy, "http://api.test/", ""); !strings.Contains(page, "network: [api.test]") || world.happened() != "" {
		t.Errorf("the page is %q, after: %s", page, world.happened())
	}
}

func TestATunnelToARegistryLeadsToNoOtherSite(t *testing.T) {
	list := new(Blocked)
	proxy, _ := serve(t, New(newWorld(t), noVariables).Allowing("registry.test").Telling(list), Port)
	page := get(proxy, "https://registry.test", "other.test")
	if strings.HasPrefix(page, "hello") || !slices.Equal(list.List(), []string{"other.test:443"}) {
		t.Errorf("the page is %q, and blocked is %q", page, list.List())
	}
}

func TestAHostThatIsDownIsNotBlocked(t *testing.T) {
	list := new(Blocked)
	proxy, _ := serve(t, New(newWorld(t), noVariables).Listing("gone.test", "api.test:1").Telling(list), Port)
	for _, address := range []string{"http://gone.test", "http://api.test:1"} {
		if page := get(proxy, address, ""); !strings.HasPrefix(page, "muster's proxy: ") || list.List() != nil {
			t.Errorf("%s gives %q, and blocked is %q", address, page, list.List())
		}
	}
}

func TestTheWorkersOwnProxyIsUsed(t *testing.T) {
	world, upstream := newWorld(t), newWorld(t)
	upstream.names["far.test"] = "192.0.2.9" // a name that only the upstream proxy knows
	next := &server{Wall: New(upstream, noVariables).Listing("far.test"), life: t.Context()}
	next.transport = &http.Transport{DialContext: next.dial, DisableKeepAlives: true}
	world.servers["3128"] = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "Basic dTpw" {
			next.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusProxyAuthRequired)
		}
	}))
	variables := map[string]string{"https_proxy": "http://u:p@proxy.test:3128", "ALL_PROXY": "u:p@proxy.test:3128", "NO_PROXY": "api.test"}
	proxy, _ := serve(t, New(world, func(name string) string { return variables[name] }).Allowing("far.test", "api.test"), Port)
	for _, address := range []string{"https://far.test", "http://far.test", "https://api.test"} {
		if page := get(proxy, address, ""); !strings.HasPrefix(page, "hello") {
			t.Errorf("%s gives %q", address, page)
		}
	}
	if got := upstream.happened(); strings.Count(got, "dial 192.0.2.9") != 2 || strings.Contains(got, "api.test") {
		t.Errorf("the upstream proxy did: %s", got)
	}
}

func TestAListedPortLeadsToTheHostUntilTheStop(t *testing.T) {
	w := New(newWorld(t), noVariables).Listing("localhost:8080", "127.0.0.1:8080", "api.test:5432")
	if got := w.Ports(); !slices.Equal(got, []int{Port, 8080}) {
		t.Fatalf("the ports are %d", got)
	}
	address, stop := serve(t, w, 8080)
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
	reader := bufio.NewReader(conn)
	if line, _ := reader.ReadString('\n'); !strings.Contains(line, "200") {
		t.Errorf("the answer is %q", line)
	}
	stop()
	_, _ = io.Copy(io.Discard, reader) // which returns only once the connection has ended
}

func TestMalformedRequestsAreNoHosts(t *testing.T) {
	list := new(Blocked)
	proxy, _ := serve(t, New(newWorld(t), noVariables).Listing("*.wild.test").Telling(list), Port)
	for _, line := range []string{"GET /", "CONNECT a.wild.test", "CONNECT *.wild.test:443", "GET ftp://a.wild.test:80/", "CONNECT a.test:0"} {
		conn, err := net.Dial("tcp", proxy)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, line+" HTTP/1.1\r\nHost: a.wild.test\r\n\r\n")
		if answer, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(answer, "400") || list.List() != nil {
			t.Errorf("%q gives %q, and blocked is %q", line, answer, list.List())
		}
		_ = conn.Close()
	}
}
