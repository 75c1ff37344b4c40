package start

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// ownProject returns the project that --repo stands for. If the configuration
// has that repository, the project has its settings, and configured is its name.
func (o *runOptions) ownProject(
	ctx context.Context, settings *policy.Settings, repo string,
) (project *messages.Project, configured string, err error) {
	checkout, err := inspect(ctx, repo)
	if err != nil {
		return nil, "", err
	}
	if checkout.Dirty {
		o.Err.Printf("%s You have uncommitted changes, which the agent will not see: it starts from commit %.10s.\n",
			display.Yellow.Of("Note:"), checkout.Commit)
	}
	project = &messages.Project{Name: path.Base(canonical(checkout.Root))}
	// The default project goes first, for a repository that several projects share.
	for _, name := range slices.Insert(slices.Sorted(maps.Keys(settings.Projects)), 0, settings.DefaultProject) {
		p, ok := settings.Projects[name]
		if ok && (canonical(p.Repo) == canonical(checkout.Root) || canonical(p.Repo) == canonical(checkout.Origin)) {
			project, configured = &p.Project, name
			break
		}
	}
	project.Repo, project.Commit = checkout.Root, checkout.Commit
	if checkout.Commit != "" {
		project.Branch = checkout.Branch // where a recheck moves the change to
	}
	return project, configured, nil
}

// inspect describes the repository that --repo names. For a URL or a bare
// repository, only Root is set.
func inspect(ctx context.Context, repo string) (git.Checkout, error) {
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

// canonical spells the usual names of one repository alike: a path through its
// links, and a URL as host/path, whatever its scheme and user.
func canonical(repo string) string {
	if resolved, err := filepath.EvalSymlinks(repo); err == nil && filepath.IsAbs(repo) {
		return resolved
	}
	if _, rest, ok := strings.Cut(repo, "://"); ok {
		repo = rest
	}
	repo = strings.Replace(repo[strings.IndexByte(repo, '@')+1:], ":", "/", 1)
	return strings.TrimSuffix(strings.TrimRight(repo, "/"), ".git")
}
