package publish_test

import (
	"fmt"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

// train returns the step that prepares the last job behind the others.
func train(jobs ...messages.Assignment) messages.Assignment {
	last := jobs[len(jobs)-1]
	t := &messages.Train{Projects: []messages.Project{*last.Plan.Project}}
	for _, job := range jobs[:len(jobs)-1] {
		t.Ahead = append(t.Ahead, messages.Car{
			Task: job.Task, Project: job.Plan.Project.Name, Change: *job.From, Publication: *job.Publication,
		})
	}
	step := Step(last.Task, messages.StepPrepare, last.Plan.Project)
	step.From, step.Publication = last.From, new(*last.Publication)
	step.Publication.Train = t
	return step
}

func TestATrainHasACommitForEachTaskAndOneCheck(t *testing.T) {
	s, marks := newStand(t, messages.PublishPush), t.TempDir()
	first, second, third := s.approved("1", "echo two >a"), s.approved("2", "mv b c"), s.approved("3", "touch d")
	clash := s.approved("4", "echo three >a")
	first.Publication.Item, first.Publication.Changelog = &messages.Item{Title: "First"}, "- first"
	second.Publication.Item, second.Publication.Changelog = &messages.Item{Title: "Second"}, "- second"
	third.Plan.Project.Write, third.Plan.Project.Verify = []string{marks}, "mktemp -p "+marks

	Equal(t, fmt.Sprint(s.Run(train(first, clash, third)).Misfits), "[4]")
	push := s.prepared(train(first, second, third))
	Equal(t, len(Glob(t, marks, "*")), 1)
	Equal(t, s.pushed(push).Commit, s.remote("rev-parse trunk"))
	Equal(t, s.remote("log --format=%s trunk"), "3\nSecond\nFirst\ntheirs")
	Equal(t, s.remote("diff --name-only trunk~3 trunk~2"), "CHANGELOG.md\nTODO.md\na")
	Equal(t, s.remote("show trunk:TODO.md"), "- [x] First gh:7\r\n- [x] Second")
	landings := fmt.Sprint(s.remote("rev-parse trunk~2"), s.remote("rev-parse trunk~"), s.remote("rev-parse trunk"))

	// A repeat of either step finds each commit, however far the branch has moved on.
	s.advance("touch theirs")
	Equal(t, s.stranger().Run(push).Reason, "")
	again := s.prepared(train(first, second, third)).Publication.Push
	Equal(t, again.Commit, again.From)
	Equal(t, fmt.Sprint(again.Landings[0].Commit, again.Landings[1].Commit, again.Landings[2].Commit), landings)
}

func TestATrainMayBreakOnlyWhatWasApproved(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.advance(`cat >run.sh <<'END'
[ ! -e forced ] || forced='<failure/>'
[ ! -e x -o ! -e y ] || both='<failure/>'
echo "<testsuite><testcase name='both'>$both</testcase><testcase name='forced'>$forced</testcase></testsuite>" >r.xml
[ -z "$forced$both" ]
END`)
	s.ShareBases()
	s.project.Verify, s.project.Reports = "sh run.sh", []string{"r.xml"}
	forced, x, y := s.approved("1", "touch forced"), s.approved("2", "touch x"), s.approved("3", "touch y")

	around := train(forced, x) // another project that runs the same tests accepts them too
	around.Publication.Train.Projects = append(around.Publication.Train.Projects, s.project)
	around.Publication.Train.Projects[1].Name, around.Publication.Train.Projects[1].Verify = "all", "sh ./run.sh"
	Equal(t, s.Run(around).Reason, "")
	e := s.Run(train(forced, x, y))
	Equal(t, e.Stale, true)
	Equal(t, e.Reason, "trunk has gained the changes up to task 2, where the change does not pass the check: "+
		"0 passed, 1 broken: both")

	shorter := train(x, y)
	shorter.Publication.Train.Broken = e.Last.Check.Tests.Broken
	Equal(t, fmt.Sprint(s.Run(shorter).Last.Check.Tests.Broken), "[both]")
}

func TestATrainIsCheckedByEachProjectThatItTouches(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.advance("mkdir lib web; touch lib/x web/x")
	step := train(s.approved("1", "touch c"), s.approved("2", "touch lib/bad"))
	for _, dir := range []string{"web", "lib"} {
		other := messages.Project{Name: dir, Repo: s.project.Repo, Dir: dir, Verify: "test ! -e ../lib/bad"}
		step.Publication.Train.Projects = append(step.Publication.Train.Projects, other)
	}
	Has(t, s.Run(step).Reason, "does not pass the check of project lib")

	// With no dir, a project has every file. It may name the branch that is the others' by default.
	whole := messages.Project{Name: "all", Repo: s.project.Repo, Branch: "trunk", Verify: "test ! -e lib/bad"}
	step = train(s.approved("3", "touch lib/bad"))
	step.Publication.Train.Projects = append(step.Publication.Train.Projects, whole)
	Has(t, s.Run(step).Reason, "does not pass the check of project all")
	step.Publication.Train.Projects[1].Branch = "release"
	Equal(t, s.Run(step).Reason, "")
}

func TestOnABranchThatFailsByItselfEachChangeGoesAlone(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.ShareBases()
	first, second := s.approved("1", "touch c"), s.approved("2", "touch d")
	s.advance("touch old new")
	Has(t, s.Run(first).Reason, "that also fails without the change")
	Equal(t, fmt.Sprint(s.Run(train(first, second)).Misfits), "[1 2]")
}
