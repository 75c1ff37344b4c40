package roles

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestProjects reads testdata/projects.txt, where each project is a check and its files with their roles.
func TestProjects(t *testing.T) {
	text, err := os.ReadFile("testdata/projects.txt")
	if err != nil {
		t.Fatal(err)
	}
	names := map[Role]string{Code: "code", Prose: "prose", Test: "test", Settings: "settings"}
	for _, project := range strings.Split(string(text), "\n== ")[1:] {
		parts := strings.Split(project, "\n-- ")
		title, command, _ := strings.Cut(parts[0], "\n$ ")
		t.Run(title, func(t *testing.T) {
			files, want := map[string]string{}, map[string]string{}
			for _, part := range parts[1:] {
				heading, text, _ := strings.Cut(part, "\n")
				role, name, _ := strings.Cut(heading, " ")
				files[name], want[name] = text+"\n", role
			}
			tree := TreeOf(files)
			trace := Follow(tree, ".", command)
			for _, name := range slices.Sorted(maps.Keys(files)) {
				if got := names[trace.In(tree).Of(name)]; got != want[name] {
					t.Errorf("%s is %s, want %s", name, got, want[name])
				}
			}
		})
	}
}

func TestScripts(t *testing.T) {
	tree := TreeOf(map[string]string{
		"Makefile": "X := a\r\ntest: build unit-tests\r\n\t@$(PYTHON) -u \\\r\n\t  ci/a.py\r\n\r\n\t$(MAKE) -C web test\r\n" +
			"build:\r\n\t./gen\r\nunit-tests: test ; ./ci/b",
		"web/Makefile":     "test:\n\tnpm test",
		"web/package.json": `{"scripts": {"pretest": "node pre.js", "test": "npm run test && jest -c j.json", "start": "node app.js"}}`,
	})
	for command, want := range map[string]string{
		"make test": "Makefile ci/a.py ci/b web/Makefile web/j.json web/pre.js",
		"A=1 timeout 5m bash -e './my check.sh' data": "my check.sh",
		"(cd api && ./t); uv run python t.py":         "api/t t.py",
		`sh -c "./a && vitest --config=v.ts"`:         "a v.ts",
		`[ "$(sh sum.sh)" = 5 ] && ./app | grep ok`:   "",
		"grep two a; go test ./pkg; node --check a":   "",
		"if": "",
	} {
		trace := Follow(tree, ".", command)
		maps.Copy(trace.scripts, trace.settings)
		if got := strings.Join(slices.Sorted(maps.Keys(trace.scripts)), " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestAnyTextCanBeFollowed(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("test: |\n\t|\n|make test|sh t.sh|$(|)|${|}|$A|A=|A = $(A)$(A)|include |Makefile|"+
		"diff |- |cat |<(|'|\"|cd |..|/| |*|[|python -m |-m|npm test|--config|=|for A in |; do |; done|define A|endef|%|:|load |go run ", "|"))
	text := rapid.Map(rapid.SliceOf(pieces), func(list []string) string { return strings.Join(list, "") })
	rapid.Check(t, func(t *rapid.T) {
		files := map[string]string{"a.py": "", "justfile": text.Draw(t, "justfile")}
		files["Makefile"], files["t.sh"] = "test:\n\t"+text.Draw(t, "Makefile"), text.Draw(t, "script")
		tree := TreeOf(files)
		if role := Follow(tree, ".", "make test; just test; sh t.sh", text.Draw(t, "command")).In(tree).Of("a.py"); role != Code {
			t.Fatalf("code that nothing names has the role %d", role)
		}
	})
}
