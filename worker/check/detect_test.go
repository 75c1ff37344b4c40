package check

import "testing"

func TestDetect(t *testing.T) {
	const tested = `{"scripts": {"test": "jest"}}`
	type files = map[string]string // a file's id is its content
	for _, c := range []struct {
		files        files
		setup, check string
	}{
		{files{"README": "x"}, "", ""},
		{files{"Makefile": "all:\r\n\r\ntest:\r\n\ttrue\r\n", "go.mod": "x"}, goSetup, "make test"},
		{files{"Makefile": "\uFEFFlint test check : build"}, "", "make test"},
		{files{"makefile": "test::"}, "", "make test"},
		{files{"Makefile": ".PHONY: test\ntest := 1\n# test:\nunit-test:\n\techo test: x\ntest-all:", "Cargo.toml": "x"}, "cargo fetch", "cargo test"},
		{files{"GNUmakefile": "all:", "Makefile": "test:"}, "", ""},
		{files{"package.json": tested}, "npm install --no-package-lock", "npm test"},
		{files{"package.json": "\uFEFF" + tested, "package-lock.json": "x"}, "npm ci", "npm test"},
		{files{"package.json": tested, "pnpm-lock.yaml": "x"}, "pnpm install --frozen-lockfile", "pnpm test"},
		{files{"package.json": "{", "yarn.lock": "x"}, "yarn install --frozen-lockfile", "yarn test"},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "package-lock.json": "x"}, "npm ci", ""},
		{files{"package.json": "\uFEFF{}", "package-lock.json": "x", "pyproject.toml": "x", "uv.lock": "x"}, "(npm ci) && (uv sync --frozen)", "uv run --frozen pytest"},
		{files{"pyproject.toml": "x"}, "", "PYTHONPATH=src python3 -m pytest"},
	} {
		setup, check, err := detect(c.files, func(id string) (string, error) { return id, nil })
		if err != nil || setup != c.setup || check != c.check {
			t.Errorf("%q: got %q, %q, %v; want %q, %q", c.files, setup, check, err, c.setup, c.check)
		}
	}
}

func TestManifests(t *testing.T) {
	for name, want := range map[string]bool{
		"go.sum": true, "Gemfile.lock": true, "requirements-dev.txt": true, "package.json": true,
		"main.go": false, "file-lock.go": false, "clock.json": false,
	} {
		if isManifest(name) != want {
			t.Errorf("isManifest(%q) is not %v", name, want)
		}
	}
}
