package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// A toolchain is known by files at the top of a repository.
type toolchain struct {
	manifest, lock string
	setup, check   string
}

// goSetup takes what it can from the user's own module cache, which needs no
// network and has their private modules; go.sum vouches for each. There, go
// list asks only for what the tests import, which is all that the cache may have.
const goSetup = `GOPROXY="$MUSTER_GO_MODULES" GONOPROXY=none go list -deps -test ./... >/dev/null 2>&1` +
	` || go mod download`

// toolchains are in the order in which they give the check. Of those with one
// manifest, the first that matches counts.
var toolchains = []toolchain{
	{"Cargo.toml", "", "cargo fetch", "cargo test"},
	{"go.mod", "", goSetup, "go test ./..."},
	{"package.json", "pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"},
	{"package.json", "yarn.lock", "yarn install --frozen-lockfile", "yarn test"},
	{"package.json", "bun.lock", "bun install --frozen-lockfile", "bun run test"},
	{"package.json", "bun.lockb", "bun install --frozen-lockfile", "bun run test"},
	{"package.json", "package-lock.json", "npm ci", "npm test"},
	{"package.json", "npm-shrinkwrap.json", "npm ci", "npm test"},
	{"package.json", "", "npm install --no-package-lock", "npm test"},
	{"pyproject.toml", "uv.lock", "uv sync --frozen", "uv run --frozen pytest"},
	{"pyproject.toml", "poetry.lock", "poetry install", "poetry run pytest"},
	// Without src on the path, the tests would import an installed copy of the package.
	{"pyproject.toml", "", "", "PYTHONPATH=src python3 -m pytest"},
}

var (
	testTarget = regexp.MustCompile(`(?m)^\x{FEFF}? *([^\s:=#]+[ \t]+)*test([ \t]+[^\s:=#]+)*[ \t]*::?([^:=]|$)`)
	// otherManifests matches the files that setup may depend on, beside those of toolchains.
	otherManifests = regexp.MustCompile(`^(go\.(sum|work|work\.sum)|.*\.lock|(requirements|constraints).*\.(txt|in)|` +
		`setup\.(py|cfg)|Pipfile|Gemfile|.*\.gemspec|composer\.json|pom\.xml|.*\.gradle(\.kts)?|mix\.exs|` +
		`pnpm-workspace\.yaml|\.npmrc|\.yarnrc.*|\.tool-versions|rust-toolchain.*|\.gitmodules)$`)
)

// detect takes the ids of the files in a project's folder, by name. The
// setup covers every toolchain that it finds.
func detect(files map[string]string, read func(id string) (string, error)) (setup, verify string, err error) {
	if i := slices.IndexFunc(Makefiles, func(name string) bool { return files[name] != "" }); i >= 0 {
		makefile, err := read(files[Makefiles[i]])
		if err != nil {
			return "", "", err
		}
		if testTarget.MatchString(makefile) {
			verify = "make test"
		}
	}
	var setups []string
	seen := map[string]bool{}
	for _, t := range toolchains {
		if files[t.manifest] == "" || t.lock != "" && files[t.lock] == "" || seen[t.manifest] {
			continue
		}
		seen[t.manifest] = true
		if t.setup != "" {
			setups = append(setups, t.setup)
		}
		if t.manifest == "package.json" {
			manifest, err := read(files[t.manifest])
			if err != nil {
				return "", "", err
			}
			if lacksTestScript(manifest) {
				continue
			}
		}
		verify = cmp.Or(verify, t.check)
	}
	if len(setups) > 1 {
		return "(" + strings.Join(setups, ") && (") + ")", verify, nil
	}
	return strings.Join(setups, ""), verify, nil
}

// lacksTestScript is false for a package.json that does not parse: the check then says what is wrong.
func lacksTestScript(manifest string) bool {
	var p struct {
		Scripts struct {
			Test string `json:"test"`
		} `json:"scripts"`
	}
	if messages.Decode([]byte(strings.TrimPrefix(manifest, "\uFEFF")), &p) != nil {
		return false
	}
	return p.Scripts.Test == "" || strings.Contains(p.Scripts.Test, "no test specified") // as npm init leaves it
}

func isManifest(name string) bool {
	return slices.ContainsFunc(toolchains, func(t toolchain) bool { return name == t.manifest || name == t.lock }) ||
		otherManifests.MatchString(name)
}
