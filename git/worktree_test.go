package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// contents is all that a run can see of a worktree.
const contents = `find . -path ./.git -prune -o -print | sort | while read -r f; do ls -ld "$f" | cut -c1-10; echo "$f"; [ ! -f "$f" ] || cat "$f"; done
	git status --short --branch; git for-each-ref; git stash list; git reflog; git config -l; ls .git .git/hooks`

func TestWhateverARunDoesIsCapturedAndThenGone(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	s := newSite(t)
	sh(t, s.repo, "git tag v1")
	first, _ := s.begin("")
	equal(t, sh(t, first.Dir, "git describe --tags; git status --short"), "v1")
	clean := sh(t, first.Dir, contents)
	outside := tempDir(t)

	for _, c := range []struct{ name, script, want string }{
		{"same size and time", "cp -p a .git/a; echo eno >a; touch -r .git/a a", "a"},
		{"nothing", "touch a; echo two >src/b; mkdir empty; echo x >x.log", ""},
		{"commit", "echo x >c; git add c; git commit -qm c; echo y >d", "c d"},
		{"branch", "git checkout -qb mine; git rm -q a; git commit -qm gone; git tag mine", "a"},
		{"stash", "echo x >a; git stash -q", "a"},
		{"no .git", "rm -rf .git; echo x >a", "a"},
		{"other .git", "rm -rf .git; ln -s " + outside + " .git; echo x >a", "a"},
		{"nested repository", "git init -q src; git init -q lib; echo x >lib/c; echo y >src/d", "lib/c src/d"},
		{"assume-unchanged", "git update-index --assume-unchanged a; git update-index --skip-worktree src/b; echo x >a; echo y >src/b", "a src/b"},
		{"exclude", "echo c >.git/info/exclude; echo x >c", "c"},
		{"hook and filter", `printf '#!/bin/sh\nexit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/*; git config filter.f.clean 'touch ` + outside + `/ran'; echo 'a filter=f' >.gitattributes`, ".gitattributes"},
		{"rebase", "echo x >a; git commit -qam x; git rebase -q --exec false HEAD^ || true", "a"},
		{"read-only", "mkdir -p r/o; echo x >r/o/c; chmod 0 r/o/c r/o; chmod 555 r src . .git/refs", "r/o/c"},
		{"mode", "chmod +x a; chmod 444 src/b", "a"},
		{"folder to link", "rm -r src; ln -s " + outside + " src", "src src/b"},
		{"file to folder", "rm a; mkdir a; echo x >a/c", "a a/c"},
		{"pipe", "mkfifo src/.gitignore; echo x >src/c", "src/c"},
		{"rename", "mv a c", "c"},
		{"odd names", "touch ':(top)x' '*' ./-n ':y.log'", "* -n :(top)x"},
		{"everything", "rm -rf .git .gitignore a src", ".gitignore a src/b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s.T = t
			tree, _ := s.begin("")
			sh(t, tree.Dir, c.script)
			equal(t, s.changed(tree), c.want)
			tree, _ = s.begin("")
			equal(t, sh(t, tree.Dir, contents), clean)
			equal(t, sh(t, outside, "ls -A"), "")
		})
	}
}

func TestWorktreeStaysWarm(t *testing.T) {
	s := newSite(t)
	tree, _ := s.begin("")
	untouched := filepath.Join(tree.Dir, "src/b")
	before := must(lstamp(untouched))(t)
	sh(t, tree.Dir, "echo x >a")
	s.begin("")
	commit(t, s.repo, "echo moved >a")
	s.begin("")
	equal(t, sh(t, tree.Dir, "cat a; git status --short"), "moved")
	equal(t, must(lstamp(untouched))(t), before)
}

func TestLostWorktreeIsMadeAgain(t *testing.T) {
	s := newSite(t)
	tree, _ := s.begin("")
	clean := sh(t, tree.Dir, contents)
	for _, script := range []string{
		"rm -r work", "rm -r work; ln -s " + s.repo + " work", "echo x >work.inventory; touch work/left",
		"echo x >work.index; rm work/a", "touch work.index.lock; rm work/a",
	} {
		sh(t, s.dir, script)
		s.begin("")
		equal(t, sh(t, tree.Dir, contents), clean)
	}
	equal(t, sh(t, s.repo, "git status --short; git branch --show-current"), "main")
}

func TestWhatSetupMadeStaysAndIsNotInTheChange(t *testing.T) {
	s := newSite(t)
	setUp := func(key string, wantReady bool) *Worktree {
		t.Helper()
		tree, ready := s.begin(key)
		equal(t, ready, wantReady)
		if !ready {
			equal(t, sh(t, tree.Dir, "git status --short --ignored"), "")
			sh(t, tree.Dir, "mkdir -p deps/x out; echo dep >deps/x/lib; echo made >'made [1]'; echo two >src/b")
			noError(t, tree.Keep(t.Context(), key))
		}
		equal(t, sh(t, tree.Dir, "git status --short; ls deps/x out; cat deps/x/lib"), "deps/x: lib out: dep")
		return tree
	}
	tree := setUp("1", false)
	sh(t, tree.Dir, "echo x >a; echo x >deps/x/cache; echo x >out/asked-for")
	equal(t, s.changed(tree), "a out/asked-for")
	setUp("1", true)
	commit(t, s.repo, "echo moved >a")
	setUp("1", true)

	sh(t, tree.Dir, "echo bad >deps/x/lib")
	setUp("1", false)
	setUp("2", false)
	commit(t, s.repo, "echo tracked >'made [1]'")
	tree, ready := s.begin("2")
	equal(t, ready, false)
	equal(t, sh(t, tree.Dir, "cat made*; ls"), "tracked a made [1] src")

	sh(t, tree.Dir, "echo by setup >a; echo by setup >src/b")
	noError(t, tree.Keep(t.Context(), "2"))
	sh(t, tree.Dir, "echo by agent >src/b")
	equal(t, s.changed(tree), "src/b")
	tree, ready = s.begin("")
	equal(t, ready, true)
	equal(t, sh(t, tree.Dir, "cat a src/b"), "moved two")
}

func TestFilesInASubmoduleDoNotReplaceIt(t *testing.T) {
	s := newSite(t)
	commit(t, s.repo, "git -c protocol.file.allow=always submodule -q add "+newRepo(t)+" sub")
	tree, _ := s.begin("")
	sh(t, tree.Dir, "git -c protocol.file.allow=always submodule -q update --init; echo x >c")
	equal(t, s.changed(tree), "c")
	s.begin("")
	equal(t, len(must(os.ReadDir(filepath.Join(tree.Dir, "sub")))(t)), 0)
}

func TestWhatIsLeftInAnIdleWorktreeIsNotInTheNextRun(t *testing.T) {
	s := newSite(t)
	tree, _ := s.begin("")
	clean := sh(t, tree.Dir, contents)
	for _, script := range []string{"touch -r src .git/t; echo x >src/c; touch -r .git/t src", "mv src old; cp -rp old src; echo x >src/c", "rm src/b"} {
		s.begin("") // now no folder has changed since the last look
		sh(t, tree.Dir, script)
		tree, _ = s.begin("")
		equal(t, sh(t, tree.Dir, contents), clean)
		equal(t, s.changed(tree), "")
	}
}

// As root, muster writes a setting of its own there, which must not be taken for the run's.
func TestAHarmlessSettingIsNoTampering(t *testing.T) {
	s := newSite(t)
	tree, _ := s.begin("")
	sh(t, tree.Dir, "git config user.name Someone; git config core.checkStat minimal")
	equal(t, strings.Join(must(tree.Tampered(t.Context()))(t), ", "), "")
}
