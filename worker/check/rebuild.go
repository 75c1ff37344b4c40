package check

import (
	"context"

	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/side"
)

// checkOut makes the side's worktree what a fresh clone of the commit would be after
// setup. It reuses the dependencies, and builds again what setup builds from the sources.
func (c Checker) checkOut(ctx context.Context, s *side.Side, commit string, setup side.Setup) (side.Checkout, error) {
	tree, err := s.Checkout(ctx, s.Survey(), commit, setup)
	if err != nil || tree.Skipped != nil || c.Recipe.rebuild == "" {
		return tree, err
	}
	if err := tree.DropBuilt(roles.IsSource); err != nil {
		return tree, err
	}
	ending, err := s.Shell(ctx, "build", c.Recipe.Dir, c.Recipe.rebuild)
	if err != nil || ending.Code == 0 || ending.Stopped {
		return tree, err
	}
	// The sources may not build, or that part of setup may not bear repeating. Only all of it can tell.
	c.Place.Log.Note("running all of setup on this tree")
	setup.Key += " " + commit
	return s.Checkout(ctx, s.Survey(), commit, setup)
}
