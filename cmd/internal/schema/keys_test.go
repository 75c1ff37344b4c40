package schema

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

var (
	keyTable = regexp.MustCompile("(?m)^\\| key of `(\\S+)` .*\n.*\n((?:\\|.*\n)+)")
	codeWord = regexp.MustCompile("`(\\w+)`")
	link     = regexp.MustCompile(`\[([^\]]+)\]\([^)]*\)`)
)

// documentedKeys returns what the manual's tables say of each key, by its path, such as "projects.repo".
// A table's columns are the keys, their meaning and perhaps their default.
var documentedKeys = sync.OnceValue(func() map[string]string {
	meanings := map[string]string{}
	for _, page := range must(filepath.Glob(filepath.Join(top, "docs", "*.md"))) {
		for _, table := range keyTable.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			within := strings.NewReplacer(".NAME", "", ".MODEL", "", "[]", "").Replace(table[1])
			for row := range strings.Lines(link.ReplaceAllString(table[2], "$1")) {
				cells := strings.Split(row, "|")
				meaning := sentence(strings.TrimSpace(cells[2]))
				if standard := strings.TrimSpace(cells[3]); standard == "required" {
					meaning += " Required."
				} else if standard != "" {
					meaning += " Default: " + standard + "."
				}
				for _, key := range codeWord.FindAllStringSubmatch(cells[1], -1) {
					meanings[within+"."+key[1]] = meaning
				}
			}
		}
	}
	return meanings
})

// describeKeys fills in the descriptions of a file's keys. root is the name that the manual gives the file.
func describeKeys(s *schema, root string) *schema {
	meanings, submission := documentedKeys(), submission()
	eachProperty(s, root, func(path string, property *schema) {
		inner := strings.TrimPrefix(path, "muster.yaml.")
		property.Description = cmp.Or(meanings[path], meanings[inner])
		// A schedule has a submission's fields beside its own.
		if field := submission.Properties[strings.TrimPrefix(inner, "schedules.")]; field != nil {
			property.Description = cmp.Or(property.Description, field.Description)
		}
	})
	return s
}
