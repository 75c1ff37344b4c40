package roles

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// rustToken matches what ends or nests an item, and the comments and literals in which that does not count.
	rustToken = regexp.MustCompile(`//.*|(?s:/\*.*?\*/|\b[bc]?r(?:"[^"]*"|#".*?"#|##".*?"##|###".*?"###)|` +
		`"(?:[^"\\]|\\.)*")|` +
		`'(?:[^'\\]|\\.[^']*)'|#!\[|#\[|[\[\](){};]`)
	rustTest = regexp.MustCompile(`^#\[\s*(cfg\s*\(\s*(all\s*\(\s*)?test\b|(\w+::)?(rs)?test\b)`)
)

// SplitRust parts the items at the top of a file into code and tests: those
// marked #[cfg(test)] or #[test].
func SplitRust(source string) (code, tests string) {
	var parts [2]strings.Builder
	start, depth, part, inner := 0, 0, 0, false
	end := func(at int) {
		if item := strings.TrimSpace(source[start:at]); item != "" {
			parts[part].WriteString(item + "\n")
		}
		start, part, inner = at, 0, false
	}
	for _, span := range rustToken.FindAllStringIndex(source, -1) {
		token, rest := source[span[0]:span[1]], source[span[1]:]
		switch token {
		case "#[", "#![", "[", "(", "{":
			if depth == 0 && rustTest.MatchString(source[span[0]:]) {
				part = 1
			}
			inner = inner || depth == 0 && token == "#!["
			depth++
		case "]", ")", "}":
			depth--
		}
		closes := token == "}" && !strings.HasPrefix(strings.TrimSpace(rest), ";")
		if depth == 0 && (closes || token == ";" || token == "]" && inner || strings.HasPrefix(token, "//!")) {
			end(span[1])
		}
	}
	end(len(source))
	return parts[0].String(), parts[1].String()
}

// isRustTestModule reports whether a file is a module that is only compiled for tests, or part of one.
func (c *Cast) isRustTestModule(name string) bool {
	module := strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod")
	declared := regexp.MustCompile(`\bmod\s+` + regexp.QuoteMeta(strings.ToValidUTF8(path.Base(module), "")) + `\s*;`)
	dir := path.Dir(module)
	parents := []string{dir + ".rs", path.Join(dir, "mod.rs"), path.Join(dir, "lib.rs"), path.Join(dir, "main.rs")}
	return slices.ContainsFunc(parents, func(parent string) bool {
		if parent == name || !declared.MatchString(c.tree.Read(parent)) {
			return false
		}
		code, _ := SplitRust(c.tree.Read(parent))
		return !declared.MatchString(code) || c.Of(parent) == Test
	})
}
