package side_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
	"github.com/muster/muster/worker/side"
	. "github.com/muster/muster/worker/workertest"
)

// newMachineRig returns a worker whose commands get machines.
func newMachineRig(t *testing.T, options ...func(*Settings)) *Rig {
	t.Helper()
	Slow(t)
	sandboxtest.Need(t)
	return NewRig(t, options...)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	NoError(t, os.WriteFile(name, []byte(text), 0o755))
}

// holding returns the files under dir that hold the text.
func holding(dir, text string) (files string) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(name); strings.Contains(string(content), text) {
				files += " " + name[len(dir):]
			}
		}
		return nil
	})
	return files
}

func TestOnlyTrustedCommandsLeaveAnythingForTheNext(t *testing.T) {
	l := newMachineRig(t)
	p := NewProject(t, "mkdir sub; echo base >a; touch sub/b; echo deps >.gitignore")
	const look = `echo "[$(ls ~ | grep by- | xargs) $(ls /tmp | grep -c by-) $(cat deps/one) $(stat -c %a . sub | xargs)]"`
	const spoil = `touch /tmp/by-any; cp -p deps/one /tmp/time; echo two >deps/link; touch -r /tmp/time deps/one; chmod 700 . sub`
	p.Setup = "touch ~/by-setup-$(cat [a]) /tmp/by-setup; mkdir deps; echo one >deps/one; ln deps/one deps/link; chmod 755 sub"
	p.Verify, p.NoEvidence = look+"; touch ~/by-check-$(cat a); "+spoil, true
	l.With(func() {
		l.Base = func(messages.BaseQuery) messages.BaseAnswer { return messages.BaseAnswer{Measure: true} }
	})
	l.Run(Scripted("1", p, "touch ~/by-agent; echo first >a; "+spoil))
	l.Run(Scripted("2", p, "echo second >a; touch go.mod")) // which gives it a setup of its own
	e := l.Run(Scripted("3", p, look+"; echo third >a"))
	if strings.Count(e.Log, "\n[by-check-base by-setup-base 0 one 755 755]\n") != 2 {
		t.Errorf("the agent and the check saw:\n%s", e.Log)
	}
}

func TestAnAgentsHomeLastsForItsTaskAndNoLonger(t *testing.T) {
	l := newMachineRig(t)
	p := NewProject(t, "echo one >a; echo one >b")
	p.Setup, p.Verify = "echo made >dep", "cat a >copy"
	a := Scripted("1", p, `cat ~/note 2>/dev/null || :; printf 'can%s' ary | tee ~/note a new >/dev/null`)
	first := l.Run(a)
	a.Run, a.From = 2, first.Change
	Equal(t, first.Answer+"|"+l.Run(a).Answer, "|canary")

	folder := l.Config.Folder
	Equal(t, fmt.Sprint(folder.Tasks()), "[1]")
	NoError(t, folder.Forget([]string{"1"}, func(dir string) error { return side.Forget(t.Context(), dir) }))
	Equal(t, fmt.Sprint(folder.Tasks())+holding(folder.Dir(), "canary"), "[]")
	e := l.Run(Scripted("2", p, "cat a b dep; git status --short; echo two >b"))
	Equal(t, e.Answer+" "+e.Verdict(), "one\none\nmade passed")
	Equal(t, strings.Contains(e.Log, "== setup"), false)
}

func TestSetupRunsOnceForAWorkerAndItsManifests(t *testing.T) {
	l, marks := newMachineRig(t), t.TempDir()
	p := NewProject(t, "echo one >a; echo old >lock; touch gone")
	p.Write = []string{marks}
	p.Setup = "echo >>" + marks + "/runs; mkdir -p deps/bin; pwd >deps/where; ln -s ../where deps/bin/link; echo new >>lock; rm gone"
	p.Verify, p.NoEvidence = `test "$(cat deps/bin/link)" = "$PWD" && grep new lock && test ! -e gone`, true
	runs := func() int { return len(Must(os.ReadFile(marks + "/runs"))(t)) }
	var all []messages.Assignment
	for i := range 4 {
		all = append(all, Scripted(strconv.Itoa(i), p, p.Verify+"; echo two >a"))
	}
	l.Assign(all...)
	for _, a := range all {
		e := l.Ending(a)
		Equal(t, fmt.Sprint(e.Verdict(), " ", e.Change.Stat.Files), "passed 1")
	}
	l = l.Restart()
	Commit(t, p.Repo, "touch other")
	Equal(t, l.Run(Scripted("5", p, "echo two >a")).Verdict(), "passed")
	Equal(t, runs(), 1)

	// A base that has changed what setup wrote needs another, as do new manifests.
	for i, change := range []string{"echo newer >lock", "touch go.mod"} {
		Commit(t, p.Repo, change)
		Equal(t, l.Run(Scripted(strconv.Itoa(6+i), p, "echo two >a")).Verdict(), "passed")
		Equal(t, runs(), 2+i)
	}
}

func TestSetupsSecretsNeverMeetUnreviewedCode(t *testing.T) {
	Slow(t)
	const token = "registry-0123456789"
	l := NewRig(t, WithEnv("NPM_TOKEN="+token, "NODE_ENV=production"))
	p := NewProject(t, "echo one >a; echo clean >.npmrc")
	p.SetupEnv, p.NoEvidence = []string{"NPM_TOKEN", "NODE_ENV"}, true
	p.Setup = `set -e; test -n "$NPM_TOKEN"; mkdir -p deps $XDG_CACHE_HOME; echo $NODE_ENV | tee deps/kept >$XDG_CACHE_HOME/kept
		echo $NPM_TOKEN | tee -a .npmrc deps/rc ~/rc $TMPDIR/rc >$MUSTER_OUT/rc; printf me:$NPM_TOKEN | base64 >deps/auth; touch ~/plain`
	p.Verify = "cat .npmrc deps/* $XDG_CACHE_HOME/kept; ls ~/rc ~/plain $TMPDIR/rc $MUSTER_OUT/rc 2>/dev/null; false"
	const seen = "clean\nproduction\nproduction\n"
	e := l.Run(Scripted("1", p, "("+p.Verify+") || true; echo two >a"))
	Equal(t, e.Answer+"\n", seen)
	Equal(t, holding(l.Settings.Dir, token), "")

	a := Scripted("2", p, "touch package.json")
	e = l.Run(a)
	Equal(t, e.Verdict(), "unable")
	Has(t, e.Output, "recheck 2 --secrets")
	a.Kind, a.Step, a.From, a.Secrets = messages.StepCheck, a.Step+1, e.Change, true
	Equal(t, l.Run(a).Output, seen)
}

func TestAPullRequestsHeadIsNotTrusted(t *testing.T) {
	l := newMachineRig(t, WithEnv("NPM_TOKEN=registry-0123456789"))
	p := NewProject(t, "echo one >a")
	Commit(t, p.Repo, "git checkout -qb pull; touch go.mod")
	p.SetupEnv, p.Setup, p.Verify = []string{"NPM_TOKEN"}, `echo "has [$NPM_TOKEN]"; touch ~/left`, "touch ~/left"
	a := Scripted("1", p, "echo two >a")
	a.PullBranch = "pull"
	e := l.Run(a)
	Equal(t, strings.Count(e.Log, "has []\n"), 2)
	Equal(t, len(Glob(t, l.Settings.Dir, "projects/*/trusted.cache/*")), 0)
}

func TestAFailedGuessOfSetupIsReported(t *testing.T) {
	Slow(t)
	NeedProgram(t, "go")
	p := NewProject(t, "echo broken >go.mod")
	p.Verify = "false"
	e := NewRig(t).Run(Scripted("1", p, "touch a"))
	Has(t, e.Last.Check.SetupFailure, "go.mod")
}

func TestAWorktreeHasWhatACheckoutHas(t *testing.T) {
	Slow(t)
	p := NewProject(t, "printf '.env\\nsecret\\n' >.gitignore; printf '# local\\r\\n.env\\r\\nnotes\\r\\n' >.worktreeinclude")
	Commit(t, p.Repo, "git branch -m trunk; touch a")
	for _, name := range []string{".env", "sub/.env", "secret", "notes"} {
		write(t, filepath.Join(p.Repo, name), "local")
	}
	p.Verify = "set -e; ls .env sub/.env; test ! -e secret -a ! -e notes\n" +
		"for ref in trunk origin/trunk origin/HEAD; do test $(git rev-parse $ref) = $MUSTER_BASE; done"
	e := NewRig(t).Run(Scripted("1", p, p.Verify+"; : >.gitignore; echo edited >.env; git add -A"))
	Equal(t, fmt.Sprint(e.Fate(), " ", e.Verdict(), " ", e.Change.Stat.Paths), "ok passed [{.gitignore 0 2 false}]")
}

func TestThePersonsToolchainsAndSettingsAreThereWithoutCredentials(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/.cache/ms-playwright/one/browser", "#!/bin/sh\necho browser")
	write(t, home+"/.cache/other/data", "private")
	write(t, home+"/.npmrc", "registry=https://u:p@npm.test/\n//npm.test/:_authToken=x\nhttps-proxy=http://far.test\n")
	e := newMachineRig(t, WithEnv("HOME="+home)).Run(Scripted("1", nil,
		"cd ~/.cache; ms-playwright/one/browser; touch ms-playwright/lock; ls; cat ~/.npmrc"))
	Equal(t, e.Answer, "browser\nms-playwright\nregistry=https://npm.test/")
	Equal(t, len(Glob(t, home, ".cache/ms-playwright/*")), 1)
}

func TestACheckCanCommitInARepositoryOfItsOwn(t *testing.T) {
	Slow(t)
	home := t.TempDir()
	write(t, home+"/.gitconfig", "[init]\r\n\tdefaultbranch = trunk\r\n[http]\r\n\textraHeader = private\r\n")
	e := NewRig(t, WithEnv("HOME="+home)).Run(Scripted("1", nil,
		"cd $TMPDIR; git init -q; git commit -q --allow-empty -m one; git log --format='%an %D'; git config http.extraHeader || :"))
	Equal(t, e.Answer, "muster HEAD -> trunk")
}

func TestCertificatesThatThePersonsSettingsNameAreThere(t *testing.T) {
	home := t.TempDir()
	const certificate = "-----BEGIN CERTIFICATE-----\n"
	write(t, home+"/certs/npm ca.pem", certificate)
	write(t, home+"/certs/pip.pem", certificate)
	write(t, home+"/certs/client.pem", certificate+"-----BEGIN PRIVATE KEY-----\n")
	write(t, home+"/.npmrc", "cafile="+home+"/certs/npm ca.pem\r\ncert=\""+home+"/certs/client.pem\"\r\n")
	write(t, home+"/.pip/pip.conf", "[global]\ncert = ~/certs/pip.pem\n")
	Equal(t, newMachineRig(t, WithEnv("HOME="+home)).Run(Scripted("1", nil, "ls ~/certs")).Answer, "npm ca.pem\npip.pem")
}

func TestWhatTheBaseHoldsIsNoSecret(t *testing.T) {
	Slow(t)
	const long = "an-example-key-from-the-manual"
	l := NewRig(t, WithEnv("MINIO_PASSWORD=minioadmin", "EXAMPLE_KEY="+long, "REAL_TOKEN=real-0123456789"))
	p := NewProject(t, "echo minioadmin "+long+" >compose.yaml")
	e := l.Run(Scripted("1", p, "cp compose.yaml notes; echo minioadmin real-0123456789"))
	Equal(t, fmt.Sprint(e.Answer, e.Change.Flags), "minioadmin ***[]")
	Has(t, e.Patch, "+minioadmin "+long)
}
