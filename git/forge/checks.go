package forge

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A check is one result on a commit: a status, a check run, or a run of a workflow.
type check struct {
	Workflow
	fails, pending bool
	actions        bool  // it is of the forge's own Actions
	suite          int64 // of a check run
}

// Checks are the names of the results on a commit, sorted.
type Checks struct{ Failing, Pending, Passing []string }

// trigger ends the name of a status of Gitea's Actions. The same job has another on a branch.
var trigger = regexp.MustCompile(` \((push|pull_request\w*)\)$`)

// commitPath returns the address of a branch's or a commit's statuses or check runs.
func (f *Forge) commitPath(ref, what string) *url.URL {
	escaped := url.PathEscape(ref)
	if f.kind == GitHub {
		escaped = strings.ReplaceAll(escaped, "%2F", "/")
	}
	return f.at("commits", escaped, what)
}

// statuses returns the latest of each name on a branch or commit.
func (f *Forge) statuses(ctx context.Context, ref string) (checks []check, err error) {
	type status struct {
		Context, Description string
		State, Status        string // GitHub has the one, and Gitea the other
		URL                  string `json:"target_url"`
	}
	all, err := listing[status]{address: f.commitPath(ref, "status"), under: "statuses"}.readMost(ctx, f)
	for _, s := range all {
		state := s.State + s.Status
		if strings.HasPrefix(s.URL, "/") { // as that of Gitea's Actions is
			s.URL = f.api.Scheme + "://" + f.api.Host + s.URL
		}
		checks = append(checks, check{
			Workflow: Workflow{s.Context, s.URL, oneLine(s.Description)},
			fails:    state == "failure" || state == "error", pending: state == "pending",
			actions: f.kind == Gitea && strings.Contains(strings.ToLower(s.URL), strings.ToLower(f.name)+"/actions/runs/"),
		})
	}
	return checks, err
}

// checkRuns returns those of GitHub's apps on a branch or commit. Dependabot's are no CI.
func (f *Forge) checkRuns(ctx context.Context, ref string) (checks []check, err error) {
	if f.kind != GitHub {
		return nil, nil
	}
	type checkRun struct {
		Name, Status, Conclusion string
		URL                      string `json:"html_url"`
		App                      struct{ Slug string }
		Suite                    struct{ ID int64 } `json:"check_suite"`
		Output                   struct{ Title, Summary string }
	}
	all, err := listing[checkRun]{address: f.commitPath(ref, "check-runs"), under: "check_runs"}.readMost(ctx, f)
	for _, r := range all {
		if r.App.Slug != "dependabot" {
			checks = append(checks, check{
				Workflow: Workflow{r.Name, r.URL, strings.TrimSpace(r.Output.Title + "\n" + r.Output.Summary)},
				fails:    failed(r.Conclusion), pending: r.Status != "completed",
				actions: r.App.Slug == "github-actions", suite: r.Suite.ID,
			})
		}
	}
	return checks, err
}

// denied reports whether the token may not read something, or the forge does not have it.
func denied(err error) bool { return notFound(err) || answered(err, http.StatusForbidden) }

// failingChecks returns what is reported as failing on a branch or commit: by other CI systems and, if asked, by Actions.
func (f *Forge) failingChecks(ctx context.Context, ref string, actions bool) (workflows []Workflow, err error) {
	statuses, err := f.statuses(ctx, ref)
	if err != nil {
		return nil, err
	}
	runs, err := f.checkRuns(ctx, ref)
	if err != nil && !denied(err) { // a fine-grained token cannot read those of a private repository
		return nil, err
	}
	for _, c := range slices.Concat(statuses, runs) {
		if c.fails && (actions || !c.actions) {
			workflows = append(workflows, c.Workflow)
		}
	}
	return workflows, nil
}

// readChecks sums up a commit's CI, as far as the token may read it.
func (w *Watch) readChecks(ctx context.Context, commit string) (sum Checks, err error) {
	statuses, _, err := ifAllowed(w, "statuses", func() ([]check, error) { return w.statuses(ctx, commit) })
	if err != nil {
		return sum, err
	}
	runs, err := w.appChecks(ctx, commit)
	for _, c := range slices.Concat(statuses, runs) {
		if name := oneLine(trigger.ReplaceAllString(c.Name, "")); c.fails {
			sum.Failing = append(sum.Failing, name)
		} else if c.pending {
			sum.Pending = append(sum.Pending, name)
		} else {
			sum.Passing = append(sum.Passing, name)
		}
	}
	for _, names := range []*[]string{&sum.Failing, &sum.Pending, &sum.Passing} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return sum, err
}

// appChecks returns a commit's check runs, but for the failures of workflows that GitHub manages or has run
// again. If the token may not read them, whole workflows stand in.
func (w *Watch) appChecks(ctx context.Context, commit string) ([]check, error) {
	checks, allowed, err := ifAllowed(w, "check runs", func() ([]check, error) { return w.checkRuns(ctx, commit) })
	if err != nil || allowed && !slices.ContainsFunc(checks, func(c check) bool { return c.actions && c.fails }) {
		return checks, err
	}
	runs, _, err := ifAllowed(w, "runs", func() ([]run, error) { return w.site.commitRuns(ctx, commit) })
	seen := map[[2]string]bool{}
	for _, r := range runs {
		if id := [2]string{r.workflow, r.event}; r.managed() || seen[id] {
			checks = slices.DeleteFunc(checks, func(c check) bool { return c.actions && c.suite == r.suite })
		} else if seen[id] = true; !allowed {
			checks = append(checks, check{Workflow: Workflow{Name: r.workflow}, fails: failed(r.ends), pending: r.ends == ""})
		}
	}
	return checks, err
}

// ifAllowed reads something that the token may be denied. A refusal counts against the
// rate limit, so it is not asked for again at once.
func ifAllowed[T any](w *Watch, what string, read func() (T, error)) (value T, allowed bool, err error) {
	if at, has := w.refused.get(what); has && w.now().Sub(at) < shelfLife {
		return value, false, nil
	}
	if value, err = read(); answered(err, http.StatusForbidden) {
		w.refused.put(what, w.now())
	}
	if denied(err) {
		return value, false, nil
	}
	return value, true, err
}
