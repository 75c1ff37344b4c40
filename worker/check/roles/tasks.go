package roles

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/worker/check/targets"
)

// target follows a call of make or just.
func (f *follower) target(program string, args []string, at place) {
	dir, named := after(args, "-C", "--directory"), after(args, "-f", "--file", "--makefile")
	at = at.folder(dir)
	at.script = ""
	file := targets.Make(f.tree, at.dir, named)
	if program == "just" {
		file = targets.Just(f.tree, at.dir)
	}
	for _, name := range file.Paths {
		f.settings.add(name)
	}
	wanted := filter(args, func(arg string) bool {
		return arg != dir && arg != named && !isOption(arg) && !strings.Contains(arg, "=")
	})
	if len(wanted) == 0 {
		wanted = []string{file.Default()}
	}
	for _, name := range wanted {
		f.rules(file, name, at)
	}
}

// rules follows a target's recipes and what it needs. A prerequisite that is not named as a check
// builds the code, unless the check could be nowhere else.
func (f *follower) rules(file *targets.File, target string, at place) {
	if len(file.Paths) == 0 || !f.first("target", file.Paths[0], target, strconv.FormatBool(at.builds)) {
		return
	}
	rules := file.Rules(target)
	delegates := checkName.MatchString(target) && !slices.ContainsFunc(rules, mayCheck)
	for _, rule := range rules {
		name := at.resolve(target)
		exists := f.tree.Has(name) || len(f.tree.Under(name)) > 0
		if len(rule.Recipe) > 0 && !exists && !IsSource(name) && file.IsPath(target) {
			f.targets.add(name)
		}
		for _, command := range rule.Recipe {
			f.shell(command, at)
		}
		for _, need := range rule.Needs {
			inner := at
			inner.builds = at.builds || !checkName.MatchString(need) && (!delegates || buildName.MatchString(need))
			f.rules(file, need, inner)
		}
	}
}

// mayCheck reports whether a rule does more than print, or needs a target that is named as a check.
func mayCheck(rule targets.Rule) bool {
	acts := func(command string) bool { return !strings.HasPrefix(strings.TrimSpace(command), "echo ") }
	return slices.ContainsFunc(rule.Recipe, acts) || slices.ContainsFunc(rule.Needs, checkName.MatchString)
}

// npm follows the scripts of a package.json that a package manager is told to run.
func (f *follower) npm(args []string, at place) {
	at = at.folder(after(args, "--prefix", "--cwd", "--dir", "-C"))
	at.script = ""
	manifests := []string{path.Join(at.dir, "package.json")}
	if everyPackage.MatchString(strings.Join(args, " ")) {
		manifests = filter(f.tree.Under(at.dir), func(name string) bool { return path.Base(name) == "package.json" })
	}
	f.tree.Preload(manifests)
	for _, name := range manifests {
		var manifest struct{ Scripts, DevDependencies map[string]string }
		_ = json.Unmarshal([]byte(f.tree.Read(name)), &manifest) // then it has no scripts
		// A script may hand over to a program that runs any of these.
		for dependency := range manifest.DevDependencies {
			f.tool(path.Base(dependency), nil)
		}
		at.dir = path.Dir(name)
		for script, command := range manifest.Scripts {
			for _, arg := range args {
				if matches(arg, script) || script == "pre"+arg || script == "post"+arg {
					f.shell(command, at)
				}
			}
		}
	}
	for _, arg := range args { // as in `yarn eslint`
		f.tool(arg, nil)
	}
}

var (
	everyPackage = regexp.MustCompile(`(^| )(-r|-ws?|--recursive|--filter|(--)?workspaces?)\b`)
	toxCommands  = regexp.MustCompile(`(?m)^commands(?:_pre|_post)?[ \t]*=(.*(?:\n[ \t]+.*)*)`)
	toxSyntax    = regexp.MustCompile(`(?m)^[ \t]*([\w,!-]+: )?(- )?|\{posargs:?|\{toxinidir\}/|\}`)
)

// tox follows the commands of all of tox's environments.
func (f *follower) tox(at place) {
	at.script = ""
	for _, m := range toxCommands.FindAllStringSubmatch(f.tree.Read(path.Join(at.dir, "tox.ini")), -1) {
		f.shell(toxSyntax.ReplaceAllString(strings.ReplaceAll(m[1], "{envpython}", "python"), ""), at)
	}
}
