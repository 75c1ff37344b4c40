package policy

import (
	"strings"
	"unicode"
)

const maxSlug = 40

// Branch returns the branch of a task: the prefix, the lowercase words of its
// text, and its id too if there are none or that name is taken.
func Branch(prefix, text, id string, taken func(branch string) bool) string {
	branch := prefix + slug(text, maxSlug)
	for suffix := "-" + id; branch == prefix || taken(branch); suffix += "x" {
		words := slug(text, maxSlug-len(suffix))
		if words == "" {
			words = "task"
		}
		branch = prefix + words + suffix
	}
	return branch
}

func slug(text string, limit int) string {
	var joined string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
		word = strings.ToLower(word)
		switch {
		case joined == "":
			joined = word
			if len(word) > limit {
				return strings.ToValidUTF8(word[:max(limit, 0)], "")
			}
		case len(joined)+1+len(word) > limit:
			return joined
		default:
			joined += "-" + word
		}
	}
	return joined
}
