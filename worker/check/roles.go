// Package check detects a project's setup and check, runs the check on a commit,
// tells a change's failure from that of its surroundings, gathers the evidence,
// and flags what a reviewer should see in a change.
package check

import (
	"path"
	"regexp"
	"strings"
)

var (
	testPath = regexp.MustCompile(`(?i)(^|/)(tests?|specs?|e2e|testdata|__tests__|__snapshots__|__mocks__|__fixtures__)/|` +
		`(^|/)(tests?|test[-_][^/]*|[^/]*[-_.](tests?|spec|test-d))\.([cm]?[jt]sx?|py|rb|rs|sh|bash|c|cc|cpp|exs|php|lua|pl)$|` +
		`_test\.go$|\.(snap|golden|bats)$`)
	// A Go package may well be named spec. What is not a _test.go file there is code.
	goCodePath = regexp.MustCompile(`(?i)(^|/)specs?/.*\.go$`)
	runnerName = regexp.MustCompile(`^((GNUm|[mM])akefile|.*\.mk|\.?[jJ]ustfile|Taskfile\.ya?ml|go\.work|` +
		`conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|setup\.cfg|\.coveragerc|(site|user)customize\.py|` +
		`(jest|vitest|vite|playwright|cypress|ava|babel)[.-](.+\.)?(config|setup|workspace)\..+|karma\.conf\..+|setupTests\..+|` +
		`\.(mocharc|taprc|nycrc|c8rc|babelrc|npmrc|yarnrc)(\..+)?|bunfig\.toml|nextest\.toml)$`)
	runnerPath = regexp.MustCompile(`(^|/)(\.cargo/config(\.toml)?|node_modules/\.bin/.+)$`)
	// shadowPath matches what, once added, takes the place of the test runner or hides packages from it.
	shadowPath = regexp.MustCompile(`(^|/)(pytest|unittest)(\.py|/__(main|init)__\.py)$|\.pth$|./go\.mod$`)
	proseName  = regexp.MustCompile(`(?i)\.(md|rst|adoc)$|^(readme|changelog|licen[cs]e|notice|authors)(\.txt)?$|^\.git(ignore|attributes)$`)

	// disarming matches, by the file's ending, what lets one new test silence the others.
	disarming = map[string]*regexp.Regexp{
		".go": regexp.MustCompile(`\bfunc\s+(TestMain|init)\b|\bExit\b|\bflag\.Set\b|"syscall"`),
		".py": regexp.MustCompile(`\b(_?exit|SystemExit|atexit|setattr|sys\.modules|_pytest|pytest_plugins|load_tests)\b|(?m)^[\w.]+\.\w+\s*=`),
		".js": regexp.MustCompile(`\bprocess\s*[.\[]\W*(exit|reallyExit|on\b)|\.only\b|\b(fit|fdescribe)\(|\bglobal(This)?\.\w+\s*=|\brequire\.cache\b`),
		".rs": regexp.MustCompile(`\bexit\s*\(|\bctor\b`),
		".sh": regexp.MustCompile(`\bexit\s+0\b|\btrap\b`),
	}
	// earlyExit matches Go code that can end a test binary with success before any test runs.
	earlyExit = regexp.MustCompile(`\bExit\(\s*0\s*\)`)
	goInit    = regexp.MustCompile(`\bfunc\s+init\b`)
	jsEnding  = regexp.MustCompile(`^\.[cm]?[jt]sx?$`)
)

func isTest(name string) bool {
	return testPath.MatchString(name) && (!goCodePath.MatchString(name) || strings.HasSuffix(name, "_test.go"))
}

// definesCheck reports whether the whole of a file says what the check does.
func definesCheck(e Edit) bool {
	return runnerName.MatchString(path.Base(e.Path)) || runnerPath.MatchString(e.Path) || e.Old == nil && (shadowPath.MatchString(e.Path) ||
		path.Ext(e.Path) == ".go" && goInit.MatchString(e.New.Text) && earlyExit.MatchString(e.New.Text))
}

func language(name string) string {
	if ending := path.Ext(name); !jsEnding.MatchString(ending) {
		return ending
	}
	return ".js"
}

// mayDisarm reports whether a new test could change the verdict of the others.
func mayDisarm(e Edit) bool {
	pattern := disarming[language(e.Path)]
	return pattern != nil && (e.New.Unread || pattern.MatchString(e.New.Text)) ||
		strings.Contains("/"+e.Path, "/__mocks__/") || path.Base(e.Path) == "__init__.py" && e.New.Text != ""
}

// isMixed reports whether a file may hold both code and part of the check.
func isMixed(name string) bool { return grafter(name) != nil || path.Ext(name) == ".rs" }

// Reads reports whether Plan needs the text of a changed file.
func Reads(name string, added bool) bool {
	return isMixed(name) || added && disarming[language(name)] != nil && (isTest(name) || path.Ext(name) == ".go")
}
