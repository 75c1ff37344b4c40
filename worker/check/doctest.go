package check

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	rustDocLine = regexp.MustCompile(`(?m)^[ \t]*//[/!] ?(.*)`)
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	docstring   = regexp.MustCompile(`(?s)[rR]?(""".*?"""|'''.*?''')`)
	// pyExample matches a statement of a doctest with its expected output.
	pyExample = regexp.MustCompile(`>>> .*(\n[ \t]*[^\s>"'].*|\n[ \t]*['"][^'"\n].*)*`)
)

// keepsExamples reports whether a text has another's examples unchanged, with nothing put between them.
func keepsExamples(example *regexp.Regexp, was, is string) bool {
	list := func(text string) string {
		found := example.FindAllString(text, -1)
		for i := range found {
			found[i] = "\x00" + strings.TrimRight(found[i], "\"' \r\n") // the last may end with its docstring
		}
		return strings.Join(found, "") + "\x00"
	}
	return strings.Contains(list(is), list(was))
}

// oldRustDoctests returns items that hold the examples which a file's comments had and no longer have.
func oldRustDoctests(was, is string) string {
	comments := func(source string) string {
		var text strings.Builder
		for _, m := range rustDocLine.FindAllStringSubmatch(source, -1) {
			text.WriteString(m[1] + "\n")
		}
		return text.String()
	}
	var items strings.Builder
	now := comments(is)
	for n, example := range fenced.FindAllString(comments(was), -1) {
		if !strings.Contains(now, example) {
			fmt.Fprintf(&items, "\n/// %s\n#[cfg(doctest)]\npub struct DoctestOfTheBase%d;\n",
				strings.ReplaceAll(example, "\n", "\n/// "), n+1)
		}
	}
	return items.String()
}

// oldPythonDoctests returns a statement that has doctest run the docstrings whose examples were edited.
func oldPythonDoctests(was, is string) string {
	var entries []string
	for _, text := range docstring.FindAllString(was, -1) {
		if !keepsExamples(pyExample, text, is) {
			entries = append(entries, fmt.Sprintf("    \"of_the_base_%d\": %s,\n", len(entries)+1, text))
		}
	}
	if len(entries) == 0 {
		return ""
	}
	return "\n\n__test__ = {\n" + strings.Join(entries, "") + "}\n"
}
