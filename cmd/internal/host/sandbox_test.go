package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/worker"
)

func TestTheCredsFileIsKeptFromRunsHoweverManyServersAreNamed(t *testing.T) {
	dir, err := datadir.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	creds := filepath.Join(t.TempDir(), "w1.creds")
	for _, server := range []string{"nats://127.0.0.1:1", "nats://127.0.0.1:1,nats://127.0.0.1:2"} {
		var o worker.Options
		cmd, fleet := new(cobra.Command), connect.New(nil)
		workers := NewWorkers(nil, fleet)
		fleet.Flags(workers.SandboxFlag(cmd))
		if err := cmd.ParseFlags([]string{"--server", server, "--creds", creds, "--sandbox", "off"}); err != nil {
			t.Fatal(err)
		}
		if err := workers.Contain(&o, dir); err != nil {
			t.Fatal(err)
		}
		if !slices.Contains(o.Private, creds) {
			t.Errorf("with %s, only %q is private", server, o.Private)
		}
	}
}

func TestRootIsToldWhoseDirectoryItIsBeforeTheSandboxIsTried(t *testing.T) {
	dir := t.TempDir()
	if os.Geteuid() != 0 || os.Chown(dir, 54321, -1) != nil {
		t.Skip("this test needs root")
	}
	t.Setenv("MUSTER_DATA", dir)
	_, err := NewWorkers(nil, connect.New(nil)).ChooseSandbox(new(worker.Options))
	if err == nil || !strings.Contains(err.Error(), "sudo -u '#54321'") {
		t.Errorf("got %v", err)
	}
}
