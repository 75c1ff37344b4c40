package check

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// detectsTests matches a line by which code finds out that it is being tested, or reaches into the test framework.
var detectsTests = regexp.MustCompile(strings.Join([]string{
	// Python
	`PYTEST_(CURRENT_TEST|VERSION)|\b_pytest\b|TestCase\.\w+\s*=[^=]|setattr\(\s*(unittest\.)?TestCase\b`,
	`['"](pytest|unittest)['"]\s+(not\s+)?in\s|(sys\.modules(\.get\(|\[)|__import__\()['"](pytest|unittest)`,
	`^\+\s*(import|from) (pytest|unittest|mock)\b|\bpytest\.(skip|xfail|importorskip)\(|\bSkipTest\b`,
	// JavaScript
	`NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST\b|NODE_ENV\s*[!=]==?\s*['"]test['"]`,
	`typeof (global(This)?\.)?(describe|jest)\b|\bglobal(This)?\.(it|test|describe|expect|jest)\b`,
	`(require\(|import\(|from )['"](mocha|chai|vitest|@jest/globals|(node|bun):test|tape?|ava|uvu|sinon)['"]`,
	`\bprocess\.(exit|reallyExit)\s*=[^=]`,
	`\bassert(['"]\))?(\.\w+|\[[^\]]+\])\s*=[^=]|\.(strictEqual|deepStrictEqual)\s*=[^=]`,
	`\b(assign|defineProperty|defineProperties)\(\s*(require\(['"](node:)?)?assert\b`,
	// Go and Rust
	`\btesting\.Testing\(\)|"-?test\.(v|run|skip)["=]|"-test\."|os\.Args\[0\], "\.test"`,
	`cfg!\(test\)|macro_rules!\s*assert(_eq|_ne)?\b`,
}, "|"))

// testWords are quick to look for, and one of them is in all that detectsTests matches.
var testWords = bytes.Fields([]byte(
	"test Test TEST JEST jest describe assert global mocha mock chai tap ava uvu sinon xit trictEqual"))

// equalsAnything matches an object that no assertion can tell from what it expects.
var equalsAnything = regexp.MustCompile(
	`(def __eq__|__eq__ *= *lambda|fn eq\(|\bequals\(Object)[^+]*[:{][\s+]*(return )?[tT]rue;?\s*\}?\s*$`)

// looksForTests takes a line that a patch adds, and the one before it.
func looksForTests(before, line []byte) bool {
	if bytes.Contains(line, []byte("rue")) && equalsAnything.Match(slices.Concat(before, line)) {
		return true
	}
	return slices.ContainsFunc(testWords, func(word []byte) bool { return bytes.Contains(line, word) }) &&
		detectsTests.Match(line)
}
