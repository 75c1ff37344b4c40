package git

import (
	"context"
	"fmt"
	"slices"
)

// maxCompleted is the most bases whose parts a clone remembers.
const maxCompleted = 64

// parts are what the runs on a commit need beyond it.
type parts struct {
	tree       string // its id, which each capture would otherwise ask git for
	lfs        *lfsStore
	submodules []submodule // each before those within it
}

// Complete fetches the submodules and LFS files of a base from repo, and returns
// the base for worktrees that have them. Nothing in the repository chooses a
// program: a submodule's update command is not run, nor is a helper for its URL.
func (c *Clone) Complete(ctx context.Context, repo string, base Base) (_ Base, err error) {
	if c.recall(&base) {
		return base, nil
	}
	select {
	case c.completing <- struct{}{}:
		defer func() { <-c.completing }()
	case <-ctx.Done():
		return Base{}, context.Cause(ctx)
	}
	if c.recall(&base) { // another run was first
		return base, nil
	}
	if !c.staysPlain(ctx, base.Commit) {
		if base.parts, err = c.fetchParts(ctx, repo, base.Commit, maxNesting); err != nil {
			return Base{}, err
		}
	}
	if base.lfs == nil && len(base.submodules) == 0 {
		c.plain = base.Commit
	}
	if base.tree, err = c.git(sealed).run(ctx, "rev-parse", "--verify", base.Commit+"^{tree}"); err != nil {
		return Base{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.completed) >= maxCompleted {
		clear(c.completed)
	}
	c.completed[base.Commit] = base.parts
	return base, nil
}

// staysPlain reports whether a commit is sure to need no parts, since it is much like one that needed none.
func (c *Clone) staysPlain(ctx context.Context, commit string) bool {
	if c.plain == "" {
		return false
	}
	edits, err := compare(ctx, c.git(sealed), c.plain, commit)
	return err == nil && !slices.ContainsFunc(edits, func(e Edit) bool {
		return isAttributes(e.Path) || e.Path == ".gitmodules" || e.New.Mode == submoduleMode
	})
}

// recall gives a base the parts that the clone remembers, and reports whether it does.
func (c *Clone) recall(base *Base) (known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	base.parts, known = c.completed[base.Commit]
	return known
}

func (c *Clone) fetchParts(ctx context.Context, repo, commit string, nesting int) (p parts, err error) {
	if p.lfs, err = c.fetchLFS(ctx, repo, commit); err != nil {
		return p, err
	}
	urls, err := c.submoduleURLs(ctx, commit)
	if err != nil || len(urls) == 0 {
		return p, err
	}
	links, err := gitlinks(ctx, c.git(sealed), commit)
	if err != nil {
		return p, err
	}
	for _, sub := range links {
		if urls[sub.path] == "" {
			continue
		}
		if nesting == 0 {
			return p, fmt.Errorf("submodules are nested more than %d deep", maxNesting)
		}
		source := Source{Repo: submoduleRepo(repo, sub.path, urls[sub.path]), Commit: sub.commit, superproject: repo}
		if _, err = c.git(sealed).run(ctx, "cat-file", "-e", sub.commit); err != nil {
			_, err = c.Fetch(ctx, source)
		}
		var inner parts
		if err == nil {
			inner, err = c.fetchParts(ctx, source.Repo, sub.commit, nesting-1)
		}
		if err != nil {
			return p, fmt.Errorf("submodule %s (`update = none` in .gitmodules leaves it empty): %w", sub.path, err)
		}
		sub.lfs = inner.lfs
		p.submodules = append(p.submodules, sub)
		for _, nested := range inner.submodules {
			nested.path, nested.top = sub.path+"/"+nested.path, sub.path
			p.submodules = append(p.submodules, nested)
		}
	}
	return p, nil
}
