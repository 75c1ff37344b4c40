package mockmodel

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	// agentsVariable names the folder that holds the agents' programs.
	agentsVariable = "MUSTER_TEST_AGENTS"
	// offlineVariable marks the copy of a test that runs with no network.
	offlineVariable = "MUSTER_TEST_OFFLINE"
)

// Offline runs the body of a top-level test with the real agents at hand and
// nothing in reach but loopback: it executes the test again in a network
// namespace of its own, with a bare environment and the variables in env.
//
// The body gets a PATH with the agents, node, go, git and the system's tools.
// Agents come only from the folder in $MUSTER_TEST_AGENTS. Without that the
// test is skipped, or fails if $CI is true. Under -short it is skipped.
func Offline(t *testing.T, body func(t *testing.T, path string), env ...string) {
	t.Helper()
	if os.Getenv(offlineVariable) != "" {
		if err := raiseLoopback(); err != nil {
			t.Fatal(err)
		}
		body(t, os.Getenv("PATH"))
		return
	}
	if testing.Short() {
		t.Skip("the real agents take seconds to start")
	}
	path := toolPath(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=8m", "-test.run="+pattern)
	cmd.Env = append([]string{offlineVariable + "=1", "PATH=" + path, "HOME=" + t.TempDir()}, env...)
	if err := isolate(cmd); err != nil {
		missing(t, err.Error())
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the test did not pass in a network namespace of its own: %v", err)
	}
}

// toolPath links each program into a new folder, so that none of its
// neighbours is found. The agents hide any in the system's folders.
func toolPath(t *testing.T) string {
	t.Helper()
	agents := os.Getenv(agentsVariable)
	if !filepath.IsAbs(agents) {
		missing(t, "claude, codex, gemini and opencode: set "+agentsVariable+" to the full path of their folder")
	}
	programs := []string{"node", "go", "git"}
	for _, name := range []string{"claude", "codex", "gemini", "opencode"} {
		programs = append(programs, filepath.Join(agents, name))
	}
	bin := t.TempDir()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			missing(t, program)
		}
		if err := os.Symlink(path, filepath.Join(bin, filepath.Base(program))); err != nil {
			t.Fatal(err)
		}
	}
	return bin + ":/usr/bin:/bin"
}

func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("this test needs " + what)
	}
	t.Skip("this test needs " + what)
}
