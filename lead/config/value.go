package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// maxProblems is how many mistakes of one file are reported together.
const maxProblems = 10

// A document is a file that is being read, and what is wrong with it so far.
type document struct {
	path     string
	problems []error
}

func (d *document) err() error { return errors.Join(d.problems...) }

// resolve returns a path that starts at the file's folder, unless it is absolute.
func (d *document) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.path), path)
}

// A value is a node and its place in a document. Its methods note a mistake
// there and carry on, so that one reading finds them all.
type value struct {
	*node
	doc   *document
	where string // such as "projects: api: " or "rule 2: only: "
}

// fail notes a mistake, and any invisible character that may be behind it.
func (v value) fail(format string, args ...any) {
	v.report(fmt.Sprintf(format, args...) + invisibleNote(v.text))
}

func (v value) report(problem string) {
	if len(v.doc.problems) < maxProblems {
		v.doc.problems = append(v.doc.problems, fmt.Errorf("%s: line %d: %s%s", v.doc.path, v.line, v.where, problem))
	}
}

func (v value) check(err error) {
	if err != nil {
		v.fail("%v", err)
	}
}

// is reports whether the value is of one of the kinds, and fails if it is not.
func (v value) is(want string, kinds ...kind) bool {
	if slices.Contains(kinds, v.kind) {
		return true
	}
	v.mustBe(want)
	return false
}

func (v value) mustBe(want string) {
	switch v.kind {
	case text:
		v.fail("must be %s, not the text %.60q", want, v.text)
	case number, boolean:
		v.fail("must be %s, not %.60s", want, v.text)
	default:
		v.fail("must be %s, not %s", want, v.kind)
	}
}

// pairs calls read for each entry of a mapping, with the key as a value of its
// own. Null is an empty mapping.
func (v value) pairs(read func(key, v value)) {
	if !v.is("a mapping of `key: value`", mapping, null) {
		return
	}
	for _, e := range v.entries {
		quoted := strconv.Quote(e.key) // Keeps control characters from a terminal.
		read(value{&node{kind: text, line: e.line, text: e.key}, v.doc, v.where},
			value{e.value, v.doc, v.where + quoted[1:len(quoted)-1] + ": "})
	}
}

// fields says how to read each key that a mapping may have.
type fields map[string]func(value)

func (v value) fields(known fields) {
	v.pairs(func(key, v value) {
		if read, ok := lookup(key, "key", known); ok {
			read(v)
		}
	})
}

// lookup returns what the value names, and fails if it names nothing.
func lookup[V any](v value, what string, known map[string]V) (V, bool) {
	found, ok := known[v.text]
	if !ok && len(v.doc.problems) < maxProblems {
		v.check(policy.Unknown(what, v.text, slices.Sorted(maps.Keys(known))))
	}
	return found, ok
}

// into returns a reader that stores what read makes of a value.
func into[T any](field *T, read func(value) T) func(value) {
	return func(v value) { *field = read(v) }
}

// all reads each item of a list, or the one value that stands for a list of one.
func all[T any](read func(value) T) func(value) []T {
	return func(v value) []T {
		out := []T{}
		for _, item := range v.each() {
			out = append(out, read(value{item, v.doc, v.where}))
		}
		return out
	}
}

// scalar reads text. A number or a boolean is taken as written: `verify: true`.
func (v value) scalar() string {
	v.is("text", text, number, boolean)
	return v.text
}

// word reads a name or a path.
func (v value) word() string {
	v.checkTyped(v.filled())
	return v.text
}

// filled reads text that is not blank.
func (v value) filled() string {
	if strings.TrimSpace(v.scalar()) == "" && v.kind == text {
		v.fail("must not be empty")
	}
	return v.text
}

func (v value) boolean() bool {
	return v.is("true or false, without quotes", boolean) && v.text == "true"
}

// oneOf reads one of a fixed list of words, in any letter case.
func oneOf[T ~string](what string, known []T) func(value) T {
	return func(v value) T {
		word := T(strings.ToLower(v.text))
		if v.is("a "+what, text) && !slices.Contains(known, word) {
			names := make([]string, len(known))
			for i, name := range known {
				names[i] = string(name)
			}
			v.check(policy.Unknown(what, v.text, names))
		}
		return word
	}
}

var tier = oneOf("tier", messages.Tiers)

// duration reads a duration of at least least.
func (v value) duration(least time.Duration, want string) time.Duration {
	d, err := time.ParseDuration(v.text)
	if err != nil || d < least {
		v.mustBe(want)
	}
	return d
}

func (v value) timeout() messages.Duration {
	return messages.Duration(v.duration(time.Millisecond, "a duration above zero with a unit, such as 90s or 30m"))
}

func (v value) dollars() float64 {
	usd, err := strconv.ParseFloat(v.text, 64)
	if err != nil || usd <= 0 || math.IsNaN(usd) || usd > messages.MaxUSD {
		v.mustBe("a number of US dollars above zero, such as 5 or 0.50")
	}
	return usd
}
