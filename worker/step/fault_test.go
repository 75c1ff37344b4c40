package step_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func resting(l *Rig) string {
	why, _ := l.Config.Projects.Resting()
	return why["p"]
}

func TestRemoteThatIsGoneIsAFaultAndTheChangeIsKept(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p := NewProject(t, "echo one >a")
	change := l.Run(Scripted("1", p, "echo two >a")).Change
	NoError(t, os.Rename(p.Repo, p.Repo+".away"))

	a := Scripted("1", p, "true")
	a.Run, a.From, a.Move = 2, change, true
	e := l.Run(a)
	Equal(t, fmt.Sprint(e.Fate(), " ", *e.CostUSD, " ", e.Change.Tree), "not-started sure 0 "+change.Tree)
	Has(t, resting(l), p.Repo)
	check := Check("1", p, change)
	check.Move = true
	Equal(t, l.Run(check).Verdict(), "unable sure")
	Equal(t, l.Run(Step("", messages.StepTodo, p)).Fate(), "failed sure")

	own := l.NewRig(func(s *Settings) { s.Own = true })
	Equal(t, own.Run(a).Fate()+resting(own), "not-started sure")
}

func TestWhatNoWaitCanCureIsNoFault(t *testing.T) {
	t.Parallel()
	l := NewRig(t)
	repo := NewProject(t, "echo one >a").Repo
	for i, p := range []messages.Project{{Branch: "nope"}, {Dir: "nope"}, {Commit: strings.Repeat("a", 40)}} {
		p.Name, p.Repo = "p", repo
		Equal(t, l.Run(Scripted(strconv.Itoa(i), &p, "true")).Fate()+resting(l), "not-started")
	}
}

func TestFailedSetupIsAFaultUnlessTheEarlierWorkBrokeIt(t *testing.T) {
	Slow(t)
	l, marks := NewRig(t), t.TempDir()
	p := NewProject(t, "echo one >a")
	p.Read = []string{marks}
	for setup, want := range map[string]string{
		"exit 1": "unsure", "no-such-tool": "sure", "echo Could not resolve host; exit 1": "sure",
	} {
		p.Setup = setup
		Equal(t, l.Run(Scripted("1", p, "true")).Fate(), "not-started "+want)
		Has(t, resting(l), "setup exited")
	}

	p.Setup = "test ! -e go.mod -a ! -e " + marks + "/down"
	a := Scripted("2", p, "touch go.mod")
	a.From = l.Run(a).Change
	Equal(t, resting(l), "")
	a.Run = 2
	Equal(t, l.Run(a).Fate()+resting(l), "not-started")

	NoError(t, os.WriteFile(filepath.Join(marks, "down"), nil, 0o600))
	a.Run, p.SetupEnv = 3, []string{"UNSET"}      // so that the base's setup runs again
	Equal(t, l.Run(a).Fate(), "not-started sure") // since it has worked here
}

func TestDamagedCloneOrWorktreeIsMadeAgain(t *testing.T) {
	Slow(t)
	for name, damage := range map[string]string{
		"packs cut short":    `for f in clones/*/objects/pack/*.pack; do truncate -s 100 $f; done`,
		"packs of noise":     `for f in clones/*/objects/pack/*; do head -c 3000 /dev/urandom >$f; done`,
		"a file's bytes":     `for f in clones/*/objects/pack/*.pack; do dd if=/dev/zero of=$f bs=1 seek=9000 count=99 conv=notrunc; done; rm -rf projects`,
		"no objects":         `rm -rf clones/*/objects`,
		"no packs":           `rm -f clones/*/objects/pack/*`,
		"an empty HEAD":      `for f in clones/*/HEAD; do : >$f; done`,
		"a ref of noise":     `for f in clones/*/refs/muster/*; do echo noise >$f; done`,
		"packed-refs":        `for d in clones/*/; do echo noise >$d/packed-refs; done`,
		"a worktree's index": `for f in projects/*/*/*.index projects/*/*/*.inventory; do echo noise >$f; done`,
		"files for folders":  `for d in projects/*/*/work projects/*/*/*.home projects/*/*.cache; do rm -rf $d; touch $d || :; done`,
		"a file for a slot":  `for d in projects/*/0; do rm -rf $d; touch $d; done`,
		"a file for all":     `rm -rf projects clones tmp; touch projects clones tmp`,
	} {
		l := NewRig(t)
		p := NewProject(t, "echo one >a; head -c 20000 /dev/urandom >big")
		p.Verify = "grep two a"
		l.Run(Scripted("1", p, "echo two >a"))
		cmd := exec.Command("sh", "-ec", "chmod -R u+w .; "+damage)
		cmd.Dir = l.Settings.Dir
		NoError(t, cmd.Run())
		if e := l.Run(Scripted("2", p, "echo two >a")); e.Fate()+" "+e.Verdict() != "ok passed" {
			t.Errorf("%s: got %s and %s: %s", name, e.Fate(), e.Verdict(), e.Last.Reason)
		}
		l.Close()
	}
}

func TestFailureOnAFullDiskIsAFaultAndKeepsTheWork(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	l.Full.Store(true)
	p := NewProject(t, "echo one >a")
	e := l.Run(Scripted("1", p, "echo half >a; exit 1"))
	Equal(t, e.Fate(), "failed unsure")
	Has(t, e.Reason, "the disk is full")
	Has(t, e.Patch, "+half")
	p.Verify = "grep one a"
	Equal(t, l.Run(Scripted("2", p, "echo two >a")).Verdict(), "failed unsure")
}
