package stored

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// A stack is a row of commits on a branch's head, with other tasks' work.
//
// A change that is made on one takes the row along in its bundle, so a task needs only
// the changes that it builds on directly, however long the chain under those is.
type stack struct {
	Changes
	head, top string
	has       map[string]bool // by task
}

// Stack puts the ground's changes on the workspace's base, and makes the result its base.
// If a sole change no longer fits there, it is taken as it is. Else the error is a git.Conflict.
func (c Changes) Stack(ctx context.Context, ground messages.Ground) error {
	head := c.Space.Base().Commit
	s := &stack{c, head, head, map[string]bool{}}
	for _, f := range ground.Footings {
		err := s.add(ctx, f)
		if errors.As(err, new(git.Conflict)) && ground.Sole && s.takeAsItIs(ctx, f) == nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("add the change of task %s, which it builds on, to the branch and the others: %w", f.Task, err)
		}
	}
	if s.top == head {
		return nil
	}
	return c.Space.StandOn(ctx, head, s.top)
}

// add puts a change on top, after those under it that the stack lacks.
func (s *stack) add(ctx context.Context, f messages.Footing) error {
	if s.has[f.Task] {
		return nil
	}
	tip, err := s.Restore(ctx, f.Task, f.Change)
	if errors.Is(err, git.ErrNoCommit) && f.Change.Root == "" {
		tree, err := s.Carry(ctx, f.Task, f.Change, s.top)
		s.has[f.Task] = true
		return s.push(ctx, f, f.Task, tree, err)
	} else if err != nil {
		return err
	}
	// The branch may have dropped commits under the change's root. Those under a pull request's head are its own.
	under := []string{s.head, f.Change.Needs()}
	if f.Published != nil && f.Published.Pull != nil {
		under = under[:1]
	}
	layers, err := s.Space.Layers(ctx, f.Task, tip.Commit, under...)
	if err == nil && s.top == f.Change.Needs() { // it is in its place already
		s.top, err = s.Space.AddLayer(ctx, f.Change.Base, f.Change.Tree, f.Task)
	} else if err == nil {
		err = s.move(ctx, f, layers)
	}
	for _, l := range layers {
		s.has[l.Task] = true
	}
	return err
}

func (s *stack) move(ctx context.Context, f messages.Footing, layers []git.Layer) error {
	for _, l := range layers {
		if s.has[l.Task] {
			continue
		}
		tree, err := s.Space.Carry(ctx, l.Commit+"^", l.Commit, s.top)
		if err := s.push(ctx, f, l.Task, tree, err); err != nil {
			return err
		}
	}
	return nil
}

// push takes the tree that carrying a task's work onto the stack has given, or its error.
func (s *stack) push(ctx context.Context, f messages.Footing, task, tree string, failed error) error {
	if errors.As(failed, new(git.Conflict)) { // as it does with itself, if it has landed and was edited since
		if landed, err := s.Space.HasTask(ctx, f.Change.Needs(), s.head, task); landed || err != nil {
			return err
		}
	}
	if failed != nil {
		return failed
	}
	before, err := s.Space.TreeOf(ctx, s.top)
	if err == nil && before != tree {
		s.top, err = s.Space.AddLayer(ctx, s.top, tree, task)
	}
	return err
}

// takeAsItIs makes a change the workspace's base, on the commit that it was made on.
func (s *stack) takeAsItIs(ctx context.Context, f messages.Footing) error {
	top, err := s.Space.AddLayer(ctx, f.Change.Base, f.Change.Tree, f.Task)
	if err != nil {
		return err
	}
	return s.Space.StandOn(ctx, f.Change.Needs(), top)
}
