package diff

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/muster/muster/messages"
)

const (
	// maxLine is how much of a line a row has.
	maxLine = 4 << 10
	// maxMarked is the longest line whose changed words are marked.
	maxMarked = 1 << 10
)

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
	lines, known := o.after(f)
	if !known || gap.New < 1 || gap.New > len(lines)+1 {
		return []Row{{Kind: Note, Parts: text("The rest of this file is not stored")}}
	}
	lines = lines[gap.New-1:]
	if gap.Count > 0 {
		lines = lines[:min(gap.Count, len(lines))]
	}
	from, to := 0, min(n, len(lines))
	if last {
		from, to = len(lines)-to, len(lines)
	}
	var rows []Row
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

// markWords pairs each removed line with the next added line of its stretch that is much like it.
func markWords(rows []Row) {
	const ahead = 4 // added lines that are tried for each
	var removed, added []*Row
	for i := 0; i <= len(rows); i++ {
		switch {
		case i < len(rows) && rows[i].Kind == Removed:
			removed = append(removed, &rows[i])
		case i < len(rows) && rows[i].Kind == Added:
			added = append(added, &rows[i])
		case i == len(rows) || rows[i].Kind != Note:
			for _, old := range removed {
				for n, now := range added[:min(ahead, len(added))] {
					if markPair(old, now) {
						added = added[n+1:]
						break
					}
				}
			}
			removed, added = nil, nil
		}
	}
}

// markPair marks the words in which two rows differ, unless they have too little in common.
func markPair(old, now *Row) bool {
	textA, textB := old.Parts[0].Text, now.Parts[0].Text
	if max(len(textA), len(textB)) > maxMarked {
		return false
	}
	a, b := words(textA), words(textB)
	var partsA, partsB []Part
	at, common := 0, 0
	for _, e := range append(between(a, b), edit{start: len(a), end: len(a)}) {
		same := strings.Join(a[at:e.start], "")
		common, at = common+len(strings.TrimSpace(same)), e.end
		partsA = append(partsA, Part{Text: same}, Part{strings.Join(a[e.start:e.end], ""), true})
		partsB = append(partsB, Part{Text: same}, Part{strings.Join(e.lines, ""), true})
	}
	if 5*common < len(strings.TrimSpace(textA))+len(strings.TrimSpace(textB)) { // under 40% of their mean
		return false
	}
	old.Parts, now.Parts = joined(partsA), joined(partsB)
	return true
}

// joined drops the empty parts, and joins neighbours of one kind.
func joined(parts []Part) (all []Part) {
	for _, p := range parts {
		if last := len(all) - 1; last >= 0 && all[last].Changed == p.Changed {
			all[last].Text += p.Text
		} else if p.Text != "" {
			all = append(all, p)
		}
	}
	return all
}

// words cuts a line into runs of letters and digits, and single other characters.
func words(line string) (all []string) {
	start, inWord := 0, false
	for i, r := range line {
		letter := r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
		if i > 0 && (!letter || !inWord) {
			all, start = append(all, line[start:i]), i
		}
		inWord = letter
	}
	return append(all, line[start:])
}
