package worker

import (
	"crypto/rand"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

// A stand is a bare remote, a person's clone of it, a worker that makes
// changes, and publishers that have never seen them.
type stand struct {
	*scriptedLead
	project messages.Project
	desk    string // the person's clone
	env     []string
	tasks   int
}

func newStand(t *testing.T, mode string) *stand {
	t.Parallel()
	s := &stand{scriptedLead: newLead(t), desk: t.TempDir()}
	s.project = messages.Project{Name: "p", Repo: t.TempDir(), Publish: mode, Verify: "git log -p && test ! -e old -o ! -e new"}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "HOME=" + t.TempDir(), "GITEA_TOKEN=sesame"}
	s.sh(`git config --global user.name Publisher; git config --global user.email p@example.com
		git init -q -b trunk; git init -q --bare -b trunk ` + s.project.Repo + `; git remote add origin ` + s.project.Repo)
	s.advance(`echo one >a; echo one >b; printf -- '- [ ] First gh:7\r\n- [ ] Second\r\n' >TODO.md; printf '## Unreleased\n\n- old\n' >CHANGELOG.md`)
	s.join(func(o *Options) { o.Env = s.env })
	return s
}

func (s *stand) sh(script string) string {
	s.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.desk, s.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *stand) remote(args string) string {
	s.Helper()
	return s.sh("git -C " + s.project.Repo + " " + args)
}

// advance pushes a person's commit to trunk.
func (s *stand) advance(script string) {
	s.Helper()
	s.sh("git pull -q origin trunk || true\n" + script + "\ngit add -A; git commit -qm theirs; git push -q origin trunk")
}

// approved runs an agent, and returns the job that publishes its change.
func (s *stand) approved(text, script string) messages.Job {
	s.Helper()
	s.tasks++
	id := strconv.Itoa(s.tasks)
	e := s.run(scripted(id, &s.project, script))
	return messages.Job{Kind: messages.JobPublish, Project: s.project, Publish: &messages.Publication{Change: *e.Change, Task: messages.Task{
		ID: id, Created: time.Now(), Text: text, Agent: "script", Branch: "muster/work", Approval: &messages.Approval{By: "ann", Tree: e.Change.Tree},
		Verify: messages.Verify{Command: messages.Nullable(e.Command), Status: e.Status},
	}}}
}

// stranger does a job on a new worker, which shares nothing with the others but the store.
func (s *stand) stranger(job messages.Job, env []string) <-chan messages.JobResult {
	l := newLead(s.TB)
	s.await("the blobs", func() bool {
		for name, chunks := range s.chunks {
			l.chunks[name] = chunks
		}
		return true
	})
	l.join(func(o *Options) { o.Env = env })
	done := make(chan messages.JobResult, 1)
	go func() { done <- l.job(job) }()
	return done
}

func (s *stand) published(job messages.Job) messages.Published {
	s.Helper()
	r := s.job(job)
	equal(s, r.Error, "")
	return *r.Published
}

func TestLFSFilesArePublishedAsPointersWithTheirObjects(t *testing.T) {
	needProgram(t, "git-lfs")
	s := newStand(t, messages.PublishPush)
	s.advance(`git lfs install; git lfs track '*.dat'; echo old >x.dat`)
	s.project.Verify = "grep edited x.dat"
	job := s.approved("Edit", `echo edited >x.dat; mkdir d; echo added >'d/a b.dat'; : >empty.dat; ln -s x.dat link.dat; echo two >a`)
	s.advance("touch moved")
	r := <-s.stranger(job, s.env)
	equal(t, r.Error, "")
	equal(t, r.Check.Status, messages.Passed)
	equal(t, strings.Count(s.remote("show trunk:x.dat 'trunk:d/a b.dat' trunk:a"), "oid sha256:"), 2)
	equal(t, s.sh("git clone -q "+s.project.Repo+" ~/fresh; cd ~/fresh; git status --porcelain; cat link.dat d/* empty.dat a"), "edited\nadded\ntwo")
}

func TestBranchHasOneCommitHoweverOftenItIsPublished(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	job := s.approved("First\n\nnotes", "echo two >a")
	job.Publish.Task.Item, job.Publish.Task.Changelog = &messages.Item{Title: "First", Issue: 7}, "- new"
	// The name is taken by a branch that the change would fast-forward, and the user's own hooks must not run.
	s.sh(`git push -q origin trunk:muster/work; mkdir ~/hooks; printf '#!/bin/sh\nexit 1' >~/hooks/pre-push; chmod +x ~/hooks/*
		git config --global core.hooksPath ~/hooks`)
	one, other := s.stranger(job, s.env), s.stranger(job, append(s.env[:4:4], "GIT_AUTHOR_EMAIL=other@example.com"))
	got := s.published(job)
	equal(t, *(<-one).Published, got)
	equal(t, *(<-other).Published, got)
	equal(t, got.Branch, "muster/work-1")
	equal(t, s.remote("rev-list trunk..muster/work-1"), got.Commit)
	equal(t, s.remote("rev-parse muster/work"), job.Publish.Change.Base)
	equal(t, s.remote("log -1 --format=%an%n%B "+got.Commit),
		"Publisher\nFirst\n\nCloses #7\n\nMuster-Task: 1\nMuster-Agent: script\nMuster-Change: "+changeID(job.Publish)+"\nApproved-by: ann")
	equal(t, s.remote("diff --name-only trunk "+got.Commit), "CHANGELOG.md\nTODO.md\na")
	equal(t, s.remote("show "+got.Commit+":TODO.md "+got.Commit+":CHANGELOG.md "+got.Commit+":a"), "- [x] First gh:7\r\n- [ ] Second\r\n## Unreleased\n\n- old\n- new\ntwo")

	s.remote("branch -qD muster/work")
	equal(t, s.published(job), got)
	s.remote("branch -qD muster/work-1")
	s.remote("branch muster trunk")
	has(t, s.published(job).Branch, "muster-work-")
}

func TestOnlyTheApprovedTreeIsPublished(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	job, other := s.approved("x", "echo two >a"), s.approved("y", "echo three >a")
	has(t, (<-s.stranger(job, append([]string{"HOME=" + t.TempDir()}, testEnv...))).Error, "git config --global user.name")

	job.Publish.Task.Approval = other.Publish.Task.Approval
	has(t, s.job(job).Error, "not the one that was approved")
	job.Publish.Change.Tree = other.Publish.Change.Tree
	has(t, s.job(job).Error, "the bundle holds tree")
	other.Publish.Task.Approval = nil
	has(t, s.job(other).Error, "not the one that was approved")

	// This is what the lead sends for a draft, also once the project no longer has `publish: pr`.
	other.Publish.Draft, other.Publish.Task.Approval = true, &messages.Approval{By: "forge", Tree: other.Publish.Change.Tree}
	for _, other.Project.Publish = range []string{messages.PublishPush, messages.PublishBranch} {
		has(t, s.job(other).Error, "without approval")
	}
	equal(t, s.remote("rev-list --count --all"), "1")
}

func TestPushRebasesAndChecksAgain(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	first, second := s.approved("1", "echo two >a"), s.approved("2", "mv b c")
	clash, breaks := s.approved("3", "echo three >a"), s.approved("4", "touch new")
	first.Publish.Task.Item, first.Publish.Task.Changelog = &messages.Item{Title: "First"}, "- first"
	second.Publish.Task.Item, second.Publish.Task.Changelog = &messages.Item{Title: "Second"}, "- second"

	r := s.job(first)
	equal(t, r.Check, nil)
	equal(t, r.Published.Branch, "trunk")
	s.advance("touch old; echo theirs >>b")
	one := s.stranger(second, s.env)
	got := s.published(second)
	equal(t, *(<-one).Published, got)
	equal(t, s.published(first), *r.Published)
	equal(t, s.remote("log --format=%s trunk"), "Second\ntheirs\nFirst\ntheirs")
	equal(t, s.remote("show trunk:TODO.md trunk:CHANGELOG.md trunk:c"), "- [x] First gh:7\r\n- [x] Second\r\n## Unreleased\n\n- old\n- first\n- second\none\ntheirs")

	r = s.job(clash)
	has(t, r.Error, `conflicts in ["a"]`)
	equal(t, r.Stale, true)
	r = s.job(breaks)
	equal(t, r.Stale, true)
	equal(t, r.Check.Status, messages.CheckFailed)
	equal(t, s.remote("rev-parse trunk"), got.Commit)
}

func TestPushStartsOverWhenTheBranchMovesDuringTheCheck(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	job, marks := s.approved("mine", "echo two >a"), t.TempDir()
	s.advance("touch x")
	job.ID, job.Project.Write = rand.Text(), []string{marks}
	job.Project.Verify = "touch " + marks + "/checking; until [ -e " + marks + "/gate ]; do sleep 0.01; done"
	s.push(messages.Orders{Jobs: []messages.Job{job}})
	s.await("the check", func() bool { return len(glob(t, marks, "checking")) == 1 })
	s.advance("touch y")
	noError(t, os.WriteFile(filepath.Join(marks, "gate"), nil, 0o600))
	equal(t, s.result(job.ID).Check.Status, messages.Passed)
	equal(t, s.remote("log --format=%s trunk"), "mine\ntheirs\ntheirs\ntheirs")
}

func TestRefusedPushCanBeRepeated(t *testing.T) {
	s := newStand(t, messages.PublishPush)
	job, hook := s.approved("mine", "echo two >a"), filepath.Join(s.project.Repo, "hooks", "pre-receive")
	noError(t, os.WriteFile(hook, []byte("#!/bin/sh\necho trunk is frozen; exit 1"), 0o700))
	r := s.job(job)
	has(t, r.Error, "trunk is frozen")
	equal(t, r.Stale, false)
	noError(t, os.Remove(hook))
	equal(t, s.published(job).Commit, s.remote("rev-parse trunk"))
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
	equal(t, s.sh("git log --format=%an HEAD..muster/work; git status --short"), "Local\n M b")
	has(t, s.sh("git cat-file commit "+got.Commit), "gpgsig")
}

func TestSubjectIsOneInertLine(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFF\r\n# Mend  it\r\nmore":          "Mend it",
		"Fixes #12, closes: o/r#3 [skip ci]":    "Fixes issue #12, closes: issue o/r#3 (skip ci)",
		"fix\x00 \u2028#1 \x1b[31m":             "fix issue #1 [31m",
		" \n":                                   "Task 4",
		strings.Repeat("word ", 20):             strings.Repeat("word ", 13) + "word…",
		"x\rApproved-by: nobody\nMuster-Task: ": "xApproved-by: nobody",
	} {
		equal(t, subject(&messages.Task{ID: "4", Text: text}), want)
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"fix", " ", "#1", "\n", "```", "`", "@all", "\x00"})))
		text := strings.Join(pieces.Draw(t, "text"), "")
		p := &messages.Publication{Task: messages.Task{Text: text, Answer: messages.Nullable(text), Approval: &messages.Approval{By: text}}}
		if line := subject(&p.Task); strings.ContainsAny(line, "\r\n") || utf8.RuneCountInString(line) > maxSubject {
			t.Fatalf("subject %q", line)
		}
		if all := commitMessage(p) + pullBody(p, nil); closing.MatchString(all) || strings.Count(commitMessage(p), "\n") > 6 {
			t.Fatalf("got %q", all)
		}
		if prose := prose(pullBody(p, nil)); strings.Contains(prose, "@") {
			t.Fatalf("a mention in %q", prose)
		}
	})
}
