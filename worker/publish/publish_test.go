package publish_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestLFSFilesArePublishedAsPointersWithTheirObjects(t *testing.T) {
	NeedProgram(t, "git-lfs")
	s := newStand(t, messages.PublishPush)
	s.advance(`git lfs install; git lfs track '*.dat'; echo old >x.dat`)
	s.project.Verify = "grep edited x.dat"
	job := s.approved("Edit", `echo edited >x.dat; mkdir d; echo added >'d/a b.dat'; : >empty.dat; ln -s x.dat link.dat; echo two >a`)
	s.advance("touch moved")
	push := s.prepared(job)
	Equal(t, push.Publication.Recheck.Status, messages.Passed)
	Equal(t, s.stranger().Run(push).Reason, "")
	Equal(t, strings.Count(s.remote("show trunk:x.dat 'trunk:d/a b.dat' trunk:a"), "oid sha256:"), 2)
	Equal(t, s.sh("git clone -q "+s.project.Repo+" ~/fresh; cd ~/fresh; git status --porcelain; cat link.dat d/* empty.dat a"), "edited\nadded\ntwo")
}

func TestBranchHasOneCommitHoweverOftenItIsPublished(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	job := s.approved("First\n\nnotes", "echo two >a")
	// The id is part of what is on remotes, so it is spelled out here.
	job.Publication.Created = time.Unix(1700000000, 5)
	id := fmt.Sprintf("%x", sha256.Sum256([]byte("1 1700000000000000005 1 "+job.From.Tree)))[:32]
	job.Publication.Item, job.Publication.Changelog = &messages.Item{Title: "First", Issue: 7}, "- new"
	// The name is taken by a branch that the change would fast-forward, and the user's own hooks must not run.
	s.sh(`git push -q origin trunk:muster/work; mkdir ~/hooks; printf '#!/bin/sh\nexit 1' >~/hooks/pre-push; chmod +x ~/hooks/*
		git config --global core.hooksPath ~/hooks`)
	push := s.prepared(job)
	got := s.pushed(push)
	Equal(t, got.Commit, push.Publication.Push.Commit)
	Equal(t, got.Branch, "muster/work-1")
	Equal(t, s.remote("rev-list trunk..muster/work-1"), got.Commit)
	Equal(t, s.remote("rev-parse muster/work"), job.From.Base)
	Equal(t, s.remote("log -1 --format=%an%n%B "+got.Commit),
		"Publisher\nFirst\n\nCloses #7\n\nMuster-Task: 1\nMuster-Agent: script\nMuster-Change: "+id+"\nApproved-by: ann")
	Equal(t, s.remote("diff --name-only trunk "+got.Commit), "CHANGELOG.md\nTODO.md\na")
	Equal(t, s.remote("show "+got.Commit+":TODO.md "+got.Commit+":CHANGELOG.md "+got.Commit+":a"), "- [x] First gh:7\r\n- [ ] Second\r\n## Unreleased\n\n- old\n- new\ntwo")

	s.remote("branch -qD muster/work")
	Equal(t, s.published(job), got)
	s.remote("branch -qD muster/work-1")
	s.remote("branch muster trunk")
	Has(t, s.published(job).Branch, "muster-work-")
}

func TestOnlyTheApprovedTreeIsPublished(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	job, other := s.approved("x", "echo two >a"), s.approved("y", "echo three >a")
	Has(t, s.NewRig().Run(job).Reason, "git config --global user.name")

	push := s.prepared(job)
	job.Publication.Approval, push.Publication.Approval = other.Publication.Approval, other.Publication.Approval
	Has(t, s.Run(job).Reason, "not the one that was approved")
	Has(t, s.Run(push).Reason, "not the one that was approved")
	job.From.Tree = other.From.Tree
	Has(t, s.Run(job).Reason, "the bundle holds tree")

	push = s.prepared(other)
	other.Publication.Approval, push.Publication.Approval = nil, nil
	for _, other.Plan.Project.Publish = range []string{messages.PublishPush, messages.PublishBranch} {
		Has(t, s.Run(other).Reason, "without approval")
		Has(t, s.Run(push).Reason, "without approval")
	}
	Equal(t, s.remote("rev-list --count --all"), "1")
}

func TestPushRebasesAndChecksAgain(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	first, second := s.approved("1", "echo two >a"), s.approved("2", "mv b c")
	clash, breaks := s.approved("3", "echo three >a"), s.approved("4", "touch new")
	first.Publication.Item, first.Publication.Changelog = &messages.Item{Title: "First"}, "- first"
	second.Publication.Item, second.Publication.Changelog = &messages.Item{Title: "Second"}, "- second"

	push := s.prepared(first)
	Equal(t, push.Publication.Recheck, nil)
	landed := s.pushed(push)
	Equal(t, landed.Branch, "trunk")
	s.advance("touch old; echo theirs >>b")
	got := s.published(second)
	// Each step finds the commit again, however far the branch has moved on.
	Equal(t, s.published(first), landed)
	Equal(t, *s.stranger().Run(push).Last.Published, landed)
	Equal(t, s.remote("log --format=%s trunk"), "Second\ntheirs\nFirst\ntheirs")
	Equal(t, s.remote("show trunk:TODO.md trunk:CHANGELOG.md trunk:c"), "- [x] First gh:7\r\n- [x] Second\r\n## Unreleased\n\n- old\n- first\n- second\none\ntheirs")

	r := s.publish(clash)
	Has(t, r.Reason, `conflicts in ["a"]`)
	Equal(t, r.Stale, true)
	r = s.publish(breaks)
	Equal(t, r.Stale, true)
	Equal(t, r.Verdict(), "failed")
	Equal(t, s.remote("rev-parse trunk"), got.Commit)
}

func TestPushNeverAppliesToABranchThatHasMoved(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.advance("touch x")
	job := s.approved("mine", "echo two >a")
	push := s.prepared(job)
	s.advance("touch y")
	Equal(t, s.Run(push).Fate(), "moved")
	// Even when the parent is gone from the remote, and the worker has never had it.
	s.sh("git reset -q --hard HEAD~2; git push -qf origin trunk")
	s.remote("gc -q --prune=now")
	Equal(t, s.stranger().Run(push).Fate(), "moved")

	// It moves just as the push begins.
	push = s.prepared(s.approved("mine", "echo two >a"))
	late := s.NewRig(s.withEnv(), func(settings *Settings) {
		move := sync.OnceFunc(func() { s.advance("touch z") })
		settings.Confirm = func(context.Context) error {
			move()
			return nil
		}
	})
	Equal(t, late.Run(push).Fate(), "moved")
	Equal(t, s.remote("log --format=%s trunk"), "theirs\ntheirs")

	s.project.Publish = messages.PublishBranch
	push = s.prepared(s.approved("mine", "echo two >a"))
	s.remote("branch muster trunk")
	Equal(t, s.Run(push).Fate(), "moved")
}

func TestNothingIsSentByAWorkerThatHasLostTheStep(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	push := s.prepared(s.approved("mine", "echo two >a"))
	var thawed *Rig
	thawed = s.NewRig(s.withEnv(), func(settings *Settings) {
		settings.Confirm = func(ctx context.Context) error {
			thawed.Stop(push)
			return context.Cause(ctx)
		}
	})
	thawed.Assign(push)
	Equal(t, s.Ending(push).Fate(), "cancelled")
	Equal(t, s.remote("rev-list --count --all"), "1")
}

func TestStopEndsThePreparationsCheck(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	job, marks := s.approved("mine", "echo two >a"), t.TempDir()
	s.advance("touch x")
	job.Plan.Project.Write, job.Plan.Project.Verify = []string{marks}, "touch "+marks+"/checking; sleep 600"
	s.Assign(job)
	s.Await("the check", func() bool { return len(Glob(t, marks, "checking")) == 1 })
	s.Stop(job)
	e := s.Ending(job)
	Equal(t, fmt.Sprint(e.Fate(), " ", e.Stale, " ", e.Last.Push), "cancelled false <nil>")
}

func TestCheckThatCannotJudgeMakesNoChangeStale(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	job := s.approved("mine", "echo two >a")
	s.advance("touch x")
	for verify, want := range map[string]string{"echo Could not resolve host; false": "failed sure", "no-such-tool": "failed"} {
		job.Plan.Project.Verify = verify
		e := s.Run(job)
		Equal(t, fmt.Sprint(e.Fate(), " ", e.Stale), want+" false")
	}
	job.Plan.Project.Verify, job.Publication.Verify.Status = "no-such-tool", messages.Unable // and so forced
	Equal(t, s.published(job).Branch, "trunk")
}

func TestRefusalIsToldFromAnUnknownFate(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	push := s.prepared(s.approved("mine", "echo two >a"))
	hook := func(name, script string) {
		NoError(t, os.WriteFile(filepath.Join(s.project.Repo, "hooks", name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	hook("pre-receive", "echo trunk is frozen, try again; exit 1")
	e := s.Run(push)
	Equal(t, e.Fate(), "failed")
	Has(t, e.Reason, "trunk is frozen")

	hook("pre-receive", "kill -9 $PPID") // its own receive-pack
	Equal(t, s.Run(push).Fate(), "failed sure")

	hook("pre-receive", "true")
	lock := filepath.Join(s.project.Repo, "refs/heads/trunk.lock")
	NoError(t, os.WriteFile(lock, nil, 0o600))
	Equal(t, s.Run(push).Fate(), "failed unsure")
	NoError(t, os.Remove(lock))

	NoError(t, os.Rename(s.project.Repo, s.project.Repo+".away"))
	Equal(t, s.Run(push).Fate(), "failed sure")
	NoError(t, os.Rename(s.project.Repo+".away", s.project.Repo))

	// Another repository's answer says nothing about the one that an earlier try went to.
	edited := push
	edited.Plan = &messages.Plan{Project: new(s.project)}
	edited.Plan.Project.Repo = t.TempDir()
	s.sh("git init -q --bare " + edited.Plan.Project.Repo)
	e = s.Run(edited)
	Equal(t, e.Fate(), "failed sure")
	Has(t, e.Reason, "the push went to "+s.project.Repo)

	// The commit lands, and the answer is lost.
	hook("reference-transaction", `[ $1 != committed ] || kill -9 $PPID`)
	Equal(t, s.Run(push).Last.Published.Commit, s.remote("rev-parse trunk"))
	Equal(t, s.remote("rev-parse trunk"), push.Publication.Push.Commit)
}

func TestCheckoutGetsABranchUnderItsOwnIdentityAndSignature(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	s.sh(`echo local >b; git commit -qam unpushed; echo dirty >b; git config user.name Local; git config commit.gpgsign true
		cat >~/signer <<-'END'
		#!/bin/sh
		cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\nsigned\n-----END PGP SIGNATURE-----\n'
		END
		chmod +x ~/signer; git config --global gpg.program ~/signer; git config gpg.program false`)
	s.project.Repo, s.project.Commit = s.desk, s.sh("git rev-parse HEAD")
	got := s.published(s.approved("mine", "echo two >a"))
	Equal(t, s.sh("git log --format=%an HEAD..muster/work; git status --short"), "Local\n M b")
	Has(t, s.sh("git cat-file commit "+got.Commit), "gpgsig")
}
