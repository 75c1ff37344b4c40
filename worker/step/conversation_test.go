package step_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox"
	. "github.com/muster/muster/worker/workertest"
)

// upload stores a blob as a person's.
func upload(l *Rig, name, content string) messages.Attachment {
	f := messages.Attachment{Name: name, Sum: messages.SumOf([]byte(content))}
	l.With(func() {
		f.Blob = fmt.Sprint(messages.UploadPrefix, len(l.Blobs))
		l.Blobs[f.Blob] = []byte(content)
	})
	return f
}

// amendment uploads what a script commits in a clone of the project, on the commit that is checked out there.
func amendment(t *testing.T, l *Rig, repo, script string) *messages.Change {
	t.Helper()
	clone := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = clone, Env
		return string(Must(cmd.Output())(t))
	}
	git("clone", "-q", repo, ".")
	base := strings.TrimSpace(git("rev-parse", "HEAD"))
	Commit(t, clone, "echo scrap >scrap")
	Commit(t, clone, "rm scrap\n"+script)
	c := &messages.Change{
		Run: 2, Base: base, Tree: strings.TrimSpace(git("rev-parse", "HEAD^{tree}")),
		Foreign: messages.UploadPrefix + base + ".patch",
	}
	patch, bundle := git("diff", base, "HEAD"), git("bundle", "create", "-q", "-", "HEAD", "^"+base)
	l.With(func() {
		l.Blobs[c.Blob("", messages.BlobPatch)], l.Blobs[c.Blob("", messages.BlobBundle)] = []byte(patch), []byte(bundle)
	})
	return c
}

func TestQuestionStoresTheWorkAndNoCheckFollows(t *testing.T) {
	Slow(t)
	l := NewRig(t, WithEnv("MY_TOKEN=hunter2hunter2"))
	p := NewProject(t, "echo one >a")
	p.Verify = "true"
	const ask = "echo draft >notes; echo 'Is it hunter2hunter2?' >$MUSTER_OUT/question"
	e := l.Run(Scripted("1", p, ask))
	Equal(t, fmt.Sprint(e.Phases, " ", e.Outcome, " ", e.Checking), "run.finished ok false")
	Has(t, e.Question, "Is it ")
	Equal(t, strings.Contains(e.Question+e.Log, "hunter2"), false)
	Has(t, e.Patch, "+draft")

	Equal(t, l.Run(Scripted("2", p, ask+"; exit 1")).Question, "")
}

func TestAttachmentsAreReadOnlyAndOutsideTheChange(t *testing.T) {
	Slow(t)
	for _, confinement := range []func(*Settings){func(*Settings) {}, Unconfined} {
		l := NewRig(t, confinement)
		p := NewProject(t, "echo one >a")
		p.Setup = `test -z "$MUSTER_IN"`
		first, second := upload(l, "shot.png", "first\n"), upload(l, "shot.png", "second\n")
		a := Scripted("1", p, `cat; cat "$MUSTER_IN/shot.png" "$MUSTER_IN/shot-2.png" >seen`)
		a.Attachments = []messages.Attachment{first, second, first}
		a.Notes = []messages.Note{{Kind: messages.NoteAddition, Attachments: []messages.Attachment{second}}}
		e := l.Run(a)
		Has(t, e.Patch, "+first\n+second\n")
		Equal(t, e.Change.Stat.Files, 1)
		Has(t, e.Answer, "Attached, in $MUSTER_IN: shot-2.png")
		Equal(t, strings.Count(e.Answer, "\n- /"), 2)

		if l.Settings.Sandbox == sandbox.Full {
			a = Scripted("2", nil, `cd "$MUSTER_IN"; cat shot.png; exec 2>&-; ! { touch more || chmod u+w shot.png; }`)
			a.Attachments = []messages.Attachment{first}
			e = l.Run(a)
			Equal(t, e.Fate()+" "+strings.TrimSpace(e.Answer), "ok first")
		}

		damaged, astray := first, first
		damaged.Sum, astray.Name = second.Sum, "../astray"
		for _, f := range []messages.Attachment{damaged, astray} {
			a = Scripted("3", p, "true")
			a.Attachments = []messages.Attachment{f}
			e = l.Run(a)
			Equal(t, e.Fate(), "not-started")
			Has(t, e.Reason, f.Name)
		}
	}
}

func TestSteeredCandidatesEachGoOnWithTheirOwnWorkAndHome(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	var runs []messages.Assignment
	for n := 1; n <= 2; n++ {
		a := Scripted("1", p, "test ! -e ~/memory; echo $MUSTER_RUN | tee work >~/memory; echo working; sleep 600")
		a.Run, a.Candidate = n, n
		l.Assign(a)
		l.AwaitLog(a, "working")
		runs = append(runs, a)
	}
	var work []*messages.Change
	for _, a := range runs {
		l.Stop(a)
		e := l.Ending(a)
		Equal(t, e.Outcome, messages.OutcomeCancelled)
		work = append(work, e.Change)
	}
	for i, n := range []int{2, 1} { // so that the first free slot is the other's
		a := Scripted("1", p, "grep -q north; cat work ~/memory")
		a.Run, a.Candidate, a.From, a.Interrupted = 3+i, n, work[n-1], true
		a.Notes = []messages.Note{{Kind: messages.NoteAddition, Text: "Go north"}}
		Equal(t, strings.TrimSpace(l.Run(a).Answer), fmt.Sprintf("%d\n%d", n, n))
	}
}

func TestRunGoesOnFromAnEarlierTasksWork(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	old := l.Run(Scripted("1", p, "echo old >b")).Change
	head := Commit(t, p.Repo, "echo theirs >c")
	a := Scripted("2", p, "cat; cat b c >d")
	a.Move = true
	a.From = &messages.Change{Base: old.Base, Tree: old.Tree, Stat: old.Stat, Foreign: old.Blob("1", messages.BlobPatch)}
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Change.Base, " ", e.Change.Stat.Files, " ", e.Change.Blob("2", messages.BlobPatch)), head+" 2 task.2.1.patch")
	Has(t, e.Patch, "+old\n+theirs\n")
	Has(t, e.Answer, "an earlier task")
}

func TestAmendmentIsStoredAnewWithoutSecrets(t *testing.T) {
	Slow(t)
	l := NewRig(t, WithEnv("MY_TOKEN=hunter2hunter2"))
	p := NewProject(t, "echo one >a")
	p.Verify = "grep two a && ! grep hunter a"
	from := amendment(t, l, p.Repo, "echo two hunter2hunter2 >a")
	Commit(t, p.Repo, "touch later")
	e := l.Run(Check("1", p, from))
	c := e.Change
	Equal(t, fmt.Sprint(e.Status, " ", c.Run, " ", c.MovedBy == e.Last.Step, " ", c.Base, c.Foreign), "passed 2 true "+from.Base)
	Equal(t, fmt.Sprint(c.Stat.Files, " ", c.Flags[0].Name), "1 "+messages.FlagLeak)
	Equal(t, strings.Contains(e.Patch, "hunter2"), false)
	Equal(t, l.Run(Check("1", p, c)).Status, messages.Passed)
}

func TestAmendmentCannotChooseItsBase(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	l.ShareBases()
	p := NewProject(t, "git checkout -qb trunk; echo false >check.sh")
	p.Branch, p.Verify = "trunk", "sh check.sh"
	head := Commit(t, p.Repo, "touch a")
	Commit(t, p.Repo, "git checkout -qb aside; echo true >check.sh")
	e := l.Run(Check("1", p, amendment(t, l, p.Repo, "touch b")))
	Equal(t, fmt.Sprint(e.Status, " ", e.Change.Base, " ", e.Change.Stat.Files), "failed "+head+" 1")

	elsewhere := NewProject(t, "echo other >a")
	e = l.Run(Check("2", p, amendment(t, l, elsewhere.Repo, "touch b")))
	Equal(t, e.Fate(), "failed")
	Has(t, e.Reason, "is not in the project's repository")
}
