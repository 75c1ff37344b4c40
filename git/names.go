package git

import (
	"context"
	"strings"
	"sync"
	"time"
)

// renameAfter is how long the name of a repository's default branch is taken to stay the same.
const renameAfter = 10 * time.Minute

// A defaultBranch remembers that name, since a fetch does not tell it.
type defaultBranch struct {
	mu    sync.Mutex
	name  string
	asked time.Time
}

// Named returns the base as the head of a branch, which worktrees then have under
// that name and origin's. With no name, it is the repository's default branch, if it has one.
func (c *Clone) Named(ctx context.Context, repo, name string, base Base) Base {
	if name == "" {
		d := &c.defaultBranch
		d.mu.Lock()
		defer d.mu.Unlock()
		if time.Since(d.asked) > renameAfter {
			if branches, err := ListBranches(ctx, repo, c.env); err == nil { // else the last name is the best guess
				d.name, d.asked = branches.Default, time.Now()
			}
		}
		name = d.name
	}
	base.branch = name
	return base
}

// refs returns the refs of a worktree's repository, in the format of packed-refs.
func (b Base) refs() string {
	if b.branch == "" {
		return b.tags
	}
	refs := b.Root() + " refs/remotes/origin/" + b.branch + "\n" + b.Root() + " refs/remotes/origin/HEAD\n"
	if local := "refs/heads/" + b.branch; !strings.HasPrefix(local+"/", branch+"/") {
		refs += b.Commit + " " + local + "\n"
	}
	return refs + b.tags
}
