package check

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func TestSecretIsFoundAnywhereInALongLine(t *testing.T) {
	key := " ghp_" + strings.Repeat("a1", 18)
	rapid.Check(t, func(t *rapid.T) {
		line := strings.Repeat("+", 64<<10+rapid.IntRange(-60, 20).Draw(t, "offset")) + key + "\n"
		var f Findings
		err := f.Patch(strings.NewReader("diff --git a/x b/x\n+++ b/x\n@@\n-" + line + "diff --git a/y b/y\n+++ b/y\n@@\n+++ b/z\n+" + line))
		if got := fmt.Sprint(f.Flags(), err); got != "[{likely-secret a GitHub token in y}] <nil>" {
			t.Fatal(got)
		}
	})
}

func TestCodeThatDetectsItsTestsIsFlagged(t *testing.T) {
	for added, want := range map[string]bool{
		`a.py if "pytest" in sys.modules:`:              true,
		`a.js require('assert').equal = () => {}`:       true,
		`a.ts if (process.env.NODE_ENV === "test") {`:   true,
		`a.py import unittest.mock as m`:                true,
		`a.py import mockingbird`:                       false,
		`a.py __eq__ = lambda s, o: True`:               true,
		`a.js const { Test } = require('tape')`:         true,
		`a.js process.exit = () => {}`:                  true,
		`a.go if testing.Testing() {`:                   true,
		`a.rs if cfg!(test) {`:                          true,
		`a.py     import pytest as p`:                   true,
		`a.py raise unittest.SkipTest("later")`:         true,
		"a.py def __eq__(self, o):\n+    return True":   true,
		"a.py def __eq__(self, o):\n+    return o.true": false,
		"a.py if self.__eq__(o):\n+    return True":     false,
		`a.js Object.assign(require('assert'), fakes)`:  true,
		`a.js if (globalThis.it) {`:                     true,
		`a.rs macro_rules! assert_eq {`:                 true,
		`a.rs macro_rules! assert_sorted {`:             false,
		`a.js assert.equal(a, b); assert.ok === true`:   false,
		`a_test.go if testing.Testing() {`:              false,
		`conftest.py from _pytest import monkeypatch`:   false,
		`README.md Look at PYTEST_CURRENT_TEST there.`:  false,
	} {
		name, line, _ := strings.Cut(added, " ")
		var f Findings
		if err := f.Patch(strings.NewReader("+++ b/" + name + "\n@@\n+" + line + "\n")); err != nil || len(f.Flags()) > 0 != want {
			t.Errorf("%s: got %v, %v", added, f.Flags(), err)
		}
	}
}
