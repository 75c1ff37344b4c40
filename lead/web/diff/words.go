package diff

import (
	"strings"
	"unicode"
)

// maxMarked is the longest line whose changed words are marked.
const maxMarked = 1 << 10

// markWords pairs each removed line with the next added line of its stretch that is much like it.
func markWords(rows []Row) {
	const ahead = 4 // added lines that are tried for each
	var removed, added []*Row
	for i := 0; i <= len(rows); i++ {
		switch {
		case i < len(rows) && rows[i].Kind == Removed:
			removed = append(removed, &rows[i])
		case i < len(rows) && rows[i].Kind == Added:
			added = append(added, &rows[i])
		case i == len(rows) || rows[i].Kind != Note:
			for _, old := range removed {
				for n, now := range added[:min(ahead, len(added))] {
					if markPair(old, now) {
						added = added[n+1:]
						break
					}
				}
			}
			removed, added = nil, nil
		}
	}
}

// markPair marks the words in which two rows differ, unless they have too little in common.
func markPair(old, now *Row) bool {
	textA, textB := old.Parts[0].Text, now.Parts[0].Text
	if max(len(textA), len(textB)) > maxMarked {
		return false
	}
	a, b := words(textA), words(textB)
	var partsA, partsB []Part
	at, common := 0, 0
	for _, e := range append(between(a, b), edit{start: len(a), end: len(a)}) {
		same := strings.Join(a[at:e.start], "")
		common, at = common+len(strings.TrimSpace(same)), e.end
		partsA = append(partsA, Part{Text: same}, Part{strings.Join(a[e.start:e.end], ""), true})
		partsB = append(partsB, Part{Text: same}, Part{strings.Join(e.lines, ""), true})
	}
	if 5*common < len(strings.TrimSpace(textA))+len(strings.TrimSpace(textB)) { // under 40% of their mean
		return false
	}
	old.Parts, now.Parts = joined(partsA), joined(partsB)
	return true
}

// joined drops the empty parts, and joins neighbours of one kind.
func joined(parts []Part) (all []Part) {
	for _, p := range parts {
		if last := len(all) - 1; last >= 0 && all[last].Changed == p.Changed {
			all[last].Text += p.Text
		} else if p.Text != "" {
			all = append(all, p)
		}
	}
	return all
}

// words cuts a line into runs of letters and digits, and single other characters.
func words(line string) (all []string) {
	start, inWord := 0, false
	for i, r := range line {
		letter := r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
		if i > 0 && (!letter || !inWord) {
			all, start = append(all, line[start:i]), i
		}
		inWord = letter
	}
	return append(all, line[start:])
}
