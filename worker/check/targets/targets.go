// Package targets reads Makefiles and justfiles, well enough to say which targets
// they have and what those run. It runs nothing, and takes every branch of a condition.
package targets

import (
	"path"
	"slices"
	"strings"
)

// Unknown stands in a recipe for what only running something could tell.
const Unknown = "${unknown}"

// maxFiles is the most files that one Makefile or justfile may include.
const maxFiles = 200

// A Tree holds the files, by their paths from the top.
type Tree interface {
	Read(name string) string      // empty if there is no such file
	Glob(pattern string) []string // a plain name matches itself
}

// A File is a Makefile or a justfile, with all that it includes.
type File struct {
	// Paths are its own and those that it includes, which may be patterns and need not exist.
	Paths []string

	rules []rule
	vars  map[string]string
	just  bool
}

type rule struct {
	targets, needs, recipe []string
}

// A Rule is one way to make a target.
type Rule struct {
	Needs  []string
	Recipe []string // shell commands, each of which starts in the file's folder
}

// Has reports whether a rule names the target.
func (f *File) Has(target string) bool {
	return slices.ContainsFunc(f.rules, func(r rule) bool { return slices.Contains(r.targets, target) })
}

// IsPath reports whether a target stands for a file: it is make's, and not phony.
func (f *File) IsPath(target string) bool {
	return !f.just && !slices.ContainsFunc(f.rules, func(r rule) bool {
		return slices.Contains(r.targets, ".PHONY") && slices.Contains(r.needs, target)
	})
}

// Default returns the target that is made if none is named.
func (f *File) Default() string {
	if goal := f.vars[".DEFAULT_GOAL"]; goal != "" {
		return goal
	}
	for _, r := range f.rules {
		if len(r.targets) > 0 && !strings.HasPrefix(r.targets[0], ".") && !strings.Contains(r.targets[0], "%") {
			return r.targets[0]
		}
	}
	return ""
}

// Rules returns the rules for a target, with their variables filled in.
func (f *File) Rules(target string) (rules []Rule) {
	for _, r := range f.rules {
		stem, applies := "", false
		for _, name := range r.targets {
			if !applies && name != "%" {
				stem, applies = matchStem(name, target)
			}
		}
		if !applies {
			continue
		}
		var made Rule
		for _, need := range r.needs {
			made.Needs = append(made.Needs, strings.Replace(need, "%", stem, 1))
		}
		own := map[string]string{"@": target, "*": stem, "^": strings.Join(made.Needs, " ")}
		own["<"], _, _ = strings.Cut(own["^"], " ")
		for _, line := range r.recipe {
			if f.just {
				made.Recipe = append(made.Recipe, f.interpolate(line))
				continue
			}
			for line := range strings.Lines(f.expand(line, own)) {
				made.Recipe = append(made.Recipe, strings.TrimLeft(line, "\t @+-"))
			}
		}
		rules = append(rules, made)
	}
	return rules
}

// matchStem reports whether a name fits a pattern with at most one %, and what that stands for.
func matchStem(pattern, name string) (stem string, ok bool) {
	prefix, suffix, wild := strings.Cut(pattern, "%")
	if !wild {
		return "", pattern == name
	}
	if stem, ok = strings.CutPrefix(name, prefix); ok {
		return strings.CutSuffix(stem, suffix)
	}
	return "", false
}

// first returns the path of the first of the names that dir has, or "".
func first(tree Tree, dir string, names []string) string {
	for _, name := range names {
		if found := tree.Glob(path.Join(dir, name)); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// include parses the files that match a pattern, unless it has been followed before.
func (f *File) include(tree Tree, pattern string, parse func(name string, lines []string)) {
	if slices.Contains(f.Paths, pattern) || len(f.Paths) >= maxFiles {
		return
	}
	f.Paths = append(f.Paths, pattern)
	for _, name := range tree.Glob(pattern) {
		parse(name, strings.Split(joinLines.Replace(tree.Read(name)), "\n"))
	}
}

var joinLines = strings.NewReplacer("\uFEFF", "", "\\\r\n", " ", "\\\n", " ", "\r\n", "\n")
