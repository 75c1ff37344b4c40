package runner

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/worker/mask"
)

func TestMain(m *testing.M) {
	if script := os.Getenv("RUNNER_TEST_WORKER"); script != "" {
		actAsWorker(script)
	}
	goleak.VerifyTestMain(m)
}

// actAsWorker runs the script once its own input ends.
func actAsWorker(script string) {
	_, _ = io.Copy(io.Discard, os.Stdin)
	c := shell(script)
	c.Stdout = os.Stdout
	exit, err := Run(context.Background(), c)
	if err != nil {
		panic(err)
	}
	syscall.Exit(exit.Code)
}

var systemPath = []string{"PATH=/usr/bin:/bin"}

func shell(script string) Command {
	return Command{Args: []string{"sh", "-c", script}, Env: systemPath}
}

func run(ctx context.Context, t *testing.T, c Command) (Exit, string) {
	t.Helper()
	var out bytes.Buffer
	if c.Stdout == nil {
		c.Stdout, c.Stderr = &out, &out
	}
	exit, err := Run(ctx, c)
	if err != nil {
		t.Fatal(err)
	}
	return exit, out.String()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestExit(t *testing.T) {
	for script, want := range map[string]string{
		"true":                      "exited with code 0",
		"exit 7":                    "exited with code 7",
		"kill -KILL $$":             "was killed by SIGKILL",
		"trap '' TERM; kill 0":      "exited with code 0",
		"true 2>&- >&4 || exit 9":   "exited with code 9",
		"(true </dev/tty)|| exit 5": "exited with code 5",
	} {
		if exit, _ := run(t.Context(), t, shell(script)); exit.String() != want {
			t.Errorf("%q %s, want: %s", script, exit, want)
		}
	}
}

func TestCommandSeesOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("WORKER_SECRET", "x")
	dir := t.TempDir()
	// A Go program, as the supervisor is, dies of this GOMEMLIMIT.
	env := append([]string{"A=1", "GOMEMLIMIT=lots", "A=\xff"}, systemPath...)
	_, out := run(t.Context(), t, Command{Args: []string{"env"}, Dir: dir, Env: env})
	if want := "GOMEMLIMIT=lots\nA=\xff\nPATH=/usr/bin:/bin\nPWD=" + dir + "\n"; out != want {
		t.Errorf("environment is %q, want %q", out, want)
	}
}

func TestStartErrorsNameTheCause(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "text"), []byte("no program"), 0o700); err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]Command{
		"empty":             {},
		"not found":         {Args: []string{"sh"}},
		"gone":              {Args: []string{"sh"}, Env: systemPath, Dir: filepath.Join(dir, "gone")},
		"exec format error": {Args: []string{"./text"}, Dir: dir},
		`find "text"`:       {Args: []string{"text"}, Dir: dir, Env: []string{"PATH=.:"}},
	} {
		if _, err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want one with %q", err, want)
		}
	}
	if _, err := LookPath("sh", nil); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("LookPath with no PATH: %v", err)
	}
}

func TestInput(t *testing.T) {
	for script, want := range map[string]string{"wc -c": "4194304", "echo unread": "unread"} {
		c := shell(script)
		c.Stdin = bytes.NewReader(make([]byte, 4<<20))
		if _, out := run(t.Context(), t, c); strings.TrimSpace(out) != want {
			t.Errorf("%q printed %q, want %q", script, out, want)
		}
	}
}

func TestOneWriterKeepsTheOrder(t *testing.T) {
	if _, out := run(t.Context(), t, shell("echo 1; echo 2 >&2; echo 3")); out != "1\n2\n3\n" {
		t.Errorf("output is %q", out)
	}
}

func TestFailedWriterDoesNotBlockTheCommand(t *testing.T) {
	c := shell("head -c 4000000 /dev/zero")
	c.Stdout = writerFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC })
	c.Stderr = c.Stdout
	if exit, _ := run(t.Context(), t, c); exit.Code != 0 {
		t.Errorf("the command %s", exit)
	}
}

func TestHeldPipeLosesNothingAndDoesNotBlock(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the pipe's holder")
	}
	t.Parallel()
	var p pipes
	var out bytes.Buffer
	held := p.collect(mask.Secrets{}.Writer(&out))
	if _, err := held.WriteString("last words"); err != nil {
		t.Fatal(err)
	}
	p.close()
	if out.String() != "last words" {
		t.Errorf("output is %q", out.String())
	}
}

func TestStop(t *testing.T) {
	const loop = "; echo ready; while :; do sleep 0.05; done 2>&-"
	for name, tc := range map[string]struct {
		script string
		signal syscall.Signal
		want   Exit
		said   string
	}{
		"polite":    {"trap 'echo bye; exit 0' TERM" + loop, 0, Exit{Code: -1, Stopped: true}, "bye\n"},
		"interrupt": {"trap 'echo bye; exit 0' INT" + loop, syscall.SIGINT, Exit{Code: -1, Stopped: true}, "bye\n"},
		"deaf":      {"trap '' TERM" + loop, 0, Exit{Code: -1, Signal: "SIGKILL", Stopped: true}, ""},
		"suspended": {"kill -STOP $PPID" + loop, 0, Exit{Code: -1, Signal: "SIGTERM", Stopped: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && tc.want.Signal == "SIGKILL" {
				t.Skip("it waits out the grace")
			}
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var out bytes.Buffer
			c := shell(tc.script)
			c.StopSignal = tc.signal
			c.Stdout = writerFunc(func(p []byte) (int, error) { cancel(); return out.Write(p) })
			if exit, _ := run(ctx, t, c); exit != tc.want || out.String() != "ready\n"+tc.said {
				t.Errorf("got %#v and %q, want %#v and %q", exit, out.String(), tc.want, tc.said)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	c := shell("sleep 600")
	c.Timeout = 20 * time.Millisecond
	if exit, _ := run(t.Context(), t, c); !exit.TimedOut || exit.Stopped || exit.Code != -1 {
		t.Errorf("got %#v", exit)
	}
}

func TestEndedContextStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if exit, out := run(ctx, t, shell("echo started")); !exit.Stopped || out != "" {
		t.Errorf("got %#v and %q", exit, out)
	}
}

// startWorker starts a copy of this binary as a worker. It runs the script once
// the returned function is called, which returns the first line of output.
func startWorker(t *testing.T, binary, script string) (*exec.Cmd, func() string) {
	t.Helper()
	worker := exec.CommandContext(t.Context(), binary)
	worker.Env = []string{"RUNNER_TEST_WORKER=" + script}
	in, errIn := worker.StdinPipe()
	out, errOut := worker.StdoutPipe()
	if err := errors.Join(errIn, errOut, worker.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = worker.Wait() })
	return worker, func() string {
		_ = in.Close()
		line, _ := bufio.NewReader(out).ReadString('\n')
		return line
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		if _, err := Run(b.Context(), Command{Args: []string{"true"}, Env: systemPath}); err != nil {
			b.Fatal(err)
		}
	}
}
