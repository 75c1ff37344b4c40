package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/muster/muster/cmd/internal/display"
)

// A Keyboard reads from a terminal only while it asks a question, so that a
// pager in between gets its own keys.
type Keyboard struct {
	ctx context.Context
	in  *os.File
	fd  int
	out *display.Printer
}

// Keyboard reports false unless input and output are a terminal, with this command
// in its foreground. Reading ends with ctx.
func (s *Streams) Keyboard(ctx context.Context) (*Keyboard, bool) {
	file, ok := s.In.(*os.File)
	if !ok || !s.Out.Terminal || !term.IsTerminal(int(file.Fd())) {
		return nil, false
	}
	// A background job that read would be stopped. A terminal that is not its controlling one has no foreground.
	if group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP); err == nil && group != syscall.Getpgrp() {
		return nil, false
	}
	return &Keyboard{ctx, file, int(file.Fd()), s.Out}, true
}

// ready waits a while for input. macOS cannot poll a terminal.
func (k *Keyboard) ready(wait time.Duration) bool {
	var set unix.FdSet
	set.Set(k.fd)
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	n, _ := unix.Select(k.fd+1, &set, nil, nil, &timeout) // an interrupted wait is one without input
	return n > 0
}

func (k *Keyboard) Read(p []byte) (int, error) {
	for !k.ready(100 * time.Millisecond) {
		if err := k.ctx.Err(); err != nil {
			return 0, err
		}
	}
	return k.in.Read(p)
}

// ask prints a question and calls read in raw mode. What was typed before is
// dropped: a key pressed twice must not answer for a task that nobody has seen.
func (k *Keyboard) ask(question string, read func() error) (err error) {
	state, err := term.MakeRaw(k.fd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, term.Restore(k.fd, state)) }()
	for k.ready(0) {
		if _, err := k.in.Read(make([]byte, 4096)); err != nil {
			return err
		}
	}
	k.out.Printf("%s ", display.Bold.Of(question))
	return read()
}

// Key returns the first of these keys to be pressed, or io.EOF for Ctrl-C or Ctrl-D.
func (k *Keyboard) Key(question, keys string) (key byte, err error) {
	err = k.ask(question, func() error {
		for typed := make([]byte, 4096); ; {
			switch n, err := k.Read(typed); {
			case err != nil:
				return err
			case n != 1: // an arrow key, or a paste
			case typed[0] == 'C'-'@' || typed[0] == 'D'-'@':
				return io.EOF
			case strings.IndexByte(keys, typed[0]) >= 0:
				key = typed[0]
				k.out.Printf("%c", key)
				return nil
			}
		}
	})
	k.out.Printf("\n")
	return key, err
}

// Lines returns what is typed up to an empty line, or nothing at Ctrl-C.
func (k *Keyboard) Lines(question string) (string, error) {
	return k.text(question, func(line string) bool { return line == "" })
}

// Line returns what is typed or pasted up to Enter, or nothing at Ctrl-C.
func (k *Keyboard) Line(question string) (string, error) {
	return k.text(question, func(string) bool { return true })
}

// text reads up to a line that is typed, not pasted, and that isLast accepts.
func (k *Keyboard) text(question string, isLast func(line string) bool) (string, error) {
	var text strings.Builder
	err := k.ask(question, func() error {
		k.out.Printf("\r\n")
		editor := term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{k, k.out.Raw()}, "> ")
		_ = editor.SetSize(cmp.Or(k.out.Width, 80), 0) // only redraws, and nothing is drawn yet
		editor.SetBracketedPasteMode(true)
		defer editor.SetBracketedPasteMode(false)
		for {
			line, err := editor.ReadLine()
			text.WriteString(line + "\n")
			if pasted := errors.Is(err, term.ErrPasteIndicator); !pasted && (err != nil || isLast(line)) {
				return err
			}
		}
	})
	if errors.Is(err, io.EOF) {
		k.out.Printf("\n")
		return "", nil
	}
	return strings.TrimSpace(text.String()), err
}
