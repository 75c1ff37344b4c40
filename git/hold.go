package git

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
)

// A heldError says that a clone's hooks or settings are not the accepted ones,
// so git was not started there.
type heldError struct {
	Dir     string
	Changes []string
	Task    string // whose acceptance lifts the hold; empty if no task has found the clone as it is
}

func (e *heldError) Error() string {
	remedy := "undo that"
	if e.Task != "" {
		remedy += ", or accept it with `muster reject " + e.Task + " --keep`"
	}
	named := e.Changes[:min(len(e.Changes), 5)]
	return fmt.Sprintf("the shared clone %s is on hold, since this changed in it: %.500q; %s",
		e.Dir, strings.Join(named, ", "), remedy)
}

// A hold compares a clone with what was accepted, which is at first no hook
// and no setting. So a change holds the clone even if the worker was killed
// before it noticed.
type hold struct {
	mu     sync.Mutex
	loaded bool

	Accepted fingerprint
	Found    map[string]fingerprint // by the task that found it so
}

// Guard returns an error if the clone is on hold. It first accepts what the
// kept tasks found. task, if set, answers for a change that no other task does.
func (c *Clone) Guard(ctx context.Context, task string, kept []string) error {
	return c.withHold(ctx, func(h *hold, now fingerprint) error {
		for _, id := range kept {
			if found, ok := h.Found[id]; ok && (maps.Equal(found, now) || !maps.Equal(h.Accepted, now)) {
				h.Accepted = found
			}
			delete(h.Found, id)
		}
		// What was accepted and is gone again has been undone.
		maps.DeleteFunc(h.Accepted, func(name, _ string) bool { return now[name] == "" })
		held := &heldError{Dir: c.dir, Changes: now.since(h.Accepted)}
		if len(held.Changes) == 0 {
			clear(h.Found)
			return nil
		}
		for _, id := range slices.Sorted(maps.Keys(h.Found)) {
			if held.Task == "" && maps.Equal(h.Found[id], now) {
				held.Task = id
			}
		}
		if held.Task == "" && task != "" {
			held.Task, h.Found[task] = task, now
		}
		return held
	})
}

// Blame names what has changed in the clone, and makes a task that ran
// meanwhile answer for it.
func (c *Clone) Blame(ctx context.Context, task string) (changes []string, err error) {
	err = c.withHold(ctx, func(h *hold, now fingerprint) error {
		if changes = now.since(h.Accepted); len(changes) > 0 {
			h.Found[task] = now
		}
		return nil
	})
	return changes, err
}

// withHold calls use with the clone as it is now, and saves what that changes
// in a file beside the clone.
func (c *Clone) withHold(ctx context.Context, use func(*hold, fingerprint) error) error {
	h, file := &c.hold, c.dir+".hold"
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.loaded {
		h.Found = map[string]fingerprint{}
		data, err := os.ReadFile(file)
		if err == nil {
			_ = json.Unmarshal(data, h) // a damaged file accepts nothing
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		h.loaded = true
	}
	var now fingerprint
	_, err := os.Lstat(c.dir)
	before, _ := json.Marshal(h) // maps of strings
	if errors.Is(err, fs.ErrNotExist) {
		h.Accepted = nil // the next fetch makes a new clone
	} else if now, err = takeFingerprint(ctx, c.dir, ""); err != nil {
		return err
	}
	err = use(h, now)
	if after, _ := json.Marshal(h); !slices.Equal(before, after) {
		if err := errors.Join(os.WriteFile(file+".new", after, 0o600), os.Rename(file+".new", file)); err != nil {
			return fmt.Errorf("record the hold of a clone: %w", err)
		}
	}
	return err
}

// git returns a command in the clone, which does not start while that is on hold.
func (c *Clone) git(env []string) command {
	return command{
		dir: c.dir, env: append(slices.Clone(env), "GIT_DIR="+c.dir),
		guard: func(ctx context.Context) error { return c.Guard(ctx, "", nil) },
	}
}
