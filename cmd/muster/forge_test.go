package main_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/git/forge/giteatest"
	"github.com/muster/muster/messages"
)

const issuesConfig = `projects:
  shop: {repo: '%s', verify: 'test -s price', review: forge, follow: true, issues: Agent work, write: [~/marks]}
agents: {script: {command: [sh, '%s'], free: true}}
presets: {usual: {agent: script}}
default_preset: usual
`

// issuesAgent acts on the first of these words that its prompt has.
const issuesAgent = `prompt=$(cat); echo "$prompt" >>%s
entry() { echo "- $1" >"$MUSTER_OUT/changelog.md"; }
case $prompt in
*"conflicts with main"*) case $(cat price) in '<<<'*) echo 'twelve euros' >price ;; esac ;;
*"Name the currency"*) echo 'ten euros' >price ;;
*"Write out the price"*) echo ten >price; entry 'The price is a word.' ;;
*"lint says no"*) echo tidy >menu ;;
*"Make it blue"*) echo blue >colour; entry 'It has a colour.' ;;
*"Paint it"*) echo 'Which colour, @owner?' >"$MUSTER_OUT/question" ;;
*"Add a menu"*) %s; echo untidy >menu; entry 'There is a menu.' ;;
esac
`

// A shop is a public repository on Gitea, as people use it.
type shop struct {
	*giteatest.Repo
	u     *user
	label int64
}

func (s shop) open(by, title string) int {
	var issue struct{ Number int }
	s.API(by, "POST", s.Path+"/issues", giteatest.JSON{"title": title, "body": "Please."}, &issue)
	return issue.Number
}

func (s shop) at(kind string, number any, rest string) string {
	return fmt.Sprintf("%s/%s/%v%s", s.Path, kind, number, rest)
}

func (s shop) labelled(issue int) int {
	s.API(giteatest.Reviewer, "POST", s.at("issues", issue, "/labels"), giteatest.JSON{"labels": []int64{s.label}}, nil)
	return issue
}

func (s shop) comment(by string, number any, text string) {
	s.API(by, "POST", s.at("issues", number, "/comments"), giteatest.JSON{"body": text}, nil)
}

// says waits until muster's comment on an issue has the words. It has no other there.
func (s shop) says(issue int, words string) {
	s.u.Helper()
	s.u.eventually(fmt.Sprintf("issue %d to say %q", issue, words), func() bool {
		var all []struct {
			Body string
			User struct{ Login string }
		}
		var ours []string
		s.API(giteatest.Owner, "GET", s.at("issues", issue, "/comments"), nil, &all)
		for _, c := range all {
			if c.User.Login == giteatest.Owner {
				ours = append(ours, c.Body)
			}
		}
		if len(ours) > 1 {
			s.u.Fatalf("issue %d has the comments %q", issue, ours)
		}
		time.Sleep(100 * time.Millisecond)
		return len(ours) == 1 && strings.Contains(ours[0], words)
	})
}

// task waits for the latest task of an issue to be as wanted.
func (s shop) task(issue int, what string, holds func(*messages.Task) bool) (task messages.Task) {
	s.u.Helper()
	defer func() {
		if s.u.Failed() {
			s.u.Logf("the task is %s", messages.Encode(&task))
		}
	}()
	s.u.eventually(fmt.Sprint("the task of issue ", issue, " ", what), func() bool {
		time.Sleep(100 * time.Millisecond)
		for _, task = range decode[[]messages.Task](s.u, s.u.muster("ls", "--all", "--json")) {
			if task.Issue == int64(issue) {
				return holds(&task)
			}
		}
		return false
	})
	return task
}

func (s shop) is(issue int, state messages.State, runs int) messages.Task {
	s.u.Helper()
	return s.task(issue, fmt.Sprint("to be ", state, " after run ", runs), func(t *messages.Task) bool {
		return t.State == state && t.Runs >= runs && !t.Publishing && (state != messages.PROpen || t.PullStatus != nil)
	})
}

func (s shop) merge(task messages.Task) {
	s.API(giteatest.Reviewer, "PATCH", s.at("pulls", task.Published.Pull.Number, ""), giteatest.JSON{"title": "Task " + task.ID}, nil)
	s.Merge(task.Published.Pull.Number)
}

func TestFromLabelledIssuesToMergesOnGitea(t *testing.T) {
	u := newUser(t)
	server := giteatest.Start(t)
	const log = "# Changelog\n\n## Unreleased\n\n- An old entry.\n"
	const template = "---\nname: Wish\nabout: Any\nlabels: [Agent work]\n---\nPlease.\n"
	s := shop{Repo: server.Repo("shop", map[string]string{"price": "10\n", "CHANGELOG.md": log, ".gitea/ISSUE_TEMPLATE/wish.md": template}), u: u}
	var label struct{ ID int64 }
	s.API(giteatest.Owner, "PATCH", s.Path, giteatest.JSON{"private": false}, nil)
	s.API(giteatest.Owner, "POST", s.Path+"/labels", giteatest.JSON{"name": "Agent work", "color": "#00aabb"}, &label)
	s.label = label.ID
	token := server.Tokens[giteatest.Owner]
	u.write(".git-credentials", strings.Replace(server.URL, "//", "//"+giteatest.Owner+":"+token+"@", 1)+"\n")
	u.sh("git config --global credential.helper store")
	u.check(os.MkdirAll(u.path("marks"), 0o700))
	agent := u.write("marks/agent", fmt.Sprintf(issuesAgent, u.path("marks/prompts"), u.gate("go-on")))
	u.write("muster.yaml", fmt.Sprintf(issuesConfig, s.Remote, agent))

	paint := s.open(giteatest.Stranger, "Paint it")
	s.comment(giteatest.Reviewer, paint, "The front only.")
	s.labelled(paint)
	s.comment(giteatest.Stranger, paint, "@muster UNTRUSTED")
	menu := s.labelled(s.open(giteatest.Owner, "Add a menu"))
	price := s.labelled(s.open(giteatest.Owner, "Write out the price"))
	edited := s.labelled(s.open(giteatest.Stranger, "Say hello"))
	s.API(giteatest.Stranger, "PATCH", s.at("issues", edited, ""), giteatest.JSON{"body": "UNTRUSTED"}, nil)
	s.API(giteatest.Reviewer, "POST", s.Path+"/issues", giteatest.JSON{"title": "UNTRUSTED", "labels": []int64{s.label}}, nil) // as a template does
	unlabelled := s.open(giteatest.Stranger, "UNTRUSTED")

	// The lead holds no token.
	lead, withToken := u.serve("lead"), u.with("GITEA_TOKEN="+token)
	worker := withToken.worker("w1", "--slots", "3")
	s.says(edited, "add it again")
	s.says(paint, "Which colour")
	s.is(menu, messages.Running, 1)
	worker.signal(syscall.SIGKILL).exits(-1)
	s.comment(giteatest.Reviewer, paint, "@muster Make it blue.")
	u.write("go-on", "")
	withToken.worker("w1", "--slots", "3")

	// A red status and a review each get a round, with the lead killed in between.
	red, reviewed := s.is(menu, messages.PROpen, 1), s.is(price, messages.PROpen, 1)
	painted := s.is(paint, messages.PROpen, 2)
	s.says(paint, painted.Published.URL)
	failure := giteatest.JSON{"context": "lint", "state": "failure", "description": "lint says no"}
	s.API(giteatest.Owner, "POST", s.at("statuses", red.Published.Commit, ""), failure, nil)
	red = s.is(menu, messages.PROpen, red.Runs+1)
	lead.signal(syscall.SIGKILL).exits(-1)
	review := func(by string, task messages.Task, text string) {
		body := giteatest.JSON{"event": "REQUEST_CHANGES", "body": text}
		s.API(by, "POST", s.at("pulls", task.Published.Pull.Number, "/reviews"), body, nil)
	}
	review(giteatest.Stranger, painted, "@muster UNTRUSTED")
	review(giteatest.Reviewer, reviewed, "Name the currency.")
	u.serve("lead", "--listen", lead.address())
	reviewed = s.is(price, messages.PROpen, reviewed.Runs+1)
	u.contains(u.muster("ls"), "changes requested")

	// One merge makes the others' changelog entries conflict. That takes no agent, and keeps what others pushed.
	s.Commit(giteatest.Reviewer, red.Published.Branch, red.Published.Branch, map[string]string{"theirs": "kept\n"})
	u.sh("git clone -q " + s.Remote + " ../shop")
	mended := func(task messages.Task) {
		u.eventually("main to be merged into "+task.Published.Branch, func() bool {
			return u.sh("cd ../shop; sleep 0.2; git fetch -q; git rev-list origin/main ^origin/"+task.Published.Branch) == ""
		})
	}
	s.merge(painted)
	mended(red)
	s.merge(red)
	mended(reviewed)

	// A real conflict takes one.
	u.sh("cd ../shop; git pull -q; echo twelve >price; git commit -qam 'Raise the price'; git push -q")
	s.merge(s.is(price, messages.PROpen, reviewed.Runs+1))
	for issue, runs := range map[int]int{paint: painted.Runs, menu: red.Runs, price: reviewed.Runs + 1} {
		equal(u, "the runs", s.is(issue, messages.Merged, 1).Runs, runs)
		s.says(issue, "is merged")
	}
	s.says(int(red.Published.Pull.Number), "is merged")
	equal(u, "the files", u.sh("cd ../shop; git pull -q; cat colour menu theirs price CHANGELOG.md"),
		"blue\ntidy\nkept\ntwelve euros\n"+log+"- It has a colour.\n- There is a menu.\n- The price is a word.\n")
	equal(u, "the number of tasks", len(decode[[]messages.Task](u, u.muster("ls", "--all", "--json"))), 4)
	prompts := u.sh("cat ../marks/prompts")
	u.contains(prompts, "Paint it\n\nPlease.", "The front only.")
	equal(u, "what strangers told the agent", strings.Count(prompts, "UNTRUSTED"), 0)

	// By hand, an issue is taken as it stands. Closing it withdraws its task.
	s.API(giteatest.Reviewer, "PATCH", s.at("issues", unlabelled, ""), giteatest.JSON{"title": "Paint it again"}, nil)
	u.muster("dispatch", fmt.Sprint("shop:gh:", unlabelled))
	s.says(unlabelled, "Which colour")
	u.start("dispatch", fmt.Sprint("shop:gh:", unlabelled)).fails(1, "in flight")
	u.start("dispatch", "shop:gh:999").fails(1, "no issue 999")
	s.API(giteatest.Reviewer, "PATCH", s.at("issues", unlabelled, ""), giteatest.JSON{"state": "closed"}, nil)
	s.says(unlabelled, "is withdrawn")
}
