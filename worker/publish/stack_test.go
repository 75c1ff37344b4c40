package publish_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

// on returns the ground that the jobs' changes make.
func on(jobs ...messages.Assignment) messages.Ground {
	g := messages.Ground{Version: 7, Sole: len(jobs) == 1}
	for _, job := range jobs {
		change := *job.From
		change.Foreign = job.From.Blob(job.Task, messages.BlobPatch)
		g.Footings = append(g.Footings, messages.Footing{Dependency: messages.Dependency{Task: job.Task}, Change: &change})
	}
	return g
}

// builtOn is approved for a task that builds on others, on a worker that has seen none of them.
func (s *stand) builtOn(ground messages.Ground, script string) messages.Assignment {
	s.Helper()
	s.tasks++
	run := Scripted(strconv.Itoa(s.tasks), &s.project, script)
	run.Ground = ground
	e := s.stranger().Run(run)
	Equal(s, e.Reason, "")
	return s.approvalOf(run.Task, run.Task, e)
}

// forcePush takes the branch's last commit out of the remote for good.
func (s *stand) forcePush(script string) {
	s.sh("git reset -q --hard HEAD~; " + script + "; git add -A; git commit -qm rewritten; git push -qf origin trunk")
	s.remote("gc -q --prune=now")
}

func TestATaskBuildsOnOthersAndPublishesOnlyItsOwnPart(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	root := s.approved("1", "echo two >a")
	left, right := s.builtOn(on(root), "echo three >a"), s.builtOn(on(root), "cp a r")
	s.advance("touch theirs")
	top := s.builtOn(on(left, right), "cat a r theirs >all")
	Equal(t, top.From.Stat.String(), "1 file changed, +2 -0")
	Equal(t, top.From.Root, s.remote("rev-parse trunk"))
	Equal(t, top.From.On, 7)

	// What is under a change may have landed, and have been edited since.
	s.published(train(root, left))
	s.advance("echo four >a")
	last := s.builtOn(on(top), "cat a all >last")
	s.published(train(right, top, last))
	Equal(t, s.remote("log --format=%s trunk"), "5\n4\n3\ntheirs\n2\n1\ntheirs\ntheirs")
	Equal(t, s.remote("show trunk:last"), "four\nthree\ntwo")
}

func TestAChangeMovesWithWhatItBuildsOn(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.project.Verify = "test ! -e c || grep reworked a"
	top := s.builtOn(on(s.approved("1", "echo two >a")), "echo mine >c")
	Equal(t, top.Publication.Verify.Status, messages.CheckFailed)

	reworked, rival := s.approved("1", "echo reworked >a"), s.approved("other", "echo other >a")
	s.advance("echo theirs >a") // so that it is taken on its own base
	check := Step(top.Task, messages.StepCheck, &s.project)
	check.From, check.Run, check.Move, check.Ground = top.From, 1, true, on(reworked)
	e := s.stranger().Run(check)
	Equal(t, e.Verdict(), "passed")
	Equal(t, e.Change.PatchSum, top.From.PatchSum)

	check.Ground = on(reworked, rival)
	Has(t, s.Run(check).Reason, `which it builds on, to the branch and the others: conflicts in ["a"]`)

	check.Ground = on(s.approved("1", "echo theirs >c"))
	Has(t, s.Run(check).Reason, `onto the tasks that it builds on: conflicts in ["c"]`)
}

func TestAProjectMayNameTheDefaultBranch(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	ground := on(s.approved("1", "touch here"), s.approved("2", "touch elsewhere"))
	ground.Unsure = []messages.Bound{{Task: "1", Branch: "trunk"}, {Task: "2", Branch: "release"}}
	s.builtOn(ground, "test -e here -a ! -e elsewhere && touch c")
}

func TestOtherTasksChangesGetNoSecretsOfSetups(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.advance(`echo 'echo "${#SECRET}" >length' >setup.sh; echo length >.gitignore`)
	s.env = append(s.env, "SECRET=0123456789abcdef")
	s.project.Setup, s.project.SetupEnv = "sh setup.sh", []string{"SECRET"}
	under := s.approved("1", "echo '# edited' >>setup.sh")
	s.builtOn(on(under), `test "$(cat length)" = 0 && touch c`)
	s.builtOn(messages.Ground{}, `test "$(cat length)" = 16 && touch c`)
}

func TestABranchGoesOnThoseThatItBuildsOn(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	first, second := s.approved("1", "echo two >a"), s.approved("2", "echo two >b")
	ground := on(first, second)
	top := s.builtOn(ground, "cat a b >c")
	for i, job := range []messages.Assignment{first, second} {
		ground.Footings[i].Stand, ground.Footings[i].Published = messages.StandPublished, new(s.published(job))
	}
	top.Ground = ground
	at := s.pushed(s.prepared(top))
	Equal(t, s.remote("diff --name-only "+at.Commit+"~ "+at.Commit), "c")
	Equal(t, len(strings.Fields(s.remote("rev-list --no-merges trunk.."+at.Commit))), 3)
	Equal(t, s.remote("show "+at.Commit+":a "+at.Commit+":b"), "two\ntwo")

	top.Plan.Project.Publish = messages.PublishPush
	Has(t, s.Run(top).Reason, "it builds on task 1, whose branch muster/work is not merged yet")
}

func TestACommitThatTheBranchHasDroppedStaysGone(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	s.advance("touch oops")
	job, clash := s.approved("mine", "echo two >a; printf '\\0' >binary"), s.approved("other", "echo two >b; touch c")
	s.forcePush("echo theirs >b")

	// One worker still has the base, and a stranger has only the patch.
	for _, worker := range []*Rig{s.Rig, s.stranger()} {
		e := worker.Run(job)
		Equal(t, e.Reason, "")
		at := s.stranger().Run(pushOf(job, e)).Last.Published
		Equal(t, s.remote("log --format=%s "+at.Branch), "mine\nrewritten\ntheirs")
		Equal(t, s.remote("diff --name-only trunk "+at.Branch), "a\nbinary")
		s.remote("branch -qD " + at.Branch)
	}

	Equal(t, s.stranger().Run(clash).Stale, true)
	rework := Scripted(clash.Task, &s.project, "grep -q '^+two' b && grep -q '^<<<<<<<' b && echo both >b")
	rework.From, rework.Run, rework.Move = clash.From, 2, true
	e := s.stranger().Run(rework)
	Equal(t, e.Reason, "")
	Equal(t, e.Change.Base+" "+e.Change.Stat.String(), s.remote("rev-parse trunk")+" 2 files changed, +1 -1")
}

func TestAFollowUpHasAllOfAPullRequestThatWasNeverMerged(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	rework := Scripted("2", &s.project, "echo three >a")
	rework.PullBranch = s.published(s.approved("1", "echo two >a; touch first")).Branch
	change := s.Run(rework).Change
	change.Foreign, change.OnPull = change.Blob("2", messages.BlobPatch), true
	s.advance("touch theirs")

	next := Scripted("3", &s.project, "cat a first theirs >all")
	next.From, next.Move = change, true
	e := s.stranger().Run(next)
	Equal(t, e.Reason, "")
	Equal(t, e.Change.Stat.String(), "3 files changed, +2 -1")
}
