package step_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox"
	. "github.com/muster/muster/worker/workertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestChangeIsStoredThenChecked(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	base := Commit(t, p.Repo, "echo '*.log' >.gitignore")
	p.Setup, p.Verify = "echo set up; touch dep", "touch by-check; grep two a && test -e dep && test ! -e x.log"

	e := l.Run(Scripted("1", p, "echo two >a; touch x.log; git commit -qam mine; printf done"))
	Equal(t, e.Phases, "run.finished check.working check.finished")
	Equal(t, e.Status, messages.Passed)
	Equal(t, e.Base, base)
	Equal(t, fmt.Sprint(e.Change.Stat), "{1 1 1 [{a 1 1 false}]}")
	Equal(t, e.Settings, p.CheckDigest())
	Equal(t, e.Change.BundleSum, messages.SumOf(l.Blobs["task.1.1.bundle"]))
	Equal(t, e.Change.PatchSum, messages.SumOf([]byte(e.Patch)))
	Equal(t, e.Last.Result.LogSum, messages.SumOf([]byte(e.Log)))
	Has(t, e.Patch, "-one\n+two\n")
	setup := "== setup: " + p.Setup + "\nset up\n"
	again := setup
	if l.Settings.Sandbox == sandbox.Full {
		again = ""
	}
	Equal(t, e.Log, setup+"== agent: script\ndone\n"+again+"== check: "+p.Verify+"\ntwo\n== check passed\n== the check on the base: passed\n")

	p.Verify = "ls; exit 3"
	e = l.Run(Scripted("2", p, "echo three >a"))
	Equal(t, e.Status, messages.CheckFailed)
	Equal(t, e.Output, "a\ndep\n")
	Equal(t, strings.Contains(e.Log, "set up"), false)

	e = l.Run(Scripted("3", p, "echo {} >package.json"))
	Has(t, e.Log, "== agent: script\n"+setup)

	a := Scripted("4", p, "echo two >a")
	a.ThenCheck = false
	Equal(t, l.Run(a).Phases, "run.finished")
}

func TestEndings(t *testing.T) {
	Slow(t)
	l := NewRig(t, Unconfined) // so that an agent can remove its worktree
	l.ShareBases()
	repo := NewProject(t, "echo one >a").Repo
	const brief = messages.Duration(200 * time.Millisecond)
	for i, c := range []struct {
		name, script string
		project      messages.Project
		limits       messages.Limits
		want, words  string // outcome, whether there is a change, and status
	}{
		{name: "nothing changed", script: "true", project: messages.Project{Verify: "false"}, want: "ok false "},
		{name: "no check", script: "touch b", project: messages.Project{Verify: "none"}, want: "ok true "},
		{name: "the agent cannot add a check", script: "echo test: >Makefile", want: "ok true "},
		{name: "agent fails", script: "touch b; exit 3", project: messages.Project{Verify: "true"}, want: "failed true ", words: "code 3"},
		{name: "worktree removed", script: `rm -rf "$PWD"`, want: "failed false ", words: "capture the change"},
		{name: "setup fails", script: "touch b", project: messages.Project{Setup: "echo broken; exit 4"}, want: "not-started false ", words: "code 4: broken"},
		{name: "setup hangs", project: messages.Project{Setup: "sleep 600"}, limits: messages.Limits{RunTimeout: brief}, want: "not-started false ", words: "setup timed out"},
		{name: "check's setup fails", script: "touch go.mod", project: messages.Project{Setup: "test ! -e go.mod", Verify: "true"}, want: "ok true failed", words: "cannot run"},
		{name: "check is missing", script: "touch b", project: messages.Project{Verify: "no-such-tool"}, want: "ok true unable", words: "not found"},
		{name: "check hangs", script: "touch b", project: messages.Project{Verify: "sleep 600"}, limits: messages.Limits{VerifyTimeout: brief}, want: "ok true timeout"},
		{name: "no such branch", project: messages.Project{Branch: "nope"}, want: "not-started false ", words: `no branch "nope"`},
	} {
		c.project.Repo = repo
		a := Scripted(strconv.Itoa(i), &c.project, c.script)
		a.Plan.Limits = c.limits
		e := l.Run(a)
		if got := fmt.Sprint(e.Outcome, " ", e.Change != nil, " ", e.Status); got != c.want || !strings.Contains(e.Reason+e.Output, c.words) {
			t.Errorf("%s: got %q, want %q with %q: %+v", c.name, got, c.want, c.words, e)
		}
	}
}

func TestStoppedWorkGoesOnElsewhere(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	p.Verify = "grep half a"
	a := Scripted("1", p, "echo half >a; echo working; sleep 600")
	l.Assign(a)
	l.AwaitLog(a, "working")
	l.Stop(a)
	stopped := l.Ending(a)
	Equal(t, stopped.Outcome, messages.OutcomeCancelled)

	Commit(t, p.Repo, "echo moved >a")
	l = l.NewRig()
	a = Scripted("1", p, "echo rest >b")
	a.Run, a.From = 2, stopped.Change
	e := l.Run(a)
	Equal(t, e.Status, messages.Passed)
	Equal(t, fmt.Sprint(e.Change.Base, e.Change.Run, e.Change.Stat.Files), fmt.Sprint(stopped.Base, 2, 2))

	a.Run, a.From.Tree = 3, e.Change.Tree
	Has(t, l.Run(a).Reason, "the bundle holds tree")
}

func TestNoProjectIsAnEmptyFolderAndTextMayBeStored(t *testing.T) {
	t.Parallel()
	l := NewRig(t)
	text := strings.Repeat("x", messages.MaxChunk)
	l.With(func() { l.Blobs["text"] = []byte(text) })
	a := Scripted("1", nil, "ls -A; touch left; echo $(wc -c)")
	a.TextBlob, a.TextSum = "text", messages.SumOf([]byte(text))
	for a.Run = 1; a.Run <= 2; a.Run++ {
		e := l.Run(a)
		Equal(t, strings.TrimSpace(e.Answer), strconv.Itoa(len(text)))
		Equal(t, e.Change, nil)
	}
	a.TextSum = messages.SumOf(nil)
	e := l.Run(a)
	Equal(t, e.Fate(), "not-started")
	Has(t, e.Reason, "not whole")
}

func TestItemThatIsNotOpenIsRefused(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, `printf -- '- [ ] Open\n- [x] Closed\n- [ ] Mine #manual\n' >TODO.md`)
	for i, c := range []struct {
		title string
		want  messages.Outcome
	}{{"Open", messages.OutcomeOK}, {"Closed", messages.OutcomeRefused}, {"Mine #manual", messages.OutcomeRefused}, {"Gone", messages.OutcomeRefused}} {
		a := Scripted(strconv.Itoa(i), p, "true")
		a.Item = &messages.Item{Title: c.title}
		e := l.Run(a)
		Equal(t, e.Outcome, c.want)
		Equal(t, strings.Contains(e.Log, "== agent"), c.want == messages.OutcomeOK)
		Equal(t, e.CostUSD != nil && *e.CostUSD == 0, c.want == messages.OutcomeRefused)
	}
}

func TestTimedOutAgentKeepsItsWork(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	// On a loaded machine the agent may get nowhere, so part of the work is an earlier run's.
	first := l.Run(Scripted("1", p, "echo half >a"))
	a := Scripted("1", p, "touch b; echo working; sleep 600")
	a.Run, a.From, a.Plan.Limits.RunTimeout = 2, first.Change, messages.Duration(time.Second)
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Outcome, " ", e.Change.Run), "timeout 2")
	Has(t, e.Patch, "+half")
	if strings.Contains(e.Log, "working") {
		Has(t, e.Patch, "b/b")
	}
}

func oftenCheckpoints(s *Settings) { s.Pace.Checkpoint = 20 * time.Millisecond }

func TestCheckpointsLeaveTheAgentAloneAndStartTheNextRun(t *testing.T) {
	Slow(t)
	l, gates := NewRig(t, oftenCheckpoints), t.TempDir()
	p := NewProject(t, "echo one >a")
	p.Read = []string{gates}
	a := Scripted("1", p, `mkfifo pipe; mkdir -m 500 shut; echo first >$TMPDIR/a; mv $TMPDIR/a a; until [ -d `+gates+`/.git ]; do sleep 0.02; done
		test -p pipe; ls -ld shut | grep ^dr-x; git diff --cached --quiet; echo second >$TMPDIR/a; mv $TMPDIR/a a; sleep 600`)
	l.Assign(a)
	var latest *messages.Change
	await := func(words string) {
		l.Await("a checkpoint with "+words, func() bool {
			for _, u := range l.Updates[a.StepID] {
				latest = u.Checkpoint
			}
			return latest != nil && strings.Contains(string(l.Blobs[latest.Blob("1", messages.BlobPatch)]), words)
		})
	}
	await("+first")
	first := latest
	Commit(t, gates, "touch open")
	await("+second")
	Equal(t, latest.Checkpoint > first.Checkpoint, true)
	l.Stop(a)
	Equal(t, l.Ending(a).Phases, "run.checkpoint run.checkpoint run.finished")

	a = Scripted("1", p, "cat; grep first a")
	a.Run, a.From, a.Interrupted = 2, first, true
	e := l.Run(a)
	Equal(t, e.Outcome, messages.OutcomeOK)
	Has(t, e.Answer, "was interrupted")
}

// BenchmarkWarmTask times a run from its assignment to its last update, on Go's
// own source tree, with an agent that edits three files and no check.
func BenchmarkWarmTask(b *testing.B) {
	l := NewRig(b)
	p := NewProject(b, `git config gc.auto 0; cp -R "$(go env GOROOT)/src/." .; chmod -R u+w .`)
	p.Setup, p.Verify = messages.VerifyNone, messages.VerifyNone
	tasks := 0
	task := func() {
		tasks++
		e := l.Run(Scripted(strconv.Itoa(tasks), p, "echo // $MUSTER_TASK | tee -a fmt/print.go os/file.go >>io/io.go"))
		Equal(b, e.Change.Stat.Files, 3)
	}
	for range 3 {
		task()
	}
	for b.Loop() {
		task()
	}
}
