package mockmodel

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/worker/sandbox/sandboxtest"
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

// OfflineAsPlainUser is Offline for a user who is not root.
func OfflineAsPlainUser(t *testing.T, body func(t *testing.T, path string)) {
	t.Helper()
	if os.Geteuid() != 0 {
		Offline(t, body)
		return
	}
	agents := agentsFolder(t)
	if modules := filepath.Dir(agents); filepath.Base(modules) == "node_modules" { // it may be in root's home
		dir := sandboxtest.NobodysFolder(t)
		const linkOrCopy = `cp -al "$0" "$1" || { rm -rf "$1/node_modules" && cp -a "$0" "$1"; }`
		if out, err := exec.CommandContext(t.Context(), "sh", "-c", linkOrCopy, modules, dir).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		agents = filepath.Join(dir, "node_modules", filepath.Base(agents))
	}
	sandboxtest.AsNobody(t, agentsVariable+"="+agents)
}

func agentsFolder(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the real agents take seconds to start")
	}
	agents := os.Getenv(agentsVariable)
	if !filepath.IsAbs(agents) {
		missing(t, "claude, codex, gemini and opencode: set "+agentsVariable+" to the full path of their folder")
	}
	return filepath.Clean(agents)
}

// toolPath links each program into a new folder, so that none of its
// neighbours is found. The agents hide any in the system's folders.
func toolPath(t *testing.T) string {
	t.Helper()
	agents := agentsFolder(t)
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
