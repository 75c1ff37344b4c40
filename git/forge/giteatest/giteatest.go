// Package giteatest runs a real Gitea on loopback, for tests.
package giteatest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// The users: Owner makes the repositories, Reviewer may write to them, and Stranger may not.
const (
	Owner    = "owner"
	Reviewer = "reviewer"
	Stranger = "stranger"
)

const (
	patience = 2 * time.Minute
	nobody   = 65534
	settings = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[1]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`
)

// A Server is a Gitea that runs until the test ends. Its pages hold two items.
type Server struct {
	URL    string
	Tokens map[string]string // by user

	t   *testing.T
	dir string
}

// Start starts the gitea on the PATH. With none, it skips the test, or fails it under CI=true.
func Start(t *testing.T) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("Gitea takes seconds to start")
	}
	program, err := exec.LookPath("gitea")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("this test needs gitea")
	}
	s := &Server{t: t, Tokens: map[string]string{}}
	s.install(program)

	probe, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.URL = "http://" + probe.Addr().String()
	ini := filepath.Join(s.dir, "app.ini")
	s.check(os.WriteFile(ini, fmt.Appendf(nil, settings, probe.Addr().(*net.TCPAddr).Port), 0o600))
	s.giveAway(ini)
	s.run("migrate")
	for _, name := range []string{Owner, Reviewer, Stranger} {
		said := strings.Fields(s.run("admin", "user", "create", "--username", name, "--email", name+"@example.com",
			"--random-password", "--must-change-password=false", "--access-token", "--access-token-scopes", "all"))
		s.Tokens[name] = said[len(said)-1]
	}
	s.check(probe.Close())

	var log bytes.Buffer
	web := s.command("web")
	web.Stdout, web.Stderr = &log, &log
	s.check(web.Start())
	t.Cleanup(func() {
		_ = web.Wait() // the test's end has killed it
		if t.Failed() {
			t.Logf("Gitea said:\n%.4000s", &log)
		}
	})
	s.Eventually(func() error { return s.Try(Owner, "GET", "/api/v1/user", nil, nil) })
	return s
}

// install makes the server's folder. Gitea will not run as root, so root runs a
// copy as nobody, who can reach neither root's home nor a t.TempDir.
func (s *Server) install(program string) {
	var err error
	s.dir, err = os.MkdirTemp("", "gitea-")
	s.check(err)
	s.t.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	binary, err := os.ReadFile(program)
	s.check(err)
	syscall.ForkLock.RLock() // a child forked meanwhile would hold the file open, and so busy
	err = os.WriteFile(filepath.Join(s.dir, "gitea"), binary, 0o755)
	syscall.ForkLock.RUnlock()
	s.check(err)
	s.giveAway(s.dir)
}

func (s *Server) giveAway(path string) {
	if os.Geteuid() == 0 {
		s.check(os.Chown(path, nobody, nobody))
	}
}

func (s *Server) command(args ...string) *exec.Cmd {
	git, err := exec.LookPath("git")
	s.check(err)
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.dir, "gitea"), append([]string{"--work-path", s.dir, "--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "PATH=" + filepath.Dir(git) + ":/usr/bin:/bin"}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, patience
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (s *Server) run(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Eventually repeats try until it succeeds: Gitea does much in the background.
func (s *Server) Eventually(try func() error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var last error
	if backoff.Retry(func() error { last = try(); return last }, backoff.WithContext(backoff.NewConstantBackOff(100*time.Millisecond), ctx)) != nil {
		s.t.Fatal(last)
	}
}

// JSON is the body of a request.
type JSON = map[string]any

// API makes a request that must succeed, and decodes its answer into out, if that is not nil.
func (s *Server) API(user, method, path string, in JSON, out any) {
	s.t.Helper()
	s.check(s.Try(user, method, "/api/v1"+path, in, out))
}

// Try is API for a request that may fail, and takes the whole path.
func (s *Server) Try(user, method, path string, in JSON, out any) error {
	return s.send(method, path, http.Header{"Authorization": {"token " + s.Tokens[user]}}, in, out)
}

func (s *Server) send(method, path string, header http.Header, in JSON, out any) error {
	body, err := json.Marshal(in)
	s.check(err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(body))
	s.check(err)
	request.Header, request.Close = header, true
	header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %.500s", method, path, response.Status, body)
	} else if out == nil {
		return nil
	}
	return json.Unmarshal(body, out)
}
