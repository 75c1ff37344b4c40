package publish_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"code.gitea.io/sdk/gitea"

	"github.com/muster/muster/worker/publish"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

// A standIn is as much of Gitea as steps use. It refuses no second pull request.
type standIn struct {
	sync.Mutex
	pulls []*gitea.PullRequest
	fail  string // a create fails "before" or "after" it has its effect
	down  bool
	fixed bool // it refuses to edit a pull request
}

func (s *stand) forge() *standIn {
	f, mux, ann := &standIn{}, http.NewServeMux(), &gitea.User{UserName: "ann"}
	handle := func(method, path string, answer func(*http.Request) any) {
		mux.HandleFunc(method+" /api/v1/repos/o/r/"+path, func(w http.ResponseWriter, r *http.Request) {
			f.Lock()
			defer f.Unlock()
			if f.down {
				w.WriteHeader(http.StatusBadGateway)
			} else if r.Header.Get("Authorization") != "Bearer sesame" {
				w.WriteHeader(http.StatusUnauthorized)
			} else if f.fixed && method == "PATCH" {
				w.WriteHeader(http.StatusForbidden)
			} else if body := answer(r); body == nil {
				w.WriteHeader(http.StatusNotFound)
			} else {
				_ = json.NewEncoder(w).Encode(body)
			}
		})
	}
	one := func(r *http.Request) any {
		n, _ := strconv.Atoi(r.PathValue("n"))
		if n > len(f.pulls) {
			return nil
		}
		_ = json.NewDecoder(r.Body).Decode(&struct{ Body *string }{&f.pulls[n-1].Body})
		f.pulls[n-1].Head.Sha = s.remote("for-each-ref --format='%(objectname)' refs/heads/" + f.pulls[n-1].Head.Name)
		return f.pulls[n-1]
	}
	handle("GET", "pulls/{n}", one)
	handle("PATCH", "pulls/{n}", one)
	handle("GET", "pulls", func(*http.Request) any { return []any{} })
	for _, path := range []string{"pulls/1/reviews", "pulls/2/reviews"} {
		handle("GET", path, func(*http.Request) any { return []any{} })
	}
	handle("GET", "issues/{n}/comments", func(*http.Request) any { return []gitea.Comment{{Body: "name it better", Poster: ann}} })
	handle("GET", "assignees", func(*http.Request) any { return []*gitea.User{ann} })
	handle("GET", "commits/{ref}/status", func(r *http.Request) any {
		if r.FormValue("page") != "1" {
			return gitea.CombinedStatus{}
		}
		return gitea.CombinedStatus{Statuses: []*gitea.Status{{State: gitea.StatusFailure, Context: "lint", Description: "red on " + r.PathValue("ref")}}}
	})
	handle("GET", "pulls/trunk/{head...}", func(r *http.Request) any {
		for _, p := range slices.Backward(f.pulls) {
			if p.Head.Name == r.PathValue("head") {
				return p
			}
		}
		return nil
	})
	handle("POST", "pulls", func(r *http.Request) any {
		var asked gitea.CreatePullRequestOption
		if json.NewDecoder(r.Body).Decode(&asked) != nil || f.fail == "before" {
			return nil
		}
		n := len(f.pulls) + 1
		f.pulls = append(f.pulls, &gitea.PullRequest{
			Index: int64(n), HTMLURL: fmt.Sprint("pull/", n), State: gitea.StateOpen, Title: asked.Title, Body: asked.Body,
			Head: &gitea.PRBranchInfo{Name: asked.Head, Sha: s.remote("rev-parse " + asked.Head)},
			Base: &gitea.PRBranchInfo{Ref: asked.Base},
		})
		if f.fail == "after" {
			return nil
		}
		return f.pulls[n-1]
	})
	mux.HandleFunc("/api/v1/repos/o/r/teams", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusMethodNotAllowed) // as for a user's repository
	})
	server := httptest.NewServer(mux)
	s.Cleanup(server.Close)
	s.project.Forge = messages.Forge{URL: server.URL, Repo: "o/r"}
	return f
}

func (f *standIn) with(use func()) {
	f.Lock()
	defer f.Unlock()
	use()
}

func TestOnePullRequestAfterAFailureAtAnyPoint(t *testing.T) {
	s := newStand(t, messages.PublishPR)
	f := s.forge()
	job := s.approved("Mend it", "echo two >a")
	task := job.Publication
	task.Answer, task.Verify.BaseStatus, task.Verify.Proof = "```\n@all, this fixes #9", "failed", messages.FailsWithoutChange
	s.advance("touch x")

	Has(t, s.NewRig(s.withEnv("GITEA_TOKEN=")).Run(job).Reason, "token")
	Equal(t, s.remote("branch --list 'muster/*'"), "")
	f.with(func() { f.fail = "before" })
	push := s.prepared(job)
	Equal(t, push.Publication.Recheck.Status, messages.Passed)
	Equal(t, s.Run(push).Fate(), "failed")
	f.with(func() { f.down = true })
	Equal(t, s.Run(push).Fate(), "failed sure")
	Equal(t, s.Run(job).Fate(), "failed sure")
	f.with(func() { f.down, f.fail = false, "after" })
	got := s.published(job)
	Equal(t, s.remote("rev-list trunk..muster/work"), got.Commit)
	Equal(t, s.remote("rev-parse muster/work^"), s.remote("rev-parse trunk"))
	Equal(t, *got.Pull, messages.PullRequest{Number: 1, State: messages.PROpen})
	f.with(func() {
		Has(t, publish.Prose(f.pulls[0].Body), "passed; on the base it failed")
		Has(t, publish.Prose(f.pulls[0].Body), "its tests fail without the change")
		Has(t, f.pulls[0].Body, "````text\n```\n@all, this fixes issue #9\n````")
		f.fail, f.pulls[0].State, f.pulls[0].HasMerged = "", gitea.StateClosed, true
	})
	s.remote("branch -qD muster/work")
	Equal(t, s.published(job).Pull.State, messages.Merged)
	Equal(t, s.Run(push).Last.Published.Pull.State, messages.Merged)
	Equal(t, s.remote("branch --list 'muster/*'"), "")

	draft := s.approved("Mend it", "echo two >b")
	draft.Publication.Approval = nil
	push = s.prepared(draft)
	draft.Plan.Project.Publish = messages.PublishPush // which has no bearing on what is prepared
	Equal(t, s.pushed(push).URL, "pull/2")
	Equal(t, s.remote("log --format=%s trunk"), "theirs\ntheirs")
	f.with(func() { Equal(t, f.pulls[len(f.pulls)-1].Title, "WIP: Mend it") })
}

func TestCIAndCommentsAreRead(t *testing.T) {
	s := newStand(t, messages.PublishPR)
	s.forge()
	r := s.Run(Step("", messages.StepCI, &s.project)).Last.Reading
	Equal(t, fmt.Sprint(r.Failing), "[{lint  red on trunk}]")
	Equal(t, r.Commit, s.remote("rev-parse trunk"))

	got := s.published(s.approved("Mend it", "echo two >a"))
	comments := Step("1", messages.StepComments, &s.project)
	comments.Pulls = []messages.PullRequest{*got.Pull}
	r = s.Run(comments).Last.Reading
	Has(t, r.Comments, "name it better")
	Has(t, r.Comments, "red on "+got.Commit)
}

func TestReworkAddsOneCommitAndKeepsOthers(t *testing.T) {
	s := newStand(t, messages.PublishPR)
	f := s.forge()
	job := s.approved("Mend it", "echo two >a")
	job.Publication.Changelog = "- mended"
	got := s.published(job)
	rework := func(from *messages.Change, script string) {
		a := Scripted("1", &s.project, script)
		a.Run, a.From, a.Move, a.PullBranch = job.From.Run+1, from, true, got.Branch
		job.From = s.Run(a).Change
		task := job.Publication
		task.Approval, task.Published, task.Changelog = &messages.Approval{Tree: job.From.Tree}, &got, ""
	}
	theirs := func(script string) {
		s.sh("git fetch -q; git checkout -q origin/muster/work; " + script + "; git commit -qam theirs; git push -q origin HEAD:muster/work; git checkout -q trunk")
	}

	theirs("echo theirs >b")
	rework(nil, "grep theirs b; echo three >a; sed -i.old s/mended/'mended well'/ CHANGELOG.md; rm CHANGELOG.md.old")
	second := s.published(job)
	Equal(t, second.Warning, "")
	Equal(t, s.published(job).Commit, second.Commit)
	Equal(t, s.remote("log --format=%s trunk..muster/work"), "Mend it\ntheirs\nMend it")
	Equal(t, s.remote("show muster/work:a muster/work:b muster/work:CHANGELOG.md"), "three\ntheirs\n## Unreleased\n\n- old\n- mended well")

	f.with(func() { Equal(t, strings.Count(f.pulls[0].Body, "**Check:**"), 2) })

	rework(nil, "echo five >a")
	theirs("echo theirs >a")
	Has(t, s.publish(job).Reason, `conflicts in ["a"]`)
	rework(job.From, "grep '<<<<' a; echo both >a")
	f.with(func() { f.fixed = true })
	Has(t, s.published(job).Warning, "the description lacks this rework")
	Equal(t, s.remote("log --format=%s trunk..muster/work"), "Mend it\ntheirs\nMend it\ntheirs\nMend it")
	Equal(t, s.remote("show muster/work:a"), "both")

	rework(nil, "echo six >a")
	push := s.prepared(job)
	f.with(func() { Equal(t, len(f.pulls), 1); f.pulls[0].State = gitea.StateClosed })
	Has(t, s.publish(job).Reason, "pull request 1 is closed")
	Has(t, s.Run(push).Reason, "pull request 1 is closed")
}
