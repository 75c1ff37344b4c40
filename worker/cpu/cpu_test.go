package cpu

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestIdleProcessorsAreThoseThatTheProcessMayUse(t *testing.T) {
	const four = "\ncpu0\ncpu1\ncpu2\ncpu3\nintr 1"
	start := time.Now()
	before := parse(start, "cpu  5 0 5 100 0 0"+four, "usage_usec 1000000\n")
	now := parse(start.Add(time.Second), "cpu  205 0 5 250 50 0"+four, "usage_usec 2750000\n")
	for allowed, want := range map[int]float64{4: 2, 2: 0.25} {
		if got := now.idleSince(before, allowed); got != want {
			t.Errorf("of %d, %v were idle, want %v", allowed, got, want)
		}
	}
	if got := parse(now.at, "", "").idleSince(parse(start, "", ""), 4); got != 0 {
		t.Errorf("with no word from the kernel, %v were idle", got)
	}
}

func TestTheWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if New().AwaitIdle(ctx) {
		t.Error("it found a processor idle without looking")
	}
}

func TestACommandThatSleepsLeavesRoomAndOneThatComputesDoesNot(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip("this kernel does not list a process's children")
	}
	for script, waits := range map[string]bool{"exec sleep 60": true, "while :; do :; done": false} {
		cmd := exec.Command("sh", "-c", script)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(10 * time.Second); read().waiting != waits; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Errorf("%s: waiting is not %t", script, waits)
				break
			}
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	}
}
