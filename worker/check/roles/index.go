package roles

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// An index has the tree's sources, to find who refers to a file.
type index struct {
	sources []*source
	holding map[string][]*source // by a word in their texts
}

// A source is a file of code, or the tests in one.
type source struct {
	name, text string
	inTests    bool
	literals   []string // nil until they are needed
}

func (c *Cast) sources() []*source {
	if c.index != nil {
		return c.index.sources
	}
	c.index = &index{holding: map[string][]*source{}}
	names := filter(c.tree.names, func(name string) bool { return IsSource(name) && !othersCode.MatchString(name) })
	c.tree.Preload(names)
	for _, name := range names {
		text, tests := c.tree.Read(name), ""
		if language(name) == ".rs" && strings.Contains(text, "test") {
			text, tests = SplitRust(text)
		}
		c.index.sources = append(c.index.sources, &source{name: name, text: text})
		if tests != "" {
			c.index.sources = append(c.index.sources, &source{name: name, text: tests, inTests: true})
		}
	}
	return c.index.sources
}

// search returns the sources other than the file itself that hold a word and pass a closer look.
func (c *Cast) search(name, word string, refers func(*source) bool) (found []*source) {
	all := c.sources()
	holding, searched := c.index.holding[word]
	if !searched {
		holding = slices.DeleteFunc(slices.Clone(all), func(s *source) bool { return !strings.Contains(s.text, word) })
		c.index.holding[word] = holding
	}
	for _, s := range holding {
		if s.name != name && refers(s) {
			found = append(found, s)
		}
	}
	return found
}

var (
	goModule = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
	jsImport = regexp.MustCompile(`\b(?:require\s*\(|import\s*\(?|from)\s*['"]([^'"\n]+)['"]`)
	cInclude = regexp.MustCompile(`#\s*include\s*[<"]([^>"\n]+)`)
	pyImport = regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)`)
	pyName   = regexp.MustCompile(`[\w.]+`)
)

// importers returns the sources that import a file or, in Go, its package.
func (c *Cast) importers(name string) []*source {
	word, lang := Stem(name), language(name)
	if word == "index" || word == "__init__" {
		word = path.Base(path.Dir(name))
	}
	var imports func(*source) bool
	switch lang {
	case ".go":
		top := c.nearest(name, "go.mod")
		module := goModule.FindStringSubmatch(c.tree.Read(path.Join(top, "go.mod")))
		if module == nil {
			return nil
		}
		word = `"` + path.Join(module[1], strings.TrimPrefix(path.Dir(name)+"/", top+"/")) + `"`
		if _, vendored, found := strings.Cut("/"+path.Dir(name), "/vendor/"); found {
			word = `"` + vendored + `"`
		}
		imports = func(*source) bool { return true }
	case ".js":
		imports = func(s *source) bool { return s.importsPath(jsImport, name) }
	case ".c":
		imports = func(s *source) bool { return s.importsPath(cInclude, name) }
	case ".py":
		imports = func(s *source) bool { return s.importsPython(name) }
	default:
		return nil
	}
	return c.search(name, word, func(s *source) bool { return language(s.name) == lang && imports(s) })
}

// jsModule returns the shortest path by which a file can be imported.
func jsModule(name string) string {
	if language(name) == ".js" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.TrimSuffix(name, "/index")
}

func (s *source) importsPath(statement *regexp.Regexp, name string) bool {
	module := jsModule(name)
	return slices.ContainsFunc(statement.FindAllStringSubmatch(s.text, -1), func(m []string) bool {
		wanted := jsModule(m[1])
		if alias, rest, _ := strings.Cut(wanted, "/"); alias == "@" || alias == "~" {
			return endsIn(module, rest)
		}
		if statement == jsImport && !strings.HasPrefix(wanted, ".") { // a dependency
			return false
		}
		return jsModule(path.Join(path.Dir(s.name), m[1])) == module ||
			strings.Contains(wanted, "/") && endsIn(module, wanted)
	})
}

func (s *source) importsPython(name string) bool {
	module := strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), "/__init__")
	for _, m := range pyImport.FindAllStringSubmatch(s.text, -1) {
		from := strings.TrimLeft(m[1], ".")
		dots := len(m[1]) - len(from)
		for _, item := range append(pyName.FindAllString(m[2], -1), "") {
			wanted := path.Join(strings.Split(from+"."+item, ".")...)
			if dots > 0 {
				if path.Join(s.name, strings.Repeat("../", dots), wanted) == module {
					return true
				}
				continue
			}
			// A test may put any folder on the path. Code finds modules beside and above itself.
			root := strings.TrimSuffix(module, wanted)
			inReach := strings.HasPrefix(s.name, root) || strings.HasSuffix(root, "src/") || IsTestPath(s.name)
			if wanted != "" && endsIn(module, wanted) && inReach {
				return true
			}
		}
	}
	return false
}

// endsIn reports whether a path's last parts match a pattern.
func endsIn(name, pattern string) bool {
	parts := strings.Split(name, "/")
	return matches(pattern, strings.Join(parts[max(0, len(parts)-strings.Count(pattern, "/")-1):], "/"))
}

// namers returns the sources that have a file's name in a string, or with byFolder that of a folder above it.
func (c *Cast) namers(name string, byFolder bool) []*source {
	found := c.search(name, path.Base(name), func(s *source) bool { return s.names(name) })
	if ending := path.Ext(name); !IsSource(name) && ending != "" {
		found = append(found, c.search(name, ending, func(s *source) bool { return s.names(name) })...)
	}
	for dir := path.Dir(name); byFolder && dir != "."; dir = path.Dir(dir) {
		found = append(found, c.search(name, path.Base(dir), func(s *source) bool { return s.names(dir) })...)
	}
	return found
}

var (
	literal     = regexp.MustCompile("[\"'`]([^\"'`\\s]{1,200})[\"'`]")
	shellWord   = regexp.MustCompile("([^\"'`\\s;|&<>()=]{1,200})")
	goEmbed     = regexp.MustCompile(`//go:embed (.*)`)
	placeholder = regexp.MustCompile(`\$?\{[^}]*\}|\$\w+|%[sdv]|\*+`)
	// vague matches the start of a path that says nothing of where it leads, and an end that stands for a whole folder.
	vague = regexp.MustCompile(`^((\.\.?|\*)?/)+|(/\*?)+$`)
)

// paths returns the source's strings, as patterns for the last parts of a path.
func (s *source) paths() []string {
	if s.literals != nil {
		return s.literals
	}
	s.literals = []string{}
	found := literal
	if language(s.name) == ".sh" {
		found = shellWord
	}
	add := func(text string) {
		s.literals = append(s.literals, vague.ReplaceAllString(placeholder.ReplaceAllString(text, "*"), ""))
	}
	for _, m := range found.FindAllStringSubmatch(s.text, -1) {
		add(m[1])
	}
	for _, m := range goEmbed.FindAllStringSubmatch(s.text, -1) {
		for word := range strings.FieldsSeq(m[1]) {
			add(path.Join(path.Dir(s.name), strings.TrimPrefix(word, "all:")))
		}
	}
	slices.Sort(s.literals)
	s.literals = slices.Compact(s.literals)
	return s.literals
}

// names reports whether a string of the source is a path to the file or folder. A pattern counts if it has a folder.
func (s *source) names(name string) bool {
	return slices.ContainsFunc(s.paths(), func(p string) bool {
		if !strings.ContainsAny(p, "*?[") {
			return strings.HasSuffix(name, p) && endsIn(name, p)
		}
		return strings.Contains(p, "/") && endsIn(name, p)
	})
}

// namesEnding reports whether a string of the source picks files by this one's ending.
func (s *source) namesEnding(name string) bool {
	ending := path.Ext(name)
	return ending != "" && (slices.Contains(s.paths(), ending) || slices.Contains(s.paths(), "*"+ending))
}
