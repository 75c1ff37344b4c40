//go:build !linux

package sandbox

import (
	"errors"
	"runtime"
	"syscall"
)

func landlockABI() (int, error) { return 0, errors.New(runtime.GOOS + " has no Landlock") }

// Separate does nothing: Build then fails.
func (Policy) Separate(*syscall.SysProcAttr) {}

// Build fails, since only Linux has namespaces.
func (Plan) Build() ([]int, error) { return nil, errors.ErrUnsupported }
