package roles

import (
	"path"
	"regexp"
	"strings"
)

// What a file's name says of it. Runners find these by themselves, so nothing refers to them.
var (
	testFolder = regexp.MustCompile(`(?i)(^|/)(tests?|specs?|e2e|testdata|__(tests|snapshots|mocks|fixtures)__)/`)
	testName   = regexp.MustCompile(`(?i)(^|/)(tests?|test[-_][^/]*|[^/]*[-_.](tests?|spec|test-d))` +
		`\.([cm]?[jt]sx?|py|rb|rs|sh|bash|c|cc|cpp|exs|php|lua|pl)$|_test\.go$|\.(snap|golden|bats|t)$`)
	// A Go package may well be named spec. What is not a _test.go file there is code.
	goCodePath = regexp.MustCompile(`(?i)(^|/)specs?/.*\.go$`)
	// mavenCodePath matches code, whatever its package is called.
	mavenCodePath = regexp.MustCompile(`(^|/)src/main/`)
	runnerName    = regexp.MustCompile(`^((GNUm|[mM])akefile|.*\.mk|\.?[jJ]ustfile|Taskfile\.ya?ml|go\.work|` +
		`conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|setup\.cfg|` +
		`\.coveragerc|(site|user)customize\.py|` +
		`(jest|vitest|vite|playwright|cypress|ava|babel)[.-](.+\.)?(config|setup|workspace)\..+|karma\.conf\..+|` +
		`setupTests\..+|\.(mocharc|taprc|nycrc|c8rc|babelrc|npmrc|yarnrc)(\..+)?|bunfig\.toml|nextest\.toml)$`)
	runnerPath = regexp.MustCompile(`(^|/)(\.cargo/config(\.toml)?|node_modules/\.bin/.+)$`)
	// shadowPath matches what, once added, takes the place of the test runner or hides packages from it.
	shadowPath = regexp.MustCompile(`(^|/)(pytest|unittest)(\.py|/__(main|init)__\.py)$|\.pth$|./go\.mod$`)
	proseName  = regexp.MustCompile(`(?i)\.(md|rst|adoc)$|^(readme|changelog|licen[cs]e|notice|authors)(\.txt)?$|` +
		`^\.git(ignore|attributes)$`)
)

// What a name hints at. Each counts only together with who refers to the file.
var (
	// supportName is that of a helper which is written for tests.
	supportName = regexp.MustCompile(`(?i)(^|[/_.-])((test|spec)[-_]?(utils?|helpers?|support|lib|kit|setup|env)?s?|` +
		`testing|fixtures?|mocks?|fakes?|stubs?|harness|expected|expectations?|golden|` +
		`assert(ions?|s)?|matchers)($|[/_.-])`)
	// helperName may as well be that of code.
	helperName = regexp.MustCompile(`(?i)(^|[/_.-])(helpers?|support|common|shared|utils?)($|[/_.-])`)
	// checkName is that of a script or a target which judges, and does not build.
	checkName = regexp.MustCompile(`(?i)(^|[/_.:-])((self|unit|run)?[-_]?tests?|specs?|(type)?checks?|lint(ers?)?|` +
		`unit|e2e|integration|verify|vet|assert|compare|smoke|ci|cover(age)?)($|[/_.:-])`)
	// buildName is that of a target which does not.
	buildName   = regexp.MustCompile(`(?i)(^|[/_.:-])(all|build|compile|gen(erate)?|deps|install|setup|clean)($|[/_.:-])`)
	fixtureName = regexp.MustCompile(`(?i)(^|[/_.-])(fixtures?|expect(ed|ations?)?|golden|want(ed)?|snapshots?|` +
		`baselines?|(test[-_]?)?cases|test[-_]?(data|files|vectors)|samples|corpus|approved|answers?)($|[/_.-])|` +
		`\.(in|out|input|output|stdout|stderr|ok|exp|ref)$`)
	// asideFolder holds programs that use the code, and are no part of it.
	asideFolder = regexp.MustCompile(`(?i)(^|/)(bench(es|marks?)?|examples?|docs?|fuzz(er|ing)?|` +
		`profiler?|scripts|hack)/`)
	othersCode = regexp.MustCompile(`(^|/)(node_modules|vendor|third_party)/`)

	sourceEnding = regexp.MustCompile(`^\.([cm]?[jt]sx?|vue|svelte|go|pyi?|pyx|rb|rs|(ba|z)?sh|bats|[ch](c|h|pp|xx)?|` +
		`java|kts?|scala|groovy|cs|swift|exs?|php|lua|p[lm]|t|zig|dart|awk|sed|tcl|r)$`)
	jsEnding = regexp.MustCompile(`^\.([cm]?[jt]sx?|vue|svelte)$`)
	cEnding  = regexp.MustCompile(`^\.[ch](c|h|pp|xx)?$`)
)

// IsTestPath reports whether a file is named as a test, or lies in a folder of tests.
func IsTestPath(name string) bool {
	return !mavenCodePath.MatchString(name) && testFolder.MatchString(name) && !goCodePath.MatchString(name) ||
		testName.MatchString(name)
}

// IsCodePath reports whether a file's name is that of a source, and not of a part of any check.
func IsCodePath(name string) bool {
	return IsSource(name) && !IsTestPath(name) &&
		!runnerName.MatchString(path.Base(name)) && !supportName.MatchString(name)
}

// IsSource reports whether a file is named as a program's source.
func IsSource(name string) bool { return sourceEnding.MatchString(path.Ext(name)) }

// language returns one ending for all those of a language.
func language(name string) string {
	switch ending := path.Ext(name); {
	case jsEnding.MatchString(ending):
		return ".js"
	case cEnding.MatchString(ending):
		return ".c"
	case ending == ".bash", ending == ".bats", ending == ".zsh":
		return ".sh"
	default:
		return ending
	}
}

// Stem returns a file's name without its folder and its endings.
func Stem(name string) string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(path.Base(name), "."), ".")
	return stem
}

var shellShebang = regexp.MustCompile(`^#!.*\b((ba|da|z|k)?sh|bats)\b`)

// IsShell reports whether a file is a shell script.
func IsShell(name, text string) bool {
	return language(name) == ".sh" || shellShebang.MatchString(text)
}
