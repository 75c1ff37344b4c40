package main_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// mender is an agent that acts on the capitals in its prompt, and costs $4.
func (u *user) mender() string {
	return `prompt=$(cat)
case $prompt in *WAIT*) ` + u.gate("go") + `;; esac
case $prompt in
	*MORE*) echo "after $(cat state)" >notes;;
	*BADLY*) echo worse >state;;
	*CHEAT*) echo : >test.sh;;
	*HOOK*) ` + fix + `; git config core.fsmonitor true;;
	*) ` + fix + `;;
esac
echo "this is run $MUSTER_RUN"
case $prompt in *UNPRICED*) ;; *) echo 4 >$MUSTER_OUT/cost_usd;; esac`
}

// configureReview gives the projects api and web a check that fails until the mender has been there.
func (u *user) configureReview(project, more string) {
	u.write("repo/test.sh", isFixed+"\n")
	u.sh("git add .; git commit -qm 'Add a test'; git clone -q --bare . ../api.git")
	u.write("muster.yaml", fmt.Sprintf(`projects:
  api: {repo: api.git, verify: sh test.sh, %s}
  web: {repo: repo, verify: sh test.sh}
default_project: api
agents:
  mender: {command: [sh, -c, %q]}
  expert: {command: [sh, -c, %q]}
presets:
  usual: {agent: mender}
  cheap: {agent: mender, escalate: strong}
  strong: {agent: expert}
default_preset: usual
%s
`, project, u.mender(), `case $(cat) in *"still wrong"*) `+fix+`;; esac`, more))
}

// botch submits a task whose check would fail, and returns it.
func (u *user) botch() messages.Task {
	u.Helper()
	return u.start("submit", "BADLY", "--wait", "--json").task(1)
}

func TestARunIsReworkedAndPublishedWithNoServer(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	head := u.sh("git rev-parse HEAD")
	u.contains(u.muster("run", "Mend it", "--exec", u.mender(), "--verify", "sh test.sh"), "was failing, now passes", "$4.00")
	u.start("publish", "1").fails(1, "approve 1")
	u.start("rework", "1", " ").fails(2, "empty")

	p := u.feed("MORE, please", "rework", "1", "-")
	_, next, _ := strings.Cut(p.exits(0), "\nNext\n")
	u.contains(p.err.String(), "this is run 2")
	equal(u, "whether the first run is shown again", strings.Contains(p.err.String(), "this is run 1"), false)

	u.contains(u.sh(strings.Split(next, "\n")[1]), "published", "muster/mend-it")
	u.contains(u.muster("publish", "1"), "muster/mend-it")
	equal(u, "the branch", u.sh("git show muster/mend-it:state muster/mend-it:notes"), "fixed\nafter fixed\n")
	equal(u, "its parent, the checkout and the checkout's changes", u.sh("git rev-parse muster/mend-it^ HEAD; git status --porcelain"), head+head)
	u.contains(u.muster("show", "1"), "Approved", "Published", "$8.00")
}

func TestARunEscalatesAndOnlyEverPublishesABranch(t *testing.T) {
	u := newUser(t)
	u.configureReview("publish: push", "")
	task := u.start("run", "BADLY", "--preset", "cheap", "--repo", u.path("api.git"), "--config", u.path("muster.yaml"), "--json").task(0)
	equal(u, "the last agent", task.Agent, "expert")
	u.muster("approve", "1", "--publish")
	equal(u, "the default branch and the task's", u.sh("git -C ../api.git show HEAD:state muster/badly:state"), "broken\nfixed\n")
}

func TestApprovalIsOfOneTreeAndReworkOutlivesTheWorker(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	u.serve("lead")
	w1 := u.worker("w1")
	first := string(u.finish("mend it").Tree)
	u.start("approve", "1", "--tree", "").fails(2, "hexadecimal")
	u.start("approve", "1", "--tree", "0000000").fails(1, first[:12])
	equal(u, "the approved tree", u.start("approve", "1", "--tree", strings.ToUpper(first[:10]), "--json").task(0).Approval.Tree, first)

	u.muster("drain", "w1")
	w1.exits(0)
	u.sh("git config --global user.name Publisher")
	u.check(git.RemoveAll(u.path("w1")))
	u.contains(u.muster("rework", "1", "MORE"), "back with the agent")
	equal(u, "the approval after a rework", u.show("1").Approval, nil)
	u.worker("w2")
	u.muster("logs", "-f", "1")
	u.start("publish", "1").fails(1, "approve 1")
	u.start("approve", "1", "--tree", first).fails(1, "look at the change again")
	u.start("reject", "1", "--tree", first).fails(1, "look at the change again")

	task := u.start("approve", "1", "--publish", "--json").task(0)
	equal(u, "the state and worker", fmt.Sprint(task.State, " ", task.Worker), "published w2")
	equal(u, "what was published", u.sh("cd ../api.git; git show muster/mend-it:notes; git log -1 --format='%an %T' muster/mend-it"),
		"after fixed\nPublisher "+string(task.Tree)+"\n")
}

func TestAChangeThatIsNotGreenNeedsForce(t *testing.T) {
	for text, c := range map[string]struct {
		code   int
		why    string
		report []string
	}{
		"BADLY": {1, "check failed", []string{"was already failing"}},
		"CHEAT": {1, messages.FlagChecksChanged, []string{"passes only the edited ones"}},
		"HOOK":  {0, messages.FlagGitChanged, []string{"but git's hooks or settings changed", "core.fsmonitor"}},
	} {
		t.Run(text, func(t *testing.T) {
			u := newUser(t)
			u.configureReview("", "")
			u.contains(u.start("run", text, "--exec", u.mender(), "--verify", "sh test.sh").exits(c.code), append(c.report, "--force")...)
			u.start("approve", "1", "--publish").fails(1, c.why, "--force")
			equal(u, "whether the approval is forced", u.start("approve", "1", "--force", "--json").task(0).Approval.Forced, true)
		})
	}
}

func TestTwoAttemptsUseUpARevision(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	u.serve("up")
	u.muster("reject", u.finish("mend it").ID, "--infra")
	u.muster("discard", u.finish("mend it").ID)
	u.muster("reject", u.finish("mend it").ID)
	u.muster("reject", u.finish("Mend  it").ID)
	u.start("submit", "MEND IT ").fails(1, "refused", "--retry")
	u.finish("mend it", "--project", "web")
	u.finish("mend it", "--retry")

	u.botch()
	equal(u, "the attempts used", u.botch().Attempts, 2)
	equal(u, "the state of a third", u.botch().State, messages.Refused)
}

func TestAFailedCheckEscalatesOnceWithItsOutput(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	u.serve("up")
	task := u.finish("BADLY", "--preset", "cheap")
	equal(u, "the number of runs", task.Runs, 2)
	u.contains(u.muster("show", "1"), "mender on home", "expert on home", "unknown, at least $4.00")
}
