package mirror

import (
	"os"
	"path/filepath"
	"time"
)

const (
	// retryWithin is how soon Claude Code tries a lock again: after 1 to 2 s, on a machine that keeps up.
	retryWithin = 4 * time.Second
	// longestTurn keeps a run from locking the person out. A refresh times out before it.
	longestTurn = 45 * time.Second
	// outerLock is the second of the copy's two refresh locks.
	outerLock = copyFolder + ".lock"
)

// quiet is the time that the copy's folder shows until the agent changes it.
var quiet = time.Unix(1e9, 0)

// A turn lets an agent refresh its copy only while the mirror holds the refresh
// locks of the person's own folder. So runs, workers and the person's own agent
// take turns, and each finds the token that the one before it got.
//
// The agent takes two locks: the inner one in the folder, and then the outer
// one beside it. The mirror keeps the outer one. An agent that wants to refresh
// finds that taken, drops the inner one and tries again shortly, which shows in
// the folder's time. By then the mirror has the person's locks, and has let go.
type turn struct {
	root   *os.Root
	inner  string   // in root
	theirs []string // the person's locks

	held   heldLocks
	served bool      // the agent has got its token in this turn, and only has to let go
	asked  time.Time // when the agent last changed the folder
	began  time.Time // zero unless the person's locks are held
	open   bool      // the outer lock is left to the agent
}

func newTurn(root *os.Root, personsFolder, lock string) (*turn, error) {
	t := &turn{
		root: root, inner: filepath.Join(copyFolder, lock),
		theirs: []string{filepath.Join(personsFolder, lock), personsFolder + ".lock"},
	}
	if err := root.Mkdir(outerLock, 0o700); err != nil {
		return nil, err
	}
	return t, root.Chtimes(copyFolder, quiet, quiet)
}

// step moves on as far as it can without waiting. sync makes the copy and the
// person's file agree.
func (t *turn) step(now time.Time, sync func() error) {
	if t.folderChanged() && !t.served {
		t.asked = now
	}
	if t.began.IsZero() && !t.open && t.wanted(now) && t.take() {
		t.began = now
		// Whoever had the locks before may have brought the token already.
		if sync() == nil && t.wanted(now) {
			t.open = t.root.Remove(outerLock) == nil
		}
	}
	overdue := now.Sub(t.began) > longestTurn
	if t.open && (!t.wanted(now) || overdue) && !t.refreshing() {
		t.open = t.root.Mkdir(outerLock, 0o700) != nil
	}
	if !t.open {
		_ = t.root.Chtimes(outerLock, now, now) // The agent would clear a lock that looks stale.
	}
	if !t.began.IsZero() && (overdue || !t.open && sync() == nil) {
		t.end()
	}
	t.held.touch(now)
}

// refreshed says that the copy has a new token, so that the agent needs no turn.
func (t *turn) refreshed() {
	t.folderChanged()
	t.asked, t.served = time.Time{}, t.open
}

// folderChanged reports whether the copy's folder has changed since the last call.
func (t *turn) folderChanged() bool {
	info, err := t.root.Stat(copyFolder)
	if err != nil || info.ModTime().Equal(quiet) {
		return false
	}
	return t.root.Chtimes(copyFolder, quiet, quiet) == nil
}

func (t *turn) wanted(now time.Time) bool { return now.Sub(t.asked) < retryWithin }

func (t *turn) refreshing() bool {
	_, err := t.root.Lstat(t.inner)
	return err == nil
}

func (t *turn) take() bool {
	for _, path := range t.theirs {
		if !t.held.mkdir(path, staleRefresh) {
			t.held.release()
			return false
		}
	}
	return true
}

// end gives the person's locks back.
func (t *turn) end() {
	t.held.release()
	t.began, t.served = time.Time{}, false
}
