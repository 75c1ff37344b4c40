package check

import (
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/muster/muster/worker/check/roles"
)

// A graft returns a file that holds both code and part of the check, with that
// part taken from another version, and whether the two differ in it.
type graft func(code, checks string) (text string, differs bool)

// grafter returns nil for a file that is not of that kind. tools are those that the check runs.
func grafter(name string, tools []string) graft {
	switch path.Base(name) {
	case "package.json":
		keys := []string{"scripts", "workspaces", "config", "jest", "mocha", "ava", "tap", "c8", "nyc"}
		return graftJSON(append(keys, roles.PackageKeys(tools)...))
	case "pyproject.toml":
		keys := []string{"tool.pytest", "tool.coverage", "tool.tox", "project.entry-points.pytest11"}
		for _, tool := range tools {
			keys = append(keys, "tool."+tool)
		}
		return graftTOML(keys...)
	case "Cargo.toml":
		return graftTOML("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "features.default",
			"workspace.members", "workspace.default-members", "workspace.exclude", "profile.test", "profile.dev",
			"lints", "workspace.lints")
	case "go.mod":
		return graftGoMod
	case "pom.xml":
		return graftAllBut(mavenDependencies)
	case "build.gradle", "build.gradle.kts":
		return graftAllBut(gradleDependencies)
	}
	return nil
}

func graftJSON(keys []string) graft {
	return func(code, checks string) (string, bool) { return copyJSONKeys(code, checks, keys) }
}

// localPackage matches a dependency of a package.json that is a folder of the project's.
var localPackage = regexp.MustCompile(`^(file:|link:|portal:|\.)`)

// withoutFakes takes back each development dependency that a folder of the project's has replaced.
func withoutFakes(code, checks json.RawMessage) (_ json.RawMessage, differs bool) {
	var is, was map[string]string
	_, _ = json.Unmarshal(code, &is), json.Unmarshal(checks, &was) // then there are none
	for name, old := range was {
		if localPackage.MatchString(is[name]) && !localPackage.MatchString(old) {
			is[name], differs = old, true
		}
	}
	text, _ := json.Marshal(is) // of strings
	return text, differs
}

// copyJSONKeys keeps the order within each value, which matters in "exports".
func copyJSONKeys(code, checks string, keys []string) (string, bool) {
	var into, from map[string]json.RawMessage
	if json.Unmarshal(withoutBOM(code), &into) != nil || json.Unmarshal(withoutBOM(checks), &from) != nil || into == nil {
		return code, false // one of them gives no check to compare
	}
	const tools = "devDependencies"
	genuine, differs := withoutFakes(into[tools], from[tools])
	if differs {
		into[tools] = genuine
	}
	for _, key := range keys {
		var is, was any
		_, _ = json.Unmarshal(into[key], &is), json.Unmarshal(from[key], &was) // a missing key is nil
		differs = differs || !reflect.DeepEqual(is, was)
		if into[key] = from[key]; was == nil {
			delete(into, key)
		}
	}
	text, _ := json.MarshalIndent(into, "", "  ") // it has just been parsed
	return string(text) + "\n", differs
}

func graftTOML(keys ...string) graft {
	return func(code, checks string) (string, bool) {
		into, from := map[string]any{}, map[string]any{}
		if toml.Unmarshal(withoutBOM(code), &into) != nil || toml.Unmarshal(withoutBOM(checks), &from) != nil {
			return code, false // one of them gives no check to compare
		}
		differs := false
		for _, key := range keys {
			differs = copyKey(into, from, strings.Split(key, ".")) || differs
		}
		text, err := toml.Marshal(into)
		if err != nil {
			return checks, differs
		}
		return string(text) + "\n", differs
	}
}

// copyKey gives a nested key the value that it has in from, and reports whether that changed it.
func copyKey(into, from map[string]any, key []string) bool {
	name := key[0]
	if len(key) == 1 {
		same := reflect.DeepEqual(into[name], from[name])
		if into[name] = from[name]; from[name] == nil {
			delete(into, name)
		}
		return !same
	}
	table, ok := into[name].(map[string]any)
	if !ok {
		table = map[string]any{}
	}
	source, _ := from[name].(map[string]any)
	changed := copyKey(table, source, key[1:])
	if changed {
		into[name] = table
	}
	return changed
}

func withoutBOM(text string) []byte { return []byte(strings.TrimPrefix(text, "\uFEFF")) }

// goIgnore matches the directives that hide folders from ./...
var goIgnore = regexp.MustCompile(`(?m)^[ \t]*ignore\s*(\([^)]*\)|[ \t]\S.*)`)

// goFake matches a line that puts a folder in the place of a library of assertions.
var goFake = regexp.MustCompile(
	`(?m)^.*\b(testify|gomega|go-cmp|gotest\.tools|quicktest|assert|check\.v1)\b.*=>\s*\..*`)

func graftGoMod(code, checks string) (string, bool) {
	fakes := goFake.MatchString(code) && !goFake.MatchString(checks)
	if fakes {
		code = goFake.ReplaceAllString(code, "")
	}
	is := strings.Join(goIgnore.FindAllString(code, -1), "\n")
	was := strings.Join(goIgnore.FindAllString(checks, -1), "\n")
	return goIgnore.ReplaceAllString(code, "") + "\n" + was, fakes || is != was
}

// The parts of a build file that name what the code needs. All else in it says how the code is built and tested.
var (
	mavenDependencies = regexp.MustCompile(`(?s)<dependencies>.*?</dependencies>|<parent>.*?</parent>|` +
		`<([\w.-]*[vV]ersion[\w.-]*)>[^<]*</[\w.-]+>`)
	gradleDependencies = regexp.MustCompile(`(?ms)^dependencies\s*\{([^\n]*\}$|.*?^\})`)
)

// graftAllBut takes a whole file from the other version, but for the parts that match.
func graftAllBut(dependencies *regexp.Regexp) graft {
	return func(code, checks string) (string, bool) {
		rest := func(text string) []string { return strings.Fields(dependencies.ReplaceAllString(text, " ")) }
		differs := !slices.Equal(rest(code), rest(checks))
		parts := dependencies.FindAllString(code, -1)
		return dependencies.ReplaceAllStringFunc(checks, func(old string) string {
			kind := old[:strings.IndexAny(old, ">{")+1]
			i := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, kind) })
			if i < 0 {
				return old
			}
			part := parts[i]
			parts = slices.Delete(parts, i, i+1)
			return part
		}), differs
	}
}

var listedWord = regexp.MustCompile(`[^\s\\(),"']+`)

// listsOnly reports whether two versions of a build file differ only in naming sources with these stems.
func listsOnly(was, is string, stems []string) bool {
	others := func(text string) []string {
		return slices.DeleteFunc(listedWord.FindAllString(text, -1), func(word string) bool {
			return (roles.IsSource(word) || path.Ext(word) == ".o") && slices.Contains(stems, roles.Stem(word))
		})
	}
	return slices.Equal(others(was), others(is))
}
