package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// userEnv is a user with no git configuration.
var userEnv = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func must[T any](value T, err error) func(tester) T {
	return func(t tester) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

func noError(t tester, err error) {
	t.Helper()
	must(0, err)(t)
}

func equal[T comparable](t tester, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func errorHas(t tester, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}

// sh runs a script and returns its output on one line.
func sh(t tester, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append([]string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}, userEnv...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func tempDir(t *testing.T) string {
	dir := must(filepath.EvalSymlinks(t.TempDir()))(t)
	t.Cleanup(func() { noError(t, RemoveAll(dir)) })
	return dir
}

// commit runs a script in a repository, and returns a commit of the result.
func commit(t tester, repo, script string) string {
	t.Helper()
	return sh(t, repo, script+"\ngit add -A; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m step; git rev-parse HEAD")
}

func newRepo(t *testing.T) string {
	repo := tempDir(t)
	commit(t, repo, `git init -q -b main; mkdir src; echo one >a; echo two >src/b; echo '*.log' >.gitignore`)
	return repo
}

// A site is a repository, its clone and one folder of worktrees.
type site struct {
	*testing.T
	repo, dir string
	clone     *Clone
}

func newSite(t *testing.T) site {
	return site{t, newRepo(t), tempDir(t), NewClone(tempDir(t), userEnv)}
}

// begin starts a run on the repository's head.
func (s site) begin(setup string) (tree *Worktree, ready bool) {
	s.Helper()
	base := must(s.clone.Fetch(s.Context(), Source{Repo: s.repo}))(s)
	tree = must(Open(s.dir, base))(s).Worktree(TakeSurvey(filepath.Join(s.dir, "work")))
	return tree, must(tree.Reset(s.Context(), base.Commit, setup))(s)
}

// changed captures the worktree and returns the paths in the change.
func (s site) changed(tree *Worktree) string {
	s.Helper()
	change := capture(s, tree)
	if change == (Change{}) {
		return ""
	}
	var paths []string
	for _, file := range must(tree.space.Stat(s.Context(), change))(s) {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

// capture returns the change of a run that leaves nothing out.
func capture(t tester, tree *Worktree) Change {
	t.Helper()
	change, left, err := tree.Capture(context.Background(), nil)
	noError(t, err)
	equal(t, len(left), 0)
	return change
}
