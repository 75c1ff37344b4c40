package forge

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
)

const giteaPage = 50 // the most that Gitea gives by default

type giteaSite struct {
	place
	http *http.Client
}

// client returns one for ctx, which the SDK keeps in the client. It does not ask
// for the version: Forgejo's are not Gitea's, and what is missing answers 404.
func (g giteaSite) client(ctx context.Context) *gitea.Client {
	// None of these options can fail.
	c, _ := gitea.NewClient(g.web, gitea.SetHTTPClient(g.http), gitea.SetContext(ctx), gitea.SetGiteaVersion(""))
	return c
}

func giteaPull(p *gitea.PullRequest, _ *gitea.Response, err error) (*Pull, error) {
	if err != nil {
		return nil, err
	}
	return &Pull{
		Number: p.Index, URL: p.HTMLURL, State: state(p.State == gitea.StateClosed, p.HasMerged),
		Draft: p.Draft, Head: cmp.Or(p.Head, &gitea.PRBranchInfo{}).Sha, Body: p.Body,
	}, nil
}

func login(u *gitea.User) string { return cmp.Or(u, &gitea.User{}).UserName }

func (g giteaSite) find(ctx context.Context, head, base string) (*Pull, error) {
	c := g.client(ctx)
	found, err := giteaPull(c.GetPullRequestByBaseHead(g.owner, g.name, base, head))
	if notFound(err) {
		return nil, nil
	} else if err != nil || found.State == Opened {
		return found, err
	}
	// That was any one of them, and the branch may have been used again.
	open, err := pages(func(page gitea.ListOptions) ([]*gitea.PullRequest, error) {
		open := gitea.ListPullRequestsOptions{State: gitea.StateOpen, ListOptions: page}
		pulls, _, err := c.ListRepoPullRequests(g.owner, g.name, open)
		return pulls, err
	})
	for _, p := range open {
		inRepo := p.Head != nil && p.Base != nil && p.Head.RepoID == p.Base.RepoID
		if inRepo && p.Head.Name == head && p.Base.Name == base {
			return giteaPull(p, nil, nil)
		}
	}
	return found, err
}

func (g giteaSite) create(ctx context.Context, p NewPull) (*Pull, error) {
	if p.Draft {
		p.Title = "WIP: " + p.Title // which is all that makes a draft
	}
	asked := gitea.CreatePullRequestOption{Head: p.Head, Base: p.Base, Title: p.Title, Body: p.Body}
	return giteaPull(g.client(ctx).CreatePullRequest(g.owner, g.name, asked))
}

func (g giteaSite) setBody(ctx context.Context, number int64, body string) error {
	_, _, err := g.client(ctx).EditPullRequest(g.owner, g.name, number, gitea.EditPullRequestOption{Body: &body})
	return err
}

func (g giteaSite) pull(ctx context.Context, number int64) (*Pull, error) {
	return giteaPull(g.client(ctx).GetPullRequest(g.owner, g.name, number))
}

func (g giteaSite) reviews(ctx context.Context, number int64, _ bool) (all []comment, err error) {
	c := g.client(ctx)
	reviews, err := pages(func(page gitea.ListOptions) ([]*gitea.PullReview, error) {
		reviews, _, err := c.ListPullReviews(g.owner, g.name, number, gitea.ListPullReviewsOptions{ListOptions: page})
		return reviews, err
	})
	if err != nil {
		return nil, err
	}
	for _, r := range reviews {
		// A reviewer's next verdict dismisses their last, whose remarks still stand.
		state := string(r.State)
		if r.Dismissed {
			state = "DISMISSED"
		}
		all = append(all, review(r.ID, r.Submitted, login(r.Reviewer), state, r.Body))
		if reviewed(string(r.State)) == "" || r.CodeCommentsCount == 0 {
			continue
		}
		remarks, _, err := c.ListPullReviewComments(g.owner, g.name, number, r.ID)
		if err != nil {
			return nil, err
		}
		for _, m := range remarks {
			if m.Resolver == nil {
				line := int(cmp.Or(m.LineNum, m.OldLineNum))
				all = append(all, remark(m.ID, m.Created, login(m.Reviewer), m.Path, line, m.Body))
			}
		}
	}
	return all, nil
}

// mayWrite asks for a user's permission, which only an admin may. Any other token goes by who can be assigned.
func (g giteaSite) mayWrite(ctx context.Context, user string) (bool, error) {
	c := g.client(ctx)
	writes := func(mode gitea.AccessMode) bool {
		return mode == gitea.AccessModeWrite || mode == gitea.AccessModeAdmin || mode == gitea.AccessModeOwner
	}
	// In a team that has rights by unit, the permission is "read" even for one who may push.
	level, _, err := c.CollaboratorPermission(g.owner, g.name, user)
	if err == nil && level != nil && writes(level.Permission) {
		return true, nil
	} else if err != nil && !denied(err) {
		return false, err
	}
	named := func(u *gitea.User) bool { return login(u) == user }
	users, _, err := c.GetAssignees(g.owner, g.name) // it has no pages
	if err != nil || !slices.ContainsFunc(users, named) {
		return false, err
	}
	// In an organisation, those include the teams that may only read.
	teams, _, err := c.GetRepoTeams(g.owner, g.name)
	if answered(err, http.StatusMethodNotAllowed) { // the repository is a user's
		return true, nil
	} else if err != nil {
		return false, err
	}
	reads := false
	for _, team := range teams {
		_, _, err := c.GetTeamMember(team.ID, user)
		switch pushes := writes(team.Permission) || writes(gitea.AccessMode(team.UnitsMap["repo.code"])); {
		case err == nil && pushes:
			return true, nil
		case err != nil && !denied(err):
			return false, err
		case !pushes: // one whom the token cannot see may be in it
			reads = reads || err == nil || !g.sees(ctx, team)
		}
	}
	return !reads, nil
}

func (g giteaSite) sees(ctx context.Context, team *gitea.Team) bool {
	_, _, err := g.client(ctx).ListTeamMembers(team.ID, gitea.ListTeamMembersOptions{})
	return err == nil
}

// runs returns those that match, newest first.
func (g giteaSite) runs(ctx context.Context, match gitea.ListRepoActionRunsOptions) (runs []run, err error) {
	c := g.client(ctx)
	found, err := pages(func(page gitea.ListOptions) ([]*gitea.ActionWorkflowRun, error) {
		match.ListOptions = page
		list, _, err := c.ListRepoActionRuns(g.owner, g.name, match)
		return cmp.Or(list, &gitea.ActionWorkflowRunsResponse{}).WorkflowRuns, err
	})
	for _, r := range found {
		file, _, _ := strings.Cut(r.Path, "@") // ci.yml@refs/heads/main
		runs = append(runs, run{r.ID, 0, file, file, r.HTMLURL, r.Event, r.Conclusion})
	}
	return runs, err
}

func (g giteaSite) branchRuns(ctx context.Context, branch string) ([]run, error) {
	list, _, err := g.client(ctx).ListRepoActionWorkflows(g.owner, g.name)
	if err != nil {
		return nil, err
	}
	active := map[string]bool{}
	for _, w := range list.Workflows {
		active[w.ID] = w.State == "active"
	}
	runs, err := g.runs(ctx, gitea.ListRepoActionRunsOptions{Branch: branch})
	return slices.DeleteFunc(runs, func(r run) bool { return !active[r.workflow] }), err
}

func (g giteaSite) commitRuns(ctx context.Context, commit string) ([]run, error) {
	return g.runs(ctx, gitea.ListRepoActionRunsOptions{HeadSHA: commit})
}

func (g giteaSite) failedJobs(ctx context.Context, run int64) (jobs []job, err error) {
	failed := gitea.ListRepoActionJobsOptions{Status: "failure"}
	list, _, err := g.client(ctx).ListRepoActionRunJobs(g.owner, g.name, run, failed)
	if err != nil {
		return nil, err
	}
	for _, j := range list.Jobs {
		jobs = append(jobs, job{j.ID, j.Name})
	}
	return jobs, nil
}

// pages reads a listing, up to maxPages. Not all of Gitea's have a Link header,
// and a server may shorten its pages, so only an empty one is surely the last.
func pages[T any](get func(gitea.ListOptions) ([]T, error)) (all []T, err error) {
	for page := 1; page <= maxPages; page++ {
		some, err := get(gitea.ListOptions{Page: page, PageSize: giteaPage})
		if len(some) == 0 || err != nil {
			return all, err
		}
		all = append(all, some...)
	}
	return all, nil
}
