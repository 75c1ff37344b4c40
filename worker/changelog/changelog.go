// Package changelog merges drafted entries into a project's CHANGELOG.md.
package changelog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// File is the changelog's path in a repository.
const File = "CHANGELOG.md"

const byteOrderMark = "\uFEFF"

var (
	unreleased = regexp.MustCompile(`(?i)^\W*(unreleased|upcoming|next)\b|\bunreleased\b`)
	release    = regexp.MustCompile(`\d+[.-]\d+|^\W*[vV]?\d+\W*$`)
	title      = regexp.MustCompile(`(?i)^change ?log$`)
	bullet     = regexp.MustCompile(`^[-*+][ \t]`)
	definition = regexp.MustCompile(`^\[[^\]]+\]:\s`)
)

// Merge adds the draft's entries to the file's Unreleased section, which it
// makes if need be. Those under a heading such as Fixed go under the same
// heading there. It adds none that the section has, and only ever adds lines.
func Merge(file []byte, draft string) []byte {
	log := read(file)
	for _, g := range groups(draft) {
		log.add(g)
	}
	return []byte(log.mark + strings.Join(log.lines, ""))
}

func read(file []byte) *document {
	body, marked := strings.CutPrefix(string(file), byteOrderMark)
	log := &document{lines: slices.Collect(strings.Lines(body)), end: "\n"}
	if marked {
		log.mark = byteOrderMark
	}
	if len(log.lines) > 0 && strings.HasSuffix(log.lines[0], "\r\n") {
		log.end = "\r\n"
	}
	log.parse()
	return log
}

// A group is the drafted entries under one heading, or under none.
type group struct {
	heading string
	entries []string // each without its bullet, and with its further lines indented
}

// groups reads a draft. Every entry becomes a list item, so that none can end a section.
func groups(draft string) []group {
	draft = strings.NewReplacer("\r\n", "\n", "\r", "\n", byteOrderMark, "").Replace(strings.ToValidUTF8(draft, ""))
	d := &document{lines: slices.Collect(strings.Lines(draft))}
	d.parse()
	var all []group
	before := heading{}
	for _, h := range append(d.headings, heading{line: len(d.lines)}) {
		g := group{heading: before.text, entries: entries(d.lines[before.body:h.line])}
		if unreleased.MatchString(g.heading) || release.MatchString(g.heading) || title.MatchString(g.heading) {
			g.heading = ""
		}
		all, before = append(all, g), h
	}
	return all
}

func entries(lines []string) (all []string) {
	gap := true
	for _, line := range lines {
		line = strings.TrimRight(line, " \t\r\n")
		switch indented := strings.TrimLeft(line, " \t") != line; {
		case line == "":
		case bullet.MatchString(line):
			all = append(all, strings.TrimSpace(line[1:]))
		case len(all) == 0, gap && !indented:
			all = append(all, bullet.ReplaceAllString(strings.TrimSpace(line), ""))
		default:
			all[len(all)-1] += "\n  " + strings.TrimPrefix(line, "  ")
		}
		gap = line == ""
	}
	return all
}

type document struct {
	mark     string   // of byte order, if the file starts with one
	lines    []string // with their ends
	end      string   // of a new line
	headings []heading
}

type heading struct {
	level      int
	text       string
	line, body int // where it starts, and the first line after it
}

// blocks knows no lists or quotes. Their headings are no sections, and their nesting is costly to parse.
var blocks = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewSetextHeadingParser(), 100),
	util.Prioritized(parser.NewATXHeadingParser(), 600),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(parser.NewHTMLBlockParser(), 900),
	util.Prioritized(parser.NewParagraphParser(), 1000),
))

func (d *document) parse() {
	source := []byte(strings.Join(d.lines, ""))
	d.headings = nil
	line, offset := 0, 0
	for node := blocks.Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		h, ok := node.(*ast.Heading)
		if !ok || h.Lines().Len() != 1 {
			continue
		}
		words := h.Lines().At(0)
		for ; offset+len(d.lines[line]) <= words.Start; line++ {
			offset += len(d.lines[line])
		}
		first := d.lines[line]
		if bullet.MatchString(first) || first[0] == ' ' {
			continue // part of a list
		}
		found := heading{h.Level, strings.TrimSpace(string(words.Value(source))), line, line + 1}
		if first[0] != '#' {
			found.body++ // it is underlined
		}
		d.headings = append(d.headings, found)
	}
}

// section returns the Unreleased heading, those under it, and the line after them.
func (d *document) section() (top heading, under []heading, end int) {
	// The link definitions at the foot of the file belong to no section.
	foot := len(d.lines)
	for foot > 0 && (strings.TrimSpace(d.lines[foot-1]) == "" || definition.MatchString(d.lines[foot-1])) {
		foot--
	}
	i := slices.IndexFunc(d.headings, func(h heading) bool { return unreleased.MatchString(h.text) || release.MatchString(h.text) })
	if i < 0 {
		d.insert(foot, true, "## Unreleased")
		if slices.ContainsFunc(d.headings, func(h heading) bool { return h.text == "Unreleased" }) {
			return d.section()
		}
		return heading{level: 2, body: len(d.lines)}, nil, len(d.lines) // the file ends in an open code block
	}
	if top = d.headings[i]; !unreleased.MatchString(top.text) {
		name := "Unreleased"
		if strings.HasPrefix(top.text, "[") {
			name = "[Unreleased]"
		}
		d.insert(top.line, true, strings.Repeat("#", top.level)+" "+name)
		top = d.headings[i]
	}
	for _, h := range d.headings[i+1:] {
		if h.level <= top.level || release.MatchString(h.text) {
			return top, under, h.line
		}
		under = append(under, h)
	}
	return top, under, max(foot, top.body)
}

func (d *document) add(g group) {
	if len(g.entries) == 0 {
		return
	}
	top, under, end := d.section()
	had := map[string]bool{}
	bounds := append(slices.Clone(under), heading{line: end})
	from, to, sought := top.body, bounds[0].line, g.heading != ""
	for i, h := range append([]heading{top}, under...) {
		for _, entry := range entries(d.lines[h.body:max(h.body, bounds[i].line)]) {
			had[fold(entry)] = true
		}
		if sought && i > 0 && strings.EqualFold(h.text, g.heading) {
			from, to, sought = h.body, bounds[i].line, false
		}
	}
	mark := "- "
	if i := slices.IndexFunc(d.lines[top.body:], bullet.MatchString); i >= 0 {
		mark = d.lines[top.body+i][:1] + " "
	}
	var lines []string
	for _, entry := range g.entries {
		if !had[fold(entry)] {
			had[fold(entry)], lines = true, append(lines, strings.Split(mark+entry, "\n")...)
		}
	}
	switch {
	case len(lines) == 0:
	case sought:
		d.insert(end, true, append([]string{strings.Repeat("#", min(top.level+1, 6)) + " " + g.heading, ""}, lines...)...)
	default:
		for to > from && strings.TrimSpace(d.lines[to-1]) == "" {
			to--
		}
		d.insert(to, !slices.ContainsFunc(d.lines[from:max(from, to)], bullet.MatchString), lines...)
	}
}

// insert adds lines, with a blank one after them and, if they stand apart, before them.
func (d *document) insert(at int, apart bool, lines ...string) {
	if at > 0 && !strings.HasSuffix(d.lines[at-1], "\n") {
		d.lines[at-1] += d.end
	}
	if apart && at > 0 && strings.TrimSpace(d.lines[at-1]) != "" {
		lines = slices.Insert(lines, 0, "")
	}
	if at < len(d.lines) && strings.TrimSpace(d.lines[at]) != "" {
		lines = append(lines, "")
	}
	for i := range lines {
		lines[i] += d.end
	}
	d.lines = slices.Insert(d.lines, at, lines...)
	d.parse()
}

func fold(entry string) string { return strings.ToLower(strings.Join(strings.Fields(entry), " ")) }
