package roles

import (
	"path"
	"regexp"
	"slices"
)

var (
	optionList = regexp.MustCompile(`^\s*--?[a-zA-Z]`)
	bareMain   = regexp.MustCompile(`\bint\s+main\s*\(\s*(void\s*)?\)`)
)

// ownArguments returns those of a command that starts a program of the project's, and whether it does.
func (s *shell) ownArguments(args []value) ([]value, bool) {
	program := path.Base(args[0].text)
	if !interpreter.MatchString(program) {
		return args[1:], s.isOwn(args[0].text, program)
	}
	script := slices.IndexFunc(args[1:], func(v value) bool { return !isOption(v.text) }) + 1
	return args[script+1:], script > 0 && s.tree.Has(s.at.resolve(args[script].text))
}

// inputsOf returns the files from which a program of the project's has made a command's output.
func (s *shell) inputsOf(args []value, input value) []string {
	given, own := s.ownArguments(args)
	if !own {
		return input.inputs // it may be a filter, such as sort
	}
	s.ownCalls++
	inputs := slices.Concat(input.files, input.inputs)
	for _, arg := range given {
		inputs = append(append(inputs, arg.files...), s.at.resolve(arg.text))
	}
	return inputs
}

// addInputs notes the files of the tests' cases. A folder that a program is given may hold anything.
func (f *follower) addInputs(patterns []string) {
	for _, pattern := range patterns {
		for _, name := range f.tree.Glob(pattern) {
			f.inputs[name] = true
		}
	}
}

// optionFiles notes the files of options that a tool is given, as in `cc @flags` and `cc $(cat flags)`.
func (s *shell) optionFiles(args []value) {
	for _, arg := range args {
		names := arg.files
		if len(arg.text) > 1 && arg.text[0] == '@' {
			names = []string{s.at.resolve(arg.text[1:])}
		}
		for _, name := range names {
			if optionList.MatchString(s.tree.Read(name)) {
				s.settings.add(name)
			}
		}
	}
}

// driver notes the source of a compiled program whose exit status counts, if it takes no arguments and has
// other code to test.
func (f *follower) driver(program string) {
	if !f.first("driver", program) {
		return
	}
	sources := filter(f.tree.names, func(name string) bool { return cEnding.MatchString(path.Ext(name)) })
	for _, name := range sources {
		if len(sources) > 1 && Stem(name) == program && bareMain.MatchString(f.tree.Read(name)) {
			f.scripts.add(name)
		}
	}
}
