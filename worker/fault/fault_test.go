package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

func TestErrors(t *testing.T) {
	full := &fs.PathError{Op: "write", Path: "log", Err: syscall.ENOSPC}
	for err, want := range map[error]messages.Fault{
		nil:                                      "",
		errors.New("it has no branch"):           "",
		git.ErrNoCommits:                         "",
		messages.Damaged("a blob is cut short"):  "",
		fmt.Errorf("store the change: %w", full): messages.FaultSure,
		&fs.PathError{Op: "mkdir", Err: syscall.ENOTDIR}:      messages.FaultUnsure,
		fmt.Errorf("x: %w", Mark(messages.FaultUnsure, full)): messages.FaultUnsure,
	} {
		if got := Of(err); got != want {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}

func TestOutputs(t *testing.T) {
	for want, outputs := range map[messages.Fault][]string{
		messages.FaultSure: {
			"npm error code ECONNREFUSED",
			"npm ERR! network request to https://registry.example/left-pad failed",
			`go: example.com/m@v1.0.0: Get "http://127.0.0.1:1/example.com/m/@v/v1.0.0.mod": dial tcp 127.0.0.1:1: connect: connection refused`,
			"go: example.com/m@v1.0.0: reading https://proxy.example/example.com/m/@v/v1.0.0.zip: 503 Service Unavailable",
			"WARNING: Retrying (Retry(total=0)) after connection broken by 'NewConnectionError(...)': /simple/six/",
			"warning: spurious network error (2 tries remaining): [7] Couldn't connect to server",
			"curl: (7) Failed to connect to 127.0.0.1 port 1",
			"fatal: unable to access 'https://example.com/': Could not resolve host: example.com",
			"write /tmp/go-build1/b001/exe: no space left on device",
		},
		messages.FaultUnsure: {"db_test.go:9: dial tcp 127.0.0.1:5432: connect: connection refused", "got 502 Bad Gateway, want 200"},
		"": {
			"--- FAIL: TestNetwork (0.00s)", "npm error code E404", "AssertionError: 503 != 200",
			"reading https://proxy.example/example.com/m/@v/v9.0.0.mod: 404 Not Found",
		},
	} {
		for _, output := range outputs {
			if got := InOutput(output); got != want {
				t.Errorf("%s: got %q, want %q", output, got, want)
			}
		}
	}
}
