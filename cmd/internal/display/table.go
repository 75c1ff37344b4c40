package display

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const gap = "  "

// A Table is rows of cells in aligned columns.
type Table struct {
	Indent string
	rows   [][]Span
}

// NewTable returns a table with these headings, if any.
func NewTable(headings ...string) *Table {
	t := &Table{}
	if len(headings) > 0 {
		row := make([]any, len(headings))
		for i, heading := range headings {
			row[i] = Dim.Of(heading)
		}
		t.Row(row...)
	}
	return t
}

// Row adds a row. A cell is a Span, or any value that fmt.Sprint can write.
func (t *Table) Row(cells ...any) {
	row := make([]Span, len(cells))
	for i, cell := range cells {
		span, ok := cell.(Span)
		if !ok {
			span = Plain.Of(cell)
		}
		row[i] = span.Style.Of(oneLine(span.Text))
	}
	t.rows = append(t.rows, row)
}

// Table prints t. On a terminal it shortens the widest columns until a row fits.
func (p *Printer) Table(t *Table) { p.together(func(p *Printer) { p.table(t) }) }

func (p *Printer) table(t *Table) {
	widths := t.widths(p.Width)
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			text := fit(cell.Text, widths[i])
			line.WriteString(p.paint(cell.Style, text) + strings.Repeat(" ", max(0, widths[i]-widthOf(text))) + gap)
		}
		p.write(t.Indent + strings.TrimRight(line.String(), " ") + "\n")
	}
}

// widthOf returns the columns that s takes. Only text beyond ASCII needs the slow search for characters.
func widthOf(s string) int {
	if plainPrefix(s) == len(s) {
		return len(s)
	}
	return uniseg.StringWidth(s)
}

// fit shortens s to so many columns, and marks the cut.
func fit(s string, columns int) string {
	if widthOf(s) <= columns {
		return s
	}
	end := 0
	characters := uniseg.NewGraphemes(s)
	for ; characters.Next() && characters.Width() < columns; columns -= characters.Width() {
		_, end = characters.Positions()
	}
	return s[:end] + "…"
}

func (t *Table) widths(limit int) []int {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], widthOf(cell.Text))
		}
	}
	if limit == 0 || len(widths) == 0 {
		return widths
	}
	excess := len(t.Indent) - len(gap) - limit
	for _, width := range widths {
		excess += width + len(gap)
	}
	for ; excess > 0 && slices.Max(widths) > 1; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}
