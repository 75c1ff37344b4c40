package state_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

// A forgeRig plays the worker that looks at a project's forge.
type forgeRig struct{ *rig }

func newForgeRig(t *testing.T) forgeRig {
	r := newRig(t, "projects: {p: {repo: /p, verify: test, review: forge, issues: agent}}", "w1")
	r.endReading(messages.OutcomeOK, messages.Reading{}) // the first look
	return forgeRig{r}
}

// look restarts the lead, and answers its next look. It returns what that was asked.
func (r forgeRig) look(news messages.News) (asked messages.Follow) {
	r.Helper()
	r.restart(r.snapshot(r.Machine))
	return r.lookAgain(news)
}

// lookAgain is look with no restart. The forge takes each comment.
func (r forgeRig) lookAgain(news messages.News) (asked messages.Follow) {
	r.Helper()
	r.pass(messages.FollowLatest)
	r.Leases.Renew()
	for _, a := range cmp.Or(r.commit().Orders["w1"], &messages.Orders{}).Assign {
		if a.Follow != nil {
			asked = *a.Follow
		}
	}
	if asked.Label == "" {
		r.Fatal("the lead has not looked")
	}
	for i := range news.Issues {
		for _, known := range asked.Issues {
			news.Issues[i].Said = known.Say
		}
	}
	r.endReading(messages.OutcomeOK, messages.Reading{News: &news})
	return asked
}

func (r forgeRig) is(id string, state messages.State, words string) {
	r.Helper()
	if task := r.show(id); task.State != state || !strings.Contains(string(messages.Encode(task)), words) {
		r.Fatalf("task %s is not %s with %q: %s", id, state, words, messages.Encode(task))
	}
}

// offer returns the news that issue 7 is labelled.
func offer(key, text string) messages.News {
	labelling := messages.Labelling{Label: "agent", Key: key}
	return messages.News{Offers: []messages.Offer{{IssueRef: messages.IssueRef{Number: 7}, Labelling: labelling, By: "ann", Text: text}}}
}

func ofIssue(news messages.IssueNews) messages.News {
	news.Number = 7
	return messages.News{Issues: []messages.IssueNews{news}}
}

func mention(key, text string) messages.ThreadNews {
	return messages.ThreadNews{Number: 7, Mentions: []messages.Mention{{Key: key, By: "ann", Text: text}}}
}

// openPull takes the run of task 1 to pull request 8.
func (r forgeRig) openPull() {
	r.Helper()
	const id = "1"
	r.checked(id, "tree", passed)
	pull := &messages.PullRequest{Number: 8, State: messages.PROpen}
	r.land(id, messages.Published{Branch: "muster/paint", URL: "pull/8", Pull: pull})
	r.is(id, messages.PROpen, "")
}

func TestALabellingIsTakenOnce(t *testing.T) {
	r := newForgeRig(t)
	for range 2 {
		r.look(offer("1", "Paint it"))
	}
	r.wantTasks(1, "after one labelling")
	r.is("1", messages.Queued, `"access_tier":"team"`)

	r.finish("1", messages.Result{Outcome: messages.OutcomeOK, Answer: "It is painted."})
	r.Archive.AppendFinished(nil, 100)
	r.Archive.Forget(func(uint64) bool { return true })
	asked := r.lookAgain(offer("1", "Paint it"))
	r.wantTasks(1, "once its task has left memory")
	if say := asked.Issues[0].Say; *say != (messages.Notice{Task: "1", State: messages.Done, Words: "It is painted."}) {
		t.Errorf("the issue is told %+v", say)
	}

	for range 2 {
		r.look(ofIssue(messages.IssueNews{ThreadNews: mention("comment:1", "Again, in blue")}))
	}
	r.wantTasks(2, "after a reply to the final task")
	r.is("2", messages.Queued, `"follows":"1"`)
	r.is("2", messages.Queued, `"issue":7`)
}

func TestAnIssueThatIsClosedOrUnlabelledWithdrawsItsTask(t *testing.T) {
	r := newForgeRig(t)
	r.look(offer("1", "Paint it"))
	r.look(ofIssue(messages.IssueNews{Unlabelled: "0"}))
	r.is("1", messages.Queued, "")

	relabelled := offer("2", "Paint it")
	relabelled.Issues = ofIssue(messages.IssueNews{Unlabelled: "1"}).Issues
	r.look(relabelled)
	r.is("1", messages.Cancelled, "the label agent is removed from issue #7")
	r.finish("1", messages.Result{Outcome: messages.OutcomeCancelled})
	r.wantTasks(2, "after a second labelling")

	r.look(ofIssue(messages.IssueNews{Closed: true}))
	r.is("2", messages.Cancelled, "issue #7 is closed")
	r.look(ofIssue(messages.IssueNews{Closed: true})) // which brings the last word to it
	if asked := r.look(messages.News{}); len(asked.Issues) > 0 {
		t.Errorf("it is still followed: %+v", asked.Issues)
	}
}

func TestAMergeThatClosesTheIssueIsNoWithdrawal(t *testing.T) {
	for pull, want := range map[messages.State]messages.State{messages.Merged: messages.Merged, messages.PROpen: messages.Discarded} {
		r := newForgeRig(t)
		r.look(offer("1", "Paint it"))
		r.openPull()
		closed := func(pull messages.State) {
			news := ofIssue(messages.IssueNews{Closed: true})
			news.Pulls = []messages.PullNews{{ThreadNews: messages.ThreadNews{Number: 8}, Task: "1", Run: 1, State: pull}}
			r.lookAgain(news)
		}
		closed(messages.PROpen) // the forge lags
		closed("")              // or cannot be read
		r.is("1", messages.PROpen, "")
		closed(pull)
		r.is("1", want, "")
	}
}

func TestAnEditedIssueIsRefusedUntilItIsLabelledAgain(t *testing.T) {
	r := newForgeRig(t)
	r.look(offer("1", ""))
	r.is("1", messages.Refused, "add it again")
	if asked := r.look(ofIssue(messages.IssueNews{ThreadNews: mention("comment:1", "Go on")})); !asked.Issues[0].Deaf {
		t.Error("a comment could take up the refused task")
	}
	r.look(offer("2", "Paint it\n\nIn blue."))
	r.wantTasks(2, "after a second labelling")
	r.is("2", messages.Queued, `"branch":"muster/paint-it"`)
}

func TestATemplatesLabelStartsNothing(t *testing.T) {
	r := newForgeRig(t)
	templated := offer("1", "")
	templated.Offers[0].Templated = true
	r.look(templated)
	if asked := r.look(offer("1", "Paint it")); asked.Issues[0].Say != nil { // the template has been edited since
		t.Errorf("the issue is told %+v", asked.Issues[0].Say)
	}
	r.wantTasks(0, "after a template's label")
	r.look(offer("2", "Paint it"))
	r.wantTasks(1, "after a writer's")
}

func TestARoundThatDoesNotFitItsBudgetTellsAPerson(t *testing.T) {
	r := newForgeRig(t)
	r.settings = load(t, `{projects: {p: {repo: /p, verify: test, review: forge, issues: agent, follow: true}},
  limits: {run_budget: 5, batch_budget: 5.5}}`).Settings
	r.look(offer("1", "Paint it"))
	r.openPull()
	status := &messages.PullStatus{Head: "h", Into: "main", Failing: []string{"lint"}}
	news := messages.PullNews{ThreadNews: messages.ThreadNews{Number: 8}, Task: "1", Run: 1, State: messages.PROpen, Status: status}
	r.lookAgain(messages.News{Pulls: []messages.PullNews{news}})
	r.end("1", messages.Update{Reading: &messages.Reading{}})
	r.commit()
	r.is("1", messages.Queued, `"stuck":"its next round does not fit its budget; `+"`muster budget --batch task:1 ")
	if say := r.look(messages.News{}).Pulls[0].Say; say.Stuck == "" {
		t.Errorf("the pull request is told %+v", say)
	}
	r.must(r.do(messages.Command{Verb: messages.SetBudget, Raise: &messages.Raise{Batch: "task:1", USD: 20}}))
	if task := r.show("1"); task.Runs != 2 || task.Stuck != "" {
		t.Errorf("with more money, it has had %d runs and is stuck on %q", task.Runs, task.Stuck)
	}
}

func TestIssuesPastTheLabellersRateWait(t *testing.T) {
	r := newForgeRig(t)
	var news messages.News
	for number := range int64(130) {
		news.Offers = append(news.Offers, offer("1", fmt.Sprint("Paint ", number)).Offers[0])
		news.Offers[number].Number = 1 + number
	}
	r.look(news)
	r.wantTasks(120, "at first")
	r.lookAgain(news)
	r.wantTasks(130, "at the next look")
	r.is("130", messages.Queued, "Paint 129")
}

func TestACommentOnAPullRequestIsOneReworkAndIsAnsweredThere(t *testing.T) {
	r := newForgeRig(t)
	r.submit(messages.SourceCLI, "Paint it")
	r.openPull()
	news := messages.PullNews{ThreadNews: mention("comment:1", "Why blue?"), Task: "1", Run: 1, State: messages.PROpen}
	news.Number = 8
	if asked := r.look(messages.News{Pulls: []messages.PullNews{news}}); asked.Pulls[0].Say != nil {
		t.Errorf("muster comments before it is asked: %+v", asked.Pulls[0].Say)
	}
	r.end("1", messages.Update{Reading: &messages.Reading{}})
	r.finish("1", messages.Result{Outcome: messages.OutcomeOK, Answer: "The door is."})
	asked := r.look(messages.News{Pulls: []messages.PullNews{news}})
	r.want("1", messages.PROpen, "w1", 2)
	if p := asked.Pulls[0]; fmt.Sprint(p.Heard, p.Say) != fmt.Sprint([]string{"comment:1"}, &messages.Notice{Task: "1", State: messages.PROpen, Words: "The door is."}) {
		t.Errorf("the next look has %v and %+v", p.Heard, p.Say)
	}

	news.State = messages.Merged
	r.lookAgain(messages.News{Pulls: []messages.PullNews{news}})
	merged := messages.Notice{Task: "1", State: messages.Merged}
	left := r.lookAgain(messages.News{Left: []messages.ThreadNews{{Number: 8, Said: &merged}}}).Left
	if len(left) != 1 || *left[0].Say != merged || r.lookAgain(messages.News{}).Left != nil {
		t.Errorf("the merge is not told once: %s", messages.Encode(left))
	}
}

func TestAChatHearsHowItsPullRequestStands(t *testing.T) {
	r := newForgeRig(t)
	r.Admin.AddBridge("operator", "chat")
	r.Configure(load(t, "{projects: {p: {repo: /p, verify: test, review: forge, issues: agent}}, admit: [guest]}").Settings, "")
	r.submit("chat", "Paint it")
	r.openPull()
	before := r.Seq()
	for _, status := range []messages.PullStatus{
		{Head: "1"}, {Head: "1", Review: messages.PullApproved}, {Head: "2", Review: messages.PullApproved},
		{Head: "2", Into: "main", Conflicts: []string{"a"}},
	} {
		news := messages.PullNews{ThreadNews: messages.ThreadNews{Number: 8}, Task: "1", Run: 1, State: messages.PROpen, Status: &status}
		r.lookAgain(messages.News{Pulls: []messages.PullNews{news}})
	}
	var told []string
	for _, reply := range r.Replies.Unsent(before) {
		told = append(told, reply.Message)
	}
	want := []string{
		"Task 1 has a pull request: pull/8 (approved)", "Task 1 has a pull request: pull/8 (conflicted)",
		"The pull request of task 1 needs a person: it conflicts with main; `muster rework 1`, or a comment to @muster, goes on",
	}
	if !slices.Equal(told, want) {
		t.Errorf("the chat is told %q", told)
	}
}
