package check

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/muster/muster/worker/check/detect"
	"github.com/muster/muster/worker/check/roles"
)

// successor returns the check that is detected once the change is merged, or "" if it stays the same.
func (c Checker) successor(p *planner) string {
	decides := func(e Edit) bool {
		return path.Dir(e.Path) == c.Recipe.Dir && (!roles.IsSource(e.Path) || detect.IsManifest(path.Base(e.Path)))
	}
	if c.Place.Plan.Project.Verify != "" || !slices.ContainsFunc(p.edits, decides) {
		return ""
	}
	if next := detect.In(p.change, c.Recipe.Dir, false).Check; next != c.Recipe.Check {
		return next
	}
	return ""
}

// judgeSuccessor names the tests that a change takes out of all later checks, as by a test target that skips them.
func (t *tally) judgeSuccessor(ctx context.Context, check string) string {
	if check == "" || t.own == nil || len(t.own.Tests) == 0 {
		return ""
	}
	t.Place.Log.Note("evidence: the check that follows this change")
	next := t.Checker
	next.Recipe.Check = check
	a := next.try(ctx, t.commit)
	if a.tests == nil {
		return ""
	}
	c := t.compare(t.own, a.tests)
	if len(c.Gone) == 0 {
		return ""
	}
	return fmt.Sprintf("after this change the check is `%s`, which leaves out %s", check, someTests(c, c.Gone))
}
