package publish_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestACommitKeepsTheProjectsRules(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	s.project.BranchPrefix, s.project.SignOff = "feature/", true
	s.sh(`git config -f ~/work user.name "At Work"; git config -f ~/work user.email work@example.com
		git config --global 'includeIf.hasconfig:remote.*.url:` + s.project.Repo + `.path' ~/work`)

	e := s.Run(Scripted("9", &s.project, `echo two >a
		printf 'fix(a): say two \r\n\r\nWhy.\r\n\r\nChangelog: fixed\r\nApproved-by: the boss\r\n' >"$MUSTER_OUT/message"`))
	Equal(t, e.CommitMessage, "fix(a): say two\n\nWhy.\n\nChangelog: fixed")

	job := s.approved("Say two", "echo two >a")
	job.Publication.CommitMessage = e.CommitMessage
	at := s.published(job)
	Equal(t, at.Branch, "feature/work")
	Equal(t, at.OnOwnBranch(), true)
	Equal(t, s.remote("log -1 --format='%an: %s' feature/work"), "At Work: fix(a): say two")
	trailers := strings.Split(s.remote("log -1 --format='%(trailers:only)' feature/work"), "\n")
	Equal(t, trailers[0], "Changelog: fixed")
	Equal(t, strings.Join(trailers[4:], "\n"), "Approved-by: ann\nSigned-off-by: At Work <work@example.com>")
}

func TestEntriesForAGeneratedChangelogAreDropped(t *testing.T) {
	s := newStand(t, messages.PublishBranch)
	const script = `echo two >a; echo "- Two." >"$MUSTER_OUT/changelog.md"`
	Equal(t, s.Run(Scripted("8", &s.project, script)).Changelog, "- Two.")
	s.advance("mkdir .changeset; echo {} >.changeset/config.json")
	Equal(t, s.Run(Scripted("9", &s.project, script)).Changelog, "")
}
