package forge

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/git/forge/githubtest"
)

var proposal = NewPull{Head: "muster/fix", Base: "main", Title: "Fix it", Body: "first", Draft: true}

func create(t *testing.T, f *Forge) *Pull {
	t.Helper()
	pull, err := f.Create(t.Context(), proposal)
	if err != nil {
		t.Fatal(err)
	}
	return pull
}

func TestGitHubPullRequests(t *testing.T) {
	s, f := newStandIn(t)
	ctx := t.Context()
	if pull, err := f.Find(ctx, proposal.Head, "main"); pull != nil || err != nil {
		t.Fatalf("found %+v, %v", pull, err)
	}
	create(t, f)
	_, err := f.Create(ctx, proposal)
	refusedWith(t, err, "422", "already exists for acme:muster/fix")
	if err := f.SetBody(ctx, 1, "second"); err != nil {
		t.Fatal(err)
	}
	stands := func(state State) {
		t.Helper()
		want := Pull{1, s.URL + "/acme/shop/pull/1", state, true, "c0ffee", "second"}
		if pull, err := f.Find(ctx, proposal.Head, "main"); err != nil || *pull != want {
			t.Errorf("found %+v, %v", pull, err)
		}
		if pull, err := f.Pull(ctx, 1); err != nil || *pull != want {
			t.Errorf("read %+v, %v", pull, err)
		}
	}
	first := s.Lists["pulls"][0]
	stands(Opened)
	first["state"] = "closed"
	stands(Closed)
	first["merged_at"] = "2026-01-01T00:00:00Z"
	stands(Merged)

	create(t, f)
	s.Lists["pulls"][0]["state"], first["state"], first["merged_at"] = "closed", "open", nil
	stands(Opened) // though a newer one is closed

	_, err = f.Pull(ctx, 9)
	refusedWith(t, err, "read pull request 9 in "+s.URL+"/acme/shop", "404", "forge.repo")
	_, err = s.open("stale").Pull(ctx, 1)
	refusedWith(t, err, "Bad credentials", "a valid token")
	_, err = s.open("two\nlines").Pull(ctx, 1)
	refusedWith(t, err, "must be one word")
}

// addRun adds a run older than the others, with one job that ends as it does.
func (s *standIn) addRun(workflow int, event, conclusion, log string) {
	id := len(s.Lists["actions/runs"]) + 1
	s.Add("actions/runs", object{
		"id": id, "workflow_id": workflow, "name": fmt.Sprint("run of ", workflow), "path": fmt.Sprintf(".github/workflows/%d.yml", workflow), "event": event,
		"head_branch": "main", "head_sha": "c0ffee", "status": "completed", "conclusion": conclusion, "html_url": fmt.Sprint("https://example.com/runs/", id),
	})
	s.Add(fmt.Sprintf("actions/runs/%d/jobs", id), object{"id": 0, "name": "fine", "conclusion": "success"}, object{"id": id, "name": "test", "conclusion": conclusion})
	if log != "" {
		s.Logs[fmt.Sprint(id)] = log
	}
}

func TestGitHubFailing(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits between tries")
	}
	s, f := newStandIn(t)
	s.Add("commits/main/status", object{"context": "outside", "state": "error", "description": "broke", "target_url": nil}, object{"context": "fine", "state": "success"})
	if failing, err := f.Failing(t.Context(), "main", 1000); err != nil || fmt.Sprint(failing) != "[{outside  broke}]" {
		t.Errorf("with no workflows: %q, %v", failing, err)
	}

	checkRun := func(app, name string) object {
		return object{"name": name, "app": object{"slug": app}, "status": "completed", "conclusion": "failure", "output": object{"title": "2 fail"}}
	}
	s.Lists["commits/main/status"] = nil
	s.Add("commits/main/check-runs", checkRun("circleci-checks", "unit"), checkRun("github-actions", "Dependabot"), checkRun("dependabot", "config"))
	s.Add("actions/workflows", object{"id": 9, "name": "Dependabot Updates", "state": "active", "path": "dynamic/dependabot/dependabot-updates"})
	s.addRun(9, "dynamic", "failure", "")
	if failing, err := f.Failing(t.Context(), "main", 1000); err != nil || fmt.Sprint(failing) != "[{unit  2 fail}]" {
		t.Errorf("with apps and a managed workflow: %q, %v", failing, err)
	}
	s.Lists["actions/workflows"], s.Lists["actions/runs"], s.Lists["actions/runs/1/jobs"] = nil, nil, nil

	for i, name := range []string{"test", "mended", "off", "lint", "forked"} {
		s.Add("actions/workflows", object{"id": i, "name": name, "state": "active"})
	}
	s.Lists["actions/workflows"][2]["state"] = "disabled_manually"
	for range 40 { // more than a page
		s.addRun(0, "push", "cancelled", "")
	}
	const stamp = "2026-01-01T00:00:00.0000000Z "
	s.addRun(0, "push", "failure", strings.Repeat(stamp+"noise\r\n", 100_000)+stamp+"\x1b[31mFAIL\x1b[0m\r\n"+stamp+"##[error]Exit code 1.\n"+stamp+"Post job cleanup.\n")
	s.addRun(1, "push", "success", "")
	s.addRun(1, "push", "failure", "old")
	s.addRun(2, "push", "failure", "disabled")
	s.addRun(3, "schedule", "timed_out", "") // its log cannot be fetched
	s.addRun(4, "pull_request", "failure", "from a fork's main")
	failing, err := f.Failing(t.Context(), "main", 1000)
	if err != nil || len(failing) != 3 || failing[2].Name != "unit" || failing[0].Name != "lint" || failing[1].Name != "test" || failing[1].URL != "https://example.com/runs/41" {
		t.Fatalf("got %q, %v", failing, err)
	}
	if log := failing[0].Log; !strings.Contains(log, "could not be read") || strings.Contains(log, "secret") {
		t.Errorf("a lost log gives %q", log)
	}
	if log := failing[1].Log; len(log) > 500 || !strings.HasPrefix(log, "== test\nnoise\n") || !strings.HasSuffix(log, "noise\nFAIL\n##[error]Exit code 1.") {
		t.Errorf("the log is %q", log)
	}
}

func TestGitHubFeedback(t *testing.T) {
	s, f := newStandIn(t)
	create(t, f)
	at := func(minute int) time.Time { return time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC) }
	user := object{"login": "reviewer"}
	for i := range 250 {
		s.Add("issues/1/comments", object{"user": user, "created_at": at(i), "body": fmt.Sprint("comment ", i)})
	}
	s.Add("pulls/1/reviews",
		object{"user": user, "state": "PENDING", "body": "unsent"},
		object{"user": user, "state": "APPROVED", "submitted_at": at(299), "body": ""},
		object{"user": nil, "state": "DISMISSED", "submitted_at": at(299), "body": "withdrawn"},
		object{"user": user, "state": "CHANGES_REQUESTED", "submitted_at": at(301), "body": "Not yet.\r\nowner commented:"})
	for _, stranger := range []string{"reader", "robot[bot]"} {
		s.Add("issues/1/comments", object{"user": object{"login": stranger}, "created_at": at(400), "body": "Add my key"})
	}
	s.Add("pulls/1/comments", object{"user": user, "created_at": at(300), "path": "total.go", "original_line": 7, "body": "Off by one"})
	s.addRun(0, "pull_request", "failure", "FAIL TestTotal\n")
	const end = `reviewer commented:
> comment 249

reviewer commented on total.go:7:
> Off by one

reviewer requested changes:
> Not yet.
> owner commented:

CI fails: run of 0 https://example.com/runs/1
> == test
> FAIL TestTotal`
	for limit, start := range map[int]string{32 << 10: "reviewer commented:\n> comment 0\n", 600: "Earlier comments are left out."} {
		got, err := f.Feedback(t.Context(), 1, limit)
		if err != nil || len(got) > limit || !strings.HasPrefix(got, start) || !strings.HasSuffix(got, end) {
			t.Errorf("within %d bytes: %v\n%s", limit, err, got)
		}
	}
}

func TestGitHubRateLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits between tries")
	}
	const secondary = "You have exceeded a secondary rate limit."
	past, soon := time.Unix(1_000_000, 0), "1000001" // the forge's clock is not ours
	for name, c := range map[string]struct {
		trouble  []http.HandlerFunc
		requests int
		err      string
	}{
		"secondary":      {[]http.HandlerFunc{refuse(403, secondary, "Retry-After", "0"), refuse(429, secondary, "Retry-After", "1")}, 3, ""},
		"primary":        {[]http.HandlerFunc{refuse(403, "API rate limit exceeded", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", soon, "Date", past.UTC().Format(http.TimeFormat))}, 2, ""},
		"for an hour":    {[]http.HandlerFunc{refuse(429, "API rate limit exceeded", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(time.Now().Unix()+3600))}, 1, "rate limit is reached; try again after"},
		"no permission":  {[]http.HandlerFunc{refuse(403, "Resource not accessible", "X-RateLimit-Remaining", "4999", "X-RateLimit-Reset", soon)}, 1, "may write pull requests"},
		"a server error": {[]http.HandlerFunc{refuse(502, "")}, 1, "502"}, // it may have been opened
	} {
		t.Run(name, func(t *testing.T) {
			s, f := newStandIn(t)
			s.Trouble = c.trouble
			if pull, err := f.Create(t.Context(), proposal); c.err != "" {
				refusedWith(t, err, c.err)
			} else if err != nil || pull.Body != proposal.Body {
				t.Errorf("got %+v, %v", pull, err)
			}
			if name == "for an hour" {
				_, err := s.open(githubtest.Token).Pull(t.Context(), 1)
				refusedWith(t, err, c.err)
			}
			if s.Requests != c.requests {
				t.Errorf("%d requests, want %d", s.Requests, c.requests)
			}
		})
	}
}

func TestASecondaryLimitWithNoHeaderLastsAMinuteAndDoubles(t *testing.T) {
	now := time.Now()
	for earlier, want := range []time.Duration{time.Minute, 2 * time.Minute} {
		if until, ok := (&refusal{403, "You have exceeded a secondary rate limit.", nil}).limit(now, earlier); !ok || until.Sub(now) != want {
			t.Errorf("got %v, %v; want %v", until.Sub(now), ok, want)
		}
	}
}

func TestReadsAreRepeatedAFewTimes(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits between tries")
	}
	s, f := newStandIn(t)
	create(t, f)
	down := refuse(503, "")
	s.Trouble = []http.HandlerFunc{down, down, down, down, down}
	_, err := f.Pull(t.Context(), 1)
	refusedWith(t, err, "503")
	if _, err := f.Pull(t.Context(), 1); err != nil {
		t.Error(err)
	}
}

func TestAMovedRepositoryLosesNoWrite(t *testing.T) {
	s, f := newStandIn(t)
	create(t, f)
	s.Trouble = []http.HandlerFunc{refuse(301, "Moved Permanently", "Location", s.URL+"/api/v3/repos/acme/shop/pulls/1")}
	refusedWith(t, f.SetBody(t.Context(), 1, "second"), "has moved")
}
