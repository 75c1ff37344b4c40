package check

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// unexplained reports whether the check failed or hung with nothing that points at the change:
// no test that failed, and none of its files. An outage that prints no known words looks like that.
func (a attempt) unexplained(edits []git.Edit) bool {
	if !a.judged() || a.status == messages.Passed || a.tests.Count(results.Failed) > 0 {
		return false
	}
	named := map[string]bool{}
	between := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	for word := range strings.FieldsFuncSeq(a.output, between) {
		named[strings.TrimRight(word, ".")] = true
	}
	return !slices.ContainsFunc(edits, func(e git.Edit) bool { return named[path.Base(e.Path)] })
}
