package sandboxtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/worker/runner"
)

const nobody = 65534

// NobodysFolder returns a temporary folder of the user that AsNobody becomes, who cannot enter t.TempDir.
func NobodysFolder(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "nobody") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	if err := os.Chown(dir, nobody, nobody); err != nil {
		t.Fatal(err)
	}
	return dir
}

// AsNobody has root run a top-level test again as a user without privileges, with the variables in env.
func AsNobody(t *testing.T, env ...string) {
	t.Helper()
	dir := NobodysFolder(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	copied := filepath.Join(dir, "test")
	// Copied by another process, so that no child of this one inherits it open for writing.
	if out, err := exec.CommandContext(t.Context(), "cp", self, copied).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), copied, "-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(runner.Pick(os.Environ(), "PATH", "CI", requiredVariable), append(env, "TMPDIR="+dir)...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("as a plain user: %v\n%s", err, out)
	case !strings.Contains(string(out), "\n--- PASS: "+t.Name()+" "):
		t.Skipf("as a plain user:\n%s", out)
	}
}
