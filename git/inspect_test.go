package git

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestInspectTouchesNothing(t *testing.T) {
	repo := newRepo(t)
	head := sh(t, repo, "git rev-parse HEAD; touch -t 200101010000 a") // a plain status would refresh the index
	const state = "find .git -type f | sort | xargs cksum"
	before := sh(t, repo, state)
	env := append([]string{"GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere"}, userEnv...)

	want := Checkout{Root: repo, Commit: head, Branch: sh(t, repo, "git branch --show-current")}
	equal(t, must(Inspect(t.Context(), filepath.Join(repo, "src"), env))(t), want)
	sh(t, repo, "touch ignored.log")
	equal(t, must(Inspect(t.Context(), repo, env))(t).Dirty, false)
	sh(t, repo, "touch new")
	equal(t, must(Inspect(t.Context(), repo, env))(t).Dirty, true)
	equal(t, sh(t, repo, state), before)
	sh(t, repo, "git checkout -q --detach")
	equal(t, must(Inspect(t.Context(), repo, env))(t).Branch, "")
}

func TestInspectNamesWhatIsMissing(t *testing.T) {
	for script, want := range map[string]error{":": ErrNotRepository, "git init -q --bare": ErrNotRepository, "git init -q": ErrNoCommits} {
		dir := tempDir(t)
		sh(t, dir, script)
		_, err := Inspect(t.Context(), dir, append([]string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}, userEnv...))
		if !errors.Is(err, want) {
			t.Errorf("after %q: got %v, want %v", script, err, want)
		}
	}
}
