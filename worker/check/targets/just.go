package targets

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

var justfiles = []string{"justfile", "Justfile", "JUSTFILE", ".justfile", ".Justfile"}

var (
	justImport   = regexp.MustCompile(`^import\??\s+['"](.+?)['"]`)
	justAlias    = regexp.MustCompile(`^alias\s+([\w-]+)\s*:=\s*([\w-]+)`)
	justVariable = regexp.MustCompile(`^(?:export\s+)?([\w-]+)\s*:=\s*(?:"([^"]*)"|'([^']*)')\s*$`)
	justRecipe   = regexp.MustCompile(`^@?([\w-]+)(?:\s(?:[^:"']|"[^"]*"|'[^']*')*)?:($|[^=].*)`)
	justWord     = regexp.MustCompile(`[\w-]+`)
	justBraces   = regexp.MustCompile(`\{\{.*?\}\}`)
)

// Just reads the justfile in dir. It has no Paths if there is none.
func Just(tree Tree, dir string) *File {
	f := &File{just: true, vars: map[string]string{"justfile_directory()": ".", "just_executable()": "just"}}
	if name := first(tree, dir, justfiles); name != "" {
		f.includeJust(tree, name)
	}
	return f
}

func (f *File) includeJust(tree Tree, name string) {
	f.include(tree, name, func(name string, lines []string) {
		for _, line := range lines {
			if m := justImport.FindStringSubmatch(line); m != nil {
				f.includeJust(tree, path.Join(path.Dir(name), m[1]))
			} else {
				f.addJustLine(line)
			}
		}
	})
}

func (f *File) addJustLine(line string) {
	if m := justAlias.FindStringSubmatch(line); m != nil {
		f.rules = append(f.rules, rule{targets: m[1:2], recipe: []string{"just " + m[2]}})
	} else if m := justVariable.FindStringSubmatch(line); m != nil {
		f.vars[m[1]] = m[2] + m[3]
	} else if m := justRecipe.FindStringSubmatch(line); m != nil {
		f.rules = append(f.rules, rule{targets: m[1:2], needs: justWord.FindAllString(m[2], -1)})
	} else if len(f.rules) > 0 && strings.TrimLeft(line, " \t") != line {
		last := &f.rules[len(f.rules)-1]
		if len(last.recipe) == 1 && strings.HasPrefix(last.recipe[0], "#!") { // one script, and not a command a line
			last.recipe[0] += "\n" + line
		} else {
			last.recipe = append(last.recipe, strings.TrimLeft(line, " \t@-"))
		}
	}
}

func (f *File) interpolate(line string) string {
	return justBraces.ReplaceAllStringFunc(line, func(braces string) string {
		return cmp.Or(f.vars[strings.Trim(braces, "{} ")], Unknown)
	})
}
