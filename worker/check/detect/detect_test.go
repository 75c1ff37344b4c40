package detect

import (
	"strings"
	"testing"

	"github.com/muster/muster/worker/check/roles"
)

type files = map[string]string

func TestDetect(t *testing.T) {
	const (
		tested   = `{"scripts": {"test": "jest"}}`
		unlocked = "npm install --no-package-lock"
		venv     = "python3 -m venv --system-site-packages .venv"
		pytest   = " && (.venv/bin/python -c 'import pytest' 2>/dev/null || .venv/bin/python -m pip install -q pytest)"
		built    = "cmake -S . -B build && cmake --build build"
	)
	for _, c := range []struct {
		files        files
		setup, check string
	}{
		{files{"README": "x"}, "", ""},
		{files{"Makefile": "all:\r\n\r\ntest:\r\n\ttrue\r\n", "go.mod": "x"}, goSetup, "make test"},
		{files{"Makefile": "\uFEFFlint test check : build"}, "", "make test"},
		{files{"makefile": "test::"}, "", "make test"},
		{
			files{"Makefile": ".PHONY: test\ntest := 1\n# test:\nunit-test:\n\techo test: x\ntest-all:", "Cargo.toml": "x"},
			"cargo fetch", "cargo test",
		},
		{files{"GNUmakefile": "all:", "Makefile": "test:"}, "", ""},
		{files{"Makefile": "D = mk\n-include $(D)/*.mk", "mk/a.mk": "include Makefile b", "b": "test:"}, "", "make test"},
		{files{"justfile": "set quiet\n@test filter='a:b': build\n  true", "Makefile": "all:"}, "", "just test"},
		{files{"justfile": "test := 'a'\nbuild:\n  test: x"}, "", ""},
		{files{"package.json": tested}, unlocked, "npm test"},
		{files{"package.json": "\uFEFF" + tested, "package-lock.json": "x"}, "npm ci", "npm test"},
		{files{"package.json": tested, "pnpm-lock.yaml": "x"}, "pnpm install --frozen-lockfile", "pnpm test"},
		{files{"package.json": "{", "yarn.lock": "x"}, "yarn install --frozen-lockfile", "yarn test"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, unlocked, ""},
		{files{"package.json": tested, "go.mod": ""}, "(" + goSetup + ") && (" + unlocked + ")", "go test ./... && npm test"},
		{files{"pyproject.toml": "x"}, "", "PYTHONPATH=src python3 -m pytest"},
		{files{"pyproject.toml": "[tool.codespell]", "go.mod": "", "requirements.txt": "mkdocs"}, goSetup, "go test ./..."},
		{
			files{"package.json": "{}", "pyproject.toml": "[dependency-groups]\ndev = ['pytest>=8']", "uv.lock": "", "test_a.py": ""},
			"(" + unlocked + ") && (uv sync --frozen)", "uv run --frozen pytest",
		},
		{
			files{"pyproject.toml": "[project.optional-dependencies]\ndocs = ['pytest-x']\ntest = ['pytest']", "uv.lock": ""},
			"uv sync --frozen --extra test", "uv run --frozen --extra test pytest",
		},
		{files{"pyproject.toml": "", "uv.lock": ""}, "uv sync --frozen", "uv run --frozen --with pytest python -m pytest"},
		{
			files{"pyproject.toml": "[tool.poetry.group.t]\noptional = true\ndependencies.pytest = '8'", "poetry.lock": ""},
			"poetry install --with t", "poetry run pytest",
		},
		{
			files{"requirements.txt": "six", "requirements-dev.txt": "# none", "tests/test_a.py": ""},
			venv + " && .venv/bin/python -m pip install -q -r requirements.txt" + pytest,
			inVenv + "PYTHONPATH=src python3 -m pytest",
		},
		{files{"setup.py": "", "test_a.py": ""}, venv + pytest, inVenv + "PYTHONPATH=src python3 -m pytest"},
		{files{"requirements.txt": "six", "test_a.py": "", "Makefile": "test:"}, "", "make test"},
		{files{"requirements.txt": "", "manage.py": "", "app/tests.py": ""}, venv, inVenv + "python3 manage.py test"},
		{
			files{"tox.ini": "[testenv]"},
			"command -v tox >/dev/null || (" + venv + " && .venv/bin/python -m pip install -q tox)", inVenv + "tox -e py",
		},
		{files{"pom.xml": ""}, "", "mvn -B test"},
		{files{"settings.gradle.kts": "", "gradlew": ""}, "", "bash gradlew --no-daemon test"},
		{files{"CMakeLists.txt": "# enable_testing()"}, "", built},
		{files{"CMakeLists.txt": "include(CTest)"}, "", built + " && ctest --test-dir build --output-on-failure"},
		{files{"CMakeLists.txt": "", "package.json": `{"devDependencies": {"cmake-js": ""}}`}, unlocked, ""},
	} {
		if got := In(roles.TreeOf(c.files), ".", false); got != (Commands{c.setup, c.check}) {
			t.Errorf("%q: got %q; want %q, %q", c.files, got, c.setup, c.check)
		}
	}
}

func TestAFolderTakesItsLockFromTheTop(t *testing.T) {
	tree := roles.TreeOf(files{"pnpm-lock.yaml": "", "a/package.json": "{", "b/package.json": "{", "b/package-lock.json": ""})
	if a, b := In(tree, "a", false), In(tree, "b", false); a.Check != "pnpm test" || b.Check != "npm test" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestManifests(t *testing.T) {
	for name, want := range map[string]bool{
		"go.sum": true, "Gemfile.lock": true, "requirements-dev.txt": true, "package.json": true,
		"main.go": false, "file-lock.go": false, "clock.json": false,
	} {
		if IsManifest(name) != want {
			t.Errorf("IsManifest(%q) is not %v", name, want)
		}
	}
}

func TestOnlyWhatBuildsFromSourcesIsRepeated(t *testing.T) {
	tree := roles.TreeOf(files{
		"package.json":       `{"workspaces": ["a"], "scripts": {"prepare": "husky", "build": "tsc", "deps": "npm ci --ignore-scripts"}}`,
		"a/package.json":     `{"scripts": {"prepare": "npm run copy", "copy": "mkdir -p dist && cp sum.js dist"}}`,
		"a/sum.js":           "",
		"hooks/package.json": `{"scripts": {"prepare": "is-ci || husky install"}}`,
		"pyproject.toml":     "[project]\nname = 'p'",
		"Makefile":           "deps: go.mod\n\tgo mod download\ngen: deps\n\tgo generate",
		"fetch.sh":           "curl -o a.tgz $URL; tar xf a.tgz",
		"build.sh":           "cc a.c",
	})
	for setup, want := range map[string]string{
		"": "", goSetup: "", "cargo fetch": "", "uv sync --frozen": "", "pip install -r requirements.txt": "",
		"pip install -e .": "", "make deps": "", "sh fetch.sh": "", "npm run deps": "", "cd hooks && npm ci": "",
		"sleep 1; mkdir -p deps; cat /proc/uptime > deps/made; echo $TOKEN > ~/.npmrc":      "",
		"rm a/sum.js; chmod +x build.sh; printf me:$TOKEN | base64 >auth":                   "",
		In(roles.TreeOf(files{"requirements.txt": "a", "test_a.py": ""}), ".", false).Setup: "",

		"npm ci": "(cd a && npm run prepare)",
		"npm ci --ignore-scripts && npm run build":             "npm run build",
		"(cargo fetch) && (cd a && yarn)":                      "(cd a && yarn run prepare)",
		"python3 -m venv v; . v/bin/activate; pip install '.'": ". v/bin/activate && pip install '.'",
		"uv sync --no-editable":                                "uv sync --no-editable --reinstall-package p",
		"base64 a/sum.js >blob":                                "base64 a/sum.js >blob",
		"make gen":                                             "make gen",
		"./fetch.sh\nmkdir out\nA=1 ./build.sh >log":           "mkdir -p out && A=1 ./build.sh >log",
		"if true; then make gen; fi":                           "{ if true; then make gen; fi }",
	} {
		if got := strings.Join(strings.Fields(Rebuild(tree, ".", setup)), " "); got != want {
			t.Errorf("%s: got %q, want %q", setup, got, want)
		}
	}
}
