package roles

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A Tree is the files of one commit, by their paths from the top. It reads each
// once, when it is first needed. It is not safe for concurrent use.
type Tree struct {
	names []string
	load  func(names []string) map[string]string
	texts map[string]string
}

// NewTree returns a tree of those names. load may leave out a file that is too large.
func NewTree(names []string, load func(names []string) map[string]string) *Tree {
	return &Tree{names: slices.Sorted(slices.Values(names)), load: load, texts: map[string]string{}}
}

// TreeOf returns a tree of texts, by their names.
func TreeOf(texts map[string]string) *Tree {
	return NewTree(slices.Collect(maps.Keys(texts)), func([]string) map[string]string { return texts })
}

// Has reports whether there is a file of that name.
func (t *Tree) Has(name string) bool {
	_, found := slices.BinarySearch(t.names, name)
	return found
}

// Read returns a file's text, or "" if there is none.
func (t *Tree) Read(name string) string {
	t.Preload([]string{name})
	return t.texts[name]
}

// Preload reads many files at once, which is far quicker than one by one.
func (t *Tree) Preload(names []string) {
	var wanted []string
	for _, name := range names {
		if _, read := t.texts[name]; !read && t.Has(name) {
			wanted = append(wanted, name)
		}
	}
	if len(wanted) == 0 {
		return
	}
	texts := t.load(wanted)
	for _, name := range wanted {
		t.texts[name] = strings.TrimPrefix(texts[name], "\uFEFF")
	}
}

// Under returns the files in a folder and below it. The caller must not change the list.
func (t *Tree) Under(dir string) []string {
	if dir == "." {
		return t.names
	}
	return t.starting(dir + "/")
}

func (t *Tree) starting(prefix string) []string {
	from, _ := slices.BinarySearch(t.names, prefix)
	to, _ := slices.BinarySearch(t.names, prefix+"\xff")
	return t.names[from:to]
}

// Glob returns the files that match a shell's pattern. A plain name matches itself.
func (t *Tree) Glob(pattern string) []string {
	wild := strings.IndexAny(pattern, "*?[")
	if t.Has(pattern) {
		return []string{pattern}
	} else if wild < 0 {
		return nil
	}
	return filter(t.starting(pattern[:wild]), func(name string) bool { return matches(pattern, name) })
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // a malformed pattern is a plain name
	return ok || pattern == name
}

func filter(names []string, keep func(string) bool) (kept []string) {
	for _, name := range names {
		if keep(name) {
			kept = append(kept, name)
		}
	}
	return kept
}

// patterns is a set of files, each given by a pattern. One that names a folder covers all that is in it.
type patterns map[string]bool

func (p patterns) cover(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if p[name] {
			return true
		}
		for pattern := range p {
			if strings.ContainsAny(pattern, "*?[") && matches(pattern, name) {
				return true
			}
		}
	}
	return false
}
