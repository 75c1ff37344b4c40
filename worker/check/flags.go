package check

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/roles"
)

// largeFile is the size in bytes from which a file is flagged.
const largeFile = 1 << 20

var (
	ciPath = regexp.MustCompile(`^(\.(github|gitea|forgejo)/(workflows|actions)/|\.(circleci|buildkite|woodpecker|gitlab/ci|ci)/)|` +
		`(^|/)(\.(gitlab-ci|travis|drone|woodpecker|cirrus)\.ya?ml|(azure|bitbucket)-pipelines\.ya?ml|\.?appveyor\.ya?ml|Jenkinsfile|CODEOWNERS)$`)
	licencePath = regexp.MustCompile(`(?i)(^|/)((un)?licen[cs]e|copying|notice)([-_][\w-]+(\.\d)*)?(\.(md|txt|rst|lesser))?$|^licenses/`)
	secretPath  = regexp.MustCompile(`(^|/)(\.env(\.(local|prod|production))?|id_(rsa|dsa|ecdsa|ed25519)|\.netrc|\.git-credentials|[^/]+\.(p12|pfx|jks))$`)
	scratchPath = regexp.MustCompile(`(^|/)(\.(claude|codex|gemini|opencode|idea|venv|pytest_cache|mypy_cache|ruff_cache)|__pycache__|node_modules)/|` +
		`(^|/)(\.aider[^/]*|\.DS_Store|\.coverage|nohup\.out|coverage\.out|(scratch|tmp|temp)(\.\w+)?|[^/]*(\.(orig|rej|bak|tmp|swp|pyc|log)|~))$`)
)

// secrets are the shapes that their issuers give credentials, each with a part
// that is quick to look for.
var secrets = []struct {
	what, hint string
	shape      *regexp.Regexp
}{
	{"a private key", "PRIVATE KEY", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
	{"an AWS access key", "AKIA", regexp.MustCompile(`\bAKIA[0-9A-Z]{16}\b`)},
	{"an AWS access key", "ASIA", regexp.MustCompile(`\bASIA[0-9A-Z]{16}\b`)},
	{"a GitHub token", "gh", regexp.MustCompile(`\bgh[pousr]_[A-Za-z0-9]{36}`)},
	{"a GitHub token", "github_pat_", regexp.MustCompile(`github_pat_\w{40}`)},
	{"a GitLab token", "glpat-", regexp.MustCompile(`glpat-[\w-]{20}`)},
	{"a Slack token", "xox", regexp.MustCompile(`\bxox[abeprs]-\d[\w-]{10}`)},
	{"a model provider's key", "sk-", regexp.MustCompile(`\bsk-((ant|proj|svcacct|or)-[\w-]{20}|[A-Za-z0-9]{32})`)},
	{"a Stripe key", "k_live_", regexp.MustCompile(`\b[sr]k_live_[A-Za-z0-9]{20}`)},
	{"a Google API key", "AIza", regexp.MustCompile(`\bAIza[\w-]{35}`)},
	{"an npm token", "npm_", regexp.MustCompile(`\bnpm_[A-Za-z0-9]{36}`)},
	{"a PyPI token", "pypi-AgE", regexp.MustCompile(`pypi-AgE[\w-]{40}`)},
}

// Findings gathers what a reviewer should see, and makes one flag of each kind.
type Findings struct {
	found map[string][]string // the first few
	count map[string]int
}

// Add records something under a flag's name.
func (f *Findings) Add(name, what string) {
	const shown = 8
	if f.found == nil {
		f.found, f.count = map[string][]string{}, map[string]int{}
	}
	f.count[name]++
	if f.count[name] <= shown {
		f.found[name] = append(f.found[name], messages.Head(strings.Join(strings.Fields(what), " "), messages.MaxReason/(shown+2)))
	}
}

// Flags returns the flags in the order of their names.
func (f *Findings) Flags() (flags []messages.Flag) {
	for _, name := range slices.Sorted(maps.Keys(f.count)) {
		detail := strings.Join(f.found[name], ", ")
		if more := f.count[name] - len(f.found[name]); more > 0 {
			detail += fmt.Sprintf(" and %d more", more)
		}
		flags = append(flags, messages.Flag{Name: name, Detail: detail})
	}
	return flags
}

// A File is what the flags need to know of a changed file.
type File struct {
	Path          string
	Added, Binary bool // Binary: and not deleted
	OldSize, Size int64
}

// File looks at a changed file's name and size.
func (f *Findings) File(file File) {
	for name, applies := range map[string]bool{
		messages.FlagCI:      ciPath.MatchString(file.Path),
		messages.FlagTodo:    strings.EqualFold(file.Path, "TODO.md"),
		messages.FlagLicence: licencePath.MatchString(file.Path),
		messages.FlagBinary:  file.Binary,
		messages.FlagLarge:   file.Size >= largeFile && (file.Binary || file.OldSize < largeFile || file.Size-file.OldSize >= largeFile),
		messages.FlagSecret:  file.Added && secretPath.MatchString(file.Path),
		messages.FlagScratch: file.Added && scratchPath.MatchString(file.Path) && !strings.Contains("/"+file.Path, "/testdata/"),
	} {
		if applies {
			f.Add(name, file.Path)
		}
	}
}

// Patch looks for likely secrets, and for code that detects its tests, in the lines that a patch adds, in constant
// memory. It records where they are, never what they are.
func (f *Findings) Patch(patch io.Reader) error {
	const overlap = 128 // longer than any shape's shortest match
	lines := bufio.NewReaderSize(patch, 64<<10)
	var file string
	var text, before []byte
	var code, inHunk, adds, continued bool
	seen := map[string]bool{}
	for {
		piece, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !continued {
			text, before = before[:0], text
			switch {
			case bytes.HasPrefix(piece, []byte("diff --git ")):
				inHunk = false
				clear(seen)
			case bytes.HasPrefix(piece, []byte("@@")):
				inHunk = true
			case !inHunk && bytes.HasPrefix(piece, []byte("+++ ")):
				file = strings.TrimPrefix(strings.Trim(string(piece[4:]), "\t\""), "b/")
				code = roles.IsCodePath(file)
			}
			adds = inHunk && bytes.HasPrefix(piece, []byte("+"))
			if adds && bytes.HasPrefix(piece, []byte("+<<<<<<< ")) && !seen[messages.FlagConflict] {
				seen[messages.FlagConflict] = true
				f.Add(messages.FlagConflict, file)
			}
		}
		if continued = more; !adds {
			continue
		}
		text = append(append(text[:0], text[max(0, len(text)-overlap):]...), piece...)
		if code && !seen[messages.FlagDetectsTests] && looksForTests(before, text) {
			seen[messages.FlagDetectsTests] = true
			f.Add(messages.FlagDetectsTests, file)
		}
		for _, s := range secrets {
			if bytes.Contains(text, []byte(s.hint)) && !seen[s.what] && s.shape.Match(text) {
				seen[s.what] = true
				f.Add(messages.FlagSecret, s.what+" in "+file)
			}
		}
	}
}
