// Package transcript keeps the log of a step: what its commands print, without secrets.
package transcript

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/runner"
)

const (
	// maxLog is the size past which a log keeps only the end of each section.
	maxLog     = 2 << 30
	sectionEnd = 256 << 10
	// logEvery gathers a run's output into few writes to the store.
	logEvery = 100 * time.Millisecond
)

// A Log is one step's. Writes go to a file and never wait for the lead;
// a goroutine sends the file on as it grows.
type Log struct {
	file    *os.File // nil if nobody reads the log
	closing chan struct{}
	sent    chan error

	mu       sync.Mutex
	masked   *mask.Writer // in front of keep
	sum      messages.Summer
	size     int64
	limit    int64
	openLine bool         // the last byte written was not a line end
	overflow *runner.Tail // the end of what this section wrote past the limit
	over     int64        // how much that was
}

// New spools a log to a new file. put takes what a file holds from an offset on,
// and returns the offset after that. The caller closes the log.
func New(name string, put func(*os.File, int64) (int64, error)) (*Log, error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	t := &Log{file: file, limit: maxLog, closing: make(chan struct{}), sent: make(chan error, 1)}
	t.masked = mask.Secrets{}.Writer(writerFunc(t.keep))
	go func() { t.sent <- t.send(put) }()
	return t, nil
}

// Discard returns a log that nobody reads. It needs no Close.
func Discard() *Log {
	return &Log{masked: mask.Secrets{}.Writer(io.Discard)}
}

func (t *Log) send(put func(*os.File, int64) (int64, error)) (err error) {
	tick := time.NewTicker(logEvery)
	defer tick.Stop()
	var offset int64
	for last := false; !last && err == nil; {
		select {
		case <-tick.C:
		case <-t.closing:
			last = true
		}
		offset, err = put(t.file, offset)
	}
	return err
}

// Learn adds to the step's secrets, which the log hides.
func (t *Log) Learn(secrets mask.Secrets) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.masked.Learn(secrets)
}

// Forget takes some out of the step's secrets.
func (t *Log) Forget(public mask.Secrets) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.masked.Forget(public)
}

// Secrets returns the step's secrets.
func (t *Log) Secrets() mask.Secrets {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.masked.Secrets()
}

// Write never fails: a full disk counts as the limit.
func (t *Log) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.masked.Write(p)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (t *Log) keep(p []byte) (int, error) {
	rest := p
	if t.overflow == nil {
		rest = p[t.spool(p[:min(int64(len(p)), max(0, t.limit-t.size))]):]
	}
	if len(rest) > 0 {
		if t.overflow == nil {
			t.overflow = runner.NewTail(sectionEnd)
		}
		t.over += int64(len(rest))
		_, _ = t.overflow.Write(rest) // never fails
	}
	return len(p), nil
}

// spool returns how much of p the file took.
func (t *Log) spool(p []byte) int {
	if t.file == nil {
		return 0
	}
	n, _ := t.file.Write(p)
	if n > 0 {
		_, _ = t.sum.Write(p[:n]) // never fails
		t.size, t.openLine = t.size+int64(n), p[n-1] != '\n'
	}
	return n
}

// Note writes a line of muster's own, which ends the section before it.
func (t *Log) Note(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endSection()
	t.line(t.masked.Secrets().Hide(fmt.Sprintf(format, args...)))
}

func (t *Log) line(text string) {
	if t.openLine {
		t.spool([]byte("\n"))
	}
	t.spool([]byte("== " + text + "\n"))
}

func (t *Log) endSection() {
	_ = t.masked.Flush() // keep never fails
	if t.overflow == nil {
		return
	}
	if t.over > sectionEnd {
		t.line(fmt.Sprintf("the log is too long: %d bytes are left out here", t.over-sectionEnd))
	}
	t.spool([]byte(t.overflow.String()))
	t.overflow, t.over = nil, 0
}

// Close returns the log's Sum once put has been given all of it, or else put's error.
func (t *Log) Close() (messages.Sum, error) {
	t.mu.Lock()
	t.endSection()
	sum := t.sum.Sum()
	t.mu.Unlock()
	close(t.closing)
	if err := errors.Join(<-t.sent, t.file.Close()); err != nil {
		return "", err
	}
	return sum, nil
}
