package datadir_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// smallDisk returns a tmpfs of 32 MiB, in a copy of the test that has a mount
// namespace of its own. The first copy waits for that one, and gets "".
func smallDisk(t *testing.T) string {
	const variable, cannot = "MUSTER_TEST_DISK", "a tmpfs in a private mount namespace cannot be had here"
	if path := os.Getenv(variable); path != "" {
		if err := syscall.Mount("tmpfs", path, "tmpfs", 0, "size=32m"); err != nil {
			t.Skipf("%s: %v", cannot, err)
		}
		return path
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{variable + "=" + t.TempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch out, err := cmd.CombinedOutput(); {
	case cmd.Process == nil, strings.Contains(string(out), cannot):
		t.Skipf("%s: %v %s", cannot, err, out)
	case err != nil:
		t.Errorf("%v\n%s", err, out)
	}
	return ""
}

func TestAFullDiskIsNamedLosesNothingAndPasses(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	filler := filepath.Join(disk, "filler")
	fill := func(leave int64) {
		if err := os.WriteFile(filler, make([]byte, 33<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		info, err := os.Stat(filler)
		check(t, errors.Join(err, os.Truncate(filler, info.Size()-leave)))
	}
	d, err := datadir.Open(filepath.Join(disk, "data"))
	check(t, err)
	fill(600 << 10) // the server must not take what is free now for its limit
	f := newFleet(t, d, datadir.LeadOptions{})
	worker := f.connect(f.do(messages.Issue, "worker.w1").URL)

	var acknowledged []client.Ticket
	submit := func() error {
		ticket, err := f.Submit(f.ctx, messages.Submission{Text: strings.Repeat(fmt.Sprint(len(acknowledged)), 2000), Agent: "echo"})
		if err == nil {
			acknowledged = append(acknowledged, ticket)
		}
		return err
	}
	for round := range 2 {
		for err = nil; err == nil; {
			err = submit()
		}
		if !strings.Contains(err.Error(), "no space left") {
			t.Errorf("on a full disk a submission gets: %v", err)
		}
		f.eventually("a worker to be told why it must wait", func() bool {
			_, err := worker.Report(f.ctx, "w1", &messages.Report{})
			return client.Temporary(err) && strings.Contains(err.Error(), "no space left")
		})
		check(t, os.Remove(filler))
		f.eventually("work to resume", func() bool { return submit() == nil })
		for range 200 {
			check(t, submit())
		}
		_, err = f.IDs(f.ctx, acknowledged)
		if check(t, err); round == 0 {
			fill(0)
		}
	}
	check(t, f.report(worker, false))
	f.stop()

	fill(0)
	if _, err := d.Visit(t.Context(), zerolog.Nop()); !strings.Contains(fmt.Sprint(err), "no space left") {
		t.Errorf("a start on a full disk: %v", err)
	}
	check(t, os.Remove(filler))
	f = newFleet(t, d, datadir.LeadOptions{})
	_, err = f.IDs(f.ctx, acknowledged)
	check(t, err)
}
