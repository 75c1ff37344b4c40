package todo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// Limits on a file. Within them, the time to read one is linear in its size.
const (
	MaxSize  = 4 << 20 // bytes
	maxLines = 100_000
	maxDepth = 32 // of blocks; each level of a list is two
)

// noBreakSpace comes with text that is copied from a web page. It is read as a space.
const noBreakSpace = "\u00a0"

// colourCode comes with text that a terminal's program has printed. It is read as nothing.
var colourCode = regexp.MustCompile(`^\x1b(\[[0-9;:]*[mK]|\(B)`)

// ErrTooLarge is the error for a file of more than MaxSize bytes.
var ErrTooLarge = errors.New(File + " is larger than the limit of 4 MiB; move what is done to another file")

// Parse reads a TODO.md. An empty one has no items.
func Parse(data []byte) (*List, error) {
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New(File + " is not UTF-8; save it as UTF-8")
	}
	r := newReader(data)
	if len(r.starts) > maxLines {
		return nil, fmt.Errorf("%s has more than the limit of %d lines; move what is done to another file", File, maxLines)
	}
	// Blocks alone: a title is kept as it was typed.
	blocks, deep := parser.DefaultBlockParsers(), 0
	for i, block := range blocks {
		blocks[i].Value = shallow{block.Value.(parser.BlockParser), &deep}
	}
	document := parser.NewParser(parser.WithBlockParsers(blocks...)).Parse(text.NewReader(r.source))
	if deep > 0 {
		return nil, fmt.Errorf("%s, line %d: lists and quotes are nested too deeply; keep to %d levels", File, deep, maxDepth/2-1)
	}
	r.read(document, Item{last: len(r.starts)})
	return &r.list, nil
}

// shallow opens no block below maxDepth, and records the line that tried.
type shallow struct {
	parser.BlockParser
	line *int
}

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth <= maxDepth {
		return s.BlockParser.Open(parent, reader, pc)
	}
	line, _ := reader.Position()
	*s.line = line + 1
	return nil, parser.NoChildren
}

// A reader turns a file's blocks into a List.
type reader struct {
	source   []byte // with no byte-order mark, no-break space or colour code, and a newline at the end of every line but the last
	dropped  []int  // for each byte of the file that source lacks, the offset in source of what follows it
	starts   []int  // of each line in source
	sections []section
	list     List
}

// A section is a heading that is still in force.
type section struct {
	level    int
	priority Priority
}

func newReader(data []byte) *reader {
	r := &reader{source: make([]byte, 0, len(data)), starts: []int{0}, sections: []section{{}}, list: List{byTitle: map[string]int{}}}
	rest := bytes.TrimPrefix(data, []byte("\ufeff"))
	r.dropped = make([]int, len(data)-len(rest))
	for len(rest) > 0 {
		keep, width := rest[:1], 1
		if bytes.HasPrefix(rest, []byte(noBreakSpace)) {
			keep, width = []byte(" "), len(noBreakSpace)
		} else if rest[0] == '\x1b' && colourCode.Match(rest) {
			keep, width = nil, len(colourCode.Find(rest))
		}
		r.source, rest = append(r.source, keep...), rest[width:]
		for range width - len(keep) {
			r.dropped = append(r.dropped, len(r.source))
		}
	}
	for i, b := range r.source {
		// Markdown ends a line at a lone CR too, which goldmark does not.
		if b == '\n' || b == '\r' && !bytes.HasPrefix(r.source[i+1:], []byte("\n")) {
			r.source[i], r.starts = '\n', append(r.starts, i+1)
		}
	}
	return r
}

// inFile turns an offset in source into one in the file.
func (r *reader) inFile(offset int) int { return offset + sort.SearchInts(r.dropped, offset+1) }

// line returns the number of the line that an offset is in.
func (r *reader) line(offset int) int { return sort.SearchInts(r.starts, offset+1) }

// start returns the offset of a line, or the end for one past the last.
func (r *reader) start(line int) int {
	if line > len(r.starts) {
		return len(r.source)
	}
	return r.starts[line-1]
}

// read adds the items in a block, which is part of outer and ends on outer.last.
// Quotes, code and HTML hold none.
func (r *reader) read(block ast.Node, outer Item) {
	for node := block.FirstChild(); node != nil; node = node.NextSibling() {
		within := outer
		if next := node.NextSibling(); next != nil {
			within.last = r.line(next.Pos()) - 1
		}
		switch node := node.(type) {
		case *ast.Heading:
			if block.Kind() == ast.KindDocument {
				r.heading(node)
			}
		case *ast.List:
			r.read(node, within)
		case *ast.ListItem:
			item, ok := r.item(node, within)
			if !ok {
				r.read(node, within)
				continue
			}
			at := len(r.list.Items)
			r.list.add(item)
			r.read(node, item)
			r.list.Items[at].Notes = strings.Trim(item.Notes+"\n"+r.notes(item, r.list.Items[at+1:]), "\n")
		}
	}
}

// notes returns the lines under an item, without the sub-items that no agent may be given.
func (r *reader) notes(item Item, subItems []Item) string {
	var text []byte
	next := item.Line + 1
	for _, sub := range subItems {
		if sub.Manual && sub.Line >= next {
			text, next = append(text, r.source[r.start(next):r.start(sub.Line)]...), sub.last+1
		}
	}
	return dedent(string(append(text, r.source[r.start(next):r.start(max(next, item.last+1))]...)))
}

// heading starts a section. One that names no priority has that of the section around it.
func (r *reader) heading(node *ast.Heading) {
	r.sections = slices.DeleteFunc(r.sections, func(s section) bool { return s.level >= node.Level })
	priority := cmp.Or(priorityOf(string(node.Lines().Value(r.source))), r.sections[len(r.sections)-1].priority)
	r.sections = append(r.sections, section{node.Level, priority})
}

// item reads a list item that starts with a box and a title.
func (r *reader) item(node *ast.ListItem, outer Item) (Item, bool) {
	first := node.FirstChild()
	if first == nil || !prose(first) {
		return Item{}, false
	}
	head := first.Lines().At(0)
	line := string(r.source[head.Start:head.Stop])
	if len(line) < 4 || line[0] != '[' || !strings.ContainsRune(" xX", rune(line[1])) || line[2] != ']' || line[3] == '(' {
		return Item{}, false
	}
	item := Item{
		Line:     r.line(head.Start),
		Priority: r.sections[len(r.sections)-1].priority,
		Done:     line[1] != ' ' || outer.Done,
		box:      r.inFile(head.Start + 1),
	}
	item.last = max(item.Line, outer.last)
	for child := first; child != nil; child = child.NextSibling() {
		if prose(child) {
			item.mark(string(child.Lines().Value(r.source)))
		}
	}
	item.Manual = outer.Manual || slices.Contains(item.Tags, "manual")
	item.entitle(line[3:])
	return item, item.Title != ""
}

// prose reports whether a block is text. A rule under an item makes a heading of it.
func prose(node ast.Node) bool {
	kind := node.Kind()
	return (kind == ast.KindParagraph || kind == ast.KindTextBlock || kind == ast.KindHeading) && node.Lines().Len() > 0
}
