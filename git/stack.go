package git

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// TaskTrailer is the key of the line that names a commit's task.
const TaskTrailer = "Muster-Task"

// Root returns the commit of the repository that the base is, or that it was stacked on.
func (b Base) Root() string { return cmp.Or(b.root, b.Commit) }

// StandOn makes a commit of the workspace its base. That descends from root, which is the repository's.
func (w *Workspace) StandOn(ctx context.Context, root, commit string) (err error) {
	w.base.root, w.base.Commit = root, commit
	w.base.tree, err = w.TreeOf(ctx, commit)
	return err
}

// A Layer is a commit with one task's work.
type Layer struct{ Task, Commit string }

// Layers lists the commits in the history of tip that are in none of the others', oldest first and
// without merges. One that names no task counts as work of the given one.
func (w *Workspace) Layers(ctx context.Context, task, tip string, others ...string) (layers []Layer, err error) {
	format := "--format=%H %(trailers:key=" + TaskTrailer + ",valueonly,separator=%x20)"
	args := []string{"log", "--reverse", "--topo-order", "--no-merges", format, tip, "--not"}
	list, err := w.git().run(ctx, append(args, others...)...)
	for line := range strings.Lines(list) {
		words := append(strings.Fields(line), task)
		layers = append(layers, Layer{Task: words[1], Commit: words[0]})
	}
	return layers, err
}

// AddLayer returns a commit of a task's tree on parent. It has the same id on every worker.
func (w *Workspace) AddLayer(ctx context.Context, parent, tree, task string) (string, error) {
	git := w.git()
	date, err := git.run(ctx, "log", "-1", "--format=@%ct +0000", parent)
	if err != nil {
		return "", err
	}
	git.env = append(git.env, "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	return git.run(ctx, "commit-tree", "-p", parent, "-m", "The change of task "+task, "-m", TaskTrailer+": "+task, tree)
}

// HasTask reports whether a commit in the history of head, and not in that of since, names the task.
func (w *Workspace) HasTask(ctx context.Context, since, head, task string) (bool, error) {
	// Not as a trailer: a forge that squashes a pull request indents its commits' messages, or adds to them.
	found, err := w.git().run(ctx, "rev-list", "-1", "--ignore-missing", "--extended-regexp",
		"--grep=^[[:space:]]*"+TaskTrailer+": "+task+"[[:space:]]*$", head, "^"+since)
	return found != "", err
}

// Reaches reports whether a commit is head, or in its history. It is false for one that the workspace lacks.
func (w *Workspace) Reaches(ctx context.Context, head, commit string) (bool, error) {
	if head == commit {
		return true, nil
	}
	_, err := w.git().run(ctx, "merge-base", "--is-ancestor", commit, head)
	if exitedWithOne(err) || said(err, "Not a valid commit name "+commit) {
		return false, nil
	}
	return err == nil, err
}

// Join returns a commit that has all of the heads in its history: one of them, or else a merge.
// The error is a Conflict if they do not combine.
func (p *Publisher) Join(ctx context.Context, a *Author, heads []string, message string) (string, error) {
	list, err := p.git().run(ctx, slices.Concat([]string{"merge-base", "--independent"}, heads)...)
	if err != nil {
		return "", err
	}
	heads = strings.Fields(list)
	for _, head := range heads[1:] {
		tree, err := p.merge(ctx, heads[0], head)
		if err == nil {
			heads[0], err = a.Commit(ctx, tree, message, heads[0], head)
		}
		if err != nil {
			return "", err
		}
	}
	return heads[0], nil
}

// Differing lists the paths in which two commits differ.
func (w *Workspace) Differing(ctx context.Context, from, to string) (paths []string, err error) {
	edits, err := w.between(ctx, from, to)
	for _, e := range edits {
		paths = append(paths, e.Path)
	}
	return paths, err
}
