package start

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/worker/publish"
)

// anyRepository stands for one that only the lead knows. It is never contacted.
const anyRepository = "https://muster.invalid/any.git"

// forgePatience is how long a forge has to answer, with all retries.
const forgePatience = 20 * time.Second

// examineProjects tries each project as a worker on this machine would.
func examineProjects(ctx context.Context, settings *policy.Settings) []finding {
	if len(settings.Projects) == 0 { // `muster run` takes the checkout
		checkout, _ := git.Inspect(ctx, ".", os.Environ())
		return []finding{examineIdentity(ctx, cmp.Or(checkout.Root, anyRepository)).excused("")}
	}
	each := make([][]finding, len(settings.Projects))
	var asking errgroup.Group
	asking.SetLimit(8) // sshd turns away more than ten that log in at once
	for i, name := range slices.Sorted(maps.Keys(settings.Projects)) {
		asking.Go(func() error {
			p := settings.Projects[name]
			each[i] = append([]finding{examineProject(ctx, p.Project)}, examinePublishing(ctx, p)...)
			return nil
		})
	}
	_ = asking.Wait() // the findings hold the errors
	var findings []finding
	for _, f := range slices.Concat(each...) {
		if !slices.Contains(findings, f) { // projects often share an identity
			findings = append(findings, f)
		}
	}
	return findings
}

func examineProject(ctx context.Context, p messages.Project) finding {
	branches, err := git.ListBranches(ctx, p.Repo, os.Environ())
	branch := cmp.Or(p.Branch, branches.Default)
	switch {
	case err != nil:
		err = cli.WithAdvice(fmt.Errorf("%s: %w", p.Name, err), "Check its repo in muster.yaml. "+
			"A worker cannot ask for a password: give it an ssh key or a credential helper.")
	case branch == "":
		err = fmt.Errorf("%s: its repository names no default branch; "+
			"push one, or set the project's branch in muster.yaml", p.Name)
	case branches.Heads[branch] == "":
		err = fmt.Errorf("%s: its repository has no branch %q; push it, or correct the project's branch in muster.yaml",
			p.Name, branch)
	}
	return found("project",
		fmt.Sprintf("%s can be read, with %s at %.10s", p.Name, branch, branches.Heads[branch]), err)
}

func examinePublishing(ctx context.Context, p policy.Project) []finding {
	findings := []finding{examineIdentity(ctx, p.Repo)}
	if p.Publish == messages.PublishPR || p.ForgeReview || p.Issues != "" {
		findings = append(findings, examineToken(ctx, p.Project))
	}
	if p.PublishOn != nil {
		for i, f := range findings {
			findings[i] = f.excused("That matters only on the workers of `publish_on`.")
		}
	}
	return findings
}

// examineIdentity says under which name this user would publish to a repository.
func examineIdentity(ctx context.Context, repo string) finding {
	committer, err := git.Committer(ctx, repo, os.Environ())
	return found("author", "commits are made as "+committer, err)
}

func examineToken(ctx context.Context, p messages.Project) finding {
	ctx, cancel := context.WithTimeout(ctx, forgePatience)
	defer cancel()
	host, _ := os.Hostname() // which a worker here is named after
	source, err := publish.Remote{Project: &p, Worker: host, Env: os.Environ()}.TryToken(ctx)
	if err != nil {
		err = fmt.Errorf("%s: %w", p.Name, err)
	}
	return found("token", p.Name+" can be read on its forge, with "+source, err)
}
