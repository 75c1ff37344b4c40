// Package diff makes a stored patch fit to review: its files, their rows, the lines
// around those, and the difference between two changes. It runs no git.
package diff

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// How many bytes of hunks are kept. A file past either limit is listed with its counts alone.
const (
	maxFile  = 8 << 20
	maxPatch = 48 << 20
)

// A File is what a change does to one file.
type File struct {
	Path           string
	OldPath        string // the same, unless it is renamed
	Added, Removed int
	New, Deleted   bool
	Binary         bool
	TooLong        bool   // its hunks are not kept
	Remark         string // of a comparison

	hunks            []hunk
	oldID, newID     string // of its blobs, abbreviated; empty if its content stays
	oldMode, newMode os.FileMode
	whole            []string // its new side, if a comparison has worked that out
}

// A hunk has the numbers of its first line on each side. Each line has its line end, if the file does.
type hunk struct {
	heading  string
	old, new int
	lines    []gitdiff.Line
}

// Read returns the files of a patch from git, in bounded memory. It reads to the end.
func Read(patch io.Reader) (files []*File, err error) {
	var s *section
	room := maxPatch
	finish := func() {
		if s != nil {
			files, room = append(files, s.file()), room-len(s.body)
		}
	}
	r := bufio.NewReaderSize(patch, 64<<10)
	for starts := true; ; {
		piece, err := r.ReadSlice('\n')
		// Each line of a hunk starts with a mark, and none of a binary file has a space.
		if starts && bytes.HasPrefix(piece, []byte("diff --git ")) {
			finish()
			s = &section{room: min(room, maxFile)}
		}
		if s != nil && len(piece) > 0 {
			s.take(piece, starts)
		}
		if starts = err == nil; err == io.EOF {
			finish()
			return files, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// A section is one file's part of a patch. The parser would hold all of it, and unpack a binary file.
type section struct {
	header, body            []byte
	room                    int
	added, removed          int
	inBody, binary, tooLong bool
}

// take adds a line, or a piece of a long one.
func (s *section) take(piece []byte, starts bool) {
	if starts && !s.inBody {
		s.binary = string(piece) == "GIT binary patch\n"
		s.inBody = s.binary || bytes.HasPrefix(piece, []byte("@@ "))
	}
	switch {
	case s.binary:
		return
	case !s.inBody:
		s.header = append(s.header, piece[:min(len(piece), maxFile-len(s.header))]...)
		return
	case starts && piece[0] == '+':
		s.added++
	case starts && piece[0] == '-':
		s.removed++
	}
	if s.tooLong = s.tooLong || len(s.body)+len(piece) > s.room; s.tooLong {
		s.body = nil
	} else {
		s.body = append(s.body, piece...)
	}
}

func (s *section) file() *File {
	f := &File{Added: s.added, Removed: s.removed, Binary: s.binary, TooLong: s.tooLong}
	parsed, _, err := gitdiff.Parse(bytes.NewBuffer(append(s.header, s.body...)))
	if err != nil || len(parsed) != 1 {
		names, _, _ := strings.Cut(strings.TrimPrefix(string(s.header), "diff --git "), "\n")
		f.Path, f.OldPath, f.Remark = names, names, "only the whole patch can show it"
		return f
	}
	p := parsed[0]
	f.Path, f.OldPath = cmp.Or(p.NewName, p.OldName), cmp.Or(p.OldName, p.NewName)
	f.New, f.Deleted, f.Binary = p.IsNew, p.IsDelete, f.Binary || p.IsBinary
	f.oldID, f.newID, f.oldMode, f.newMode = p.OldOIDPrefix, p.NewOIDPrefix, p.OldMode, p.NewMode
	for _, h := range p.TextFragments {
		f.hunks = append(f.hunks, hunk{h.Comment, first(h.OldPosition, h.OldLines), first(h.NewPosition, h.NewLines), h.Lines})
	}
	return f
}

// first returns the number of a hunk's first line. For a side with none, git gives that of the line before.
func first(position, lines int64) int {
	if lines == 0 {
		position++
	}
	return int(position)
}

var kinds = map[os.FileMode]string{0o100755: "executable", 0o120000: "symbolic link", 0o160000: "submodule"}

// Notes says in a few words each what happens to the file, beyond its lines.
func (f *File) Notes() (notes []string) {
	add := func(holds bool, note string) {
		if holds && note != "" {
			notes = append(notes, note)
		}
	}
	add(f.New, "new")
	add(f.Deleted, "deleted")
	add(f.OldPath != f.Path, "was "+f.OldPath)
	add(f.New || f.Deleted || f.oldMode&0o020000 != 0, kinds[cmp.Or(f.newMode, f.oldMode)])
	if f.oldMode != 0 && f.newMode != 0 && f.oldMode != f.newMode {
		notes = append(notes, fmt.Sprintf("mode %o → %o", uint32(f.oldMode), uint32(f.newMode)))
	}
	add(f.Binary, "binary")
	add(true, f.Remark)
	return notes
}

// Version differs once another run does something else to the file.
func (f *File) Version() string { return fmt.Sprintf("%.7s.%o", f.newID, uint32(f.newMode)) }

// Len returns about how many rows the file has.
func (f *File) Len() (n int) {
	for _, h := range f.hunks {
		n += 1 + len(h.lines)
	}
	return n
}
