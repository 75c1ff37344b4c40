package schema

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// prose returns a page without its blocks of code.
func prose(page string) string { return fenced.ReplaceAllString(string(must(os.ReadFile(page))), "") }

// anchors returns the names that a forge gives a page's headings.
func anchors(page string) (names []string) {
	for _, h := range heading.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	readme, reference := filepath.Join(top, "README.md"), must(filepath.Glob(filepath.Join(top, "docs", "*.md")))
	listed := map[string]bool{}
	for _, page := range append(reference, readme, filepath.Join(top, "CHANGELOG.md")) {
		for _, found := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(page), ""), -1) {
			address := must(url.Parse(found[1]))
			if address.IsAbs() {
				continue
			}
			target := page
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(page), address.Path)
			}
			listed[target] = listed[target] || page == readme
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", filepath.Base(page), found[1])
			} else if address.Fragment != "" && !slices.Contains(anchors(target), address.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", filepath.Base(page), found[1])
			}
		}
	}
	for _, page := range reference {
		if !listed[page] {
			t.Errorf("the README does not link to docs/%s", filepath.Base(page))
		}
	}
}
