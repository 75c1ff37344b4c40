package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/detect"
	"github.com/muster/muster/worker/check/results"
	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/side"
)

// A Rival is another candidate's change, on the workspace's base.
type Rival struct {
	Run    int
	Change Inspected
}

// A crossing is a commit with one change's code and a rival's tests.
type crossing struct {
	Rival
	commit string
}

// Passes returns the runs of the rivals that have new or edited tests, all of which the change's
// code passes. Its error is a stop or a fault.
func (c Checker) Passes(ctx context.Context, change Inspected, rivals []Rival) (runs []int, err error) {
	if c.Recipe.Check == "" {
		return nil, nil
	}
	crossings, err := c.cross(ctx, change, rivals)
	if err != nil {
		return nil, fmt.Errorf("take in the other candidates' tests: %w", err)
	}
	for group := range slices.Chunk(crossings, len(side.Checks)) {
		for i, a := range c.tryAll(ctx, group) {
			switch rival := group[i].Rival; {
			case a.status == "":
				return nil, context.Cause(ctx)
			case a.broken:
				return nil, fault.Mark(a.fault, a.cause)
			case passesWritten(a, c.editsOf(ctx, rival.Change.Commit)):
				c.Place.Log.Note("it passes the new tests of run %d", rival.Run)
				runs = append(runs, rival.Run)
			default:
				c.Place.Log.Note("it does not pass the new tests of run %d", rival.Run)
			}
		}
	}
	return runs, nil
}

// tryAll checks as many commits as a slot has check sides: side by side if there is room, and else in turn.
func (c Checker) tryAll(ctx context.Context, crossings []crossing) []attempt {
	c.lanes = &lanes{}
	var checks []*part[attempt]
	var later []interface{ start() }
	for _, x := range crossings {
		p := newPart(ctx, func(ctx context.Context, beside bool) attempt {
			if !beside {
				c.Place.Log.Note("the tests of run %d, on this change", x.Run)
				return c.try(ctx, x.commit)
			}
			a := c.quiet().try(ctx, x.commit) // its output would cut into another's
			a.note = fmt.Sprintf("the tests of run %d, on this change: %s\n%s", x.Run, a.status, a.output)
			return a
		})
		checks, later = append(checks, p), append(later, p)
	}
	defer c.startWhenIdle(ctx, later[1:])()
	attempts := make([]attempt, len(checks))
	for i, p := range checks {
		attempts[i] = (&mix{part: p}).attempt(c)
	}
	return attempts
}

// passesWritten reports whether the tests that some edits wrote have passed in an
// attempt. If no runner names any of them, the exit status tells.
func passesWritten(a attempt, edits func() []results.Edit) bool {
	var written []*results.Test
	if a.tests != nil {
		written = a.tests.Written(edits)
	}
	has := func(result results.Result) bool {
		return slices.ContainsFunc(written, func(t *results.Test) bool { return t.Result == result })
	}
	switch {
	case len(written) == 0:
		return a.status == messages.Passed
	case has(results.Failed) || !has(results.Passed):
		return false
	default: // unless another failure may have kept some from running
		return a.status == messages.Passed || a.status == messages.CheckFailed && a.tests.Clean() && !a.tests.Partial
	}
}

// cross makes a commit for each rival that has tests of its own. The change's own tests
// are left out, since two candidates often give theirs the same names.
func (c Checker) cross(ctx context.Context, change Inspected, rivals []Rival) (crossings []crossing, err error) {
	own, r, err := c.planner(ctx, change)
	if err != nil {
		return nil, err
	}
	code := map[string]git.Substitute{}
	for _, file := range substitutes(change, own.Guard) {
		code[file.Path] = file
	}
	for _, rival := range rivals {
		theirs, theirReader, err := c.planner(ctx, rival.Change)
		if err != nil {
			return nil, err
		}
		if !theirs.tested {
			c.Place.Log.Note("run %d has no new tests", rival.Run)
			continue
		}
		files := maps.Clone(code)
		for _, file := range testsOf(rival.Change, theirs, own) {
			files[file.Path] = file
		}
		if r.err != nil || theirReader.err != nil {
			return nil, errors.Join(r.err, theirReader.err)
		}
		commit, err := c.Place.Space.Compose(ctx, change.Change, slices.Collect(maps.Values(files)))
		if err != nil {
			return nil, err
		}
		crossings = append(crossings, crossing{rival, commit})
	}
	return crossings, nil
}

// testsOf returns the files that give another change's code a rival's tests, and what they need to run.
func testsOf(rival Inspected, theirs, own *planner) (files []git.Substitute) {
	for _, swap := range theirs.Guard {
		e := rival.Edits[swap.Edit]
		isCode := slices.Contains(theirs.Proof, Swap{Edit: swap.Edit})
		switch {
		case swap.Text == "" && !isCode:
			files = append(files, git.Substitute{Path: e.Path, Entry: e.New})
		case swap.Text != "" && path.Ext(e.Path) == ".rs" && e.Old.Mode != "" && own.change.Has(e.Path):
			code, _ := roles.SplitRust(own.change.Read(e.Path))
			_, tests := roles.SplitRust(theirs.change.Read(e.Path))
			files = append(files, git.Substitute{Path: e.Path, Entry: e.New, Text: code + "\n" + tests})
		}
	}
	// Its tests may need its dependencies, but the code needs its own.
	isManifest := func(e Edit) bool { return detect.IsManifest(path.Base(e.Path)) && !roles.IsTestPath(e.Path) }
	if slices.ContainsFunc(own.edits, isManifest) {
		return files
	}
	for i, e := range rival.Edits {
		if isManifest(theirs.edits[i]) && e.Old.Mode != "" && e.New.Mode != "" {
			files = append(files, git.Substitute{Path: e.Path, Entry: e.New})
		}
	}
	return files
}
