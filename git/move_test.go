package git

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomEdits returns a script that turns a few of a handful of paths into something else.
func randomEdits(r *rand.Rand) string {
	paths := []string{"a", "src", "src/b", "lib", "lib/c", "lib/c/d"}
	var script strings.Builder
	for range 1 + r.IntN(3) {
		name := paths[r.IntN(len(paths))]
		makeIt := []string{"echo $n >$f", "echo $n >$f; chmod +x $f", "ln -s nowhere$n $f", "mkdir $f; echo $n >$f/e", ":"}
		fmt.Fprintf(&script, "f=%s n=%d; if mkdir -p $(dirname $f) 2>/dev/null; then rm -rf $f; %s; fi\n",
			name, r.IntN(1000), makeIt[r.IntN(len(makeIt))])
	}
	return script.String()
}

func TestAMovedWorktreeIsAFreshCheckout(t *testing.T) {
	const seen = `find . -path ./.git -prune -o -type f -print -o -type l -print | sort | while read -r f; do
		echo "$f"; readlink "$f" || cat "$f"; [ ! -x "$f" ] || echo runs; done; git status --short`
	s, r := newSite(t), rand.New(rand.NewPCG(1, 2))
	tree, _ := s.begin("")
	for range 15 {
		earlier := tree.inv.Commit
		known := must(tree.space.Files(t.Context(), earlier))(t)
		sh(t, tree.Dir, randomEdits(r))
		head := commit(t, s.repo, randomEdits(r))
		tree, _ = s.begin("")
		equal(t, sh(t, tree.Dir, seen), sh(t, s.repo, seen))
		equal(t, s.changed(tree), "")
		files := must(tree.space.FilesAfter(t.Context(), earlier, known, head))(t)
		if want := must(tree.space.Files(t.Context(), head))(t); !maps.Equal(files, want) {
			t.Fatalf("the files are %v, want %v", files, want)
		}
	}
}

func TestABaseThatGainsASubmoduleHasIt(t *testing.T) {
	s, lib := newSite(t), newRepo(t)
	submodules := func(script string) int {
		commit(t, s.repo, script)
		base := must(s.clone.Fetch(t.Context(), Source{Repo: s.repo}))(t)
		return len(must(s.clone.Complete(t.Context(), s.repo, base))(t).submodules)
	}
	equal(t, submodules("echo more >a"), 0)
	equal(t, submodules(`printf '[submodule "lib"]\npath = lib\nurl = `+lib+`\n' >.gitmodules`), 0)
	equal(t, submodules("git clone -q "+lib+" lib"), 1)
	equal(t, submodules("echo again >a"), 1)
}
