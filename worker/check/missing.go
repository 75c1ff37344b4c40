package check

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// notFound matches how dash, bash and BusyBox say that they lack a program.
var notFound = regexp.MustCompile(`(?m)^/bin/sh: (?:(?:line )?\d+: )?(\S+): (?:command )?not found$`)

// Missing returns a program that the command calls and the shell did not find,
// going by its output. A pipe or a semicolon hides that from the exit status. A
// command with || has provided for it.
func Missing(command, output string) string {
	for _, m := range notFound.FindAllStringSubmatch(output, -1) {
		if strings.Contains(command, m[1]) && !strings.Contains(command, "||") {
			return m[1]
		}
	}
	return ""
}

// lacksRunner matches how make and Python say that the program which runs the tests is missing.
var lacksRunner = regexp.MustCompile(`(?m)^make(\[\d+\])?: \*\*\* .* Error 127$|^\S*python[\d.]*: No module named \w+$`)

// notOpened matches how a shell, Python, Node, make and npm say that they lack the script or target that they were given.
var notOpened = regexp.MustCompile(`(?m)^(?:\S*sh: (?:0: )?(?:[Cc]annot|[Cc]an't) open '?([^\s':]+)|\S*sh: (\S+): No such file|` +
	`\S*python[\d.]*: can't open file '([^']+)'|Error: Cannot find module '(/[^']+)'|` +
	`make: \*\*\* No rule to make target ['` + "`" + `]([^']+)'\.  Stop|npm (?:error|ERR!) [Mm]issing script: "?([^"\s]+))`)

// lacksScript reports whether a script or a target that the command itself names is missing, going by its output.
func lacksScript(command, output string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"", r) })
	for _, m := range notOpened.FindAllStringSubmatch(output, -1) {
		name := path.Base(cmp.Or(m[1:]...))
		if slices.ContainsFunc(words, func(word string) bool { return path.Base(word) == name }) {
			return true
		}
	}
	return false
}
