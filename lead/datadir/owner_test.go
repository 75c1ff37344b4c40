package datadir_test

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/lead/datadir"
)

func TestRootIsRefusedAnotherUsersDirectory(t *testing.T) {
	daemon, err := user.Lookup("daemon")
	if err != nil {
		t.Skip("this test needs the user daemon")
	}
	named, err := strconv.Atoi(daemon.Uid)
	check(t, err)
	const noLock = -1
	for name, c := range map[string]struct {
		folder, lock int
		want         string
	}{
		"a service that has not run yet":    {named, noLock, "`sudo -u daemon muster"},
		"a stopped service":                 {named, named, "`sudo -u daemon muster"},
		"a container's user, in a volume":   {0, 54321, "`sudo -u '#54321' muster"},
		"root's fleet, in another's volume": {named, 0, ""},
	} {
		dir, files := t.TempDir(), 0
		if os.Geteuid() != 0 || os.Chown(dir, c.folder, -1) != nil {
			t.Skip("this test needs root")
		}
		if lock := filepath.Join(dir, "server.lock"); c.lock != noLock {
			check(t, os.WriteFile(lock, nil, 0o600))
			check(t, os.Chown(lock, c.lock, -1))
			files++
		}
		_, err := datadir.Open(dir)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if left, _ := os.ReadDir(dir); len(left) != files {
			t.Errorf("%s: the directory holds %v", name, left)
		}
	}
}
