package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/muster/muster/worker/sandbox"
)

// detected has the Kernel for each disk on which Detect has succeeded.
var detected sync.Map

// Detect returns the sandbox with namespaces, once it has started a command
// there with a layer in dir, or in the nearest folder above that exists. The error
// says how to allow them on this host.
func Detect(dir string) (sandbox.Kernel, error) {
	dir, err := filepath.Abs(dir)
	var st syscall.Stat_t
	for err == nil && syscall.Stat(dir, &st) != nil && dir != "/" {
		dir = filepath.Dir(dir)
	}
	if k, tried := detected.Load(st.Dev); tried {
		return k.(sandbox.Kernel), nil
	}
	layer, failed := os.MkdirTemp(dir, "muster-probe-")
	if err := cmp.Or(err, failed); err != nil {
		return sandbox.Kernel{}, fmt.Errorf("try the sandbox: %w", err)
	}
	defer func() { _ = os.RemoveAll(layer) }()
	k := sandbox.Namespaces()
	c := Command{Args: []string{"/bin/sh", "-c", ":"}, Dir: "/"}
	c.Sandbox = sandbox.Bare(k)
	c.Sandbox.Machine.Layer = layer
	exit, err := Run(context.Background(), c)
	if err == nil && exit.Code != 0 {
		err = errors.New("a shell " + exit.String())
	}
	if err != nil {
		return sandbox.Kernel{}, sandbox.Forbidden(err, dir)
	}
	detected.Store(st.Dev, k)
	return k, nil
}
