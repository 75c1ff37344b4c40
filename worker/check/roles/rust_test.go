package roles

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func TestRustItemsAreParted(t *testing.T) {
	code := []string{
		"#![allow(x)]", "//! About }", "use a::{b, c};", "fn a<'x>(s: &'x str) -> [u8; 2] { if s == \"}\\\"\" { '{' } else { '\\'' } }",
		"/* #[test] { */ struct A;", "const B: &str = r#\"\n}\"\n#[cfg(test)]\"#;", "#[cfg(not(test))]\nfn c() {}", "static D: E = E { f: 1 };",
	}
	tests := []string{
		"#[cfg(test)]\nmod tests {\n    // }\n    #[test]\n    fn t() {}\n}", "#[cfg(test)]\nmod more;",
		"/// It waits.\n#[ignore]\n#[tokio::test]\nasync fn t() {}", "#[cfg(all(test, unix))]\nuse a::{b};",
	}
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(rapid.SampledFrom(slices.Concat(code, tests))).Draw(t, "items")
		want := map[bool]string{}
		for _, item := range items {
			want[slices.Contains(tests, item)] += item + "\n"
		}
		gotCode, gotTests := SplitRust(strings.Join(items, "\n\n"))
		if gotCode != want[false] || gotTests != want[true] {
			t.Fatalf("got %q and %q", gotCode, gotTests)
		}
	})
}
