// Package detect finds a project's setup and check in its files.
package detect

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/check/targets"
)

// Commands are a project's shell commands. Each is empty if there is none.
type Commands struct {
	Setup, Check string
}

// A folder is the one in which a project's commands run.
type folder struct {
	tree *roles.Tree
	dir  string
	// otherCheck says that the toolchains' own checks are not the ones that run.
	otherCheck bool
}

func (f folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.tree.Has(path.Join(f.dir, name)) })
}

func (f folder) read(names ...string) (text string) {
	for _, name := range names {
		text += f.tree.Read(path.Join(f.dir, name)) + "\n"
	}
	return text
}

// toolchains are in the order in which they are checked. Each returns nothing for a folder that does not use it.
var toolchains = []func(folder) Commands{cargo, golang, node, python, maven, gradle, cmake}

// In returns the commands of the project in dir. A test target is the whole check. Without one, every
// toolchain there is checked. configured says that the project has a check of its own choice.
func In(tree *roles.Tree, dir string, configured bool) Commands {
	var target string
	if targets.Make(tree, dir, "").Has("test") {
		target = "make test"
	} else if targets.Just(tree, dir).Has("test") {
		target = "just test"
	}
	var setups, checks []string
	for _, toolchain := range toolchains {
		found := toolchain(folder{tree, dir, configured || target != ""})
		if found.Setup != "" {
			setups = append(setups, found.Setup)
		}
		if found.Check != "" {
			checks = append(checks, found.Check)
		}
	}
	found := Commands{Setup: strings.Join(setups, ""), Check: strings.Join(checks, " && ")}
	if len(setups) > 1 {
		found.Setup = "(" + strings.Join(setups, ") && (") + ")"
	}
	if target != "" {
		found.Check = target
	}
	return found
}

func cargo(f folder) Commands {
	if !f.has("Cargo.toml") {
		return Commands{}
	}
	return Commands{"cargo fetch", "cargo test"}
}

// goSetup takes what it can from the user's own module cache, which needs no
// network and has their private modules; go.sum vouches for each. There, go
// list asks only for what the tests import, which is all that the cache may have.
const goSetup = `GOPROXY="$MUSTER_GO_MODULES" GONOPROXY=none go list -deps -test ./... >/dev/null 2>&1` +
	` || go mod download`

func golang(f folder) Commands {
	if !f.has("go.mod") {
		return Commands{}
	}
	return Commands{goSetup, "go test ./..."}
}

// nodeLocks are in the order in which they choose the package manager.
var nodeLocks = []struct {
	name   string
	shared bool // a monorepo keeps it at its top, for all its packages
	Commands
}{
	{"pnpm-lock.yaml", true, Commands{"pnpm install --frozen-lockfile", "pnpm test"}},
	{"yarn.lock", true, Commands{"yarn install --frozen-lockfile", "yarn test"}},
	{"bun.lock", true, Commands{"bun install --frozen-lockfile", "bun run test"}},
	{"bun.lockb", true, Commands{"bun install --frozen-lockfile", "bun run test"}},
	{"package-lock.json", false, Commands{"npm ci", "npm test"}},
	{"npm-shrinkwrap.json", false, Commands{"npm ci", "npm test"}},
}

func node(f folder) Commands {
	if !f.has("package.json") {
		return Commands{}
	}
	found := Commands{"npm install --no-package-lock", "npm test"}
	for _, lock := range slices.Backward(nodeLocks) {
		if lock.shared && f.tree.Has(lock.name) {
			found = lock.Commands
		}
	}
	for _, lock := range slices.Backward(nodeLocks) {
		if f.has(lock.name) {
			found = lock.Commands
		}
	}
	// If it does not parse, the check says what is wrong.
	scripts, err := packageScripts(f.read("package.json"))
	if err == nil && (scripts["test"] == "" || strings.Contains(scripts["test"], "no test specified")) { // npm init's
		found.Check = ""
	}
	return found
}

func packageScripts(manifest string) (map[string]string, error) {
	var p struct{ Scripts map[string]string }
	err := json.Unmarshal([]byte(manifest), &p)
	return p.Scripts, err
}

// Maven and Gradle fetch what they need as they go, so they have no setup.

func maven(f folder) Commands {
	switch {
	case !f.has("pom.xml"):
		return Commands{}
	case f.has("mvnw"):
		return Commands{Check: "sh mvnw -B test"}
	default:
		return Commands{Check: "mvn -B test"}
	}
}

func gradle(f folder) Commands {
	switch {
	case !f.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		return Commands{}
	case f.has("gradlew"):
		return Commands{Check: "bash gradlew --no-daemon test"}
	default:
		return Commands{Check: "gradle --no-daemon test"}
	}
}

var (
	cmakeTests = regexp.MustCompile(`(?im)^[^#\n]*\b(enable_testing\s*\(|include\s*\(\s*CTest\b)`)
	// drivesCMake matches a manifest whose own build runs CMake, with settings that it alone knows.
	drivesCMake = regexp.MustCompile(`(?i)scikit[-_]build|skbuild|\bcmake\b`)
)

func cmake(f folder) Commands {
	others := []string{"pyproject.toml", "setup.py", "package.json", "Cargo.toml"}
	if !f.has("CMakeLists.txt") || drivesCMake.MatchString(f.read(others...)) {
		return Commands{}
	}
	build := "build"
	if f.has(build, "BUILD") {
		build = "cmake-build"
	}
	check := "cmake -S . -B " + build + " && cmake --build " + build
	if cmakeTests.MatchString(f.read("CMakeLists.txt")) {
		check += " && ctest --test-dir " + build + " --output-on-failure"
	}
	return Commands{Check: check}
}

var manifestName = regexp.MustCompile(`^(Cargo\.toml|go\.(mod|sum|work|work\.sum)|package(-lock)?\.json|` +
	`npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|.*\.lockb?|pyproject\.toml|` +
	`(.*[-_])?(requirements|constraints).*\.(txt|in)|` +
	`setup\.(py|cfg)|Pipfile|Gemfile|.*\.gemspec|composer\.json|pom\.xml|.*\.gradle(\.kts)?|mix\.exs|` +
	`\.npmrc|\.yarnrc.*|\.tool-versions|rust-toolchain.*|\.gitmodules|.+\+[\d.]+\.patch)$`)

// IsManifest reports whether a file of that name says which dependencies setup installs.
func IsManifest(name string) bool { return manifestName.MatchString(name) }
