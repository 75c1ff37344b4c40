package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages/todo"
)

// fetch settles the base and the recipe, and restores an earlier run's work.
func (r *run) fetch(ctx context.Context) error {
	p, clone := r.Plan.Project, r.slot.project.clone
	if err := clone.Guard(ctx, r.Task, r.Kept); err != nil {
		return err
	}
	branch := git.Source{Repo: p.Repo, Branch: cmp.Or(r.PullBranch, p.Branch), Commit: p.Commit}
	first := branch
	if r.From != nil {
		first.Commit = r.From.Base
	}
	base, err := clone.Fetch(ctx, first)
	if err == nil && r.From != nil && r.Rebase && !r.CheckOnly {
		base, err = clone.Fetch(ctx, branch)
	}
	if err != nil {
		return err
	}
	if err := r.settle(ctx, base); err != nil || r.From == nil {
		return err
	}
	if err := r.restore(ctx); err != nil {
		return fmt.Errorf("restore the work of run %d: %w", r.From.Run, err)
	}
	return nil
}

// settle fixes the base and the recipe.
func (r *run) settle(ctx context.Context, base git.Base) error {
	base, err := r.slot.project.clone.Complete(ctx, r.Plan.Project.Repo, base)
	if err != nil {
		return err
	}
	r.base, r.head = base.Commit, git.Change{Commit: base.Commit}
	if r.space, err = git.Open(r.slot.dir, base); err != nil {
		return err
	}
	r.recipe, err = r.slot.project.recipes.at(ctx, r.space, r.base, r.Plan.Project)
	return err
}

// restore makes the work of an earlier run the head, moving it if it was on another base.
func (r *run) restore(ctx context.Context) error {
	change, err := r.worker.getChange(ctx, r.space, r.slot.scratch, r.Task, r.From)
	if err == nil && r.From.Base != r.base {
		var tree string
		if tree, err = r.space.Carry(ctx, r.From.Base, change.Tree, r.base); err == nil || errors.As(err, &r.conflicts) {
			change, err = r.space.Commit(ctx, tree)
		}
	}
	if err == nil && change.Tree != "" {
		r.head = change
	}
	return err
}

// refusal says why the task's TODO.md item is not to be worked on, if it is not.
func (r *run) refusal(ctx context.Context) (why, err error) {
	if r.Item == nil || r.Plan.Project == nil {
		return nil, nil
	}
	file, err := r.space.TopFile(ctx, r.base, todo.File, todo.MaxSize)
	if err != nil {
		return nil, err
	}
	list, err := todo.Parse(file)
	if err != nil {
		return nil, err
	}
	_, why = list.Open(r.Item.Title)
	return why, nil
}
