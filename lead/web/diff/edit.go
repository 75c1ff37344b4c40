package diff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// context is how many unchanged lines git puts around an edit.
const context = 3

// An edit puts other lines in place of those from start to end, counted from 0. Lists of them are in order.
type edit struct {
	start, end int
	lines      []string
}

func (f *File) edits() (edits []edit) {
	for _, h := range f.hunks {
		at, open := h.old-1, false
		for _, line := range h.lines {
			if line.Op == gitdiff.OpContext {
				at, open = at+1, false
				continue
			}
			if !open {
				edits, open = append(edits, edit{start: at, end: at}), true
			}
			if last := &edits[len(edits)-1]; line.Op == gitdiff.OpAdd {
				last.lines = append(last.lines, line.Line)
			} else {
				at++
				last.end = at
			}
		}
	}
	return edits
}

// fit reports whether the edits can be applied to so many lines.
func fit(edits []edit, lines int) bool {
	at := 0
	for _, e := range edits {
		if e.start < at {
			return false
		}
		at = e.end
	}
	return at <= lines
}

func apply(old []string, edits []edit) []string {
	lines, at := make([]string, 0, len(old)), 0
	for _, e := range edits {
		lines, at = append(append(lines, old[at:e.start]...), e.lines...), e.end
	}
	return append(lines, old[at:]...)
}

// between returns edits that make b of a.
func between(a, b []string) []edit { return refine(nil, a, b, 0, 0) }

// refine looks again into each long stretch that differs, since the library gives up after some tens of edits.
func refine(edits []edit, a, b []string, offset, depth int) []edit {
	const long, deepest = 50, 200
	for _, d := range lcs.DiffLines(a, b) {
		from, to := a[d.Start:d.End], b[d.ReplStart:d.ReplEnd]
		smaller := len(from)+len(to) < len(a)+len(b)
		if min(len(from), len(to)) > 0 && len(from)+len(to) > long && smaller && depth < deepest {
			edits = refine(edits, from, to, offset+d.Start, depth+1)
		} else {
			edits = append(edits, edit{offset + d.Start, offset + d.End, to})
		}
	}
	return edits
}

// carry returns ours as edits of what theirs make of the same lines. One that
// clashes with theirs is left out, and unless both are the same, that is reported.
func carry(ours, theirs []edit) (carried []edit, clashed bool) {
	shift := 0
	for _, e := range ours {
		for ; len(theirs) > 0 && theirs[0].end <= e.start && theirs[0].start < e.end; theirs = theirs[1:] {
			shift += len(theirs[0].lines) - (theirs[0].end - theirs[0].start)
		}
		if len(theirs) > 0 {
			samePlace := theirs[0].start == e.start && theirs[0].end == e.end
			if samePlace || theirs[0].start < e.end {
				clashed = clashed || !samePlace || !slices.Equal(theirs[0].lines, e.lines)
				continue
			}
		}
		carried = append(carried, edit{e.start + shift, e.end + shift, e.lines})
	}
	return carried, clashed
}

// setEdits gives the file the hunks and the counts of edits to old.
func (f *File) setEdits(old []string, edits []edit) {
	f.hunks, f.Added, f.Removed = nil, 0, 0
	add := func(op gitdiff.LineOp, lines []string) {
		h := &f.hunks[len(f.hunks)-1]
		for _, line := range lines {
			h.lines = append(h.lines, gitdiff.Line{Op: op, Line: line})
		}
	}
	at := 0
	for i, e := range edits {
		if i == 0 || e.start-at > context {
			at = max(at, e.start-context)
			f.hunks = append(f.hunks, hunk{old: at + 1, new: at + 1 + f.Added - f.Removed})
		}
		add(gitdiff.OpContext, old[at:e.start])
		add(gitdiff.OpDelete, old[e.start:e.end])
		add(gitdiff.OpAdd, e.lines)
		f.Added, f.Removed = f.Added+len(e.lines), f.Removed+e.end-e.start
		at = min(e.end+context, len(old))
		if i+1 < len(edits) {
			at = min(at, edits[i+1].start)
		}
		add(gitdiff.OpContext, old[e.end:at])
	}
}
