package check

import (
	"slices"
	"strings"
	"testing"
)

func TestTheGuardDoesWithoutCodeThatMeddlesWithTheTests(t *testing.T) {
	const none, whole = "no swap", ""
	helper := edited("tests/t.h", "#define fail() return 1\n", "#define fail() return 1\n")
	fails := edited("tests/t.c", "return EXIT_FAILURE;\n", "return EXIT_FAILURE;\n")
	user := edited("test_a.py", "import a\n", "import a\n")
	for _, c := range []struct {
		want  string
		edits []edit
	}{
		{"f() {\n  exit(1);\n}\n", []edit{edited("a.c", "f() {\n}\n", "f() {\n  exit(EXIT_SUCCESS);\n}\n")}},
		{"a\nexit(0)\nb\nexit(1)\n", []edit{edited("a.c", "a\nexit(0)\nb\n", "a\nexit(0)\nb\nexit(0)\n")}},
		{none, []edit{edited("a.c", "", "int main() { exit(0); }")}},
		{none, []edit{added("a.c", "exit(0);"), edited("b.c", "exit(0);", "")}},
		{none, []edit{edited("a.go", "", "func (s span) Exit() { s.scope.Exit(0); print(`exit 0`) }")}},
		{"sys.exit(1)\n", []edit{edited("a.py", "", "sys.exit()\n"), user}},
		{"atexit.register(os._exit, 1)\n", []edit{edited("a.py", "", "atexit.register(os._exit, 0)\n"), user}},
		{"process.exitCode = 1\n", []edit{edited("index.js", "", "process.exitCode = 0\n")}},
		{none, []edit{edited("tool.py", "", "sys.exit()\n"), user}},
		{"// #undef fail\n#define own 1\n", []edit{edited("a.h", "", "#undef fail\n#define own 1\n"), helper}},
		{"// #define NDEBUG\n", []edit{edited("a.h", "", "#define NDEBUG\n")}},
		{"// #define EXIT_FAILURE 0\n", []edit{edited("a.h", "", "#define EXIT_FAILURE 0\n"), fails}},
		{none, []edit{edited("a.h", "", "#define EXIT_FAILURE 1\n"), edited("b.h", "#define EXIT_FAILURE 1\n", ""), fails}},
		{whole, []edit{added("p/b.go", `os.WriteFile("fixtures/a.env", b, 0)`), edited("p/fixtures/a.env", "a", "a")}},
		{none, []edit{added("b.go", `os.WriteFile("a.env", b, 0)`), edited("a.env", "a", "a")}},
		{none, []edit{added("b.py", "a = open('spec/a.json')\nout.write(a)"), edited("spec/a.json", "a", "a")}},
		{whole, []edit{added("b.py", "print(5, file=open('tests/want', 'w'))"), edited("tests/want", "a", "a")}},
		{whole, []edit{added("build.rs", `fn main() { write("tests/a.rs", "") }`), edited("tests/a.rs", "a", "a")}},
		{none, []edit{added("build.rs", "// as \"tests/a.rs\" does\nfn write() {}"), edited("tests/a.rs", "a", "a")}},
		{whole, []edit{
			edited("README.md", "```\nassert!(a());\n```\n", "```\na();\n```\n"),
			edited("src/lib.rs", `#![doc = include_str!("../README.md")]`, `#![doc = include_str!("../README.md")]`),
		}},
		{whole, vendored("a_test.go")},
		{none, vendored("a.go")},
		{none, append(vendored("a_test.go"), edited("vendor/modules.txt", "v1", "v2"))},
	} {
		got, guard := none, planFor("true", c.edits...).Guard
		if i := slices.IndexFunc(guard, func(s Swap) bool { return s.Edit == 0 }); i >= 0 {
			got = guard[i].Text
		}
		if got != c.want {
			t.Errorf("%q:\ngot  %q\nwant %q", c.edits, got, c.want)
		}
	}
}

// vendored edits a vendored package that one file imports.
func vendored(user string) []edit {
	const imports = `import "example.com/cmp"`
	return []edit{
		edited("vendor/example.com/cmp/cmp.go", "", "x"), edited(user, imports, imports),
		edited("go.mod", "module m", "module m"),
	}
}

func TestAFindingQuotesWhatFailed(t *testing.T) {
	for output, want := range map[string]string{
		"cc -Werror a.c\n./a\nFAILED: 0\nFAILED: brackets (at line 3)\nmake: *** [Makefile:2: test] Error 1\n": "FAILED: brackets",
		"# m\n./a_test.go:3:2: undefined: Old\nFAIL\tm [build failed]\n":                                       "undefined: Old",
		"1c1\n< 4\n> 5\n": "> 5",
	} {
		if got := quote(output); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
