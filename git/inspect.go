package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Errors of Inspect. Fetch returns ErrNoCommits too.
var (
	ErrNotRepository = errors.New("not in a git checkout")
	ErrNoCommits     = errors.New("the repository has no commits")
)

// A Checkout is a person's own work tree.
type Checkout struct {
	Root   string
	Commit string // that is checked out
	Branch string // that is checked out; empty if none is
	Dirty  bool   // it has changes or new files that Commit lacks
	Origin string // the URL of the remote of that name, if there is one
}

// Inspect describes the checkout around dir, and writes nothing to it. env is
// the user's environment. A bare repository is not a checkout.
func Inspect(ctx context.Context, dir string, env []string) (Checkout, error) {
	git := command{env: asUser(env), settings: []string{"status.showUntrackedFiles=normal"}, dir: dir}
	root, err := git.run(ctx, "rev-parse", "--show-toplevel")
	if said(err, "not a git repository") || said(err, "must be run in a work tree") {
		err = ErrNotRepository
	}
	if err != nil {
		return Checkout{}, fmt.Errorf("%s: %w", dir, err)
	}
	status, err := git.run(ctx, "status", "--porcelain=v2", "--branch", "--no-ahead-behind")
	if err != nil {
		return Checkout{}, fmt.Errorf("%s: %w", root, err)
	}
	origin, err := git.run(ctx, "config", "--default=", "--get", "remote.origin.url")
	if err != nil {
		return Checkout{}, fmt.Errorf("%s: %w", root, err)
	}
	checkout := Checkout{Root: root, Origin: origin}
	for line := range strings.SplitSeq(status, "\n") {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok {
			checkout.Commit = commit
		}
		if branch, ok := strings.CutPrefix(line, "# branch.head "); ok && branch != "(detached)" {
			checkout.Branch = branch
		}
		checkout.Dirty = checkout.Dirty || !strings.HasPrefix(line, "#")
	}
	if checkout.Commit == "(initial)" {
		return Checkout{}, fmt.Errorf("%s: %w", root, ErrNoCommits)
	}
	return checkout, nil
}

// Names returns the paths of the files in the checkout's commit. env is the user's environment.
func (c Checkout) Names(ctx context.Context, env []string) ([]string, error) {
	list, err := command{env: asUser(env), dir: c.Root}.run(ctx, "ls-tree", "-r", "--name-only", "-z", c.Commit)
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 }), err
}
