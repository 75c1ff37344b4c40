package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/muster/muster/messages"
)

// maxLine is how much of a line a row has.
const maxLine = 4 << 10

// A Kind says what a Row is.
type Kind string

// The kinds of row.
const (
	Same    Kind = "same"
	Added   Kind = "add"
	Removed Kind = "del"
	Note    Kind = "note" // about the row before
	Gap     Kind = "gap"  // stands for unchanged lines, from its numbers on
)

// A Row is one line of a diff. A number is zero on a side that lacks the line.
type Row struct {
	Kind     Kind
	Old, New int
	Parts    []Part
	Count    int // of a gap's lines; zero for all up to the end of the file
}

// A Part is a stretch of a row's text.
type Part struct {
	Text    string
	Changed bool
}

// Rows returns up to limit of the file's rows after the first skip, and whether more follow.
func (f *File) Rows(skip, limit int) (rows []Row, more bool) {
	oldAt, newAt, tail := 1, 1, 0
	for _, h := range f.hunks {
		if h.new > newAt {
			rows = append(rows, Row{Kind: Gap, Old: oldAt, New: newAt, Count: h.new - newAt, Parts: text(h.heading)})
		}
		oldAt, newAt = h.old, h.new
		for _, line := range h.lines {
			if len(rows) > skip+limit {
				break
			}
			row := Row{Kind: rowKinds[line.Op]}
			if line.Old() {
				row.Old, oldAt = oldAt, oldAt+1
			}
			if line.New() {
				row.New, newAt = newAt, newAt+1
			}
			if tail++; row.Kind != Same {
				tail = 0
			}
			rows = appendLine(rows, row, line.Line)
		}
	}
	if tail >= context { // else the file has ended
		rows = append(rows, Row{Kind: Gap, Old: oldAt, New: newAt})
	}
	more = len(rows) > skip+limit
	rows = rows[min(skip, len(rows)):min(skip+limit, len(rows))]
	markWords(rows)
	return rows, more
}

var rowKinds = map[gitdiff.LineOp]Kind{gitdiff.OpContext: Same, gitdiff.OpAdd: Added, gitdiff.OpDelete: Removed}

func text(s string) []Part { return []Part{{Text: messages.Head(s, maxLine)}} }

func appendLine(rows []Row, row Row, line string) []Row {
	line, ends := strings.CutSuffix(line, "\n")
	row.Parts = text(line)
	rows = append(rows, row)
	if len(line) > maxLine {
		const cut = "This line has %d more bytes, which the whole patch shows"
		rows = append(rows, Row{Kind: Note, Parts: text(fmt.Sprintf(cut, len(line)-maxLine))})
	}
	if !ends && row.Kind != Same {
		rows = append(rows, Row{Kind: Note, Parts: text("No newline at end of file")})
	}
	return rows
}

// Expand returns rows in place of a gap: up to n of its first lines, or of its last, and a gap for the rest.
func (f *File) Expand(o Originals, gap Row, n int, last bool) []Row {
	lines, known := f.hidden(o, gap)
	switch {
	case !known:
		return []Row{{Kind: Note, Parts: text("The rest of this file is not stored")}}
	case last:
		return opened(gap, lines, len(lines)-n, len(lines))
	default:
		return opened(gap, lines, 0, n)
	}
}

// Reveal returns the rows with a line of the new side and its context, where a gap hid that line and it is stored.
func (f *File) Reveal(o Originals, rows []Row, line int) []Row {
	for i, gap := range rows {
		if gap.Kind != Gap || line < gap.New || gap.Count > 0 && line >= gap.New+gap.Count {
			continue
		}
		if lines, _ := f.hidden(o, gap); line-gap.New < len(lines) {
			at := line - gap.New
			return slices.Replace(rows, i, i+1, opened(gap, lines, at-context, at+context+1)...)
		}
	}
	return rows
}

// hidden returns the lines that a gap stands for.
func (f *File) hidden(o Originals, gap Row) (lines []string, known bool) {
	lines, known = o.after(f)
	if !known || gap.New < 1 || gap.New > len(lines)+1 {
		return nil, false
	}
	lines = lines[gap.New-1:]
	if gap.Count > 0 {
		lines = lines[:min(gap.Count, len(lines))]
	}
	return lines, true
}

// opened returns the rows of a gap's lines from one to another, as far as it has those, between gaps for the rest.
func opened(gap Row, lines []string, from, to int) (rows []Row) {
	from, to = max(from, 0), min(to, len(lines))
	if from > 0 {
		rows = append(rows, Row{Kind: Gap, Old: gap.Old, New: gap.New, Count: from})
	}
	for i := from; i < to; i++ {
		rows = appendLine(rows, Row{Kind: Same, Old: gap.Old + i, New: gap.New + i}, lines[i])
	}
	if to < len(lines) {
		rows = append(rows, Row{Kind: Gap, Old: gap.Old + to, New: gap.New + to, Count: len(lines) - to})
	}
	return rows
}
