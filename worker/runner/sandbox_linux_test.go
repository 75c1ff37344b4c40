package runner_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
	"github.com/muster/muster/worker/wall"
)

// A host has a person's home, with a key and a toolchain, and a worker's folders.
type host struct {
	testing.TB
	home, work, data string
	runner.Bounds
}

func newHost(tb testing.TB, k sandbox.Kernel) *host {
	tb.Helper()
	top, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	h := &host{TB: tb, home: top + "/home", data: top + "/home/data", work: top + "/home/data/work"}
	h.write(".ssh/id", "canary", 0o600)
	h.write("tools/v1/bin/tool", "#!/bin/sh\necho tool ran", 0o755)
	h.write("data/work/file", "", 0o644)
	if err := os.Symlink("v1", h.home+"/tools/current"); err != nil {
		tb.Fatal(err)
	}
	h.Sandbox = sandbox.New(k, sandbox.Host{Home: h.home, Path: h.home + "/tools/current/bin", Hidden: []string{h.data}})
	if k.Mode == sandbox.Files {
		h.Sandbox = h.Sandbox.Writing(h.work)
	}
	h.Sandbox.Machine = sandbox.Machine{Folders: map[string]string{sandbox.Work: h.work}, Layer: h.data + "/layer"}
	return h
}

func (h *host) write(name, text string, mode os.FileMode) {
	h.Helper()
	path := filepath.Join(h.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		h.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		h.Fatal(err)
	}
}

func (h *host) command(args ...string) runner.Command {
	env := []string{"PATH=" + h.home + "/tools/current/bin:/usr/bin:/bin", "HOME=" + h.Sandbox.Home()}
	return runner.Command{Args: args, Dir: h.work, Env: env, Bounds: h.Bounds}
}

func (h *host) run(c runner.Command) string {
	h.Helper()
	var out bytes.Buffer
	c.Stdout, c.Stderr = &out, &out
	if exit, err := runner.Run(h.Context(), c); err != nil || exit.Code != 0 {
		h.Errorf("%q %s (%v): %s", c.Args, exit, err, &out)
	}
	return strings.TrimSpace(out.String())
}

func (h *host) says(script, want string) {
	h.Helper()
	if got := h.run(h.command("sh", "-ec", script)); got != want {
		h.Errorf("%q printed %q, want %q", script, got, want)
	}
}

// probe runs one of probes in the sandbox.
func (h *host) probe(name, argument string) string {
	h.Helper()
	self, err := os.Executable()
	if err != nil {
		h.Fatal(err)
	}
	c := h.command(self, argument)
	c.Env = append(c.Env, "RUNNER_TEST_PROBE="+name)
	c.Bounds = c.Running(nil, self)
	return h.run(c)
}

var probes = map[string]func(argument string) any{
	"dial": func(address string) any {
		network := "tcp"
		if strings.ContainsAny(address[:1], "/@") {
			network = "unix"
		}
		_, err := net.Dial(network, address)
		return err == nil
	},
	"proxied": func(address string) any {
		conn, err := net.Dial("tcp", strings.TrimPrefix(os.Getenv("HTTP_PROXY"), "http://"))
		if err != nil {
			return err
		}
		var protocol, status string
		fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", address)
		_, _ = fmt.Fscan(conn, &protocol, &status)
		return status
	},
	"listen": func(address string) any {
		_, errPort := net.Listen("tcp", address)
		_, errSocket := net.Listen("unix", "/tmp/socket")
		_, errTerminal := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
		return fmt.Sprint(errPort, errSocket, errTerminal)
	},
	"own": func(name string) any {
		listener, err := net.Listen("tcp", ":0")
		if err != nil {
			return err
		}
		go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()
		proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
		answer, err := client.Get(fmt.Sprintf("http://%s:%d", name, listener.Addr().(*net.TCPAddr).Port))
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		conn, err := net.Dial("tcp", proxy.Host)
		if err != nil {
			return err
		}
		var protocol, status string
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.0\r\n\r\nGET / HTTP/1.0\r\n\r\n", answer.Request.URL.Host)
		_, _ = fmt.Fscanf(conn, "HTTP/1.1 200 OK\n\n%s %s", &protocol, &status)
		return fmt.Sprint(answer.StatusCode, " ", status)
	},
	"interface": func(outside string) any {
		eth, err := net.InterfaceByName("eth0")
		if err != nil {
			return err
		}
		udp, err := net.Dial("udp", outside) // which sends nothing
		if err != nil {
			return err
		}
		_, err = net.Dial("tcp", outside)
		return fmt.Sprint(eth.Flags&net.FlagRunning, " ", udp.LocalAddr().(*net.UDPAddr).IP, " ", errors.Is(err, syscall.ENETUNREACH))
	},
	"keyring": func(string) any {
		_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_PROCESS_KEYRING, false)
		return err
	},
}

func init() {
	if probe := probes[os.Getenv("RUNNER_TEST_PROBE")]; probe != nil {
		fmt.Println(probe(os.Args[1]))
		syscall.Exit(0)
	}
}

func TestAMachineHasOnlyWhatIsOpened(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	h.write("shared/notes", "open", 0o644)
	h.write("shared/url", "closed", 0o644)
	h.write("shared/keys/one", "closed", 0o644)
	h.write("shared/keys/public/two", "open too", 0o644)
	h.Sandbox = h.Sandbox.Reading(h.home+"/shared", h.home+"/shared/keys/public")
	h.Sandbox.Hidden = append(h.Sandbox.Hidden, h.home+"/shared/url", h.home+"/shared/keys")
	h.says("pwd; ls; tool; ls -A ~; cat ~/shared/notes", "/muster/work\nfile\ntool ran\nshared\ntools\nopen")
	h.says("test ! -e ~/shared/url; test ! -e ~/shared/keys/one; cat ~/shared/keys/public/two", "open too")
	h.says("for f in /new /usr/new ~/shared/new ~/shared/keys/new; do touch $f 2>/dev/null && echo $f; done; true", "")
	h.says("chmod 777 ~/shared/notes 2>/dev/null || echo refused", "refused")
	h.says("cd /proc; set -- [0-9]*; echo $#; test -w sys/kernel/core_pattern || echo closed", "2\nclosed")
}

func TestACommandIsAPlainUserWhoseEntryHasItsHome(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	h.says(`test $(id -u) != 0; grep "^$(id -un):" /etc/passwd | cut -d: -f6`, h.home)
	h.says(`grep -E '^(CapPrm|CapAmb|NoNewPrivs|Seccomp):' /proc/self/status | tr -d '\t0' | xargs`, "CapPrm: CapAmb: NoNewPrivs:1 Seccomp:2")
}

func TestAHomeThatIsOpenedWholeIsNotTheCommands(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	h.Sandbox = h.Sandbox.Reading(h.home)
	h.says("echo ~; touch ~/new; cat "+h.home+"/.ssh/id; ls "+h.data, "/muster/home\ncanary")
}

func TestWritesToTheHomeAndItsToolchainsStayInTheLayer(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	h.Sandbox.Machine.Files = map[string]string{h.home + "/.rc": "given\n"}
	h.says("echo first >> ~/.rc; echo 'echo changed' > ~/tools/v1/bin/tool; touch /tmp/left /dev/shm/left", "")
	h.says("cat ~/.rc; sh ~/tools/v1/bin/tool; test ! -e /tmp/left; test ! -e /dev/shm/left", "given\nfirst\nchanged")

	first := h.Sandbox.Machine.Layer
	h.Sandbox.Machine.Layer, h.Sandbox.Machine.Below = h.data+"/second", []string{first}
	h.says("cat ~/.rc; rm ~/.rc", "given\nfirst")
	h.Sandbox.Machine.Layer = h.data + "/third"
	h.says("cat ~/.rc", "given\nfirst")
	h.Sandbox.Machine.Layer, h.Sandbox.Machine.Below = h.data+"/fourth", nil
	h.says("cat ~/.rc; tool", "given\ntool ran")
	if left, _ := os.ReadDir(h.Sandbox.Outside(h.home)); len(left) > 0 {
		t.Errorf("a command that wrote nothing left %v", left)
	}
}

func TestMachinesShareNoPortSocketOrTerminal(t *testing.T) {
	k := sandboxtest.Need(t)
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	var all sync.WaitGroup
	for range 3 {
		h := newHost(t, k)
		all.Go(func() {
			if got := h.probe("listen", taken.Listener.Addr().String()); got != "<nil> <nil> <nil>" {
				t.Errorf("a port, a socket and a terminal gave %q", got)
			}
		})
	}
	all.Wait()
}

func TestTheHostsServicesAnswerOnlyIfListed(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	address, blocked := service.Listener.Addr().String(), new(wall.Blocked)
	closed := wall.New(wall.Host, func(string) string { return "" }).Telling(blocked)
	for want, w := range map[string]wall.Wall{"false 403": closed, "true 404": closed.Listing(address)} {
		h.Wall = w
		if got := h.probe("dial", address) + " " + h.probe("proxied", service.URL); got != want {
			t.Errorf("directly and by the proxy, the service gave %q, want %q", got, want)
		}
	}
	if want := []string{strings.Replace(address, "127.0.0.1", "localhost", 1)}; !slices.Equal(blocked.List(), want) {
		t.Errorf("blocked is %q", blocked.List())
	}
	h.Wall = closed.Listing("open")
	if h.probe("dial", address) != "true" {
		t.Error("with the wall lifted, the service does not answer")
	}
}

func TestTheProxyLeadsBackToACommandsOwnServers(t *testing.T) {
	h, blocked := newHost(t, sandboxtest.Need(t)), new(wall.Blocked)
	h.Wall = wall.New(wall.Host, func(string) string { return "" }).Telling(blocked)
	names := []string{"localhost", "app.localhost", "127.0.0.2", "0.0.0.0"}
	if _, err := os.Stat("/proc/net/if_inet6"); err == nil {
		names = append(names, "[::1]", "[::]")
	}
	for _, name := range names {
		if got := h.probe("own", name); got != "404 404" {
			t.Errorf("by a request and by a tunnel, %s gave %q", name, got)
		}
	}
	if len(blocked.List()) > 0 {
		t.Errorf("blocked is %q", blocked.List())
	}
}

func TestAMachineHasAnAddressThatLeadsNowhere(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	h.says("sort /etc/hosts | uniq -d; touch /run/lock/a /var/lock/b; test ! -e /proc/self/fd/5", "")
	got := h.probe("interface", "192.0.2.1:9")
	if _, err := os.Stat("/proc/sys/net/bridge"); err != nil && strings.Contains(got, "no such network interface") {
		t.Skip("this kernel has no bridges")
	}
	if want := "running " + sandbox.Address.String() + " true"; got != want {
		t.Errorf("eth0, its address and whether TCP fails at once are %q, want %q", got, want)
	}
}

func TestLowPortsAreOpenOnlyIfTheyAreToTheWorker(t *testing.T) {
	const setting = "/proc/sys/net/ipv4/ip_unprivileged_port_start"
	h := newHost(t, sandboxtest.Need(t))
	if os.Geteuid() == 0 {
		h.says("cat "+setting, "0")
		sandboxtest.AsNobody(t)
		return
	}
	hosts, err := os.ReadFile(setting)
	if err != nil {
		t.Skip(err)
	}
	h.says("cat "+setting, strings.TrimSpace(string(hosts)))
}

func TestOnlyAListedSocketAnswers(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	t.Chdir(h.home) // a socket's path has to be short
	abstract := fmt.Sprint("@muster-test-", os.Getpid())
	for _, name := range []string{"s", abstract} {
		listener, err := net.Listen("unix", name)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
	if got := h.probe("dial", h.home+"/s") + " " + h.probe("dial", abstract); got != "false false" {
		t.Errorf("the host's sockets gave %q", got)
	}
	h.Sandbox.Sockets, h.Wall = []string{h.home + "/s"}, h.Wall.Listing("open")
	if h.probe("dial", h.home+"/s") != "true" || h.Sandbox.ABI >= 6 && h.probe("dial", abstract) != "false" {
		t.Error("on the host's network, the listed socket is closed or the other is open")
	}
}

func TestACommandCannotEndOrReadItsSupervisor(t *testing.T) {
	newHost(t, sandboxtest.Need(t)).says(`kill -KILL 1; kill -STOP 1; kill 1; sleep 0.05
		readlink /proc/1/task/*/fd/4 2>/dev/null | grep pipe || echo closed`, "closed")
}

func TestNothingOutlivesAMachine(t *testing.T) {
	h := newHost(t, sandboxtest.Need(t))
	h.says("exec 9>lock; flock 9; setsid sh -c 'sleep 600 &' & sleep 600 & true", "")
	h.says("flock -n lock echo free", "free")
}

func TestLimitsHoldOnAMachine(t *testing.T) {
	c := newHost(t, sandboxtest.Need(t)).command("sh", "-c", "for i in 1 2 3 4; do setsid sleep 600 & done; wait")
	c.Limits.Processes = 3
	if exit, err := runner.Run(t.Context(), c); !strings.Contains(exit.Exceeded, "3 processes") {
		t.Errorf("it %s (%v)", exit, err)
	}
}

func TestInEitherSandbox(t *testing.T) {
	for want, kernel := range map[string]func(*testing.T) sandbox.Kernel{
		"no such file or directory": func(t *testing.T) sandbox.Kernel { return sandboxtest.Need(t) },
		"permission denied":         func(t *testing.T) sandbox.Kernel { return sandboxtest.NeedFiles(t, 2) },
	} {
		t.Run(want, func(t *testing.T) {
			h := newHost(t, kernel(t))
			h.write("closed", "#!/bin/sh\n", 0o700)
			if _, err := runner.Run(t.Context(), h.command(h.home+"/closed")); err == nil || !strings.HasSuffix(err.Error(), "closed: "+want) {
				t.Errorf("a closed program fails with %q", err)
			}
			h.says("tool; echo x > file; cat "+h.home+"/.ssh/id 2>/dev/null || cat file", "tool ran\nx")
			c := h.command("env")
			c.Env = []string{"HOME=/person", "PATH=/usr/bin:/bin", "PWD=/elsewhere", "A=1", "HOME=/run", "A="}
			if got := h.run(c); got != "PATH=/usr/bin:/bin\nHOME=/run\nA=\nPWD="+h.Sandbox.Inside(h.work) {
				t.Errorf("each variable should come once, and they are:\n%s", got)
			}
			if got := h.probe("keyring", ""); got != "function not implemented" {
				t.Errorf("the kernel's keyrings gave %q", got)
			}
		})
	}
}

func BenchmarkSandbox(b *testing.B) {
	for _, k := range []sandbox.Kernel{{}, sandboxtest.NeedFiles(b, 0), sandboxtest.Need(b)} {
		b.Run(fmt.Sprint("mode=", k.Mode), func(b *testing.B) {
			h := newHost(b, k)
			before := childrenCPU()
			for b.Loop() {
				h.run(h.command("true"))
			}
			b.ReportMetric(float64(childrenCPU()-before)/1e6/float64(b.N), "cpu-ms/op") // holds on a busy machine too
		})
	}
}

func childrenCPU() (nanoseconds int64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // fails only on a bad argument
	return usage.Utime.Nano() + usage.Stime.Nano()
}
