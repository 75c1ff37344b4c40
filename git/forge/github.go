package forge

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"slices"

	"github.com/google/go-github/v93/github"
)

const githubPage = 100 // the most that GitHub gives

type githubSite struct {
	place
	*github.Client
}

func newGitHub(at place, client *http.Client) (site, error) {
	api := at.api.String()
	c, err := github.NewClient(
		github.WithHTTPClient(client), github.WithURLs(&api, nil), github.WithDisableRateLimitCheck())
	return githubSite{at, c}, err
}

// gather reads a listing, up to maxPages.
func gather[T any](listing iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range listing {
		if err != nil {
			return nil, err
		}
		if all = append(all, item); len(all) == maxPages*githubPage {
			break
		}
	}
	return all, nil
}

func githubPull(p *github.PullRequest, _ *github.Response, err error) (*Pull, error) {
	if err != nil {
		return nil, err
	}
	// A listing has merged_at, and not merged.
	return &Pull{
		Number: int64(p.GetNumber()), URL: p.GetHTMLURL(), State: state(p.GetState() == "closed", p.MergedAt != nil),
		Draft: p.GetDraft(), Head: p.GetHead().GetSHA(), Body: p.GetBody(),
	}, nil
}

func (g githubSite) find(ctx context.Context, head, base string) (*Pull, error) {
	pulls, err := gather(g.PullRequests.ListIter(ctx, g.owner, g.name, &github.PullRequestListOptions{
		State: "all", Head: g.owner + ":" + head, Base: base, ListOptions: github.ListOptions{PerPage: githubPage},
	}))
	// The filter is by the owner's name, which a transfer changes, so it is not relied on.
	pulls = slices.DeleteFunc(pulls, func(p *github.PullRequest) bool { return p.GetHead().GetRef() != head })
	if len(pulls) == 0 {
		return nil, err
	}
	open := slices.IndexFunc(pulls, func(p *github.PullRequest) bool { return p.GetState() == "open" })
	return githubPull(pulls[max(open, 0)], nil, nil)
}

func (g githubSite) create(ctx context.Context, p NewPull) (*Pull, error) {
	asked := github.CreatePullRequest{Head: p.Head, Base: p.Base, Title: &p.Title, Body: &p.Body, Draft: &p.Draft}
	return githubPull(g.PullRequests.Create(ctx, g.owner, g.name, asked))
}

func (g githubSite) setBody(ctx context.Context, number int64, body string) error {
	_, _, err := g.PullRequests.Edit(ctx, g.owner, g.name, int(number), &github.PullRequest{Body: &body})
	return err
}

func (g githubSite) pull(ctx context.Context, number int64) (*Pull, error) {
	return githubPull(g.PullRequests.Get(ctx, g.owner, g.name, int(number)))
}

func (g githubSite) reviews(ctx context.Context, number int64, withRemarks bool) (all []comment, err error) {
	n, page := int(number), github.ListOptions{PerPage: githubPage}
	reviews, err := gather(g.PullRequests.ListReviewsIter(ctx, g.owner, g.name, n, &page))
	for _, r := range reviews {
		all = append(all, review(r.GetID(), r.GetSubmittedAt().Time, r.GetUser().GetLogin(), r.GetState(), r.GetBody()))
	}
	if err != nil || !withRemarks {
		return all, err
	}
	remarks, err := gather(g.PullRequests.ListCommentsIter(ctx, g.owner, g.name, n,
		&github.PullRequestListCommentsOptions{ListOptions: page}))
	for _, c := range remarks {
		line := cmp.Or(c.GetLine(), c.GetOriginalLine())
		all = append(all, remark(c.GetID(), c.GetCreatedAt().Time, c.GetUser().GetLogin(), c.GetPath(), line, c.GetBody()))
	}
	return all, err
}

func (g githubSite) mayWrite(ctx context.Context, user string) (bool, error) {
	level, _, err := g.Repositories.GetPermissionLevel(ctx, g.owner, g.name, user)
	if notFound(err) {
		return false, nil
	}
	// The role maintain is given as write, and triage as read.
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

func githubRun(r *github.WorkflowRun) run {
	return run{r.GetID(), r.GetCheckSuiteID(), r.GetPath(), r.GetName(), r.GetHTMLURL(), r.GetEvent(), r.GetConclusion()}
}

// branchRuns asks for each workflow apart, so that a busy one cannot hide one that seldom runs.
func (g githubSite) branchRuns(ctx context.Context, branch string) (runs []run, err error) {
	workflows, err := gather(g.Actions.ListWorkflowsIter(ctx, g.owner, g.name,
		&github.ListOptions{PerPage: githubPage}))
	for _, w := range workflows {
		if w.GetState() != "active" || (run{workflow: w.GetPath()}).managed() {
			continue
		}
		// A search gives at most 1,000 runs, so this ends.
		completed := &github.ListWorkflowRunsOptions{Branch: branch, Status: "completed"}
		for found, err := range g.Actions.ListWorkflowRunsByIDIter(ctx, g.owner, g.name, w.GetID(), completed) {
			if err != nil {
				return nil, err
			}
			if r := githubRun(found); r.decided() && !r.proposed() {
				r.name = w.GetName() // a run's own name may change with each commit
				runs = append(runs, r)
				break
			}
		}
	}
	return runs, err
}

func (g githubSite) commitRuns(ctx context.Context, commit string) (runs []run, err error) {
	found, err := gather(g.Actions.ListRepositoryWorkflowRunsIter(ctx, g.owner, g.name,
		&github.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: github.ListOptions{PerPage: githubPage}}))
	for _, r := range found {
		runs = append(runs, githubRun(r))
	}
	return runs, err
}

func (g githubSite) failedJobs(ctx context.Context, run int64) (jobs []job, err error) {
	found, err := gather(g.Actions.ListWorkflowJobsIter(ctx, g.owner, g.name, run,
		&github.ListWorkflowJobsOptions{ListOptions: github.ListOptions{PerPage: githubPage}}))
	for _, j := range found {
		if failed(j.GetConclusion()) {
			jobs = append(jobs, job{j.GetID(), j.GetName()})
		}
	}
	return jobs, err
}
