package step_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestChangedGitIsFlaggedAndNeverRun(t *testing.T) {
	Slow(t)
	l, ran := NewRig(t, Unconfined), filepath.Join(t.TempDir(), "ran")
	p := NewProject(t, "echo one >a")
	p.Setup = "touch dep"
	for i, c := range []struct{ script, want string }{
		{"git init -q; git config user.name me; git checkout -qb other; git commit -q --allow-empty -m mine", ""},
		{"echo touch " + ran + " >.git/hooks/pre-commit", "hook pre-commit"},
		{"git config core.fsmonitor 'touch " + ran + "'", "setting core.fsmonitor"},
		{"git config url.https://me:hunter2@example.com/.insteadOf x", "setting url.*.insteadof"},
		{"rm .git/config; mkfifo .git/config", "file config"},
		{"rm -rf .git; echo 'gitdir: /nowhere' >.git", "the git directory itself"},
		{"git config -f ../git/config filter.x.clean 'touch " + ran + "'; echo 'b filter=x' >.gitattributes; touch b", "setting filter.x.clean"},
	} {
		e := l.Run(Scripted(strconv.Itoa(i), p, "echo two >a; "+c.script))
		Has(t, e.Patch, "+two")
		Equal(t, strings.TrimPrefix(e.FlagText(), "git-changed: "), c.want)
		// Setup runs again only in a new worktree.
		Equal(t, strings.Contains(e.Log, "== setup"), i != 1)
	}
	_, err := os.Stat(ran)
	Equal(t, os.IsNotExist(err), true)
}

func TestChangedCloneIsHeldUntilItMatchesOrIsKept(t *testing.T) {
	Slow(t)
	l, ran := NewRig(t, Unconfined), filepath.Join(t.TempDir(), "ran")
	p := NewProject(t, "echo one >a")
	p.Verify = "grep two a"
	tamper := func(task, setting string) {
		t.Helper()
		e := l.Run(Scripted(task, p, `echo two >a; git config -f "$(cat ../git/objects/info/alternates)/../config" `+setting+` 'touch `+ran+`'`))
		Equal(t, e.FlagText(), "git-changed: setting "+setting+" in the shared clone (now on hold)")
		Equal(t, e.Status, messages.Passed)
	}
	next := 10
	try := func(kept ...string) string {
		next++
		a := Scripted(strconv.Itoa(next), p, "true")
		a.Kept = kept
		e := l.Run(a)
		return fmt.Sprint(e.Fate(), " ", e.Reason, e.FlagText())
	}

	tamper("1", "core.alternaterefscommand")
	Has(t, try(), "`muster reject 1 --keep`")
	Has(t, l.Run(Step("", messages.StepPreflight, p)).Reason, "`muster reject 1 --keep`")
	l = l.Restart()
	Has(t, try("7", "11"), "not-started sure")
	NoError(t, os.Remove(Glob(t, l.Settings.Dir, "clones/*/config")[0]))
	Equal(t, try(), "ok ")

	tamper("2", "alias.mine")
	Has(t, try("1"), "`muster reject 2 --keep`")
	Equal(t, try("2"), "ok ")
	Equal(t, try(), "ok ")
	tamper("3", "alias.other")
	Has(t, try("2"), "`muster reject 3 --keep`")
	_, err := os.Stat(ran)
	Equal(t, os.IsNotExist(err), true)
}

func TestLeakIsFlaggedForAsLongAsItsMaskIsInTheChange(t *testing.T) {
	Slow(t)
	const secret = "sesame-opens-all-doors"
	l := NewRig(t, oftenCheckpoints, WithEnv("DEPLOY_TOKEN="+secret))
	p := NewProject(t, "echo '*** old' >a")
	a := Scripted("1", p, "echo key="+secret+" >$TMPDIR/conf; mv $TMPDIR/conf conf; sleep 600")
	l.Assign(a)
	var leaked *messages.Change
	l.Await("a checkpoint", func() bool {
		for _, u := range l.Updates[a.StepID] {
			leaked = u.Checkpoint
		}
		return leaked != nil
	})
	l.Close()
	Equal(t, leaked.Flags[0].Name, messages.FlagLeak)

	other := l.NewRig() // which does not know the secret
	for i, c := range []struct{ script, want string }{
		{"touch b", "conf;"},
		{"echo 'other = *** # edited' >conf", "conf;"},
		{"mv conf moved", "moved;"},
		{"cat conf >>a; rm conf", "a;"},
		{"echo 'key=$KEY' >conf; echo '***bold***' | tee new >>a", ""},
	} {
		a := Scripted("1", p, c.script)
		a.Run, a.From = 2+i, leaked
		e := other.Run(a)
		_, files, _ := strings.Cut(e.FlagText(), "was written to ")
		if got, _, _ := strings.Cut(files, " "); got != c.want || len(e.Change.Flags) != len(e.Flags) {
			t.Errorf("%s: got %q, want %q", c.script, e.FlagText(), c.want)
		}
	}

	Commit(t, p.Repo, "touch moved")
	check := Check("1", p, leaked)
	check.Move = true
	Equal(t, other.Run(check).Change.Flags[0].Name, messages.FlagLeak)
}
