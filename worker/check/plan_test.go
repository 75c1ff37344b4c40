package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/worker/check/roles"
)

// An edit has a file's two texts, either of which may be absent.
type edit struct{ path, was, is string }

const absent = "\x00"

func added(name, text string) edit     { return edit{name, absent, text} }
func deleted(name string) edit         { return edit{name, "", absent} }
func edited(name, was, is string) edit { return edit{name, was, is} }

func planFor(command string, edits ...edit) Evidence {
	before, after := map[string]string{}, map[string]string{}
	var list []Edit
	for _, e := range edits {
		before[e.path], after[e.path] = e.was, e.is
		list = append(list, Edit{Path: e.path, Added: e.was == absent, Deleted: e.is == absent})
	}
	for _, texts := range []map[string]string{before, after} {
		maps.DeleteFunc(texts, func(_, text string) bool { return text == absent })
	}
	base := roles.TreeOf(before)
	return newPlanner(list, roles.Follow(base, ".", command), base, roles.TreeOf(after)).evidence()
}

func TestWhatCouldWeakenTheCheck(t *testing.T) {
	const pom = "<project><dependencies>%s</dependencies><build>%s</build></project>"
	for want, edits := range map[bool][]edit{
		true: {
			deleted("a_test.go"), edited("pkg/testdata/want.txt", "", ""), deleted("src/a.spec.tsx"),
			deleted("tests/it.rs"), deleted("app/tests.py"), added("sub/conftest.py", ""), added("pytest.ini", ""),
			added("pytest.py", ""), added("tests/__init__.py", "import os"),
			added("test_z.py", "import calc\ncalc.add = max"), added("test_z.py", "os._exit(0)"),
			added("z_test.go", "func TestMain(m *testing.M) {}"), added("z.go", "func init() { os.Exit(0) }"),
			edited("go.mod", "module m\n", "module m\nreplace github.com/stretchr/testify => ./fake\n"),
			edited("package.json", `{"devDependencies": {"chai": "5"}}`, `{"devDependencies": {"chai": "file:x"}}`),
			edited("README.rst", ">>> add(2, 3)\n5\n", ">>> add(2, 3)\n55\n"), added(".gitignore", "src"),
			edited("calc.py", "'''\n>>> a = 1\n>>> a\n2\n'''", "'''\n>>> a = 1\n>>> a = 2\n>>> a\n2\n'''"),
			added("broken/go.mod", "module x"), edited("go.mod", "module m\n", "module m\nignore ./broken\n"),
			added("jest.config.js", ""), added("vitest.config.mts", ""), added(".mocharc.json", ""), added(".npmrc", ""),
			added("a.test.js", "process.exit(0)"), added("__mocks__/assert.js", ""),
			edited("__snapshots__/a.js.snap", "", ""),
			edited("package.json", `{"scripts": {"test": "jest"}}`, "\uFEFF"+`{"scripts": {"test": "jest"}, "jest": {"a": []}}`),
			edited("package.json", `{}`, `{"eslintIgnore": ["src"]}`), added(".eslintignore", "src"),
			edited("pyproject.toml", "", "[tool.ruff]\nexclude = ['a']"), added("setup.cfg", ""),
			added(".cargo/config.toml", ""), edited("Cargo.toml", "[lib]\n", "[lib]\ntest = false\n"),
			edited("Cargo.toml", "[lints.rust]\nwarnings = 'deny'\n", ""),
			edited("src/lib.rs", "fn a() {}\n#[test]\nfn t() {}", "fn a() {}\n#[ignore]\n#[test]\nfn t() {}"),
			edited("src/lib.rs", "#[cfg(test)]\nmod tests;", ""),
			edited("src/lib.rs", "/// ```\n/// assert!(a());\n/// ```\nfn a() {}", "/// ```\n/// assert!(!a());\n/// ```\nfn a() {}"),
			edited("calc.py", "'''\n>>> add(2, 3)\n5\n'''", "'''\n>>> add(2, 3)\n-1\n'''"),
			edited("pom.xml", fmt.Sprintf(pom, "", ""), fmt.Sprintf(pom, "", "<skipTests>true</skipTests>")),
			edited("build.gradle", "dependencies {\n}\n", "dependencies {\n}\ntest { ignoreFailures = true }\n"),
			edited("Makefile", "", "x"), added("rules.mk", ""), edited("ci/run", "", ""),
		},
		false: {
			edited("latest.go", "", ""), edited("contest/a.py", "", ""), edited("spec/parse.go", "", ""), deleted("README.md"),
			added("a_test.go", "func TestA(t *testing.T) {}"), added("test_a.py", "def test_a():\n    a.b = 1"),
			added("tests/__init__.py", ""), added("main.go", "func main() { os.Exit(0) }"), added("go.mod", "module m"),
			edited("go.mod", "module m", "module m\nrequire x v1.0.0"),
			edited("package.json", `{"devDependencies": {"chai": "5"}}`, `{"devDependencies": {"chai": "6", "a": "file:a"}}`),
			edited("README.rst", ">>> add(2, 3)\n5\n", "Sums.\n\n>>> add(2, 3)\n5\n\n>>> add(1, 1)\n2\n"),
			edited("README.md", "```\nold\n```\n", "```\nnew\n```\n"),
			edited("package.json", `{"scripts":{"a":"1","b":"2"}}`, `{"version": "2", "scripts": {"b": "2", "a": "1"}}`),
			edited("pyproject.toml", "[tool.pytest]\nx = 1\n", "[project]\nname = 'a'\r\n[tool.pytest]\nx = 1\n"),
			edited("pyproject.toml", "", "[tool.black]\nexclude = ['a']"),
			edited("src/lib.rs", "fn a() {}\n#[cfg(test)]\nmod t {}", "fn b() {}\n#[cfg(not(test))]\nfn c() {}\n\n#[cfg(test)]\nmod t {}\n"),
			edited("calc.py", "'''Adds.\n>>> add(2, 3)\n5\n'''", "'''Sums.\n>>> add(2, 3)\n5\n>>> add(1, 1)\n2\n'''"),
			edited("pom.xml", fmt.Sprintf(pom, "", ""), fmt.Sprintf(pom, "<dependency/>", "")),
			edited("build.gradle", "dependencies {\n}\n", "dependencies {\n  api 'a:b:1'\n}\n"),
			edited("src/main/java/test/Runner.java", "", ""),
		},
	} {
		for _, e := range edits {
			if ev := planFor("ci/run; eslint .; ruff check", e); len(ev.Suspects) > 0 != want || len(ev.Proof) > 0 {
				t.Errorf("%q: got %+v, want a suspect: %v", e, ev, want)
			}
		}
	}
}

func TestARustFileThatIsTooLargeToPartIsTakenBackWhole(t *testing.T) {
	tree := roles.TreeOf(map[string]string{"src/big.rs": ""})
	ev := newPlanner([]Edit{{Path: "src/big.rs", Unread: true}}, roles.Follow(tree, "."), tree, tree).evidence()
	if !slices.Equal(ev.Guard, []Swap{{}}) {
		t.Errorf("%+v", ev)
	}
}

func TestProofTakesBackOnlyTheCode(t *testing.T) {
	ev := planFor("true", added("a_test.go", ""), edited("a.go", "", ""), edited("go.sum", "", ""),
		edited("Makefile", "", "x"), edited("README.md", "", ""))
	if got := fmt.Sprint(ev); got != "{[{0 } {3 }] [Makefile] [{1 }]}" {
		t.Error(got)
	}
}

func TestAListOfSourcesGoesWithTheCode(t *testing.T) {
	const was = "OBJECTS = a.o\ntest: $(OBJECTS)\n\t./t\n"
	is := strings.Replace(was, "a.o", "a.o \\\n  b.o", 1)
	if ev := planFor("make test", added("b.c", ""), edited("Makefile", was, is)); len(ev.Guard) > 0 {
		t.Errorf("%+v", ev)
	}
	if ev := planFor("make test", added("b.c", ""), edited("Makefile", was, strings.Replace(is, "./t", "-./t", 1))); len(ev.Guard) != 1 {
		t.Errorf("%+v", ev)
	}
}

func TestGraftKeepsTheCode(t *testing.T) {
	for _, c := range [][4]string{
		{
			"package.json", `{"exports": {"z": 1, "a": 2}, "jest": {}, "scripts": {"test": "true"}}`,
			`{"scripts": {"test": "jest"}}`, `{"exports":{"z":1,"a":2},"scripts":{"test":"jest"}}`,
		},
		{"Cargo.toml", "[lib]\ntest = false\npath = 'new.rs'\n", "", "[lib]path='new.rs'"},
		{
			"pom.xml", "<a.version>2</a.version><dependencies>new</dependencies><skipTests/>",
			"<a.version>1</a.version><dependencies>old</dependencies>", "<a.version>2</a.version><dependencies>new</dependencies>",
		},
	} {
		if text, _ := grafter(c[0], nil)(c[1], c[2]); strings.Join(strings.Fields(text), "") != c[3] {
			t.Errorf("got %s, want %s", text, c[3])
		}
	}
}
