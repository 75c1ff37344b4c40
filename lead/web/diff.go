package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
)

// A page shows a patch up to the first of these.
const (
	diffRows  = 6000
	diffBytes = 1 << 20  // of rows
	diffRead  = 64 << 20 // with what binary files take
)

// A diff is what a page shows of a patch from git.
type diff struct {
	Files []*diffFile
	Cut   bool // the patch has more than is shown

	visible     func(string) string
	rows, bytes int
	old, new    int // the numbers of the next lines
	binary      bool
}

type diffFile struct {
	Path           string
	Notes          []string // such as a new mode, or an earlier name
	Added, Removed int
	Hunks          []*hunk
}

type hunk struct {
	Heading string
	Rows    []row
}

// A row's Kind is add, del, same or note. A number is zero on a side that lacks the line.
type row struct {
	Kind, Text string
	Old, New   int
}

// diff reads all of a patch, also beyond what it shows, to check that it is whole.
func (d *Dashboard) diff(ctx context.Context, name string, sum messages.Sum) (*diff, error) {
	shown, blob := &diff{visible: d.words.Visible}, d.client.Blob(name)
	_, err := blob.CopyTo(ctx, &lines{limit: diffRead, each: shown.line})
	if errors.Is(err, errEnough) {
		shown.Cut = true
		_, err = blob.CopyTo(ctx, io.Discard)
	}
	if err != nil {
		return nil, err
	}
	return shown, blob.Check(sum)
}

func (d *diff) line(text string, cut bool) bool {
	d.take(text)
	d.Cut = d.Cut || cut
	return d.rows < diffRows && d.bytes < diffBytes
}

func (d *diff) take(line string) {
	// Each line of a hunk starts with a mark, and none of a binary file has a space.
	names, startsFile := strings.CutPrefix(line, "diff --git ")
	switch {
	case startsFile:
		// The two names are the same, unless a later line says "rename to".
		second := strings.TrimPrefix(names[len(names)/2:], " ")
		d.Files = append(d.Files, &diffFile{Path: strings.TrimPrefix(d.name(second), "b/")})
		d.binary = false
	case len(d.Files) == 0, d.binary:
		return
	default:
		d.extend(d.Files[len(d.Files)-1], line)
	}
	d.rows++
	d.bytes += len(line)
}

func (d *diff) extend(file *diffFile, line string) {
	switch {
	case strings.HasPrefix(line, "@@ "):
		before, after, _ := strings.Cut(line, " +")
		_, _ = fmt.Sscanf(before, "@@ -%d", &d.old) // git wrote both
		_, _ = fmt.Sscanf(after, "%d", &d.new)
		file.Hunks = append(file.Hunks, &hunk{Heading: d.visible(line)})
	case len(file.Hunks) > 0:
		last := file.Hunks[len(file.Hunks)-1]
		last.Rows = append(last.Rows, d.row(file, line))
	default:
		d.header(file, line)
	}
}

func (d *diff) header(file *diffFile, line string) {
	note := func(text string) { file.Notes = append(file.Notes, text) }
	switch word, rest, _ := strings.Cut(line, " "); {
	case line == "GIT binary patch":
		d.binary = true
		note("binary")
	case strings.HasPrefix(line, "rename to "):
		file.Path = d.name(line[len("rename to "):])
	case strings.HasPrefix(line, "rename from "):
		note("was " + d.name(line[len("rename from "):]))
	case word == "new" && strings.HasPrefix(rest, "file "), word == "deleted":
		note(word + modes[rest[strings.LastIndexByte(rest, ' ')+1:]])
	case word == "old", word == "new":
		note(d.visible(line))
	}
}

var modes = map[string]string{"100755": ", executable", "120000": ", symbolic link", "160000": ", submodule"}

// name undoes git's quoting, which is Go's too.
func (d *diff) name(text string) string {
	if plain, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		text = plain
	}
	return d.visible(text)
}

func (d *diff) row(file *diffFile, line string) row {
	mark, text := line[:min(1, len(line))], line[min(1, len(line)):]
	r := row{Kind: "same", Text: d.visible(text)}
	switch mark {
	case `\`:
		return row{Kind: "note", Text: r.Text}
	case "+":
		r.Kind, file.Added = "add", file.Added+1
	case "-":
		r.Kind, file.Removed = "del", file.Removed+1
	}
	if mark != "+" {
		r.Old, d.old = d.old, d.old+1
	}
	if mark != "-" {
		r.New, d.new = d.new, d.new+1
	}
	return r
}
