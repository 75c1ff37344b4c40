package web

import (
	"bytes"
	"errors"

	"github.com/muster/muster/messages"
)

// maxLine is how much of a line of a log a page shows.
const maxLine = 4 << 10

var errEnough = errors.New("enough is read")

// lines is a writer that passes on each line, of which it keeps at most maxLine
// bytes. It stops with errEnough once it has taken its limit, where it ends the line that is open.
type lines struct {
	each    func(line string)
	limit   int64
	open    []byte
	written int64
}

func (l *lines) Write(p []byte) (n int, err error) {
	for piece := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		l.open = append(l.open, head(text, maxLine+1-len(l.open))...)
		n, l.written = n+len(piece), l.written+int64(len(piece))
		if l.written >= l.limit {
			l.flush()
			return n, errEnough
		}
		if whole {
			l.flush()
		}
	}
	return n, nil
}

func (l *lines) flush() {
	line := string(l.open)
	l.open = l.open[:0]
	l.each(messages.Head(line, maxLine))
}
