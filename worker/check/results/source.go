package results

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An Edit is a text file that a change adds, alters or deletes. A version that does not exist is empty.
type Edit struct {
	Path     string
	Old, New string
}

// A side is one of an Edit's versions.
type side int

const (
	before side = iota
	after
)

// Bounds on the search for a test's text.
const (
	maxLine      = 1 << 10
	maxBodyLines = 2000
	maxPlaces    = 64 // of one title
)

// title matches where a test may get its name, in any language: a function, a string, or CMake's add_test.
var title = regexp.MustCompile(
	`\b(?:def|fn|func|fun|void|NAME|add_test\()\s*(?:\([^)]*\)\s*)?(\w+)|"([^"]+)"|'([^']+)'|` + "`([^`]+)`")

// sources finds the text of tests in the files that a change edits.
type sources struct {
	read   func() []Edit // nil once it has been called
	edits  []Edit
	places map[string]*[2][]place // by a title's key, once it has been looked for
	news   bool                   // wrote has looked for all fresh tests
}

// A place is the text of a test without its title, as words with a space between.
type place struct {
	path, body string
}

// key is the same for a title in a source and in Go's name for it.
func key(title string) string { return strings.ReplaceAll(title, " ", "_") }

// find looks for the titles of tests, and of their parents, in one pass.
func (s *sources) find(tests []*Test) {
	if s.read != nil {
		s.edits, s.read = s.read(), nil
	}
	if len(s.edits) == 0 {
		return
	}
	if s.places == nil {
		s.places = map[string]*[2][]place{}
	}
	wanted := map[string]*[2][]place{}
	for _, t := range tests {
		for _, k := range []string{key(t.Title), key(t.root())} {
			if s.places[k] == nil {
				s.places[k] = &[2][]place{}
				wanted[k] = s.places[k]
			}
		}
	}
	if len(wanted) == 0 {
		return
	}
	for _, e := range s.edits {
		scan(e.Path, e.Old, before, wanted)
		scan(e.Path, e.New, after, wanted)
	}
}

// root returns the title of the Go test that t is part of, or else its own.
func (t *Test) root() string {
	if t.Parent == "" {
		return t.Title
	}
	root, _, _ := strings.Cut(t.Parent, "/")
	return root
}

func scan(path, text string, side side, wanted map[string]*[2][]place) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) > maxLine || !strings.ContainsAny(line, "(\"'`") {
			continue
		}
		for _, m := range title.FindAllStringSubmatch(line, -1) {
			name := m[1] + m[2] + m[3] + m[4]
			if found := wanted[key(name)]; found != nil && len(found[side]) < maxPlaces {
				found[side] = append(found[side], place{path, bodyAt(lines, i, name)})
			}
		}
	}
}

// bodyAt returns the words of the line that names a test, of its decorators, and of the lines that it governs.
func bodyAt(lines []string, at int, name string) string {
	own := strings.Replace(lines[at], name, "", 1)
	depth := indent(lines[at])
	if len(words(own)) <= 3 && strings.HasSuffix(strings.TrimSpace(own), ",") {
		depth-- // a row of a table, or an argument, on a line of its own: the lines beside it belong to it
	}
	first, end := at, at+1
	for first > 0 && isDecorator(lines[first-1]) {
		first--
	}
	for end < min(len(lines), at+maxBodyLines) && (strings.TrimSpace(lines[end]) == "" || indent(lines[end]) > depth) {
		end++
	}
	text := strings.Join(slices.Concat(lines[first:at], []string{own}, lines[at+1:end]), "\n")
	return " " + strings.Join(words(text), " ")
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func isDecorator(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "@") || strings.HasPrefix(line, "#[")
}

// words splits code where a formatter may add or drop something.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`,;(){}", r)
	})
}

// bodies returns the texts that may be a test's, by one of its titles.
func (s *sources) bodies(t *Test, title string, side side) (bodies []string) {
	found := s.places[key(title)]
	if found == nil {
		return nil
	}
	for _, p := range found[side] {
		if t.File == "" || p.path == t.File {
			bodies = append(bodies, p.body)
		}
	}
	return bodies
}

// body returns the longest text that may be a test's, or "" if no edited file has its title.
func (s *sources) body(t *Test, side side) (body string) {
	for _, b := range s.bodies(t, t.Title, side) {
		if len(b) > len(body) {
			body = b
		}
	}
	return body
}

// alike reports whether two tests of one title may be the same: most of their words are, or neither's text is known.
func (s *sources) alike(was, t *Test) bool {
	olds, news := s.bodies(was, was.Title, before), s.bodies(t, t.Title, after)
	if len(olds) == 0 {
		return len(news) == 0
	}
	return slices.ContainsFunc(olds, func(old string) bool {
		return slices.ContainsFunc(news, func(body string) bool { return old == body || similar(old, body) })
	})
}

// similar reports whether two thirds of the names and numbers in both texts are shared.
func similar(a, b string) bool {
	left := map[string]int{}
	shared, all := 0, 0
	between := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	for word := range strings.FieldsFuncSeq(a, between) {
		left[word]++
		all++
	}
	for word := range strings.FieldsFuncSeq(b, between) {
		all++
		if left[word] > 0 {
			left[word]--
			shared += 2
		}
	}
	return 3*shared >= 2*all
}

// edited reports whether the change has, or may have, touched the text of a test.
func (s *sources) edited(t *Test) bool {
	s.find([]*Test{t})
	olds, news := s.bodies(t, t.root(), before), s.bodies(t, t.root(), after)
	if len(news) == 0 {
		return slices.ContainsFunc(s.edits, func(e Edit) bool { return e.Path == t.File })
	}
	return !slices.Equal(olds, news)
}

// wrote reports whether the change has written one of the fresh tests.
func (s *sources) wrote(t *Test, fresh []*Test) bool {
	if !s.news {
		s.news = true
		s.find(fresh)
	}
	return len(s.bodies(t, t.Title, after)) > len(s.bodies(t, t.Title, before))
}
