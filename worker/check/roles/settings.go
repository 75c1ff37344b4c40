package roles

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// otherNames gives the names under which a program's settings are kept, if not its own, and the tools that it runs.
var otherNames = map[string][]string{
	"tsc": {"ts"}, "typescript": {"ts"}, "tsx": {"ts"}, "ts-node": {"ts"}, "vue-tsc": {"ts"},
	"npm": nodeTools, "pnpm": nodeTools, "yarn": nodeTools, "bun": nodeTools,
	"golangci-lint": {"golangci"},
	"cargo":         {"rust-toolchain"}, "fmt": {"rustfmt"},
	"flake8": {"pycodestyle"},
	"mvnw":   {"mvn"}, "gradlew": {"gradle"}, "ctest": {"cmake"},
}

// nodeTools are often run by a package that wraps them.
var nodeTools = []string{"eslint", "prettier", "ts"}

var gitIgnore = regexp.MustCompile(`(^|/)\.(git)?ignore$`)

// foundFiles matches the files that a tool finds by itself, at any depth, though they are not named after it.
var foundFiles = map[string]*regexp.Regexp{
	"cmake":  regexp.MustCompile(`(^|/)(CMakeLists\.txt|CMake(User)?Presets\.json)$|\.cmake$`),
	"mvn":    regexp.MustCompile(`(^|/)(\.mvn/.+|pom\.xml)$`),
	"gradle": regexp.MustCompile(`\.gradle(\.kts)?$|(^|/)(buildSrc/.+|config/(checkstyle|detekt|pmd)/.+)$`),
	// These skip what git ignores.
	"ruff": gitIgnore, "black": gitIgnore, "biome": gitIgnore, "oxlint": gitIgnore,
	"prettier": regexp.MustCompile(`(^|/)\.(gitignore|editorconfig)$`),
}

var (
	toolName = regexp.MustCompile(`^[a-z][\w-]+$`)
	// plainProgram matches programs and words that have no settings in a project, or only lists of dependencies.
	plainProgram = regexp.MustCompile(`^(git|test|run|install|exec|build|set|env|find|sort|sed|true|false|exit|` +
		`pip\d?|uv|poetry|pdm|setuptools|type|main|module|bin|files|exports|imports|browser|version|name|types)$`)
	// settingsEnding matches what follows a tool's name in that of its settings.
	settingsEnding = regexp.MustCompile(`^((rc|ignore|\.?conf(ig)?)(\..+)?|` +
		`\.(toml|ini|cfg|ya?ml|jsonc?|xml|neon|properties))$`)
)

// tool notes a program that the check runs, and what it is told to run in turn, as in `cargo clippy`.
func (f *follower) tool(program string, operands []string) {
	names := []string{program}
	if len(operands) > 0 && program == "cargo" {
		names = append(names, operands[0])
	} else if len(operands) > 1 && program == "go" && (operands[0] == "run" || operands[0] == "tool") {
		name, _, _ := strings.Cut(operands[1], "@")
		names = append(names, path.Base(name))
	}
	for _, name := range names {
		for _, name := range append([]string{name}, otherNames[name]...) {
			if toolName.MatchString(name) && !plainProgram.MatchString(name) {
				f.tools[name] = true
			}
		}
	}
}

// IsSettings reports whether a file has the role Settings, in any tree.
func (t *Trace) IsSettings(name string) bool {
	base := path.Base(name)
	if runnerName.MatchString(base) || runnerPath.MatchString(name) || t.settings.cover(name) {
		return true
	}
	plain, hidden := strings.CutPrefix(base, ".")
	for tool := range t.tools {
		ending, its := strings.CutPrefix(plain, tool)
		bare := ending == "" && (hidden || tool == "rust-toolchain") || hidden && strings.HasPrefix(ending, "-")
		finds := foundFiles[tool] != nil && foundFiles[tool].MatchString(name)
		if finds || its && (bare || settingsEnding.MatchString(ending)) {
			return true
		}
	}
	return false
}

var (
	// loads matches where settings name files to load, with the string or the list that follows.
	loads = regexp.MustCompile(`\b(?:extends?|setupFiles\w*|global(?:Setup|Teardown)|preset|testEnvironment|` +
		`reporters?|require|from|file|configLocation|suppressionsLocation|pytest_plugins)["']?[ \t]*[:=(>]?\s*` +
		`(\[[^\]]*\]|(?:-\s+\S+\s+)+|[^\s<]+)`)
	loadedPath = regexp.MustCompile(`(?:<rootDir>/)?([\w./-]*[\w])`)
	hookID     = regexp.MustCompile(`(?m)\bid:\s*([\w-]+)`)
	cmakeTest  = regexp.MustCompile(`(?is)\badd_test\s*\((.*?)\)`)
	cmakeWords = regexp.MustCompile(`(?s)^.*?\bCOMMAND\s|\bWORKING_DIRECTORY\s.*|\$<[^>]*>|\n`)
	cmakeDir   = regexp.MustCompile(`\$\{(CMAKE|PROJECT)_(CURRENT_)?(SOURCE|LIST)_DIR\}`)
)

// mayRefer quickly rules out most files that are no settings, or none that name other files.
func mayRefer(name string) bool {
	base := path.Base(name)
	return base[0] == '.' || strings.Contains(base, "conf") || base == "CMakeLists.txt" ||
		slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml", ".xml"}, path.Ext(base))
}

// followSettings follows what the settings refer to, until they name nothing new.
func (f *follower) followSettings() {
	candidates := filter(f.tree.names, func(name string) bool { return mayRefer(name) && !othersCode.MatchString(name) })
	for {
		names := filter(candidates, func(name string) bool {
			return (path.Base(name) == "package.json" || f.IsSettings(name)) && f.first("settings", name)
		})
		if len(names) == 0 {
			return
		}
		f.tree.Preload(names)
		for _, name := range names {
			f.settingsFile(name, f.tree.Read(name), place{dir: path.Dir(name)})
		}
	}
}

func (f *follower) settingsFile(name, text string, at place) {
	switch path.Base(name) {
	case ".pre-commit-config.yaml":
		for _, m := range hookID.FindAllStringSubmatch(text, -1) {
			f.tool(m[1], nil)
		}
		return
	case "CMakeLists.txt":
		for _, m := range cmakeTest.FindAllStringSubmatch(text, -1) {
			f.shell(cmakeDir.ReplaceAllString(cmakeWords.ReplaceAllString(m[1], " "), "."), at)
		}
		return
	case "package.json":
		text = toolSections(text, f.Tools())
	}
	for _, m := range loads.FindAllStringSubmatch(text, -1) {
		for _, word := range loadedPath.FindAllStringSubmatch(m[1], -1) {
			file := at.resolve(word[1])
			if path.Ext(name) == ".py" {
				file = at.resolve(strings.ReplaceAll(word[1], ".", "/"))
			}
			for _, found := range slices.Concat(f.tree.Glob(file), f.tree.Glob(file+".*")) {
				if IsSource(found) && (path.Ext(name) != ".py" || strings.HasPrefix(m[0], "pytest_plugins")) {
					f.loaded.add(found)
				} else if !IsSource(found) && !strings.HasPrefix(m[0], "file") {
					f.settings.add(found)
				}
			}
		}
	}
}

// PackageKeys returns the keys of a package.json that may hold the settings of these tools.
func PackageKeys(tools []string) (keys []string) {
	for _, tool := range tools {
		keys = append(keys, tool, tool+"Config", tool+"Ignore")
	}
	return keys
}

// toolSections returns the parts of a package.json that hold settings.
func toolSections(manifest string, tools []string) string {
	var sections map[string]json.RawMessage
	_ = json.Unmarshal([]byte(manifest), &sections) // then it has none
	var text []byte
	for _, key := range PackageKeys(tools) {
		text = append(text, sections[key]...)
	}
	return string(text)
}
