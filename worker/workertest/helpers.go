// Package workertest gives the tests of the worker's packages a scripted lead:
// in memory for steps, and over a real NATS server for a whole worker.
package workertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// Env is the environment of a user with no git configuration.
var Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}

var steps atomic.Int32

// Step returns an assignment with an id that no other has.
func Step(task string, kind messages.StepKind, project *messages.Project) messages.Assignment {
	id := messages.StepID{Task: task, Step: int(steps.Add(1))}
	return messages.Assignment{StepID: id, Kind: kind, Plan: &messages.Plan{Project: project}}
}

// Echo returns a task's first run, by the agent that answers with the text.
func Echo(task, text string) messages.Assignment {
	a := Step(task, messages.StepRun, nil)
	a.Run, a.Text, a.ThenCheck = 1, text, true
	a.Plan.Agent = messages.Agent{Name: "echo", Kind: messages.KindEcho, Free: true}
	return a
}

// Scripted returns a task's first run, by a free agent that is a shell script.
func Scripted(task string, project *messages.Project, script string) messages.Assignment {
	a := Echo(task, "the prompt")
	a.Plan.Project = project
	a.Plan.Agent.Name, a.Plan.Agent.Kind = "script", messages.KindCommand
	a.Plan.Agent.Command = []string{"/bin/sh", "-ec", script}
	return a
}

// Check returns a check of a task's stored change.
func Check(task string, project *messages.Project, change *messages.Change) messages.Assignment {
	a := Step(task, messages.StepCheck, project)
	a.Run, a.From = change.Run, change
	return a
}

// Commit runs a script in a repository, which it makes if need be, and returns a commit of the result.
func Commit(tb testing.TB, repo, script string) string {
	tb.Helper()
	const commit = "git add -A; git -c user.name=t -c user.email=t@example.com commit -qm step; git rev-parse HEAD"
	cmd := exec.Command("sh", "-ec", "git init -q\n"+script+"\n"+commit)
	cmd.Dir, cmd.Env = repo, Env
	return strings.TrimSpace(string(Must(cmd.Output())(tb)))
}

// NewProject returns a project whose repository has one commit, of what the script makes.
func NewProject(tb testing.TB, script string) *messages.Project {
	tb.Helper()
	p := &messages.Project{Name: "p", Repo: tb.TempDir()}
	Commit(tb, p.Repo, script)
	return p
}

// WorkerDir returns an empty folder, whose removal copes with what runs leave.
func WorkerDir(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	tb.Cleanup(func() { NoError(tb, git.Discard(dir)) })
	return dir
}

// Slow runs a test beside others, and skips it under -short.
func Slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("takes long")
	}
	t.Parallel()
}

// NeedProgram returns the path of a program, and skips the test without it, except in CI.
func NeedProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("needs %s", name)
	}
	return path
}

// Glob lists the files that match a pattern, given in parts.
func Glob(tb testing.TB, parts ...string) []string {
	tb.Helper()
	return Must(filepath.Glob(filepath.Join(parts...)))(tb)
}

// Must returns a function that returns the value, or ends the test with the error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		NoError(tb, err)
		return value
	}
}

// NoError ends the test with the error, if there is one.
func NoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal ends the test unless the values are.
func Equal[T comparable](tb testing.TB, got, want T) {
	tb.Helper()
	if got != want {
		tb.Fatalf("got %#v, want %#v", got, want)
	}
}

// Has ends the test unless the text has the words.
func Has(tb testing.TB, text, words string) {
	tb.Helper()
	if !strings.Contains(text, words) {
		tb.Fatalf("%q lacks %q", text, words)
	}
}
