package check

import (
	"regexp"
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
