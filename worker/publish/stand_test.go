package publish_test

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A stand is a bare remote, a person's clone of it, and a worker that makes changes.
type stand struct {
	*Rig
	project messages.Project
	desk    string // the person's clone
	env     []string
	tasks   int
}

func newStand(t *testing.T, mode string) *stand {
	Slow(t)
	s := &stand{desk: t.TempDir()}
	s.project = messages.Project{Name: "p", Repo: t.TempDir(), Publish: mode, Verify: "git log -p && test ! -e old -o ! -e new"}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "HOME=" + t.TempDir(), "GITEA_TOKEN=sesame"}
	s.Rig = NewRig(t, s.withEnv())
	s.sh(`git config --global user.name Publisher; git config --global user.email p@example.com
		git init -q -b trunk; git init -q --bare -b trunk ` + s.project.Repo + `; git remote add origin ` + s.project.Repo)
	s.advance(`echo one >a; echo one >b; printf -- '- [ ] First gh:7\r\n- [ ] Second\r\n' >TODO.md; printf '## Unreleased\n\n- old\n' >CHANGELOG.md`)
	return s
}

// withEnv gives a worker the stand's environment, and more.
func (s *stand) withEnv(more ...string) func(*Settings) {
	return func(settings *Settings) { settings.Env = slices.Concat(s.env, more) }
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

// approved runs an agent, and returns the step that prepares its change.
func (s *stand) approved(text, script string) messages.Assignment {
	s.Helper()
	s.tasks++
	id := strconv.Itoa(s.tasks)
	return s.approvalOf(id, text, s.Run(Scripted(id, &s.project, script)))
}

func (s *stand) approvalOf(id, text string, e Ending) messages.Assignment {
	a := Step(id, messages.StepPrepare, new(s.project))
	a.From, a.Publication = e.Change, &messages.Publication{
		Created: time.Now(), Text: text, Agent: "script", Branch: "muster/work",
		Approval: &messages.Approval{By: "ann", Tree: e.Change.Tree},
		Verify:   messages.Verify{Command: messages.Nullable(e.Command), Status: e.Status, Tests: e.Tests},
	}
	return a
}

// pushOf returns the step that the lead assigns once a change is prepared.
func pushOf(job messages.Assignment, prepared Ending) messages.Assignment {
	push := Step(job.Task, messages.StepPush, job.Plan.Project)
	push.From, push.Publication = job.From, new(*job.Publication)
	push.Publication.Push, push.Publication.Recheck = prepared.Last.Push, prepared.Last.Check
	return push
}

// prepared prepares a change, sees that the remote has been sent nothing, and returns the push.
func (s *stand) prepared(job messages.Assignment) messages.Assignment {
	s.Helper()
	files := func() string {
		return s.sh("find " + s.project.Repo + " -type f | sort; git ls-remote " + s.project.Repo)
	}
	before := files()
	e := s.Run(job)
	Equal(s, e.Reason, "")
	Equal(s, e.Settings, job.Plan.Project.Digest())
	Equal(s, files(), before)
	return pushOf(job, e)
}

// stranger returns a new worker, which shares nothing with the others but the store.
func (s *stand) stranger() *Rig { return s.NewRig(s.withEnv("GIT_AUTHOR_EMAIL=other@example.com")) }

// pushed has the push done by three workers at once, which must agree.
func (s *stand) pushed(push messages.Assignment) messages.Published {
	s.Helper()
	var rivals []messages.Assignment
	for range 2 {
		rival := push
		rival.StepID = Step(push.Task, push.Kind, nil).StepID
		s.stranger().Assign(rival)
		rivals = append(rivals, rival)
	}
	all := []Ending{s.Run(push), s.Ending(rivals[0]), s.Ending(rivals[1])}
	var published messages.Published
	for i, e := range all {
		if e.Fault != "" { // it met another's lock, and the lead would have it try again
			e = s.Run(push)
		}
		Equal(s, e.Reason, "")
		if i > 0 {
			Equal(s, string(messages.Encode(e.Last.Published)), string(messages.Encode(published)))
		}
		published = *e.Last.Published
	}
	return published
}

// publish does both steps, and returns the ending of the last that it got to.
func (s *stand) publish(job messages.Assignment) Ending {
	s.Helper()
	e := s.Run(job)
	if e.Outcome != messages.OutcomeOK {
		return e
	}
	return s.Run(pushOf(job, e))
}

func (s *stand) published(job messages.Assignment) messages.Published {
	s.Helper()
	e := s.publish(job)
	Equal(s, e.Reason, "")
	return *e.Last.Published
}
