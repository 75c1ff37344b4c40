package main_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

// patience bounds every wait. It is long because tests share a slow machine.
const patience = 90 * time.Second

// bin is the whole PATH of the tests: muster, git, sh and a few tools, but no agent.
var bin string

func TestMain(m *testing.M) {
	top, err := os.MkdirTemp("", "muster-bin-")
	bin = filepath.Join(top, "bin") // by that name, a run sees all that is in it
	if err != nil || os.Mkdir(bin, 0o700) != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(top)
	os.Exit(code)
}

// builtVariable names a program that is already built. A test's offline copy needs one, since it can fetch no module.
const builtVariable = "MUSTER_TEST_BINARY"

func build() error {
	if built := os.Getenv(builtVariable); built != "" {
		return os.Symlink(built, filepath.Join(bin, "muster"))
	}
	args := []string{"build", "-buildvcs=false", "-o", filepath.Join(bin, "muster")}
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.CommandContext(context.Background(), "go", append(args, ".")...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// install fills bin, when the first test needs it.
var install = sync.OnceValue(func() error {
	if err := build(); err != nil {
		return err
	}
	for _, tool := range []string{"git", "sh", "cat", "sleep", "head", "wc"} {
		path, err := exec.LookPath(tool)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(bin, tool)); err != nil {
			return err
		}
	}
	return nil
})

// A user has a private home, with a data directory and a checkout to work in.
type user struct {
	*testing.T
	home, dir string
	env       []string
}

// newUser skips the test under -short: building muster alone takes longer than that allows.
func newUser(t *testing.T) *user {
	t.Helper()
	if testing.Short() {
		t.Skip("an end-to-end test")
	}
	t.Parallel()
	if err := install(); err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	u := &user{T: t, home: home, dir: home, env: []string{
		"PATH=" + bin, "HOME=" + home, "TMPDIR=" + t.TempDir(), watchRaces(t), "GIT_CONFIG_NOSYSTEM=1",
		sandboxtest.Setting(),
	}}
	u.sh(`git config --global user.name Test; git config --global user.email test@example.com
		git init -q repo; cd repo; echo broken >state; git add .; git commit -qm Start`)
	u.dir = filepath.Join(home, "repo")
	return u
}

// with returns the same user with more variables.
func (u *user) with(env ...string) *user {
	return &user{u.T, u.home, u.dir, slices.Concat(u.env, env)}
}

// path returns the name of a file in the user's home.
func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) write(name, text string) string {
	u.Helper()
	u.check(os.WriteFile(u.path(name), []byte(text), 0o600))
	return u.path(name)
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// gate returns a shell command that blocks until the file of that name is written.
// A run does not see the user's home, so there the file is a link to bin, which it does.
func (u *user) gate(name string) string {
	seen := filepath.Join(bin, fmt.Sprintf("gate-%x", sha256.Sum256([]byte(u.path(name)))))
	if !strings.Contains(name, "/") {
		_ = os.Symlink(seen, u.path(name)) // it may be there already
	}
	return fmt.Sprintf("until [ -e '%s' ] || [ -e '%s' ]; do sleep 0.05; done", u.path(name), seen)
}

func (u *user) eventually(what string, holds func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (u *user) contains(text string, wanted ...string) {
	u.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			u.Errorf("%q is missing from:\n%.4000s", want, text)
		}
	}
}

func equal[T comparable](u *user, what string, got, want T) {
	u.Helper()
	if got != want {
		u.Errorf("%s is %v, want %v", what, got, want)
	}
}

func decode[T any](u *user, text string) (v T) {
	u.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		u.Fatalf("%v in %.2000q", err, text)
	}
	return v
}

// An output can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A process runs in a group of its own, as a shell's job does, until the test ends.
type process struct {
	u        *user
	cmd      *exec.Cmd
	out, err output
	ended    chan struct{}
}

func (u *user) spawn(input, program string, args ...string) *process {
	u.Helper()
	p := &process{u: u, cmd: exec.CommandContext(u.Context(), program, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = u.dir, u.env, strings.NewReader(input), &p.out, &p.err
	p.cmd.SysProcAttr, p.cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, patience
	u.check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState has the result
		close(p.ended)
	}()
	u.Cleanup(func() {
		<-p.ended
		if p.cmd.ProcessState.ExitCode() == 66 {
			u.Errorf("%.200q has a data race:\n%s", args, &p.err)
		}
	})
	return p
}

// start starts muster.
func (u *user) start(args ...string) *process {
	u.Helper()
	return u.feed("", args...)
}

// feed starts muster with standard input.
func (u *user) feed(input string, args ...string) *process {
	u.Helper()
	return u.spawn(input, filepath.Join(bin, "muster"), args...)
}

// muster runs a command that must succeed, and returns its output.
func (u *user) muster(args ...string) string {
	u.Helper()
	return u.start(args...).exits(0)
}

func (u *user) sh(script string) string {
	u.Helper()
	return u.spawn("", filepath.Join(bin, "sh"), "-ec", script).exits(0)
}

func (u *user) show(id string) messages.Task {
	u.Helper()
	return decode[messages.Task](u, u.muster("show", id, "--json"))
}

// exits waits for the process to end with this code, -1 for a signal, and returns its output.
func (p *process) exits(code int) string {
	p.u.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.u.Fatalf("%.200q did not end:\n%.4000s\n%.4000s", p.cmd.Args[1:], &p.out, &p.err)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.u.Fatalf("%.200q exited with %d, want %d:\n%.4000s\n%.4000s", p.cmd.Args[1:], got, code, &p.out, &p.err)
	}
	return p.out.String()
}

// fails is exits for a command whose standard error must hold these words.
func (p *process) fails(code int, words ...string) {
	p.u.Helper()
	p.exits(code)
	p.u.contains(p.err.String(), words...)
}

// task is exits for a command that prints a task as JSON.
func (p *process) task(code int) messages.Task {
	p.u.Helper()
	return decode[messages.Task](p.u, p.exits(code))
}

// says waits until the process has written text to either stream.
func (p *process) says(text string) *process {
	p.u.Helper()
	said := func() bool { return strings.Contains(p.out.String()+p.err.String(), text) }
	p.u.eventually(fmt.Sprintf("%.80q to say %q", p.cmd.Args[1:], text), func() bool {
		select {
		case <-p.ended:
			if !said() {
				p.u.Fatalf("%.200q ended without saying %q:\n%.4000s\n%.4000s", p.cmd.Args[1:], text, &p.out, &p.err)
			}
		default:
		}
		return said()
	})
	return p
}

// signal signals the whole group, as a terminal does.
func (p *process) signal(s syscall.Signal) *process {
	p.u.Helper()
	p.u.check(syscall.Kill(-p.cmd.Process.Pid, s))
	return p
}
