package detect

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	pythonTest   = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test|tests)\.py$`)
	requirements = regexp.MustCompile(`^(requirements([-_](dev|tests?|testing))?|(dev|test)[-_]requirements)\.txt$`)
	requirement  = regexp.MustCompile(`(?m)^[ \t]*[^\s#]`)
	toxCommands  = regexp.MustCompile(`(?m)^\[testenv\]|^\[env_run_base\]`)
	pytestNeed   = regexp.MustCompile(`(?i)^pytest($|[^\w-])`)
	safeName     = regexp.MustCompile(`^[\w.-]+$`)
)

// inVenv starts a command that uses setup's environment, or else what the machine has.
const inVenv = `PATH="$PWD/.venv/bin:$PATH" `

func python(f folder) Commands {
	if !f.has("pyproject.toml") {
		return plainPython(f)
	}
	var p pyproject
	_ = toml.Unmarshal([]byte(f.read("pyproject.toml")), &p) // the check says what is wrong with it
	// Without src on the path, the tests would import an installed copy of the package.
	found := Commands{Check: "PYTHONPATH=src python3 -m pytest"}
	switch {
	case f.has("uv.lock"), f.tree.Has("uv.lock") && !f.has("poetry.lock"):
		found = p.uv()
	case f.has("poetry.lock"):
		found = Commands{"poetry install" + p.poetryOption(), "poetry run pytest"}
	}
	// Beside another toolchain, the file may hold no more than a linter's settings.
	beside := f.has("Cargo.toml", "go.mod", "package.json", "pom.xml", "CMakeLists.txt") ||
		f.has("build.gradle", "build.gradle.kts")
	if beside && !hasPythonTests(f) {
		found.Check = ""
	}
	return found
}

func hasPythonTests(f folder) bool {
	return slices.ContainsFunc(f.tree.Under(f.dir), pythonTest.MatchString)
}

// plainPython is for a project with no pyproject.toml. Its setup makes an environment that only its check knows of.
func plainPython(f folder) Commands {
	const (
		venv = "python3 -m venv --system-site-packages .venv"
		pip  = ".venv/bin/python -m pip install -q"
	)
	var wanted []string
	manifest := f.has("setup.py", "setup.cfg", "tox.ini")
	for _, name := range f.tree.Glob(path.Join(f.dir, "*.txt")) {
		listed := requirements.MatchString(path.Base(name))
		manifest = manifest || listed
		if listed && requirement.MatchString(f.tree.Read(name)) {
			wanted = append(wanted, "-r "+path.Base(name))
		}
	}
	if strings.Contains(f.read("setup.py", "setup.cfg"), "install_requires") || f.has("setup.py") && hasNativeCode(f) {
		wanted = append(wanted, "-e .")
	}
	switch {
	case f.otherCheck:
		return Commands{}
	case toxCommands.MatchString(f.read("tox.ini", "tox.toml")):
		return Commands{"command -v tox >/dev/null || (" + venv + " && " + pip + " tox)", inVenv + "tox -e py"}
	case !manifest || !hasPythonTests(f):
		return Commands{}
	}
	setup, check := venv, inVenv+"PYTHONPATH=src python3 -m pytest"
	if len(wanted) > 0 {
		setup += " && " + pip + " " + strings.Join(wanted, " ")
	}
	needs := f.read("requirements.txt", "requirements-dev.txt", "setup.cfg")
	if f.has("manage.py") && !strings.Contains(needs, "pytest") {
		return Commands{setup, inVenv + "python3 manage.py test"}
	}
	return Commands{setup + " && (.venv/bin/python -c 'import pytest' 2>/dev/null || " + pip + " pytest)", check}
}

var nativeSource = regexp.MustCompile(`\.(c|cc|cpp|pyx|rs)$`)

func hasNativeCode(f folder) bool {
	return slices.ContainsFunc(f.tree.Under(f.dir), nativeSource.MatchString)
}

// A pyproject has the places where pyproject.toml may ask for pytest.
type pyproject struct {
	Project struct {
		Name         string
		Dependencies []any
		Extras       map[string][]any `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Dev []any `toml:"dev-dependencies"`
		}
		Poetry struct {
			Extras map[string][]any
			Group  map[string]struct {
				Optional     bool
				Dependencies map[string]any
			}
		}
	}
}

func needsPytest(list []any) bool {
	return slices.ContainsFunc(list, func(entry any) bool {
		text, _ := entry.(string)
		return pytestNeed.MatchString(text)
	})
}

// withPytest returns the name of the shortest list that has pytest, or "".
func withPytest(lists map[string][]any) (found string) {
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		shorter := found == "" || len(lists[name]) < len(lists[found])
		if shorter && safeName.MatchString(name) && needsPytest(lists[name]) {
			found = name
		}
	}
	return found
}

// uv makes sure that pytest is in the project's environment. Otherwise uv would run
// the machine's, which knows none of the project's dependencies.
func (p pyproject) uv() Commands {
	var option string
	switch group, extra := withPytest(p.Groups), withPytest(p.Project.Extras); {
	case needsPytest(slices.Concat(p.Project.Dependencies, p.Groups["dev"], p.Tool.UV.Dev)):
	case group != "":
		option = " --group " + group
	case extra != "":
		option = " --extra " + extra
	default:
		return Commands{"uv sync --frozen", "uv run --frozen --with pytest python -m pytest"}
	}
	return Commands{"uv sync --frozen" + option, "uv run --frozen" + option + " pytest"}
}

func (p pyproject) poetryOption() string {
	groups := p.Tool.Poetry.Group
	option := ""
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		switch {
		case groups[name].Dependencies["pytest"] == nil || !safeName.MatchString(name):
		case groups[name].Optional:
			option = " --with " + name
		default:
			return ""
		}
	}
	for _, extras := range []map[string][]any{p.Project.Extras, p.Tool.Poetry.Extras} {
		if name := withPytest(extras); name != "" && option == "" {
			option = " --extras " + name
		}
	}
	return option
}
