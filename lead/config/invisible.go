package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// findInvisible returns the first character of text that looks like a space or
// like nothing, and its offset, or -1. Text that is copied from a page or a
// chat often has one.
func findInvisible(text string) (found rune, offset int) {
	var before rune
	for i, r := range text {
		// These belong to emoji and to some scripts, but never follow ASCII there.
		joins := unicode.In(r, unicode.Join_Control, unicode.Variation_Selector)
		switch {
		case r < utf8.RuneSelf, joins && before >= utf8.RuneSelf:
		case joins, unicode.In(r, unicode.Z, unicode.Cc, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point):
			return r, i
		}
		before = r
	}
	return 0, -1
}

func nameInvisible(r rune) string {
	switch {
	case r == '\u00a0':
		return "a no-break space (U+00A0)"
	case unicode.IsSpace(r):
		return fmt.Sprintf("an unusual space (%U)", r)
	}
	return fmt.Sprintf("an invisible character (%U)", r)
}

// invisibleNote returns what to add to any complaint about the text.
func invisibleNote(text string) string {
	if r, i := findInvisible(text); i >= 0 {
		return "; it has " + nameInvisible(r) + ", so type it again"
	}
	return ""
}

// checkVisible refuses a value that would silently match or name nothing.
func (v value) checkVisible() {
	if r, i := findInvisible(v.text); i >= 0 {
		v.report(fmt.Sprintf("%.60q has %s: type it again", v.text, nameInvisible(r)))
	}
}

// checkTyped is checkVisible for a part of a value that could mean such a
// character, as a path could. One that is written as an escape is meant.
func (v value) checkTyped(part string) {
	if r, i := findInvisible(part); i >= 0 && strings.ContainsRune(v.written, r) {
		// The value is not repeated, since a URL or a command may hold a token.
		v.report(fmt.Sprintf("has %s: type it again or, if you mean it, escape it: %+q", nameInvisible(r), string(r)))
	}
}

// shellProse matches the quoted text and the comments of a shell command.
var shellProse = regexp.MustCompile(`'[^']*'|"(\\.|[^"\\])*"|(?m)(^|[ \t])#.*`)

// script reads a shell command, whose words must be what they look like.
func (v value) script() string {
	v.checkTyped(shellProse.ReplaceAllString(v.filled(), " "))
	return v.text
}
