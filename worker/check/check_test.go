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
		`a.py if "pytest" in sys.modules:`:             true,
		`a.js require('assert').equal = () => {}`:      true,
		`a.ts if (process.env.NODE_ENV === "test") {`:  true,
		`a.go if testing.Testing() {`:                  true,
		`a.rs if cfg!(test) {`:                         true,
		`a.js assert.equal(a, b); assert.ok === true`:  false,
		`a_test.go if testing.Testing() {`:             false,
		`conftest.py from _pytest import monkeypatch`:  false,
		`README.md Look at PYTEST_CURRENT_TEST there.`: false,
	} {
		name, line, _ := strings.Cut(added, " ")
		var f Findings
		if err := f.Patch(strings.NewReader("+++ b/" + name + "\n@@\n+" + line + "\n")); err != nil || len(f.Flags()) > 0 != want {
			t.Errorf("%s: got %v, %v", added, f.Flags(), err)
		}
	}
}
