package roles

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// framework matches, by language, what only a test or a test's helper has in it.
	framework = map[string]*regexp.Regexp{
		".go": regexp.MustCompile(`(?m)^(import)?\s*"(testing|github\.com/stretchr/testify/\w+)"$`),
		".py": regexp.MustCompile(`(?m)^(import|from) (pytest|unittest|hypothesis)\b|^(async )?def test_`),
		".js": regexp.MustCompile(`(require\(|from )['"](node:test|vitest|@jest/globals|chai|mocha|ava|tape?|sinon|` +
			`bun:test|@playwright/test|@testing-library/\S+)['"]|(?m)^(describe|it|test)\(['"` + "`]|" +
			`\bexpect\(.*\)\.(to|not)`),
		".c": regexp.MustCompile(`#\s*include\s*[<"](gtest/|gmock/|catch2?[/.]|doctest|` +
			`unity\.h|cmocka\.h|check\.h|criterion/)`),
	}
	// asserts matches what a test's helper has in it, and code may have too.
	asserts    = regexp.MustCompile(`(?m)^\s*assert\b|\bAssertionError\b|['"](node:)?assert(/strict)?['"]`)
	assertFunc = regexp.MustCompile(`\b(def |function |exports\.)_?(assert|expect|check|verify)|` +
		`\bconst (assert|expect)[A-Z]`)
	cMain      = regexp.MustCompile(`\bint\s+main\s*\(`)
	goDeclared = regexp.MustCompile(`(?m)^(?:func|type|var|const) (\w+)`)
)

// isHelper reports whether a source outside the test folders serves the check alone. A
// library's code is used by tests alone too, so the file itself has to look the part.
func (c *Cast) isHelper(name string) bool {
	switch language(name) {
	case ".rs":
		return c.isRustTestModule(name)
	case ".go":
		return c.isGoHelper(name)
	}
	text, uses := c.tree.Read(name), framework[language(name)]
	named := supportName.MatchString(name)
	sure := uses != nil && uses.MatchString(text) || c.trace.loaded.cover(name) ||
		language(name) == ".c" && cMain.MatchString(text) && checkName.MatchString(name)
	likely := asserts.MatchString(text) && (assertFunc.MatchString(text) || helperName.MatchString(name)) ||
		checkName.MatchString(name) && asideFolder.MatchString(name) || strings.HasPrefix(name, "ci/")
	if !named && !sure && !likely || c.isProgram(name) || c.hasOwnTest(name) || !named && c.inPythonPackage(name) {
		return false
	}
	users := slices.Concat(c.importers(name), c.namers(name, false))
	return !slices.ContainsFunc(users, c.isProduct) && (sure || slices.ContainsFunc(users, c.judges))
}

func (c *Cast) isGoHelper(name string) bool {
	dir, text := path.Dir(name), c.tree.Read(name)
	siblings := c.tree.Glob(path.Join(dir, "*.go"))
	testing := framework[".go"].MatchString(text)
	tested := slices.ContainsFunc(siblings, testName.MatchString)
	serves := supportName.MatchString(dir) || strings.HasSuffix(dir, "test") || testing || othersCode.MatchString(name)
	if dir != "." && serves && !tested {
		users := c.importers(name)
		return !slices.ContainsFunc(users, c.isProduct) && slices.ContainsFunc(users, c.judges)
	}
	if !testing || c.hasOwnTest(name) {
		return false
	}
	// One file of a package: other packages cannot use what it declares, and its own code does not.
	c.tree.Preload(siblings)
	for _, declared := range goDeclared.FindAllStringSubmatch(text, -1) {
		exported := declared[1] != strings.ToLower(declared[1][:1])+declared[1][1:]
		used := slices.ContainsFunc(siblings, func(other string) bool {
			return other != name && !testName.MatchString(other) && strings.Contains(c.tree.Read(other), declared[1])
		})
		if used || exported && !supportName.MatchString(path.Base(name)) {
			return false
		}
	}
	return true
}

// isFixture reports whether a file that is no source is an input or an expected output of the tests.
func (c *Cast) isFixture(name string) bool {
	named := fixtureName.MatchString(name)
	users := c.namers(name, !named)
	if slices.ContainsFunc(users, c.isProduct) {
		return false
	}
	if c.trace.inputs[name] {
		return true
	}
	if named {
		return c.trace.mentioned.cover(name) || slices.ContainsFunc(c.namers(name, true), c.judges)
	}
	// With no code for it to be the input of, the file is what the tests judge.
	if !slices.ContainsFunc(c.sources(), c.isProduct) {
		return false
	}
	return slices.ContainsFunc(users, func(s *source) bool {
		// A shell script's comparisons have been followed. Elsewhere a folder's name alone may be any word.
		return language(s.name) != ".sh" && (s.names(name) || s.namesEnding(name)) && c.judges(s)
	})
}

var testAffix = regexp.MustCompile(`(?i)^tests?[-_]|[-_](tests?|spec)$`)

// hasOwnTest reports whether a test is named after the file, which is then under test itself.
func (c *Cast) hasOwnTest(name string) bool {
	stem := Stem(name)
	return slices.ContainsFunc(c.tree.names, func(test string) bool {
		return strings.Contains(test, stem) && testName.MatchString(test) &&
			testAffix.ReplaceAllString(Stem(test), "") == stem
	})
}

// isProgram reports whether a package.json above the file gives it as an entry point.
func (c *Cast) isProgram(name string) bool {
	if language(name) != ".js" {
		return false
	}
	dir := c.nearest(name, "package.json")
	var manifest struct{ Main, Module, Bin, Exports json.RawMessage }
	_ = json.Unmarshal([]byte(c.tree.Read(path.Join(dir, "package.json"))), &manifest) // then it has none
	entries := []string{"index", "src/index"}
	given := slices.Concat(manifest.Main, manifest.Module, manifest.Bin, manifest.Exports)
	for _, m := range literal.FindAllSubmatch(given, -1) {
		entries = append(entries, string(m[1]))
	}
	return slices.ContainsFunc(entries, func(entry string) bool {
		return jsModule(path.Join(dir, entry)) == jsModule(name)
	})
}

// inPythonPackage reports whether a module is part of what its project installs.
func (c *Cast) inPythonPackage(name string) bool {
	dir := path.Dir(name)
	if language(name) != ".py" || !c.tree.Has(path.Join(dir, "__init__.py")) {
		return false
	}
	for path.Dir(dir) != "." && c.tree.Has(path.Join(path.Dir(dir), "__init__.py")) {
		dir = path.Dir(dir)
	}
	top := path.Dir(dir)
	manifests := c.tree.Read(path.Join(top, "pyproject.toml")) + c.tree.Read(path.Join(top, "setup.py")) +
		c.tree.Read(path.Join(top, "setup.cfg"))
	project := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(path.Base(dir), "")), "_", "[-_]")
	named := regexp.MustCompile(`(?i)\bname\s*=\s*["']?[\w-]*` + project)
	return path.Base(top) == "src" || named.MatchString(manifests)
}

// nearest returns the closest folder above a file that has a manifest of that name, or else the top.
func (c *Cast) nearest(name, manifest string) string {
	dir := path.Dir(name)
	for dir != "." && !c.tree.Has(path.Join(dir, manifest)) {
		dir = path.Dir(dir)
	}
	return dir
}
