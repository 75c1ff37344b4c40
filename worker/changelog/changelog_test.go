package changelog

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ file, draft, want string }{
		"under the same heading": {
			"# Changelog\n\n## [Unreleased]\n\n### Fixed\n\n* old\n\n## [1.0.0]\n\n### Added\n\n* first\n",
			"## Unreleased\n### FIXED\n- new\n  wrapped\n- Old\n### Added\n- thing\n",
			"# Changelog\n\n## [Unreleased]\n\n### Fixed\n\n* old\n* new\n  wrapped\n\n### Added\n\n* thing\n\n## [1.0.0]\n\n### Added\n\n* first\n",
		},
		"no such section":  {"# Changelog\n## 1.0\n- first\n", "Plain words.", "# Changelog\n\n## Unreleased\n\n- Plain words.\n\n## 1.0\n- first\n"},
		"empty file":       {"", "- a", "## Unreleased\n\n- a\n"},
		"no last line end": {"## Unreleased\n- a", "- b", "## Unreleased\n- a\n- b\n"},
		"links at the foot": {
			"## Unreleased\n\n[Unreleased]: https://example.com\n", "- a", "## Unreleased\n\n- a\n\n[Unreleased]: https://example.com\n",
		},
		"underlined": {"Unreleased\n----------\n\n1.0\n---\n- a\n", "- a", "Unreleased\n----------\n\n- a\n\n1.0\n---\n- a\n"},
		"a heading in code": {
			"```\n## Unreleased\n```\n\n## v2.1\n", "- a", "```\n## Unreleased\n```\n\n## Unreleased\n\n- a\n\n## v2.1\n",
		},
		"a draft names no release": {"## Unreleased\n", "## 9.9.9\n- a", "## Unreleased\n\n- a\n"},
		"nothing drafted":          {"# Log", "### Added\n\n", "# Log"},
	} {
		windows := strings.NewReplacer("\n", "\r\n").Replace
		if got := string(Merge([]byte(c.file), c.draft)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := string(Merge([]byte(byteOrderMark+windows(c.file)), byteOrderMark+windows(c.draft))); c.file != "" && got != byteOrderMark+windows(c.want) {
			t.Errorf("%s, as Windows saves it: got %q", name, got)
		}
	}
}

func linesOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(lines []string) string { return strings.Join(lines, "\n") + "\n" })
}

func TestMergeOnlyAddsLines(t *testing.T) {
	plain := []string{"", "# Changelog", "## Unreleased", "## 1.0", "# 2.0", "### Added", "### Fixed", "- a", "* b", "  more", "words"}
	odd := append([]string{"```", "---", "===", "<!--", "<div>", "[x]: y", "#", "\t", "Unreleased"}, plain...)
	rapid.Check(t, func(t *rapid.T) {
		file, draft := linesOf(odd...).Draw(t, "file"), linesOf(odd...).Draw(t, "draft")
		left := slices.Collect(strings.Lines(file))
		for line := range strings.Lines(string(Merge([]byte(file), draft))) {
			if len(left) > 0 && line == left[0] {
				left = left[1:]
			}
		}
		if len(left) > 0 {
			t.Fatalf("lost %q", left)
		}
		draft = linesOf(plain...).Draw(t, "plain draft")
		once := Merge([]byte(linesOf(plain...).Draw(t, "plain file")), draft)
		if twice := Merge(once, draft); string(twice) != string(once) {
			t.Fatalf("once %q, twice %q", once, twice)
		}
	})
}

func TestAddedFindsWhatMergeHasAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := linesOf("", "# Changelog", "## Unreleased", "## 1.0", "### Added", "### Fixed", "- a", "* b\n  more").Draw(t, "file")
		file = strings.ReplaceAll(file, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		after := Merge([]byte(file), linesOf("### Added", "### Removed", "- a", "- c", "- d\n  more").Draw(t, "draft"))
		if again := Merge([]byte(file), Added([]byte(file), after)); string(again) != string(after) {
			t.Fatalf("got %q, want %q", again, after)
		}
	})
	const before = "## Unreleased\n\n- a\n- b\n"
	for _, after := range []string{"## Unreleased\n\n- c\n- a\n- b\n", "## Unreleased\n\n- a\n- c\n", ""} {
		if draft := Added([]byte(before), []byte(after)); draft != "" {
			t.Errorf("%q gives the draft %q", after, draft)
		}
	}
}
