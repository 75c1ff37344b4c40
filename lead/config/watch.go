package config

import (
	"context"
	"fmt"
	"maps"
	"time"
)

// An edit counts once the files have stayed the same for quietPolls, which lets
// an editor finish saving and still reloads well within two seconds.
const (
	pollEvery  = 200 * time.Millisecond
	quietPolls = 4
)

// Watch calls changed after each edit of the files, with the new configuration
// or with why the edit is bad, in which case the last good one should stay. It
// blocks until ctx ends.
func Watch(ctx context.Context, current *Config, o Options, changed func(*Config, error)) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	w := newWatcher(current, o, changed)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.poll()
		}
	}
}

type watcher struct {
	options Options
	changed func(*Config, error)
	current *Config // the last good one
	told    files   // what changed last heard of

	seen  files // at the latest edit, which gave next or err
	next  *Config
	err   error
	quiet int // polls since then
}

func newWatcher(current *Config, o Options, changed func(*Config, error)) *watcher {
	return &watcher{options: o, changed: changed, current: current, told: current.files, seen: current.files}
}

func (w *watcher) poll() {
	if w.seen.edited() {
		w.seen, w.quiet = files{}, 0
		w.next, w.err = load(w.current.Path, w.options, w.seen)
		// A full disk or a stalled copy leaves an empty file, which would drop every boundary.
		if w.err == nil && w.next.empty && !w.current.empty {
			w.next = nil
			w.err = fmt.Errorf("%s: the file is empty: write {} in it to go back to the defaults", w.current.Path)
		}
		return
	}
	w.quiet++
	if w.quiet != quietPolls || maps.Equal(w.seen, w.told) {
		return
	}
	w.told = w.seen
	if w.err == nil {
		w.current = w.next
	}
	w.changed(w.next, w.err)
}
