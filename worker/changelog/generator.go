package changelog

import (
	"regexp"
	"strings"
)

// A Tree is the files of a commit.
type Tree interface {
	Glob(pattern string) []string
	// Read returns "" for a file that is missing or large.
	Read(name string) string
}

// A sign is a file that shows that a tool writes the changelog.
type sign struct {
	tool  string
	files string // patterns, with spaces between
	says  string // a regular expression that the file must match, if any
}

var signs = []sign{
	{"release-please", "release-please-config.json .release-please-manifest.json .github/release-please*", ""},
	{"release-please", ".github/workflows/*", `release-please-action`},
	{"Changesets", ".changeset/config.json", ""},
	// These two are often set up for the notes of a release alone.
	{"git-cliff", ".github/workflows/* Makefile justfile Justfile release.toml Cargo.toml package.json scripts/*",
		`(?s)git[- ]cliff.{0,300}CHANGELOG\.md`},
	{"semantic-release", ".releaserc* release.config.* package.json", `@semantic-release/changelog`},
	{"git-cliff", "cliff.toml .config/cliff.toml", `(?im)^header\s*=\s*["']+\s*#+ *change ?log`},
	{"release-plz", "release-plz.toml .release-plz.toml .github/workflows/release-plz.*", ""},
	{"standard-version", ".versionrc*", ""},
	{"a conventional-changelog tool", "package.json .release-it.*",
		`"(standard-version|commit-and-tag-version|conventional-changelog(-cli)?|auto-changelog|changelogen)"|` +
			`@release-it/conventional-changelog`},
	{"Lerna", "lerna.json", `"conventionalCommits"\s*:\s*true`},
	{"towncrier", "towncrier.toml pyproject.toml", `(?m)^\[tool\.towncrier`},
	{"scriv", "changelog.d/scriv.ini pyproject.toml setup.cfg tox.ini", `(?m)^\[(tool\.)?scriv\]`},
	{"python-semantic-release", "pyproject.toml setup.cfg", `(?m)^\[(tool\.)?semantic_release`},
	{"Commitizen", "pyproject.toml .cz.* cz.*", `update_changelog_on_bump"?\s*[=:]\s*true`},
	{"Changie", ".changie.y*ml", ""},
	{"git-chglog", ".chglog/config.y*ml", ""},
	{"Cocogitto", "cog.toml", ""},
	{"tagpr", ".tagpr", ""},
	{"github-changelog-generator", ".github_changelog_generator", ""},
	{"auto-changelog", ".auto-changelog", ""},
}

// notice matches what tools, and those who use them, write into such a changelog, outside its entries.
var notice = regexp.MustCompile(`(?im)^(([^-*+\s]|\\?\*+[^\s*]).*)?(` +
	`(auto(matically)?[- ]?generated|generated (automatically|by|with|from))\b|` +
	`(do not|don't|never) (manually )?(edit|modify|update)|towncrier release notes|scriv-insert-here|` +
	`See \[(standard-version|commit-and-tag-version|conventional commits)\])`)

// Generator names the tool that writes the tree's changelog, or is empty if people do.
func Generator(tree Tree) string {
	for _, s := range signs {
		for pattern := range strings.FieldsSeq(s.files) {
			for _, name := range tree.Glob(pattern) {
				if s.says == "" || regexp.MustCompile(s.says).MatchString(tree.Read(name)) {
					return s.tool
				}
			}
		}
	}
	if saysGenerated(tree.Read(File)) {
		return "a tool"
	}
	return ""
}

// saysGenerated looks before the first release, and at the last line.
func saysGenerated(file string) bool {
	var preface strings.Builder
	for line := range strings.Lines(file) {
		if strings.HasPrefix(line, "#") && release.MatchString(line) || bullet.MatchString(line) {
			break
		}
		preface.WriteString(line)
	}
	file = strings.TrimSpace(file)
	return notice.MatchString(preface.String() + file[strings.LastIndexByte(file, '\n')+1:])
}
