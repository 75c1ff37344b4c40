package diff

import (
	"fmt"
	"slices"
	"strings"
)

// shortID is the least of an object's id that git gives.
const shortID = 7

// Originals are the files that changes edit, as their bases have them. They are found by the start of their ids.
type Originals map[string][]original

type original struct{ id, text string }

// Add takes in a messages.BlobOriginals, as far as that is whole.
func (o Originals) Add(stored string) {
	for {
		header, rest, _ := strings.Cut(stored, "\n")
		var id string
		var size int
		if _, err := fmt.Sscanf(header, "%s blob %d", &id, &size); err != nil || size < 0 || size >= len(rest) {
			return
		}
		key := id[:min(len(id), shortID)]
		o[key], stored = append(o[key], original{id, rest[:size]}), rest[size+1:]
	}
}

// before returns the lines of a file's old side, if they are known and its edits can be applied to them.
func (o Originals) before(f *File) (lines []string, known bool) {
	if !f.New {
		found := o[f.oldID[:min(len(f.oldID), shortID)]]
		i := slices.IndexFunc(found, func(file original) bool { return strings.HasPrefix(file.id, f.oldID) })
		if i < 0 {
			return nil, false
		}
		lines = slices.Collect(strings.Lines(found[i].text))
	}
	return lines, !f.Binary && !f.TooLong && fit(f.edits(), len(lines))
}

// after returns the lines of a file's new side, if they are known.
func (o Originals) after(f *File) (lines []string, known bool) {
	if f.whole != nil {
		return f.whole, true
	}
	if lines, known = o.before(f); !known {
		return nil, false
	}
	return apply(lines, f.edits()), true
}
