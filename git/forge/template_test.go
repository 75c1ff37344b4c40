package forge

import (
	"fmt"
	"testing"
	"time"
)

func TestATemplatesLabelsAreRead(t *testing.T) {
	for template, want := range map[string]string{
		"name: Bug\nlabels: [bug, \"agent work\"]\nbody: []\n":              "[bug agent work]",
		"# A form\n---\nlabels:\n  - bug\n  - 2026\n":                       "[bug 2026]",
		"\ufeff---\r\nname: Bug\r\nlabels: bug, agent\r\n---\r\nSay: {\r\n": "[bug agent]",
		"---\nname: Bug\n---\nlabels: agent\n":                              "[]",
		"Just words, {":                                                     "[]",
	} {
		if got := fmt.Sprint(labelsOf(template)); got != want {
			t.Errorf("%q has the labels %s, not %s", template, got, want)
		}
	}
}

func TestALabelThatCameWithItsIssueMayBeATemplates(t *testing.T) {
	w, ctx := newWatched(t), t.Context()
	templated := func(labelledAfter time.Duration) (bool, error) {
		number := w.addIssue("reviewer", "reviewer")
		w.Lists["issues"][number-1]["created_at"] = w.clock.Add(-labelledAfter)
		issue, err := w.Issue(ctx, int64(number))
		w.is("open")(issue.State, err)
		labelling, err := w.Labelling(ctx, issue, "agent")
		w.is("true")(labelling.Vouched, err)
		return w.Templated(ctx, "agent", labelling)
	}
	w.is("false")(templated(0))
	w.Files[".github/.github/ISSUE_TEMPLATE/any bug.md"] = "---\nlabels: AGENT\n---\n"
	w.is("true")(templated(time.Second))
	w.is("false")(templated(time.Minute))
	w.Files["shop/.github/ISSUE_TEMPLATE/bug.yml"] = "labels: [bug]" // which hides its owner's
	w.is("false")(templated(0))

	w.Denied = "ISSUE_TEMPLATE"
	_, err := templated(0)
	refusedWith(t, err, "Contents: read")
}
