package review

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/muster/muster/cmd/internal/display"
)

// A keyboard reads from a terminal only while it asks a question, so that a
// pager in between gets its own keys.
type keyboard struct {
	ctx context.Context
	in  *os.File
	fd  int
	out *display.Printer
}

// openKeyboard reports false unless both streams are a terminal. Reading ends with ctx.
func openKeyboard(ctx context.Context, in io.Reader, out *display.Printer) (*keyboard, bool) {
	file, ok := in.(*os.File)
	if !ok || !out.Terminal || !term.IsTerminal(int(file.Fd())) {
		return nil, false
	}
	return &keyboard{ctx, file, int(file.Fd()), out}, true
}

// ready waits a while for input. macOS cannot poll a terminal.
func (k *keyboard) ready(wait time.Duration) bool {
	var set unix.FdSet
	set.Set(k.fd)
	timeout := unix.NsecToTimeval(wait.Nanoseconds())
	n, _ := unix.Select(k.fd+1, &set, nil, nil, &timeout) // an interrupted wait is one without input
	return n > 0
}

func (k *keyboard) Read(p []byte) (int, error) {
	for !k.ready(100 * time.Millisecond) {
		if err := k.ctx.Err(); err != nil {
			return 0, err
		}
	}
	return k.in.Read(p)
}

// ask prints a question and calls read in raw mode. What was typed before is
// dropped: a key pressed twice must not answer for a task that nobody has seen.
func (k *keyboard) ask(question string, read func() error) (err error) {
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

// key returns the first of these keys to be pressed, or io.EOF for Ctrl-C or Ctrl-D.
func (k *keyboard) key(question, keys string) (key byte, err error) {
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

// lines returns what is typed up to an empty line, or nothing at Ctrl-C.
func (k *keyboard) lines(question string) (string, error) {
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
			if pasted := errors.Is(err, term.ErrPasteIndicator); !pasted && (err != nil || line == "") {
				return err
			}
			text.WriteString(line + "\n")
		}
	})
	if errors.Is(err, io.EOF) {
		k.out.Printf("\n")
		return "", nil
	}
	return strings.TrimSpace(text.String()), err
}
