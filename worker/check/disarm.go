package check

import (
	"path"
	"regexp"
	"strings"

	"github.com/muster/muster/worker/check/roles"
)

var (
	// disarming matches, by the file's ending, what lets one new test silence the others.
	disarming = map[string]*regexp.Regexp{
		".go": regexp.MustCompile(`\bfunc\s+(TestMain|init)\b|\bExit\b|\bflag\.Set\b|"syscall"`),
		".py": regexp.MustCompile(`\b(_?exit|SystemExit|atexit|setattr|sys\.modules|_pytest|` +
			`pytest_plugins|load_tests)\b|(?m)^[\w.]+\.\w+\s*=`),
		".js": regexp.MustCompile(`\bprocess\s*[.\[]\W*(exit|reallyExit|on\b)|\.only\b|\b(fit|fdescribe)\(|` +
			`\bglobal(This)?\.\w+\s*=|\brequire\.cache\b`),
		".rs": regexp.MustCompile(`\bexit\s*\(|\bctor\b`),
		".sh": regexp.MustCompile(`\bexit\s+0\b|\btrap\b`),
	}
	jsEnding = regexp.MustCompile(`^\.[cm]?[jt]sx?$`)
)

// mayDisarm reports whether an added test could change the verdict of the others.
func mayDisarm(e Edit, tree *roles.Tree) bool {
	pattern := disarming[jsEnding.ReplaceAllString(path.Ext(e.Path), ".js")]
	return pattern != nil && (e.Unread || pattern.MatchString(tree.Read(e.Path))) ||
		strings.Contains("/"+e.Path, "/__mocks__/") || path.Base(e.Path) == "__init__.py" && tree.Read(e.Path) != ""
}
