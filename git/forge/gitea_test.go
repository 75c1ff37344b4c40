package forge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/git/forge/giteatest"
)

func TestGitea(t *testing.T) {
	t.Parallel()
	server, ctx := giteatest.Start(t), t.Context()
	repo := server.Repo("shop", map[string]string{".gitea/workflows/build.yml": giteatest.Workflow("{push: {branches: [main]}, pull_request: {}}")})
	f := open(t, Config{Remote: repo.Remote}, server.Tokens[giteatest.Owner])

	repo.RunCI(false, "compiling\n\x1b[31mundefined: total\x1b[0m")
	failing, err := f.Failing(ctx, "main", 1000)
	if err != nil || len(failing) != 1 || failing[0].Name != "build.yml" || failing[0].Log != "== test\ncompiling\nundefined: total" {
		t.Errorf("failing: %q, %v", failing, err)
	}
	commit := repo.Commit(giteatest.Owner, "main", "main", map[string]string{"fix": "x"})
	repo.RunCI(true, "ok")
	if failing, err = f.Failing(ctx, "main", 1000); err != nil || len(failing) != 0 {
		t.Errorf("failing after a fix: %q, %v", failing, err)
	}
	repo.API(giteatest.Owner, "POST", repo.Path+"/statuses/"+commit, giteatest.JSON{"context": "outside", "state": "failure", "description": "3 tests fail"}, nil)
	if failing, err = f.Failing(ctx, "main", 1000); err != nil || fmt.Sprint(failing) != "[{outside  3 tests fail}]" {
		t.Errorf("failing in another CI system: %q, %v", failing, err)
	}

	const branch = "muster/fix"
	commit = repo.Commit(giteatest.Owner, "main", branch, map[string]string{"total.go": "one\ntwo\n"})
	if pull, err := f.Find(ctx, branch, "main"); pull != nil || err != nil {
		t.Fatalf("found %+v, %v", pull, err)
	}
	made, err := f.Create(ctx, NewPull{Head: branch, Base: "main", Title: strings.Repeat("é", 300), Body: "first", Draft: true})
	if err != nil || !made.Draft || made.Head != commit || made.URL != server.URL+"/owner/shop/pulls/1" {
		t.Fatalf("made %+v, %v", made, err)
	}
	_, err = f.Create(ctx, NewPull{Head: branch, Base: "main", Title: "Again"})
	refusedWith(t, err, "409", "already exists")
	if err := f.SetBody(ctx, 1, "second"); err != nil {
		t.Fatal(err)
	}
	if pull, err := f.Find(ctx, branch, "main"); err != nil || *pull != (Pull{1, made.URL, Opened, true, commit, "second"}) {
		t.Errorf("found %+v, %v", pull, err)
	}

	repo.RunCI(false, "FAIL TestTotal")
	for i := range 3 { // more than a page of each
		repo.API(giteatest.Reviewer, "POST", repo.Path+"/issues/1/comments", giteatest.JSON{"body": fmt.Sprint("comment ", i)}, nil)
		repo.API(giteatest.Reviewer, "POST", repo.Path+"/pulls/1/reviews", giteatest.JSON{
			"event": "REQUEST_CHANGES", "body": fmt.Sprint("verdict ", i), "comments": []giteatest.JSON{{"path": "total.go", "new_position": 2, "body": fmt.Sprint("remark ", i)}},
		}, nil)
	}
	repo.API(giteatest.Owner, "POST", repo.Path+"/pulls/1/reviews", giteatest.JSON{"event": "PENDING", "body": "unsent", "comments": []giteatest.JSON{{"path": "total.go", "new_position": 1, "body": "unsent"}}}, nil)
	feedback, err := f.Feedback(ctx, 1, 4000)
	if err != nil || strings.Contains(feedback, "unsent") || strings.Count(feedback, "> comment ") != 3 || strings.Count(feedback, "> remark ") != 3 {
		t.Errorf("feedback: %v\n%s", err, feedback)
	}
	contains(t, feedback, "reviewer commented on total.go:2:\n> remark 0", "reviewer requested changes:\n> verdict 2", "CI fails: build.yml", "> FAIL TestTotal")

	reviewers := open(t, Config{Remote: repo.Remote}, server.Tokens[giteatest.Reviewer]) // who is no admin
	feedback, err = reviewers.Feedback(ctx, 1, 4000)
	contains(t, fmt.Sprint(feedback, err), "test (pull_request) "+server.URL+"/owner/shop/actions/runs/") // with no log, which only an owner gets
	if failing, err = reviewers.Failing(ctx, "main", 1000); err != nil || len(failing) != 1 {
		t.Errorf("failing, for one who is no owner: %q, %v", failing, err)
	}
	for _, permission := range []string{"read", "write"} {
		repo.API(giteatest.Owner, "PUT", repo.Path+"/collaborators/"+giteatest.Reviewer, giteatest.JSON{"permission": permission}, nil)
		if feedback, err = reviewers.Feedback(ctx, 1, 4000); err != nil || strings.Contains(feedback, "reviewer") != (permission == "write") {
			t.Errorf("feedback from one who may %s: %v\n%s", permission, err, feedback)
		}
	}

	repo.API(giteatest.Reviewer, "PATCH", repo.Path+"/pulls/1", giteatest.JSON{"state": "closed"}, nil)
	found := func(base string, number int64, state State) {
		t.Helper()
		if pull, err := f.Find(ctx, branch, base); err != nil || pull == nil || pull.Number != number || pull.State != state {
			t.Errorf("found %+v, %v; want %d, %s", pull, err, number, state)
		}
	}
	found("main", 1, Closed)
	repo.Commit(giteatest.Owner, "main", "release/2", map[string]string{"version": "2"})
	for i, base := range []string{"main", "release/2"} {
		if _, err := f.Create(ctx, NewPull{Head: branch, Base: base, Title: "Again"}); err != nil {
			t.Fatal(err)
		}
		found(base, int64(i+2), Opened)
	}
	repo.Merge(3)
	found("release/2", 3, Merged)
	if pull, err := f.Pull(ctx, 3); err != nil || pull.State != Merged {
		t.Errorf("read %+v, %v", pull, err)
	}

	const wrong = "0123456789012345678901234567890123456789"
	_, err = open(t, Config{Remote: repo.Remote}, wrong).Pull(ctx, 1)
	if refusedWith(t, err, "401", "a valid token"); strings.Contains(err.Error(), wrong) {
		t.Errorf("the token is in %q", err)
	}
	_, err = open(t, Config{Remote: repo.Remote}, "").Failing(ctx, "main", 1000)
	refusedWith(t, err, "404", "a token that can see the repository")

	repo.API(giteatest.Owner, "PATCH", repo.Path, giteatest.JSON{"name": "store"}, nil)
	if err := f.SetBody(ctx, 1, "third"); err != nil {
		refusedWith(t, err, "has moved")
	} else if pull, err := f.Pull(ctx, 1); err != nil || pull.Body != "third" {
		t.Errorf("a write to a renamed repository was lost: %+v, %v", pull, err)
	}
}
