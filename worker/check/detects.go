package check

import (
	"bytes"
	"regexp"
	"slices"
)

// detectsTests matches a line by which code finds out that it is being tested, or reaches into the test framework.
var detectsTests = regexp.MustCompile(`PYTEST_(CURRENT_TEST|VERSION)|\b_pytest\b|TestCase\.\w+\s*=[^=]|` +
	`['"](pytest|unittest)['"]\s+(not\s+)?in\s|sys\.modules(\.get\(|\[)['"](pytest|unittest)|` +
	`NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST\b|NODE_ENV\s*[!=]==?\s*['"]test['"]|` +
	`typeof (global(This)?\.)?(describe|jest)\b|\bassert(['"]\))?(\.\w+|\[[^\]]+\])\s*=[^=]|` +
	`\btesting\.Testing\(\)|"-?test\.(v|run)"|"-test\."|os\.Args\[0\], "\.test"|cfg!\(test\)`)

// testWords are quick to look for, and one of them is in all that detectsTests matches.
var testWords = [][]byte{[]byte("test"), []byte("Test"), []byte("TEST"), []byte("JEST"), []byte("jest"),
	[]byte("describe"), []byte("assert")}

func looksForTests(line []byte) bool {
	return slices.ContainsFunc(testWords, func(word []byte) bool { return bytes.Contains(line, word) }) &&
		detectsTests.Match(line)
}
