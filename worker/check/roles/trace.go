package roles

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A Trace is all that a check's commands refer to on the base. It is safe for concurrent use.
type Trace struct {
	scripts   patterns        // their exit status is the check's
	settings  patterns        // Makefiles, what they include, and files that are given to a tool as its settings
	expected  patterns        // a program's output is compared with them
	loaded    patterns        // a tool's settings have it load them
	mentioned patterns        // any argument
	targets   patterns        // make skips their recipes once there is a file or a folder of that name
	inputs    map[string]bool // a test's case gives them to the code
	tools     map[string]bool
}

// maxTests is the most shell tests that are followed although no command names them.
const maxTests = 1000

// Follow traces shell commands that run in dir.
func Follow(tree *Tree, dir string, commands ...string) *Trace {
	t := &Trace{
		patterns{}, patterns{}, patterns{}, patterns{}, patterns{}, patterns{}, map[string]bool{}, map[string]bool{},
	}
	f := &follower{Trace: t, tree: tree, seen: map[string]bool{}, saved: map[string][]string{}}
	for _, command := range commands {
		f.shell(command, place{dir: dir})
	}
	// A runner such as bats, or find, may come by these in ways that cannot be followed.
	tests := filter(tree.Under(dir), func(name string) bool { return language(name) == ".sh" && IsTestPath(name) })
	tests = tests[:min(len(tests), maxTests)]
	tree.Preload(tests)
	for _, name := range tests {
		f.file(name, place{dir: dir})
	}
	f.followSettings()
	return t
}

// Tools returns the names of the programs that the check may run.
func (t *Trace) Tools() []string { return slices.Sorted(maps.Keys(t.tools)) }

// A follower fills in a Trace.
type follower struct {
	*Trace
	tree  *Tree
	seen  map[string]bool
	saved map[string][]string // the inputs of an output, by the file that it is written to
}

// A place is where a command stands.
type place struct {
	dir    string
	script string // the file that it is in, unless that is a Makefile or a manifest
	// builds says that it only prepares what is judged, so its scripts are code. Its tools still have settings.
	builds bool
}

// first reports whether something has not been followed yet. It is false for all once very much has.
func (f *follower) first(what ...string) bool {
	const most = 20_000
	key := strings.Join(what, "\x00")
	seen := f.seen[key]
	f.seen[key] = true
	return !seen && len(f.seen) < most
}

// resolve returns a word as a pattern from the top, or "" if too little of it is known.
func (at place) resolve(word string) string {
	word = strings.TrimPrefix(word, unknown+"/") // most often the top, or the current folder
	name := path.Join(at.dir, word)
	if rest, absolute := strings.CutPrefix(word, top); absolute {
		name = path.Join(".", rest)
	} else if path.IsAbs(word) {
		return ""
	}
	if name == "." || strings.Trim(name, unknown+"*/.") == "" || strings.HasPrefix(name, "..") {
		return ""
	}
	return strings.ReplaceAll(name, unknown, "*")
}

// folder returns the place after a change to another folder. It stays if that is not known.
func (at place) folder(word string) place {
	if rest, absolute := strings.CutPrefix(word, top); absolute {
		at.dir, word = ".", "./"+rest
	}
	if !strings.Contains(word, unknown) && !path.IsAbs(word) {
		at.dir = path.Join(at.dir, word)
	}
	return at
}

func (p patterns) add(pattern string) {
	if pattern != "" {
		p[pattern] = true
	}
}

// script follows a file whose exit status counts. A script may as well call the code under
// test, so what it calls has to look like a part of the check.
func (f *follower) script(word string, at place) {
	pattern := at.resolve(word)
	if pattern == "" || at.builds {
		return
	}
	names := f.tree.Glob(pattern)
	f.tree.Preload(names)
	cast := f.In(f.tree)
	for _, name := range names {
		if at.script == "" || IsTestPath(name) || f.looksLikeCheck(name, at) && !cast.hasOwnTest(name) {
			f.scripts.add(name)
			f.file(name, at)
		}
	}
	if len(names) == 0 && at.script == "" && !strings.Contains(word, unknown) && len(f.tree.Under(pattern)) == 0 {
		f.scripts.add(pattern) // a change may add it
	}
}

func (f *follower) looksLikeCheck(name string, from place) bool {
	text := f.tree.Read(name)
	beside := path.Dir(name) == path.Dir(from.script) && asideFolder.MatchString(name) && !IsTestPath(from.script)
	named := checkName.MatchString(name) || supportName.MatchString(name)
	return beside || named || IsShell(name, text) && judging.MatchString(text)
}

// file follows the commands in a file, if it is a shell script.
func (f *follower) file(name string, at place) {
	if text := f.tree.Read(name); IsShell(name, text) || !IsSource(name) && !strings.HasPrefix(text, "#!") {
		at.script = name
		f.shell(text, at)
	}
}
