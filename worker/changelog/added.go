package changelog

import (
	"slices"
	"strings"
)

// Added returns the draft with which Merge turns the Unreleased section of one version of
// a file into that of another. It returns "" if the section has changed in some other way.
func Added(before, after []byte) string {
	had := map[string]bool{}
	for _, g := range groups(unreleasedOf(before)) {
		for _, entry := range g.entries {
			had[fold(entry)] = true
		}
	}
	var draft strings.Builder
	section := unreleasedOf(after)
	for _, g := range groups(section) {
		added := slices.DeleteFunc(g.entries, func(entry string) bool { return had[fold(entry)] })
		if len(added) > 0 && g.heading != "" {
			draft.WriteString("### " + g.heading + "\n")
		}
		for _, entry := range added {
			draft.WriteString("- " + entry + "\n")
		}
	}
	if unreleasedOf(Merge(before, draft.String())) != section {
		return ""
	}
	return draft.String()
}

// unreleasedOf returns the text of that section, without its heading.
func unreleasedOf(file []byte) string {
	log := read(file)
	top, _, end := log.section()
	return strings.TrimSpace(strings.Join(log.lines[min(top.body, end):end], ""))
}
