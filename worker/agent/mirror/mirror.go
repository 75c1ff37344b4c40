// Package mirror gives a confined agent a copy of a person's login, and keeps
// the two in step. An agent needs the whole folder around its login in order to
// refresh it, and the person's folder also holds their hooks and history.
//
// Every change of the person's file reaches the copy. Only a refresh comes back.
package mirror

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	// every is short beside a call to the token service, so that an agent with
	// no lock is hardly more likely to use a spent token than it is on the host.
	every = 20 * time.Millisecond
	// lastTries bounds the wait for the person's file when the run has ended.
	lastTries = uint64(5 * time.Second / every)
	maxLogin  = 1 << 20
	// copyFolder holds the copy. Its parent is the mirror's too, for a lock beside it.
	copyFolder = "login"
)

// A Mirror is a copy of a login.
type Mirror struct {
	own  personsFile
	root *os.Root // the agent writes here
	name string   // of the copy, in root
	last []byte   // what both files held when they last agreed
	turn *turn    // nil if the agent takes no lock to refresh

	cancel context.CancelFunc
	done   chan struct{}
}

// Start copies the login at path to a new folder in parent. The caller must call Stop.
func Start(path, parent string, locks Locks) (*Mirror, error) {
	own, err := findPersonsFile(path, locks)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "login-")
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	m := &Mirror{own: own, root: root, name: filepath.Join(copyFolder, filepath.Base(path)), done: make(chan struct{})}
	err = errors.Join(root.Mkdir(copyFolder, 0o700), m.sync())
	if err == nil && locks.Refresh != "" {
		m.turn, err = newTurn(root, own.folder, locks.Refresh)
	}
	if err != nil {
		return nil, errors.Join(err, m.remove())
	}
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel = cancel
	go m.keep(ctx)
	return m, nil
}

// Folder returns the folder that holds the copy, under the login's own name.
func (m *Mirror) Folder() string { return filepath.Join(m.root.Name(), copyFolder) }

// Stop removes the copy, once the agent has ended. It returns an error if a
// refresh could not be saved in the person's file.
func (m *Mirror) Stop() error {
	m.cancel()
	<-m.done
	err := backoff.Retry(func() error {
		err := m.saveRefresh()
		if errors.Is(err, errLocked) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithMaxRetries(backoff.NewConstantBackOff(every), lastTries))
	if m.turn != nil {
		m.turn.end()
	}
	_ = m.remove() // The parent goes with the run.
	return err
}

func (m *Mirror) remove() error { return errors.Join(m.root.Close(), os.RemoveAll(m.root.Name())) }

func (m *Mirror) keep(ctx context.Context) {
	defer close(m.done)
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			m.step(now)
		}
	}
}

func (m *Mirror) step(now time.Time) {
	_ = m.sync() // The next step tries again.
	if m.turn != nil {
		m.turn.step(now, m.sync)
	}
}

// sync passes on a change of either file.
func (m *Mirror) sync() error {
	if err := m.saveRefresh(); err != nil {
		return err // The copy holds the only good token, so it stays.
	}
	own, err := m.own.read(m.last)
	if err != nil || m.last != nil && bytes.Equal(own, m.last) {
		return err
	}
	return m.writeCopy(own)
}

// saveRefresh writes the agent's new tokens, if it has any, to the person's file.
func (m *Mirror) saveRefresh() error {
	refreshed := refreshIn(m.last, m.readCopy())
	if refreshed == nil {
		return nil
	}
	unlock, err := m.own.lock()
	if err != nil {
		return err
	}
	defer unlock()
	own, err := m.own.read(m.last)
	if errors.Is(err, os.ErrNotExist) {
		return nil // The person has signed out.
	} else if err != nil {
		return err
	}
	if merged := merge(m.last, own, refreshed); !bytes.Equal(merged, own) {
		if err := m.own.write(merged); err != nil {
			return err
		}
	}
	m.agree(refreshed)
	return nil
}

// readCopy returns nil if the agent has left no plain file there.
func (m *Mirror) readCopy() []byte {
	file, err := m.root.OpenFile(m.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxLogin)) // A part of it is no refresh.
	return data
}

func (m *Mirror) writeCopy(data []byte) error {
	next := "." + rand.Text() // No run can have put a pipe there.
	if err := m.root.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	if err := m.root.Rename(next, m.name); err != nil {
		return errors.Join(err, m.root.Remove(next))
	}
	m.agree(data)
	return nil
}

// agree records what the copy holds, now that the person's file has it too.
func (m *Mirror) agree(data []byte) {
	m.last = data
	if m.turn != nil {
		m.turn.refreshed()
	}
}
