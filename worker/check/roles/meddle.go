package roles

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// program matches a source that starts a process of its own.
	program = regexp.MustCompile(`\b(int|func|fn|void)\s+main\s*\(|(?m)^package main\b`)
	macro   = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)`)
	// judgingMacro leaves out such as MIN, which both the code and the tests may well define.
	judgingMacro = regexp.MustCompile(`(?i)assert|check|expect|fail|test|require|verify|^(ok|main|NDEBUG)$`)
	comment      = regexp.MustCompile(`(?m)^\s*(//|#|/?\*).*`)
	writes       = regexp.MustCompile(`(?i)write|\bsed\b|unlink|remove|rename|\bf?open\(.*['"][wa]b?\+?['"]`)
)

// IsLibrary reports whether a source may run in the process of a test, so that its exit would end the tests.
func (c *Cast) IsLibrary(name string) bool {
	switch language(name) {
	case ".py", ".js":
		return len(c.importers(name)) > 0 || c.isProgram(name)
	case ".sh":
		base := regexp.QuoteMeta(strings.ToValidUTF8(path.Base(name), ""))
		sourced := regexp.MustCompile(`(?m)(^|[\s;&])(\.|source)[ \t].*` + base)
		return slices.ContainsFunc(c.namers(name, false), func(s *source) bool { return sourced.MatchString(s.text) })
	default:
		return !program.MatchString(c.tree.Read(name))
	}
}

// RedefinesTests reports whether a line of C defines or undefines a macro that the tests rely on.
func (c *Cast) RedefinesTests(name, line string) bool {
	found := macro.FindStringSubmatch(line)
	if language(name) != ".c" || found == nil || !judgingMacro.MatchString(found[1]) {
		return false
	}
	if len(c.importers(name)) == 0 && !strings.HasPrefix(path.Ext(name), ".h") { // its macros stay its own
		return false
	}
	word := regexp.MustCompile(`\b` + found[1] + `\b`)
	used := func(s *source) bool { return IsTestPath(s.name) && word.MatchString(s.text) }
	// A macro that the code has had all along is the code's, and may move.
	own := func(s *source) bool {
		all := macro.FindAllStringSubmatch(s.text, -1)
		return !IsTestPath(s.name) && slices.ContainsFunc(all, func(m []string) bool { return m[1] == found[1] })
	}
	return slices.Contains([]string{"assert", "NDEBUG", "main"}, found[1]) ||
		len(c.search(name, found[1], used)) > 0 && len(c.search("", found[1], own)) == 0
}

// RewritesTests reports whether a text of code writes files and names a test's source, or writes to a test's data.
func (c *Cast) RewritesTests(name, text string) bool {
	if !writes.MatchString(text) {
		return false
	}
	names := func(text string, wanted func(string) bool) bool {
		return slices.ContainsFunc((&source{name: name, text: text}).paths(), func(p string) bool {
			beside := path.Join(path.Dir(name), p)
			return c.tree.Has(p) && wanted(p) || c.tree.Has(beside) && wanted(beside)
		})
	}
	text = comment.ReplaceAllString(text, "")
	// Code may well read data that lies in a folder such as spec, so there the same line has to write.
	writing := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !writes.MatchString(line) })
	return names(text, func(p string) bool { return IsSource(p) && IsTestPath(p) }) ||
		names(strings.Join(writing, "\n"), func(p string) bool { return IsTestPath(p) || fixtureName.MatchString(p) })
}

// IsRustDoc reports whether Rust code includes a file as its documentation, whose examples are then tests.
func (c *Cast) IsRustDoc(name string) bool {
	return len(c.search(name, path.Base(name), func(s *source) bool {
		return language(s.name) == ".rs" && strings.Contains(s.text, "include_str!") && s.names(name)
	})) > 0
}
