package check

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/check/targets"
)

// stages says what a failure of a check's tests may keep from running, or hide.
type stages int

const (
	several     stages = iota // also what is not understood
	oneProgram                // nothing that can be seen: it is one program, or a script that no failure ends
	runnerAlone               // nothing: it is one start of a runner that muster knows
)

// maxCalls is how far one command is followed through others.
const maxCalls = 8

var (
	// launcher matches a word that comes before the program which a command is about.
	launcher = regexp.MustCompile(`^(env|exec|npx|uv|poetry|run|--frozen|\w+=.*)$`)
	// runnerCall matches the start of a command that does nothing but run tests.
	runnerCall = regexp.MustCompile(
		`^(go test|pytest|python[\d.]* (-\w+ )*-m (pytest|unittest)|` +
			`node --test|jest|vitest|mocha|ctest|cargo test)( |$)`)
	// errExit matches how a script has itself end at the first failure.
	errExit = regexp.MustCompile(`(?m)\bset +-\w*e|errexit|^#!.* -\w*e`)
	// plainCall matches a command that is no stage of a check.
	plainCall = regexp.MustCompile(`^(cd|test|mkdir|\[\[?) `)
)

// stagesOf follows a command that starts in dir, through make, package.json and shell scripts.
func stagesOf(command, dir string, tree targets.Tree) stages {
	for range maxCalls {
		words := onlyCall(command, &dir)
		if len(words) == 0 {
			return several
		}
		program, args := path.Base(words[0]), words[1:]
		switch {
		case runnerCall.MatchString(program + " " + strings.Join(args, " ")):
			return runnerAlone
		case program == "make":
			command = onlyRecipe(tree, dir, args)
		case program == "npm" || program == "pnpm" || program == "yarn":
			command = onlyScript(tree, dir, args)
		case program == "just":
			return several
		default:
			return scriptStages(tree, dir, words)
		}
	}
	return several
}

// onlyCall returns the words of a command that is one call, perhaps after a cd.
func onlyCall(command string, dir *string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	wordsOf := func(s *syntax.Stmt) (words []string) {
		if call, ok := s.Cmd.(*syntax.CallExpr); ok && !s.Negated && !s.Background {
			for _, word := range call.Args {
				words = append(words, command[word.Pos().Offset():word.End().Offset()])
			}
		}
		return words
	}
	only := file.Stmts[0]
	if both, ok := only.Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt {
		if first := wordsOf(both.X); len(first) == 2 && first[0] == "cd" {
			only, *dir = both.Y, path.Join(*dir, first[1])
		}
	}
	words := wordsOf(only)
	for len(words) > 0 && launcher.MatchString(words[0]) {
		words = words[1:]
	}
	return words
}

// onlyRecipe returns the recipe of the one target that make is asked for, if it needs no other.
func onlyRecipe(tree targets.Tree, dir string, args []string) string {
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-s" })
	if len(args) != 1 {
		return ""
	}
	rules := targets.Make(tree, dir, "").Rules(args[0])
	if len(rules) != 1 || len(rules[0].Needs) > 0 {
		return ""
	}
	return strings.Join(rules[0].Recipe, "\n")
}

// onlyScript returns the script of package.json that is asked for, if no other runs before or after it.
func onlyScript(tree targets.Tree, dir string, args []string) string {
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "run" || arg == "-s" || arg == "--silent" })
	var manifest struct{ Scripts map[string]string }
	err := json.Unmarshal([]byte(tree.Read(path.Join(dir, "package.json"))), &manifest)
	if err != nil || len(args) != 1 || manifest.Scripts["pre"+args[0]]+manifest.Scripts["post"+args[0]] != "" {
		return ""
	}
	return manifest.Scripts[args[0]]
}

// scriptStages looks into a program that is a shell script of the project's.
func scriptStages(tree targets.Tree, dir string, words []string) stages {
	shell := path.Base(words[0]) == "sh" || path.Base(words[0]) == "bash"
	if shell {
		words = words[1:]
	}
	if len(words) == 0 || strings.HasPrefix(words[0], "-") {
		return several
	}
	script := tree.Read(path.Join(dir, words[0]))
	if !shell && !roles.IsShell(words[0], script) {
		return oneProgram
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || errExit.MatchString(script) || skips(file, script) {
		return several
	}
	return oneProgram
}

// skips reports whether a script may leave a command out after another has failed: by && or an early exit.
func skips(file *syntax.File, script string) (found bool) {
	for i, statement := range file.Stmts {
		syntax.Walk(statement, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.BinaryCmd:
				found = found || n.Op == syntax.AndStmt && !plainCall.MatchString(script[n.X.Pos().Offset():])
			case *syntax.CallExpr:
				_, chooses := statement.Cmd.(*syntax.IfClause)
				last := i == len(file.Stmts)-1 && (n == statement.Cmd || chooses)
				found = found || !last && len(n.Args) > 0 && n.Args[0].Lit() == "exit"
			}
			return !found
		})
	}
	return found
}
