// Package display writes what the command line shows. Nothing that passes
// through it can move a terminal's cursor or change its state: only a format
// string and a Style are trusted.
package display

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/muster/muster/messages"
)

// A Style is a look, as the parameter of an SGR sequence.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// A Span is text with a style.
type Span struct {
	Text  string
	Style Style
}

// Of returns v, as fmt.Sprint writes it, in this style.
func (s Style) Of(v any) Span {
	text, ok := v.(string)
	if !ok {
		text = fmt.Sprint(v)
	}
	return Span{text, s}
}

// A Printer writes to one stream. It keeps the first error for Err, so that
// callers need not check each line. It is for one goroutine at a time.
type Printer struct {
	Terminal bool
	Color    bool
	Width    int // in columns; 0 for no limit

	w   io.Writer
	err error

	mu       sync.Mutex // keeps writes apart from those of Busy
	spinning bool       // Busy's line is on the screen
	busy     atomic.Bool
}

// New returns a printer that uses colour and a width only if w is a terminal.
func New(w io.Writer) *Printer {
	p := &Printer{w: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.Terminal = true
		p.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		p.Width, _, _ = term.GetSize(int(f.Fd())) // 0 when unknown
	}
	return p
}

// Err returns the first error that writing met.
func (p *Printer) Err() error { return p.err }

// Raw returns the stream itself, for bytes that must arrive as they are.
func (p *Printer) Raw() io.Writer { return p.w }

// Through returns a printer like p that writes to w, such as a pager.
func (p *Printer) Through(w io.Writer) *Printer {
	return &Printer{Color: p.Color, Width: p.Width, w: w}
}

// together makes one write of all that do prints: a write for each line would take most of the time.
func (p *Printer) together(do func(*Printer)) {
	var text strings.Builder
	do(p.Through(&text))
	if text.Len() > 0 {
		p.write(text.String())
	}
}

func (p *Printer) write(s string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spin("")
	if p.err == nil {
		_, p.err = io.WriteString(p.w, s)
	}
}

func (p *Printer) paint(style Style, safe string) string {
	if !p.Color || style == Plain || safe == "" {
		return safe
	}
	return "\x1b[" + string(style) + "m" + safe + "\x1b[0m"
}

// Printf is fmt.Printf with every argument made safe and kept on its line. An
// argument that is a Span is printed in its style.
func (p *Printer) Printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = argument{p, arg}
	}
	p.write(fmt.Sprintf(format, safe...))
}

type argument struct {
	printer *Printer
	value   any
}

func (a argument) Format(f fmt.State, verb rune) {
	value, style := a.value, Plain
	if span, ok := value.(Span); ok {
		value, style = span.Text, span.Style
	}
	text := oneLine(fmt.Sprintf(fmt.FormatString(f, verb), value))
	_, _ = io.WriteString(f, a.printer.paint(style, text)) // f is a buffer
}

// Block prints text of any number of lines, each after the indent.
func (p *Printer) Block(indent, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, " \t\r\n"), "\n") {
		p.write(strings.TrimRight(indent+visible(prose(line)), " ") + "\n")
	}
}

// jsonItems is how many items of a list are encoded at a time, so that the text of a long one is never whole in memory.
const jsonItems = 500

// JSON prints v on one line. It also escapes the characters that JSON allows
// and a terminal acts on.
func (p *Printer) JSON(v any) {
	list := reflect.ValueOf(v)
	if list.Kind() != reflect.Slice || list.Type().Elem().Kind() == reflect.Uint8 || list.Len() <= jsonItems {
		p.write(escaped(messages.Encode(v), "\n"))
		return
	}
	p.write("[")
	for from := 0; from < list.Len(); from += jsonItems {
		to, end := from+jsonItems, ","
		if to >= list.Len() {
			to, end = list.Len(), "]\n"
		}
		part := messages.Encode(list.Slice(from, to).Interface())
		p.write(escaped(part[1:len(part)-1], end))
	}
}

// escaped returns JSON text with its hostile characters escaped, and then end.
func escaped(text []byte, end string) string {
	var safe strings.Builder
	safe.Grow(len(text) + len(end))
	for len(text) > 0 {
		n := plainPrefix(text)
		r, size := utf8.DecodeRune(text[n:])
		if hostile(r) {
			fmt.Fprintf(&safe, `%s\u%04x`, text[:n], r)
		} else {
			safe.Write(text[:n+size])
		}
		text = text[n+size:]
	}
	safe.WriteString(end)
	return safe.String()
}

// Stream returns a writer that prints each line after the indent, as style
// makes it. Closing it prints a last line that has no end.
func (p *Printer) Stream(indent string, style func(line string) Span) io.WriteCloser {
	return p.Lines(func(p *Printer, line string) {
		span := style(line)
		p.write(p.paint(Dim, visible(indent)) + p.paint(span.Style, visible(span.Text)) + "\n")
	})
}

// maxLine bounds the memory that a line with no end can take.
const maxLine = 1 << 20

// Lines returns a writer that calls each to print every line, without its newline.
// A line of more than 1 MiB comes in pieces. Close passes on what is left.
func (p *Printer) Lines(each func(p *Printer, line string)) io.WriteCloser {
	return &lines{printer: p, each: each}
}

type lines struct {
	printer *Printer
	each    func(*Printer, string)
	partial []byte
}

func (l *lines) Write(data []byte) (int, error) {
	l.printer.together(func(p *Printer) { l.split(p, data) })
	if l.printer.err != nil {
		return 0, l.printer.err
	}
	return len(data), nil
}

func (l *lines) split(p *Printer, data []byte) {
	for piece := range bytes.Lines(data) {
		text, ended := bytes.CutSuffix(piece, []byte("\n"))
		l.partial = append(l.partial, text...)
		// A piece ends between characters, unless the bytes are not text at all.
		last, _ := utf8.DecodeLastRune(l.partial)
		if ended || len(l.partial) >= maxLine && last != utf8.RuneError || len(l.partial) >= 2*maxLine {
			l.flush(p)
		}
	}
}

func (l *lines) flush(p *Printer) {
	l.each(p, string(l.partial))
	l.partial = l.partial[:0]
}

func (l *lines) Close() error {
	if len(l.partial) > 0 {
		l.flush(l.printer)
	}
	return l.printer.err
}
