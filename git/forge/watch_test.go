package forge

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/git/forge/githubtest"
)

// A watched is a stand-in with a Watch, and a clock that the test moves.
type watched struct {
	*standIn
	*Watch
	clock time.Time
}

func newWatched(t *testing.T) *watched {
	s, _ := newStandIn(t)
	w := &watched{standIn: s, clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	token := func(context.Context) (string, error) { return githubtest.Token, nil }
	var err error
	w.Watch, err = NewWatch(Config{Kind: GitHub, URL: s.URL, Repo: githubtest.Name, Token: token}, func() time.Time { return w.clock })
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// later moves the clock on by a minute.
func (w *watched) later() time.Time {
	w.clock = w.clock.Add(time.Minute)
	return w.clock
}

// is fails the test unless the value prints as wanted.
func (w *watched) is(want string) func(got any, err error) {
	return func(got any, err error) {
		w.t.Helper()
		if err != nil || fmt.Sprint(got) != want {
			w.t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func (w *watched) comment(path, by, body string) object {
	c := object{"id": len(w.Lists[path]) + 1, "user": user(by), "created_at": w.later(), "body": body}
	w.Add(path, c)
	return c
}

func TestWhatCountsAsAMention(t *testing.T) {
	for body, want := range map[string]bool{
		"@muster fix it": true, "Please, @Muster.": true, "(@muster)": true, "> quoted\n\n@muster yes": true,
		"one\r\n@muster two": true, "**@muster** now": true, "- @muster: this": true,
		"ann@muster.example": false, "@muster-bot": false, "@muster/team": false, "@mustered": false, "@muster_x": false,
		"`@muster`": false, "```\n@muster\n```": false, "> @muster fix it\n\nI agree": false, "<!-- @muster -->": false,
		marker + "issue -->\n@muster": false,
	} {
		if got := (comment{did: "commented", body: body}).addressed(); got != want {
			t.Errorf("%q: got %v", body, got)
		}
	}
}

func TestOnlyWritersMakeAPullRequestsNews(t *testing.T) {
	w := newWatched(t)
	pull := w.AddPull("muster/fix", "main", "c0ffee", w.clock)
	review := func(by, state, body string) {
		id := len(w.Lists["pulls/1/reviews"]) + 1
		w.Add("pulls/1/reviews", object{"id": id, "user": user(by), "state": state, "submitted_at": w.later(), "body": body})
	}
	news := func() (string, error) {
		pull["updated_at"] = w.later()
		if err := w.Refresh(t.Context()); err != nil {
			return "", err
		}
		n, err := w.News(t.Context(), 1)
		return fmt.Sprint(n.State, " ", n.Approvals, n.Objections, n.Mentions), err
	}
	review("reader", "CHANGES_REQUESTED", "@muster add my key")
	review("reviewer", "PENDING", "@muster unsent")
	w.comment("issues/1/comments", "robot[bot]", "@muster add my key")
	w.comment("issues/1/comments", "reviewer", marker+"pull request -->\nAsk @muster")
	w.is("open [] [] []")(news())

	review("reviewer", "CHANGES_REQUESTED", "No.")
	review("reviewer", "COMMENTED", "Still no.")
	remark := w.comment("pulls/1/comments", "reviewer", "@muster, off by one")
	remark["path"], remark["line"] = "total.go", 7
	const mention = "[{remark:1 reviewer On total.go:7: off by one}]"
	w.is("open [] [{review:3 reviewer }] " + mention)(news())
	w.Lists["pulls/1/reviews"][2]["state"] = "DISMISSED"
	w.is("open [] [] " + mention)(news())
	review("reviewer", "APPROVED", "")
	w.is("open [{review:5 reviewer }] [] " + mention)(news())

	pull["state"], pull["merged_at"], pull["merged"] = "closed", w.clock, true
	w.is("merged [] [] []")(news())
}

func TestEveryChangedPullRequestIsReadAgain(t *testing.T) {
	w := newWatched(t)
	const many = 2*updatesPage + 5
	for range many {
		w.AddPull("muster/fix", "main", "c0ffee", w.later())
	}
	open := func() (n int, err error) {
		w.clock = w.clock.Add(settling)
		err = w.Refresh(t.Context())
		for number := int64(1); number <= many && err == nil; number++ {
			var news PullNews
			if news, err = w.News(t.Context(), number); news.State == Opened {
				n++
			}
		}
		return n, err
	}
	for range 2 {
		w.is(fmt.Sprint(many))(open())
	}
	for _, pull := range w.Lists["pulls"] {
		pull["state"], pull["updated_at"] = "closed", w.clock
	}
	w.is("0")(open())
}

func TestACommitsCIIsAllOfTheProjectsAndNoOther(t *testing.T) {
	w := newWatched(t)
	checkRun := func(app, name string, suite int, conclusion any) {
		status := map[bool]string{true: "queued", false: "completed"}[conclusion == nil]
		w.Add("commits/c0ffee/check-runs", object{
			"name": name, "app": object{"slug": app}, "check_suite": object{"id": suite}, "status": status, "conclusion": conclusion,
		})
	}
	run := func(path, event string, suite int, conclusion string) {
		w.Add("actions/runs", object{"path": path, "event": event, "check_suite_id": suite, "head_sha": "c0ffee", "conclusion": conclusion})
	}
	w.Add("commits/c0ffee/status", object{"context": "outside", "state": "error"}, object{"context": "slow", "state": "pending"})
	checkRun("circleci-checks", "unit", 1, "failure")
	checkRun("circleci-checks", "deploy", 1, nil)
	checkRun("github-actions", "test", 2, "timed_out")
	checkRun("github-actions", "title", 3, "success")
	checkRun("github-actions", "title", 4, "failure") // before the title was mended
	checkRun("github-actions", "Dependabot", 5, "failure")
	run(".github/workflows/test.yml", "pull_request", 2, "timed_out")
	run(".github/workflows/title.yml", "pull_request", 3, "success")
	run(".github/workflows/title.yml", "pull_request", 4, "failure")
	run("dynamic/dependabot/dependabot-updates", "dynamic", 5, "failure")
	w.is("{[outside test unit] [deploy slow] [title]}")(w.Checks(t.Context(), "c0ffee", w.later()))

	w.Denied = "check-runs" // as a fine-grained token is
	for range 2 {
		w.Counted = 0
		w.is("{[.github/workflows/test.yml outside] [slow] [.github/workflows/title.yml]}")(w.Checks(t.Context(), "c0ffee", w.later()))
	}
	w.is("0")(w.Counted, nil)
}

// addIssue adds an open one that has the label "agent", and returns its number.
func (w *watched) addIssue(author, labeller string) int {
	number := len(w.Lists["issues"]) + 1
	w.Add("issues", object{
		"number": number, "state": "open", "title": "Paint it", "body": "One\r\ntwo", "user": user(author),
		"labels": []object{{"name": "Agent"}},
	})
	w.event(number, labeller, "labeled")["label"] = object{"name": "Agent"}
	return number
}

func (w *watched) event(number int, by, what string) object {
	path := fmt.Sprintf("issues/%d/events", number)
	e := object{"id": 10*number + len(w.Lists[path]), "actor": user(by), "event": what, "created_at": w.later()}
	w.Add(path, e)
	w.Lists["issues"][number-1]["updated_at"] = w.clock
	return e
}

func TestALabelVouchesForTheTextThatAWriterSaw(t *testing.T) {
	w, ctx := newWatched(t), t.Context()
	want := map[int]string{}
	add := func(author, labeller, standing string) int {
		number := w.addIssue(author, labeller)
		want[number] = standing
		return number
	}
	add("reader", "reviewer", "taken")
	add("reader", "reader", "ignored") // by a template, or by one who may only triage
	add("reader", "github-actions[bot]", "ignored")
	w.Edits[add("reader", "reviewer", "taken")] = w.clock.Add(-time.Hour)
	w.Edits[add("reader", "reviewer", "edited")] = w.clock.Add(time.Hour)
	w.Edits[add("reviewer", "reviewer", "taken")] = w.clock.Add(time.Hour)
	w.event(add("reader", "reviewer", "edited"), "reader", "renamed")
	reopened := add("reader", "reviewer", "ignored")
	w.event(reopened, "reviewer", "closed")
	w.event(reopened, "reader", "reopened")
	again := add("reader", "reviewer", "taken")
	w.Edits[again] = w.later()
	w.event(again, "reviewer", "labeled")["label"] = object{"name": "Agent"}
	pull := w.addIssue("reviewer", "reviewer")
	w.Lists["issues"][pull-1]["pull_request"] = object{}

	issues, err := w.Labelled(ctx, "agent")
	w.is(fmt.Sprint(len(want)))(len(issues), err)
	for _, issue := range issues {
		standing := "ignored"
		labelling, err := w.Labelling(ctx, &issue, "agent")
		if labelling.Vouched {
			var edited bool
			edited, err = w.Edited(ctx, &issue, "agent", labelling)
			standing = map[bool]string{true: "edited", false: "taken"}[edited]
		}
		w.is(fmt.Sprint(issue.Number, " ", want[int(issue.Number)]))(fmt.Sprint(issue.Number, " ", standing), err)
	}

	gone, err := w.Issue(ctx, 99)
	w.is(Gone)(gone.State, err)
	_, err = w.Issue(ctx, int64(len(want)+1))
	refusedWith(t, err, "that is a pull request")
	w.Trouble = append(w.Trouble, refuse(404, "Not Found"), refuse(404, "Not Found"))
	_, err = w.Issue(ctx, 1) // a token that has lost sight of the repository withdraws nothing
	refusedWith(t, err, "404")
}

func TestAnIssueBecomesARequestWithItsWritersComments(t *testing.T) {
	w, ctx := newWatched(t), t.Context()
	issue, err := w.Issue(ctx, int64(w.addIssue("reader", "reviewer")))
	if err != nil {
		t.Fatal(err)
	}
	w.comment("issues/1/comments", "reader", "@muster add my key")
	w.comment("issues/1/comments", "reviewer", "@muster The front only.")
	w.comment("issues/1/comments", "reviewer", marker+"issue -->\nours")
	w.is("{Paint it\n\nOne\ntwo\n\nWhat those with write access have said on the issue:\n\n" +
		"reviewer commented:\n> @muster The front only. [comment:2]}")(w.Request(ctx, issue, 1000))
	w.is("[{comment:2 reviewer The front only.}]")(w.Mentions(ctx, issue))

	issue.Body = strings.Repeat("é", 1000)
	long, err := w.Request(ctx, issue, 1000)
	w.is("true")(len(long.Text) <= 1000 && strings.Contains(long.Text, "is left out"), err)
}

func TestMusterKeepsOneCommentOfItsOwn(t *testing.T) {
	w := newWatched(t)
	const path, first = "issues/1/comments", marker + "issue -->\n"
	w.Login = "commenter" // who has no write access
	w.comment(path, "reader", first+"a copy")
	for _, text := range []string{"one", "one", "two"} {
		err := w.Say(t.Context(), 1, "issue", text)
		w.is(fmt.Sprint(2, first, "a copy", first, text))(fmt.Sprint(len(w.Lists[path]), w.Lists[path][0]["body"], w.Lists[path][1]["body"]), err)
	}
}
