package follow_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge/githubtest"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/follow"
	"github.com/muster/muster/worker/publish"
	. "github.com/muster/muster/worker/workertest"
)

type object = githubtest.Object

// A stand is a worker that follows one project on GitHub, by a clock that the test moves.
type stand struct {
	*githubtest.Server
	t        *testing.T
	clock    time.Time
	projects *follow.Projects
	asked    messages.Follow
	heads    map[string]string
	tries    int
}

func newStand(t *testing.T) *stand {
	s := &stand{Server: githubtest.Start(t), t: t, clock: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.projects = &follow.Projects{Dir: t.TempDir(), Now: func() time.Time { return s.clock }}
	s.asked.Label, s.heads = "agent", map[string]string{"main": "base"}
	return s
}

func (s *stand) Branches(context.Context) (git.Branches, error) {
	return git.Branches{Heads: s.heads}, nil
}

func (s *stand) Try(_ context.Context, _ *messages.FollowedPull, _, _, head string) (publish.Tried, error) {
	s.tries++
	return publish.Tried{Head: head, Fork: "base"}, nil
}

// look is the next of a lead that has had nothing to do for long.
func (s *stand) look() *messages.News {
	s.t.Helper()
	s.clock = s.clock.Add(messages.FollowLatest)
	project := &messages.Project{Name: "shop", Forge: messages.Forge{Kind: "github", URL: s.URL, Repo: githubtest.Name}}
	remote := publish.Remote{Project: project, Env: []string{"GITHUB_TOKEN=" + githubtest.Token}}
	news, err := s.projects.Look(s.t.Context(), remote, s, &s.asked)
	if err != nil {
		s.t.Fatal(err)
	}
	return news
}

// withinAMinute fails the test unless the looks of the next minute bring news that has these words.
func (s *stand) withinAMinute(words string) {
	s.t.Helper()
	var news string
	for range time.Minute / messages.FollowLatest {
		news += string(messages.Encode(s.look()))
	}
	Has(s.t, news, words)
}

func (s *stand) comment(number int, by, body string) {
	path := fmt.Sprintf("issues/%d/comments", number)
	s.Add(path, object{"id": 100*number + len(s.Lists[path]), "user": githubtest.User(by), "body": body, "created_at": s.clock})
}

// addPull adds a task's, with a review, comments that have been heard, and a failure that its branch has too.
func (s *stand) addPull() object {
	number := len(s.asked.Pulls) + 1
	branch, head := fmt.Sprint("muster/", number), fmt.Sprint("head", number)
	s.heads[branch] = head
	s.Add(fmt.Sprintf("pulls/%d/reviews", number), object{"id": number, "user": githubtest.User("reviewer"), "state": "APPROVED"})
	s.comment(number, "reviewer", "@muster more")
	s.comment(number, "reader", "@muster less")
	s.Add("commits/"+head+"/status", object{"context": "lint", "state": "failure"})
	s.Lists["commits/base/status"] = s.Lists["commits/"+head+"/status"]
	thread := messages.Thread{Number: int64(number), Heard: []string{fmt.Sprint("comment:", 100*number)}}
	s.asked.Pulls = append(s.asked.Pulls, messages.FollowedPull{Thread: thread, Task: fmt.Sprint(number), Branch: branch})
	return s.AddPull(branch, "main", head, s.clock)
}

// addIssue adds one that a writer has labelled.
func (s *stand) addIssue(number int) object {
	label, writer := object{"name": "agent"}, githubtest.User("reviewer")
	issue := object{
		"number": number, "state": "open", "title": "Paint it", "user": writer, "labels": []object{label}, "updated_at": s.clock,
	}
	s.Add("issues", issue)
	s.Add(fmt.Sprintf("issues/%d/events", number), object{"id": number, "event": "labeled", "actor": writer, "label": label})
	return issue
}

// take has the lead know each issue that is offered.
func (s *stand) take(news *messages.News) {
	for _, offer := range news.Offers {
		s.asked.Issues = append(s.asked.Issues, messages.FollowedIssue{Thread: messages.Thread{Number: offer.Number}, Labelling: offer.Labelling})
	}
}

// Projects share nothing but the token, so 50 of them with 500 pull requests cost 50 times as much.
func TestAQuietHourUsesLittleOfTheRateLimit(t *testing.T) {
	const projects, hourlyLimit = 50, 5000
	for name, denied := range map[string]string{"a classic token": "", "a fine-grained token": "check-runs"} {
		t.Run(name, func(t *testing.T) {
			s := newStand(t)
			s.Denied = denied
			for i := range 10 {
				s.addPull()
				s.addIssue(101 + i)
			}
			s.take(s.look())
			const status = `"status":{"head":"head10","into":"main","failing":["lint"],"inherited":["lint"],"review":"approved"}`
			Has(t, string(messages.Encode(s.look())), status)
			first := s.Counted

			s.Requests, s.Counted = 0, 0
			for range time.Hour / messages.FollowLatest {
				news := s.look()
				Equal(t, fmt.Sprint(len(news.Pulls), len(news.Issues), len(news.Offers), news.Trouble), "10 10 0")
			}
			t.Logf("%d projects: the first look counts %d requests; an hour sends %d, and %d of those count",
				projects, projects*first, projects*s.Requests, projects*s.Counted)
			Equal(t, projects*s.Counted < hourlyLimit/5, true)
			Equal(t, s.tries, 10)

			s.projects, s.Counted = &follow.Projects{Dir: s.projects.Dir, Now: s.projects.Now}, 0
			Has(t, string(messages.Encode(s.look())), status)
			t.Logf("after a restart, the first look counts %d", projects*s.Counted)
			Equal(t, projects*s.Counted < hourlyLimit/5, true)
		})
	}
}

func TestWhatIsNewIsSeenWithinAMinute(t *testing.T) {
	s := newStand(t)
	pull, issue := s.addPull(), s.addIssue(101)
	s.take(s.look())
	quiet := func() {
		s.clock = s.clock.Add(time.Hour)
		s.look()
	}
	quiet()
	s.Add("commits/head1/status", object{"context": "test", "state": "failure"})
	s.withinAMinute(`"failing":["lint","test"],"inherited":["lint"]`)

	quiet()
	s.comment(1, "reviewer", "@muster on the pull request")
	pull["updated_at"] = s.clock
	s.withinAMinute(`"mentions":[{"key":"comment:102","by":"reviewer","text":"on the pull request"}]`)

	quiet()
	s.comment(101, "reviewer", "@muster on the issue")
	issue["updated_at"] = s.clock
	s.withinAMinute(`"text":"on the issue"`)

	s.addIssue(102)
	s.withinAMinute(`"offers":[{"number":102,`)
	issue["labels"] = []object{}
	s.withinAMinute(`"unlabelled":"101"`)
	issue["state"] = "closed"
	s.withinAMinute(`"closed":true`)
	pull["state"], pull["merged_at"], pull["updated_at"] = "closed", s.clock, s.clock
	s.withinAMinute(`"state":"merged"`)

	s.asked.Pulls, s.asked.Left = nil, []messages.Thread{{Number: 1, Say: &messages.Notice{Task: "1", State: messages.Merged}}}
	s.withinAMinute(`"left":[{"number":1,"said":`)
	Has(t, fmt.Sprint(s.Lists["issues/1/comments"]), "task 1 is merged")
}

func TestAFailureIsTheBranchsUntilItPassesThere(t *testing.T) {
	s := newStand(t)
	s.addPull()
	s.heads["main"] = "merged"
	for _, c := range []struct{ state, inherited string }{{"", "[lint]"}, {"pending", "[lint]"}, {"success", "[]"}} {
		if c.state != "" {
			s.Lists["commits/merged/status"] = []object{{"context": "lint", "state": c.state}}
		}
		Equal(t, fmt.Sprint(s.look().Pulls[0].Status.Inherited), c.inherited)
	}
}

func TestAForgeInTroubleBringsNoFalseNews(t *testing.T) {
	Slow(t)
	s := newStand(t)
	s.addPull()
	s.addIssue(101)
	s.take(s.look())
	s.asked.Issues[0].Say = &messages.Notice{Task: "2", State: messages.Running}

	down := githubtest.Refuse(http.StatusBadGateway, "")
	s.Trouble = slices.Repeat([]http.HandlerFunc{down}, 8) // each try of both listings
	s.Requests = 0
	news := s.look()
	Has(t, news.Trouble, "502")
	Equal(t, fmt.Sprint(len(news.Pulls), len(news.Issues), s.Requests), "0 0 8")

	for range 2 { // as when the report of the first is lost
		news = s.look()
		Equal(t, news.Trouble, "")
		Equal(t, *news.Issues[0].Said, *s.asked.Issues[0].Say)
		Equal(t, len(s.Lists["issues/101/comments"]), 1)
	}

	// One issue that the forge fails on holds up nothing else, and one that is deleted is told nothing.
	s.asked.Label = ""
	s.Trouble = slices.Repeat([]http.HandlerFunc{down}, 4)
	news = s.look()
	Has(t, news.Issues[0].Trouble, "502")
	Equal(t, fmt.Sprint(news.Issues[0].Closed, news.Issues[0].Said, len(news.Pulls), news.Trouble), "false <nil> 1")
	s.Lists["issues"], s.Lists["issues/101/comments"] = nil, nil
	news = s.look()
	Equal(t, fmt.Sprint(news.Issues[0].Closed, news.Issues[0].Said != nil, len(s.Lists["issues/101/comments"])), "true true 0")

	// One pull request that cannot be read holds up no other.
	s.asked.Pulls = append(s.asked.Pulls, messages.FollowedPull{Thread: messages.Thread{Number: 9}})
	news = s.look()
	Equal(t, news.Pulls[0].Status.String(), "CI failing, approved")
	Equal(t, strings.Contains(news.Pulls[1].Trouble, "404") && news.Pulls[1].State == "", true)
}
