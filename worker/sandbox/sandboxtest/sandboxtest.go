// Package sandboxtest lets tests run on hosts that forbid namespaces, or have no sandbox at all.
package sandboxtest

import (
	"cmp"
	"os"
	"sync"
	"testing"

	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
)

const requiredVariable = "MUSTER_TEST_SANDBOX"

var namespaces = sync.OnceValues(func() (sandbox.Kernel, error) { return runner.Detect(os.TempDir()) })

// Need returns the sandbox with namespaces. Without them it skips the test.
func Need(tb testing.TB) sandbox.Kernel {
	tb.Helper()
	k, err := namespaces()
	stopWithout(tb, err)
	return k
}

// NeedFiles returns the sandbox of Landlock alone, with no ABI above limit
// unless that is 0. Without Landlock it skips the test.
func NeedFiles(tb testing.TB, limit int) sandbox.Kernel {
	tb.Helper()
	k, err := sandbox.Landlock(limit)
	stopWithout(tb, err)
	return k
}

// stopWithout fails where a skip would hide that nothing was tested, as in muster's own CI.
func stopWithout(tb testing.TB, err error) {
	tb.Helper()
	if err != nil && os.Getenv(requiredVariable) == "required" {
		tb.Fatal(err)
	} else if err != nil {
		tb.Skip(err)
	}
}

// Best returns the closest confinement that this host has.
func Best() sandbox.Mode {
	if _, err := namespaces(); err == nil {
		return sandbox.Full
	}
	k, _ := sandbox.Landlock(0) // with none, it is off
	return k.Mode
}

// Setting returns the variable that has muster use Best.
func Setting() string { return "MUSTER_SANDBOX=" + cmp.Or(string(Best()), "off") }
