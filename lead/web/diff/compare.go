package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Compare returns what leads from one change to another, without what the branch brought between their bases.
// It moves the earlier one's edits onto the later one's base, and compares the two there.
func Compare(earlier, later []*File, o Originals) (files []*File) {
	// A file that becomes a link is in a patch twice: deleted, and new.
	type origin struct {
		path  string
		again bool
	}
	index := func(change []*File) map[origin]*File {
		byOrigin := map[origin]*File{}
		for _, f := range change {
			byOrigin[origin{f.OldPath, byOrigin[origin{f.OldPath, false}] != nil}] = f
		}
		return byOrigin
	}
	before, after := index(earlier), index(later)
	for key, f := range after {
		if was := before[key]; was == nil {
			files = append(files, f)
		} else if f := compareFile(was, f, o); f != nil {
			files = append(files, f)
		}
	}
	for key, was := range before {
		if after[key] == nil {
			files = append(files, was.undone(o))
		}
	}
	slices.SortFunc(files, func(a, b *File) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Version(), b.Version()))
	})
	return files
}

// compareFile returns nil if both changes do the same to the file.
func compareFile(a, b *File, o Originals) *File {
	f := new(*b)
	oldA, knownA := o.before(a)
	oldB, knownB := o.before(b)
	switch {
	case a.newID == "": // it was only renamed, or given a mode
		if whole, known := o.after(b); known {
			f.whole = whole
		}
	case b.newID == "":
		f = a.undone(o)
	case sameID(a.newID, b.newID), (!knownA || !knownB) && sameLines(a, b):
		f.setEdits(nil, nil)
		f.Binary, f.TooLong = false, false
	case knownA && knownB:
		carried, clashed := carry(a.edits(), between(oldA, oldB))
		from := apply(oldB, carried)
		f.whole = apply(oldB, b.edits())
		f.setEdits(from, between(from, f.whole))
		if clashed {
			f.Remark = "the branch changed some of the same lines"
		}
	case !b.Binary:
		f.Remark = "shown against the base, since its whole text is not stored"
	}
	f.Path, f.OldPath, f.New, f.Deleted = b.Path, a.Path, a.Deleted && !b.Deleted, b.Deleted && !a.Deleted
	f.oldMode, f.newMode = cmp.Or(a.newMode, a.oldMode, b.oldMode), cmp.Or(b.newMode, b.oldMode, a.oldMode)
	if a.newMode == b.newMode { // any difference is the branch's
		f.oldMode, f.newMode = 0, 0
	}
	if f.Added+f.Removed == 0 && len(f.Notes()) == 0 {
		return nil
	}
	return f
}

func sameID(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// sameLines reports whether two files have the same hunks, wherever in the file those are.
func sameLines(a, b *File) bool {
	same := func(a, b hunk) bool { return slices.Equal(a.lines, b.lines) }
	return len(a.hunks) > 0 && slices.EqualFunc(a.hunks, b.hunks, same)
}

// undone returns the reverse of what a change does to the file.
func (f *File) undone(o Originals) *File {
	r := &File{
		Path: f.OldPath, OldPath: f.Path, Added: f.Removed, Removed: f.Added, New: f.Deleted, Deleted: f.New,
		Binary: f.Binary, TooLong: f.TooLong, Remark: "the earlier edit is no longer in the change",
		oldID: f.newID, newID: f.oldID, oldMode: f.newMode, newMode: f.oldMode,
	}
	r.whole, _ = o.before(f)
	for _, h := range f.hunks {
		back := hunk{heading: h.heading, old: h.new, new: h.old}
		var added []gitdiff.Line // they follow the removed lines of their stretch
		for _, line := range h.lines {
			switch line.Op {
			case gitdiff.OpDelete:
				added = append(added, gitdiff.Line{Op: gitdiff.OpAdd, Line: line.Line})
			case gitdiff.OpAdd:
				back.lines = append(back.lines, gitdiff.Line{Op: gitdiff.OpDelete, Line: line.Line})
			default:
				back.lines, added = append(append(back.lines, added...), line), nil
			}
		}
		back.lines = append(back.lines, added...)
		r.hunks = append(r.hunks, back)
	}
	return r
}
