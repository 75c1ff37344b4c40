package web

import (
	"maps"
	"path"
	"slices"

	"github.com/muster/muster/lead/web/diff"
	"github.com/muster/muster/messages"
)

// A finding is a remark of the reviewing agent's, with its place among them all.
type finding struct {
	messages.Finding
	Index int
}

// findingsOf returns the reviewing agent's findings by path, if they are about the span's later change.
func findingsOf(t *messages.Task, s span) map[string][]finding {
	byPath := map[string][]finding{}
	if t.Review != nil && s.to.Current {
		for i, f := range t.Review.Findings {
			byPath[path.Clean(f.Path)] = append(byPath[path.Clean(f.Path)], finding{f, i})
		}
	}
	return byPath
}

// withFindings returns a file's first rows with the findings on their lines, and the other findings.
func withFindings(f *diff.File, o diff.Originals, findings []finding) (view *rowsView, rest []finding) {
	rows, more := f.Rows(0, rowsAtOnce)
	for _, found := range findings {
		rows = f.Reveal(o, rows, found.Line)
	}
	view = viewRows(rows)
	if more {
		view.More = rowsAtOnce
	}
	for _, found := range findings {
		on := func(r diff.Row) bool { return r.New == found.Line && (r.Kind == diff.Added || r.Kind == diff.Same) }
		if i := slices.IndexFunc(rows, on); i >= 0 {
			view.Rows[i].Findings = append(view.Rows[i].Findings, found)
		} else {
			rest = append(rest, found)
		}
	}
	return view, rest
}

// Shows reports whether a finding is in one of the diffs, which lack the files that the change leaves alone.
func (d diffs) Shows(found messages.Finding) bool {
	has := func(p *pane) bool {
		about := func(f fileView) bool { return f.Path == path.Clean(found.Path) }
		return p != nil && p.Current && slices.ContainsFunc(p.Files, about)
	}
	return has(d.Pane) || slices.ContainsFunc(slices.Collect(maps.Values(d.Beside)), has)
}
