package git

import "context"

// ForkPoint returns the latest commit that is in the history of both.
func (w *Workspace) ForkPoint(ctx context.Context, a, b string) (string, error) {
	return w.git().run(ctx, "merge-base", a, b)
}

// Merge returns the tree that merging two commits gives, and errors as Carry does.
func (w *Workspace) Merge(ctx context.Context, ours, theirs string) (string, error) {
	return w.merge(ctx, ours, theirs)
}
