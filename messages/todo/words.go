package todo

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/muster/muster/messages"
)

// marks matches a code span, a #tag (group 1) or a gh:N (group 2). #12 is no tag.
var marks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`[^`\n]*`" + `|(?:^|[\s\pZ(\[,;*_~])(?:#(\pL(?:[\pL\pM\pN_/-]*[\pL\pM\pN])?)|(?i:gh):#?(\d{1,9})\b)`)
})

// mark takes the tags and the issue from one of the item's own paragraphs.
func (i *Item) mark(paragraph string) {
	for _, match := range marks().FindAllStringSubmatch(paragraph, -1) {
		if match[1] != "" {
			i.Tags = append(i.Tags, strings.ToLower(match[1]))
		} else if i.Issue == 0 {
			i.Issue, _ = strconv.Atoi(match[2]) // a code span gives 0
		}
	}
}

// entitle sets the title, and starts the notes with what does not fit. A mark
// inside a sentence is one of its words, and stays.
func (i *Item) entitle(line string) {
	words := strings.Fields(line)
	plain := func(word string) bool { return marks().FindString(word) != word || word[0] == '`' }
	if first := slices.IndexFunc(words, plain); first >= 0 {
		for words = words[first:]; !plain(words[len(words)-1]); {
			words = words[:len(words)-1]
		}
	}
	title := strings.Join(words, " ")
	i.Title = strings.TrimSpace(strings.ToValidUTF8(title[:min(len(title), messages.MaxReason)], ""))
	i.Notes = strings.TrimSpace(title[len(i.Title):])
}

// remark matches what sets off a part of a heading. A hyphen inside a word does not.
var remark = regexp.MustCompile(`[()\[\]:,–—]|\s-+\s`)

// priorityOf returns the priority that a heading names, if any: as its first part, or next to the word
// "priority". "P0: Critical (before the release)" names one, and "High availability" and "Risk: low" do not.
func priorityOf(heading string) Priority {
	var before []string
	for _, part := range remark.Split(strings.ToLower(heading), -1) {
		words := strings.FieldsFunc(part, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
		words = slices.DeleteFunc(words, func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
		for i, word := range words {
			last := i == len(words)-1
			named := last && (len(before) == 0 || before[len(before)-1] == "priority") || !last && words[i+1] == "priority"
			if named && slices.Contains(ranks, Priority(word)) {
				return Priority(word)
			}
			before = append(before, word)
		}
	}
	return ""
}

// dedent removes the indentation that all lines share, and the space at their ends.
func dedent(text string) string {
	lines, indent := strings.Split(text, "\n"), math.MaxInt
	for i, line := range lines {
		if lines[i] = strings.TrimRight(line, " \t\r"); lines[i] != "" {
			indent = min(indent, len(line)-len(strings.TrimLeft(line, " \t")))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(indent, len(line)):]
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}
