package mirror

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// heldLocks are locks in a person's folder. The methods that take one do not
// wait, and return false only if another process has it.
type heldLocks struct {
	files   []*os.File
	folders []string
}

func (h *heldLocks) flock(path string, flags int) bool {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return true
	}
	h.files = append(h.files, file)
	if flags&os.O_CREATE != 0 {
		_ = ownLike(file, filepath.Dir(path)) // Only root may, and only root needs to.
	}
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// mkdir takes a lock that is a folder, as Node's proper-lockfile does. One
// that has not been touched for the stale time is cleared for the next try.
func (h *heldLocks) mkdir(path string, stale time.Duration) bool {
	err := os.Mkdir(path, 0o700)
	if err == nil {
		h.folders = append(h.folders, path)
	}
	if !errors.Is(err, fs.ErrExist) {
		return true
	}
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > stale {
		_ = os.Remove(path) // Another process may have been quicker.
	}
	return false
}

// touch shows that the holder is alive.
func (h *heldLocks) touch(now time.Time) {
	for _, path := range h.folders {
		_ = os.Chtimes(path, now, now)
	}
}

func (h *heldLocks) release() {
	for _, path := range slices.Backward(h.folders) {
		_ = os.Remove(path) // One that is left goes stale.
	}
	for _, file := range h.files {
		_ = file.Close()
	}
	*h = heldLocks{}
}
