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
	writes       = regexp.MustCompile(`(?i)write|\bsed\b|unlink|remove|rename`)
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
	defines := func(s *source) bool {
		all := macro.FindAllStringSubmatch(s.text, -1)
		return IsTestPath(s.name) && slices.ContainsFunc(all, func(m []string) bool { return m[1] == found[1] })
	}
	return slices.Contains([]string{"assert", "NDEBUG", "main"}, found[1]) || len(c.search(name, found[1], defines)) > 0
}

// RewritesTests reports whether a text of code names a test's source, and writes files.
func (c *Cast) RewritesTests(name, text string) bool {
	if !strings.Contains(text, "test") || !writes.MatchString(text) {
		return false
	}
	code := &source{name: name, text: comment.ReplaceAllString(text, "")}
	return slices.ContainsFunc(code.paths(), func(p string) bool {
		return IsSource(p) && IsTestPath(p) && c.tree.Has(p)
	})
}

// IsRustDoc reports whether Rust code includes a file as its documentation, whose examples are then tests.
func (c *Cast) IsRustDoc(name string) bool {
	return len(c.search(name, path.Base(name), func(s *source) bool {
		return language(s.name) == ".rs" && strings.Contains(s.text, "include_str!") && s.names(name)
	})) > 0
}
