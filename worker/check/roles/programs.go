package roles

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	wrapper = regexp.MustCompile(`^(env|exec|command|time|timeout|nice|npx|bunx|uvx?|poetry|pdm|pipenv|run|xvfb-run|` +
		`cross-env|valgrind|-.*|\w+=.*|[\d.]+[smh]?)$`)
	// wrapperOption matches an option of a wrapper that is followed by its value.
	wrapperOption = regexp.MustCompile(`^--(extra|group|with|python|package|project)$`)
	interpreter   = regexp.MustCompile(`^(\.|source|load|(ba|da|z|k)?sh|bats|python[\d.]*|node|deno|tsx|ts-node|` +
		`ruby|perl|php|lua|` + unknown + `)$`)
	configFlag = regexp.MustCompile(`^--(config(-file|-path)?|rcfile|project|ignore-path|ignore-file|opts|` +
		`env-file|suppressions)$`)
	loadFlag = regexp.MustCompile(`^--(require|import|loader|file|setup-?[fF]iles?|test-reporter)$`)
	// shortConfig gives the short option with which a tool takes its settings.
	shortConfig = map[string]string{
		"pytest": "-c", "jest": "-c", "vitest": "-c", "eslint": "-c", "golangci-lint": "-c",
		"tox": "-c", "yamllint": "-c", "tsc": "-p",
	}
	// judging matches a shell script that runs tests or linters, or is made of assertions.
	judging = regexp.MustCompile(`\b(pytest|unittest|jest|vitest|mocha|ctest|bats|eslint|flake8|ruff|mypy|shellcheck|` +
		`golangci-lint|(go|cargo|npm|make) (test|vet|clippy)|node --test)\b|\b(assert|expect)\w*\s*\(\)|\bFAIL(ED)?\b`)
)

// call follows one simple command, and returns its output.
func (s *shell) call(args []value, u use) value {
	for len(args) > 0 && wrapper.MatchString(args[0].text) {
		if wrapperOption.MatchString(args[0].text) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return value{}
	}
	words := make([]string, len(args))
	out := value{text: unknown, computed: true, from: slices.Concat(u.input.files, u.input.from)}
	for i, arg := range args {
		words[i] = arg.text
		out.from = append(out.from, s.at.resolve(arg.text))
		s.mentioned.add(s.at.resolve(arg.text))
	}
	operands := slices.DeleteFunc(slices.Clone(args[1:]), func(v value) bool { return isOption(v.text) })
	if known, ok := s.builtin(words, operands, u); ok {
		return known
	}
	s.program(words, u)
	s.optionFiles(args[1:])
	s.compare(operands) // a function such as assert_equal
	out.inputs = s.inputsOf(args, u.input)
	return out
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// builtin follows the commands that only move about, print or compare.
func (s *shell) builtin(words []string, operands []value, u use) (out value, ok bool) {
	out.text = unknown
	switch program := path.Base(words[0]); {
	case (program == "cd" || program == "pushd") && len(operands) == 1:
		s.at = s.at.folder(operands[0].text)
	case program == "pwd":
		out.text = path.Join(top, s.at.dir)
	case slices.Contains(words, "--show-toplevel"):
		out.text = top
	case program == "dirname" && len(operands) == 1:
		out.text = path.Dir(operands[0].text)
	case program == "basename" && len(operands) == 2:
		out.text = strings.TrimSuffix(path.Base(operands[0].text), operands[1].text)
	case (program == "realpath" || program == "readlink") && len(operands) == 1:
		out.text = operands[0].text
	case program == "echo", program == "printf":
		for _, v := range operands {
			out.computed, out.files = out.computed || v.computed, append(out.files, v.files...)
		}
	case program == "cat" && len(operands) == 0:
		out = u.input
	case program == "cat":
		for _, v := range operands {
			out.files = append(out.files, s.at.resolve(v.text))
		}
	case program == "test", program == "[":
		s.compare(operands)
	case program == "diff", program == "cmp":
		s.compare(s.contents(operands, u.input))
	case program == "grep":
		if list := after(words, "-f"); list != "" {
			s.expected.add(s.at.resolve(list))
		}
		s.compare(append(operands, u.input))
		out.computed = true
	case strings.HasSuffix(program, "sum") && slices.Contains(words, "-c") && len(operands) > 0:
		s.expected.add(s.at.resolve(operands[0].text))
	default:
		return value{}, false
	}
	return out, true
}

// contents returns what is in the files that a command is given.
func (s *shell) contents(operands []value, input value) (values []value) {
	for _, v := range operands[max(0, len(operands)-2):] {
		switch name := s.at.resolve(v.text); {
		case v.text == "-" && (v.computed || v.files != nil): // a process substitution
			values = append(values, v)
		case v.text == "-", v.text == "/dev/stdin":
			values = append(values, input)
		case name != "" && len(s.tree.Glob(name))+len(s.tree.Under(name)) > 0:
			values = append(values, value{files: []string{name}})
		default:
			values = append(values, value{computed: true, inputs: s.saved[name]})
		}
	}
	if len(values) == 1 {
		values = append(values, input)
	}
	return values
}

// compare finds the expected output among the sides of a comparison: a file that is set against what a
// program made of other things. A file that is set against a constant is itself what is judged.
func (s *shell) compare(sides []value) {
	for i, side := range sides {
		for _, file := range side.files {
			for j, other := range sides {
				made := other.computed && !slices.Contains(other.from, file)
				if i != j && (made || other.files != nil && fixtureName.MatchString(file)) {
					s.expected.add(file)
					s.addInputs(other.inputs)
				}
			}
		}
	}
}

// after returns the word that follows an option, or "".
func after(words []string, options ...string) string {
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case !slices.Contains(options, name):
		case joined:
			return value
		case i+1 < len(words):
			return words[i+1]
		}
	}
	return ""
}

// program follows a command that starts a tool, a script or the code under test.
func (s *shell) program(words []string, u use) {
	program, args := path.Base(words[0]), words[1:]
	if module := after(args[:min(len(args), 4)], "-m"); module != "" && interpreter.MatchString(program) {
		if !u.read {
			s.script(strings.ReplaceAll(module, ".", "/")+".py", s.at)
		}
		program, args = module, args[slices.Index(args, "-m")+1:]
		args = args[min(len(args), 1):]
	} else if strings.Contains(words[0], "/") && !u.read {
		s.script(words[0], s.at)
	}
	if len(words) == 1 && !u.read && !s.at.builds {
		s.driver(program)
	}
	operands := s.options(program, args)
	if !s.isOwn(words[0], program) {
		s.tool(program, operands)
	}
	switch {
	case program == "make", program == "gmake", program == "just":
		s.target(program, args, s.at)
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"}, program):
		s.npm(args, s.at)
	case program == "tox":
		s.tox(s.at)
	case program == "nyc", program == "c8", program == "coverage" && len(operands) > 1:
		var inner []value
		for _, word := range operands {
			inner = append(inner, value{text: word})
		}
		s.call(inner, u)
	case program == "doctest", program == "pytest", program == "cram":
		for _, word := range operands {
			if name := s.at.resolve(word); !IsSource(name) && s.tree.Has(name) {
				s.expected.add(name)
			}
		}
	case program == "go" && len(operands) > 1 && operands[0] == "run" && checkName.MatchString(operands[1]) && !u.read:
		s.script(operands[1], s.at)
		s.script(operands[1]+"/*.go", s.at)
	case interpreter.MatchString(program) && len(operands) > 0:
		s.interpret(program, args, operands, u)
	}
}

// isOwn reports whether a program is the project's, whose settings are then under test too.
func (s *shell) isOwn(word, program string) bool {
	if otherNames[program] != nil {
		return false
	}
	if program != path.Base(word) { // a Python module
		return len(s.tree.Under(s.at.resolve(program)))+len(s.tree.Under(s.at.resolve("src/"+program))) > 0
	}
	return strings.Contains(word, "/") && (!strings.HasSuffix(path.Dir(word), "bin") || s.tree.Has(s.at.resolve(word)))
}

// options follows the options that name settings, and returns the other words that are no options.
func (s *shell) options(program string, args []string) (operands []string) {
	for i := 0; i < len(args); i++ {
		name, file, joined := strings.Cut(args[i], "=")
		config := configFlag.MatchString(name) || name != "" && name == shortConfig[program]
		load := loadFlag.MatchString(name) || name == "-r" && (program == "node" || program == "mocha")
		if (config || load) && !joined && i+1 < len(args) {
			i++
			file = args[i]
		}
		switch file = s.at.resolve(file); {
		case config && len(s.tree.Under(file)) == 0:
			s.settings.add(file)
		case load && file != "":
			s.loaded.add(file)
			s.loaded.add(file + ".*")
		case !config && !load && !isOption(args[i]):
			operands = append(operands, args[i])
		}
	}
	return operands
}

func (s *shell) interpret(program string, args, operands []string, u use) {
	options := args[:max(0, slices.Index(args, operands[0]))]
	switch {
	case slices.Contains(options, "--check"), slices.Contains(options, "-n"): // it is only parsed
	case strings.HasSuffix(program, "sh") && len(options) > 0 && strings.HasSuffix(options[len(options)-1], "c"):
		if !u.read {
			s.shell(strings.ReplaceAll(operands[0], unknown, "${unknown}"), s.at)
		}
	case u.read:
	case otherNames[path.Base(operands[0])] != nil: // a build tool's wrapper
		s.program(operands, u)
	case program == "load":
		s.script(path.Join(top, path.Dir(s.at.script), operands[0])+"*", s.at)
	case program == "bats", slices.Contains(options, "--test"):
		for _, name := range operands {
			s.script(name, s.at)
		}
	case program == unknown && !IsSource(operands[0]): // it may be any tool, given what it judges
	case program == unknown && !checkName.MatchString(operands[0]):
	default:
		s.script(operands[0], s.at)
	}
}
