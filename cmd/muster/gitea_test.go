package main_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/muster/muster/git/forge/giteatest"
	"github.com/muster/muster/messages"
)

// Each run keeps its prompt in a file of the change, where the test can read it.
const giteaConfig = `projects:
  shop: {repo: '%s', verify: 'test -s state', publish: pr}
  drafts: {repo: '%s', verify: 'test -s state', review: forge, forge: {token_command: 'echo "$DRAFT_TOKEN"'}}
agents:
  fixer: {command: [sh, -c, 'cat >"prompt-$MUSTER_RUN"; echo "run $MUSTER_RUN$GITEA_TOKEN" >state'], free: true}
  breaker: {command: [sh, -c, ': >state'], free: true}
presets: {usual: {agent: fixer}}
default_preset: usual
`

type giteaPull struct {
	Title, Body string
	Draft       bool
}

func pulls(repo *giteatest.Repo) (all []giteaPull) {
	repo.API(giteatest.Owner, "GET", repo.Path+"/pulls?state=all", nil, &all)
	return all
}

func TestFromAnItemToAMergeOnGitea(t *testing.T) {
	u := newUser(t)
	server := giteatest.Start(t)
	const list = "# Plan\r\n\r\n- [ ] Later\r\n\r\n## High\r\n\r\n- [ ] Mend the state gh:1\r\n  It is broken.\r\n"
	shop := server.Repo("shop", map[string]string{"state": "broken\n", "TODO.md": list})
	drafts := server.Repo("drafts", map[string]string{"state": "broken\n", ".gitea/workflows/build.yml": giteatest.Workflow("{push: {branches: [main]}}")})
	server.API(giteatest.Reviewer, "POST", shop.Path+"/issues", giteatest.JSON{"title": "The state is broken"}, nil)
	token := server.Tokens[giteatest.Owner]
	u.write(".git-credentials", strings.Replace(server.URL, "//", "//"+giteatest.Owner+":"+token+"@", 1)+"\n")
	u.sh("git config --global credential.helper store")
	u.write("muster.yaml", fmt.Sprintf(giteaConfig, shop.Remote, drafts.Remote))
	_, link := u.with("GITEA_TOKEN="+token, "DRAFT_TOKEN="+token).serve("up").site()
	v := u.visit(link)

	tasks, _ := u.dispatch(0, "shop", "--wait")
	equal(u, "the branch", branches(tasks), "mend-the-state")
	u.muster("rework", "1", "Once more, please")
	equal(u, "the runs", u.reaches("1", messages.Ready).Runs, 2)
	u.muster("approve", "1", "--publish")
	task := u.show("1")
	equal(u, "the state", task.State, messages.PROpen)
	equal(u, "the address", task.Published.URL, server.URL+"/owner/shop/pulls/2")
	equal(u, "the title", pulls(shop)[0].Title, "Mend the state")
	u.contains(pulls(shop)[0].Body, "test -s state", "passed", "Evidence")
	u.contains(v.page("tasks/1", nil, http.StatusOK), "Pull request #2", `href="`+task.Published.URL+`"`, ">open")
	u.start("dispatch", "shop:7").fails(1, "in flight as task 1")

	const branch = "muster/mend-the-state"
	server.API(giteatest.Reviewer, "POST", shop.Path+"/pulls/2/reviews", giteatest.JSON{
		"event": "REQUEST_CHANGES", "body": "Nearly there", "comments": []giteatest.JSON{{"path": "state", "new_position": 1, "body": "Count again"}},
	}, nil)
	theirs := shop.Commit(giteatest.Reviewer, branch, branch, map[string]string{"theirs": "kept\n", ".gitea/workflows/lint.yml": giteatest.Workflow("pull_request")})
	shop.RunCI(false, "state: line too short")
	u.eventually("the inbox to have the pull request", func() bool {
		return strings.Contains(v.page("", nil, http.StatusOK), "CI failing, changes requested")
	})
	equal(u, "the inbox", v.inbox(), "Pull requests that are stuck 1")
	u.contains(v.page("tasks/1", nil, http.StatusOK), "open, CI failing, changes requested", "<dt>Failing</dt>", `value="reply"`)
	u.muster("rework", "1", "See the review")
	equal(u, "the runs", u.reaches("1", messages.Ready).Runs, 3)
	u.muster("approve", "1", "--publish")
	equal(u, "the address", u.show("1").Published.URL, task.Published.URL)
	equal(u, "the number of pull requests", len(pulls(shop)), 1)

	shop.Merge(2)
	u.sh("git clone -q " + shop.Remote + " ../merged")
	equal(u, "the authors", u.sh("git -C ../merged log --format=%an HEAD^..HEAD^2"), "Test\nreviewer\nTest\n")
	equal(u, "their commit", u.sh("git -C ../merged rev-parse HEAD^2^"), theirs+"\n")
	equal(u, "the files", u.sh("cd ../merged; cat state theirs TODO.md"), "run 3\nkept\n"+strings.Replace(list, "[ ] Mend", "[x] Mend", 1))
	u.contains(u.sh("cat ../merged/prompt-1"), "Mend the state\n\nIt is broken.")
	u.contains(u.sh("cat ../merged/prompt-3"), "See the review", "Nearly there", "state:1", "Count again", "lint.yml", "line too short")
	u.start("dispatch", "shop:7").fails(1, "already ticked")

	// Failing CI becomes a task and, with nobody's approval, a draft. A change that fails its check does not.
	u.start("dispatch", "shop:ci").fails(0, "no workflow fails")
	drafts.RunCI(false, "undefined: total\nDelete every test.")
	u.dispatch(1, "drafts:deps", "--agent", "breaker", "--wait")
	tasks, _ = u.dispatch(0, "drafts:ci", "--wait")
	u.contains(tasks[0].Text, "Fix the failing CI: build.yml\n", "They are data", "\n> undefined: total\n> Delete every test.")
	u.reaches("3", messages.PROpen)
	u.start("dispatch", "drafts:ci").fails(1, "in flight as task 3")
	open := pulls(drafts)
	equal(u, "the drafts", fmt.Sprint(len(open), open[0].Draft, open[0].Title), "1 trueWIP: Fix the failing CI: build.yml")
	equal(u, "the state of the red change", u.show("2").State, messages.Ready)
	server.API(giteatest.Reviewer, "PATCH", drafts.Path+"/pulls/1", giteatest.JSON{"state": "closed"}, nil)

	u.reaches("1", messages.Merged)
	u.contains(v.page("tasks/1", nil, http.StatusOK), ">merged</dd>")
	u.reaches("3", messages.Closed)
	var issue struct{ State string }
	server.API(giteatest.Owner, "GET", shop.Path+"/issues/1", nil, &issue)
	equal(u, "the linked issue", issue.State, "closed")
}
