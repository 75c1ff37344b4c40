// Package own works out the settings of a task of `muster run`, which no lead has in its configuration.
package own

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// Project returns the project that a repository stands for, with the flags of `muster run`
// applied. If the configuration has that repository, the project has its settings, and configured is its name.
func Project(
	settings *policy.Settings, checkout git.Checkout, flags *messages.RunFlags,
) (project *messages.Project, configured string) {
	project = &messages.Project{Name: path.Base(Canonical(checkout.Root))}
	// The default project goes first, for a repository that several projects share.
	for _, name := range slices.Insert(slices.Sorted(maps.Keys(settings.Projects)), 0, settings.DefaultProject) {
		p, ok := settings.Projects[name]
		if ok && (Canonical(p.Repo) == Canonical(checkout.Root) || Canonical(p.Repo) == Canonical(checkout.Origin)) {
			project, configured = &p.Project, name
			break
		}
	}
	project.Repo, project.Commit = checkout.Root, checkout.Commit
	if checkout.Commit != "" {
		project.Branch = checkout.Branch // where a recheck moves the change to
	}
	// Whatever the fleet does with this project, the user's checked-out branch is theirs to move.
	project.Verify, project.Publish = cmp.Or(flags.Verify, project.Verify), messages.PublishBranch
	project.Network = slices.Concat(project.Network, flags.Network)
	return project, configured
}

// Limits returns the configuration's limits, with the flags of `muster run` applied.
func Limits(settings *policy.Settings, flags *messages.RunFlags) messages.Limits {
	limits := settings.Limits.Limits
	limits.RunTimeout = cmp.Or(flags.Timeout, limits.RunTimeout)
	return limits
}

// Inspect describes the repository that --repo names. For a URL or a bare
// repository, only Root is set.
func Inspect(ctx context.Context, repo string) (git.Checkout, error) {
	dir, err := filepath.Abs(repo)
	if err != nil {
		return git.Checkout{}, err
	}
	if _, err := os.Stat(dir); err != nil && strings.Contains(repo, ":") {
		if address, err := git.Address(repo); err != nil {
			return git.Checkout{}, cli.Usage(err)
		} else if address != repo && strings.Contains(repo, "@") {
			return git.Checkout{}, cli.Usagef("--repo takes no password or token, since it is stored with the task; "+
				"use %s, with a git credential helper", address)
		}
		return git.Checkout{Root: repo}, nil
	} else if err != nil {
		return git.Checkout{}, cli.Usagef("%w; --repo takes the path or the URL of a git repository", err)
	}
	checkout, err := git.Inspect(ctx, dir, os.Environ())
	switch {
	case errors.Is(err, git.ErrNotRepository):
		if _, notBare := os.Stat(filepath.Join(dir, "HEAD")); notBare == nil {
			return git.Checkout{Root: dir}, nil
		}
		return checkout, cli.Usage(cli.WithAdvice(err,
			"Run this inside a git repository, or name one with --repo PATH|URL."))
	case errors.Is(err, git.ErrNoCommits):
		return checkout, cli.Usage(cli.WithAdvice(err,
			"The agent starts from a commit: make one with `git add -A && git commit`."))
	default:
		return checkout, err
	}
}

// Canonical spells the usual names of one repository alike: a path through its
// links, and a URL as host/path, whatever its scheme and user.
func Canonical(repo string) string {
	if resolved, err := filepath.EvalSymlinks(repo); err == nil && filepath.IsAbs(repo) {
		return resolved
	}
	if _, rest, ok := strings.Cut(repo, "://"); ok {
		repo = rest
	}
	repo = strings.Replace(repo[strings.IndexByte(repo, '@')+1:], ":", "/", 1)
	return strings.TrimSuffix(strings.TrimRight(repo, "/"), ".git")
}
