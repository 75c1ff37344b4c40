package publish_test

import (
	"fmt"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

// opened publishes a change for an item of TODO.md, with a changelog entry, as a pull request.
func (s *stand) opened(item, script string) (messages.Assignment, messages.Published) {
	s.Helper()
	job := s.approved(item, script)
	task := job.Publication
	task.Item, task.Changelog, task.Branch = &messages.Item{Title: item}, "- "+item, "muster/"+job.Task
	return job, s.published(job)
}

// on pushes a person's commit to a branch.
func (s *stand) on(branch, script string) {
	s.Helper()
	s.sh(fmt.Sprintf("git fetch -q; git checkout -q origin/%[1]s; %s; git add -A; git commit -qm theirs; "+
		"git push -qf origin HEAD:%[1]s; git checkout -q trunk", branch, script))
}

func (s *stand) look(job messages.Assignment, at messages.Published) messages.PullNews {
	s.Helper()
	a := Step("", messages.StepFollow, &s.project)
	a.Follow = &messages.Follow{Pulls: []messages.FollowedPull{{
		Thread: messages.Thread{Number: at.Pull.Number}, Task: job.Task, Branch: at.Branch, Tick: job.Publication.Item.Title,
	}}}
	e := s.Run(a)
	Equal(s, e.Reason, "")
	return e.Last.Reading.News.Pulls[0]
}

func TestTicksAndEntriesAreMendedWithNoAgent(t *testing.T) {
	s := newStand(t, messages.PublishPR)
	s.project.SignOff = true
	s.forge()
	_, first := s.opened("First", "echo two >a")
	job, second := s.opened("Second", "echo two >b")
	s.on(second.Branch, "echo kept >c; sed -i.old s/Second/Reworded/ CHANGELOG.md; rm CHANGELOG.md.old")
	theirs := s.remote("rev-parse " + second.Branch)
	Equal(t, s.look(job, second).Mended, false)
	s.advance("git fetch -q; git merge -q --squash origin/" + first.Branch)

	// A push that the remote refuses leaves the conflict, and says why.
	hook := s.project.Repo + "/hooks/pre-receive"
	s.sh("printf '#!/bin/sh\\necho protected; exit 1' >" + hook + "; chmod +x " + hook)
	news := s.look(job, second)
	Has(t, news.Trouble, "protected")
	Equal(t, fmt.Sprint(news.Status.Conflicts), "[CHANGELOG.md TODO.md]")
	s.sh("rm " + hook)

	s.advance("touch d")
	news = s.look(job, second)
	Equal(t, fmt.Sprint(news.Mended, news.Status.Conflicts, news.Trouble), "true []")
	Equal(t, s.remote("rev-parse "+second.Branch+" "+second.Branch+"^@"), news.Status.Head+"\n"+theirs+"\n"+s.remote("rev-parse trunk"))
	Equal(t, s.remote(fmt.Sprintf("show %[1]s:a %[1]s:b %[1]s:c %[1]s:TODO.md %[1]s:CHANGELOG.md", second.Branch)),
		"two\ntwo\nkept\n- [x] First gh:7\r\n- [x] Second\r\n## Unreleased\n\n- old\n- First\n- Reworded")
	Has(t, s.remote("log -1 "+second.Branch), "Signed-off-by: Publisher")
	Equal(t, s.look(job, second).Mended, false)
}

func TestARealConflictIsResolvedAsAMerge(t *testing.T) {
	s := newStand(t, messages.PublishPR)
	s.forge()
	job, pull := s.opened("Second", "echo ours >a")
	s.advance("echo theirs >a; sed -i.old 's/ ] First/x] First/' TODO.md; rm TODO.md.old; echo '- later' >>CHANGELOG.md")
	news := s.look(job, pull)
	Equal(t, fmt.Sprint(news.Mended, news.Status.Conflicts, news.Status.Head), fmt.Sprint(false, []string{"a"}, pull.Commit))

	job.Merge = &messages.Merge{Into: "trunk", Head: pull.Commit}
	run := Scripted(job.Task, &s.project, "grep '<<<<' a; if grep '<<<<' *.md; then exit 1; fi; echo both >a")
	run.Run, run.Move, run.PullBranch, run.Merge, run.Tick = 2, true, pull.Branch, job.Merge, "Second"
	job.From = s.Run(run).Change
	Equal(t, len(job.From.Flags), 0) // its tick is no edit of the agent's
	task := job.Publication
	task.Approval, task.Published, task.Changelog = &messages.Approval{Tree: job.From.Tree}, &pull, ""

	s.on(pull.Branch, "echo kept >c") // meanwhile
	theirs, trunk := s.remote("rev-parse "+pull.Branch), s.remote("rev-parse trunk")
	merge := s.published(job)
	Equal(t, s.published(job).Commit, merge.Commit)
	Equal(t, s.remote("rev-parse "+pull.Branch+"^@"), theirs+"\n"+trunk)
	Equal(t, s.remote(fmt.Sprintf("show %[1]s:a %[1]s:c %[1]s:TODO.md %[1]s:CHANGELOG.md", pull.Branch)),
		"both\nkept\n- [x] First gh:7\r\n- [x] Second\r\n## Unreleased\n\n- old\n- later\n- Second")
	Equal(t, len(s.look(job, pull).Status.Conflicts), 0)
}
