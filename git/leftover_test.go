package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAllWorkIsInTheChangeOrLeftOver(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newSite(t)
	commit(t, s.repo, `seq 20 >long; echo old >old.log; git add -f old.log; mkdir vault; echo sealed >vault/old
		printf 'vault/** filter=crypt\n*.rc text working-tree-encoding=UTF-16\n' >.gitattributes`)
	const branch = "git switch -qc fix; echo 2 >a; git commit -qam fix; git switch -q -; "
	for _, c := range []struct{ script, changed, left string }{
		{"echo 2 >a; git stash -q", "a", ""},
		{"echo 2 >new; git stash -qu", "new", ""},
		{branch, "a", ""},
		{"echo 2 >a; git commit -qam mine; git checkout -q HEAD~", "a", ""},
		{branch + "git gc -q; echo 3 >c", "c", "a on the branch fix"},
		{branch + "git merge -q fix; echo 3 >a", "a", ""},
		{branch + "echo 3 >c; git add c; git commit -qm c; git cherry-pick fix", "a c", ""},
		{"echo 2 >a; git commit -qam mine; git reset -q --hard HEAD~", "", ""},
		{"git switch -qd; echo 2 >a; git commit -qam mine; git switch -q -; echo 3 >c", "c", "a on a detached HEAD"},
		{"git switch -qd; echo 2 >a; git commit -qam mine; git switch -qc fix; echo 3 >a; git commit -qam more", "a", ""},
		{"git switch -qd HEAD~; git switch -q -; echo 3 >c", "c", ""},
		{"echo 2 >a; git commit -qam mine; git tag wip; git reset -q --hard HEAD~; echo 3 >c", "c", "a under the tag wip"},
		{"echo 2 >a; git commit -qam mine; git tag v1; echo 3 >a; git commit -qam more", "a", ""},
		{"git worktree add -q w.log; echo 2 >w.log/a; echo 3 >w.log/new; echo 4 >w.log/x.log", "a new", ""},
		{"git worktree add -q x/w; cd x/w; echo 2 >a; git commit -qam mine; echo 3 >new", "a new", ""},
		{"git worktree add -q x/w; echo 2 >x/w/a; rm x/w/long; echo 3 >c", "c", "a in the worktree x/w, long in the worktree x/w"},
		{"git worktree add -q w; mkfifo w/src/.gitignore; echo 3 >c", "c", ""},
		{"git worktree add -q w; (cd w; echo 2 >a; git commit -qam mine); git merge -q w; echo 3 >a", "a", ""},
		{"git worktree add -q w; (cd w; echo 2 >a; git commit -qam mine); rm -r w", "a", ""},
		{"echo 2 >a; git stash -q; git stash pop -q", "a", ""},
		{"sed -i 5s/5/five/ long; git stash -q; git stash apply -q; sed -i 6s/6/six/ long", "long", ""},
		{"sed -i 5d long; git stash -q; sed -i 20d long", "long", "long in a stash"},
		{"rm a; echo n >new; git stash -qu; echo 3 >src/b; git stash -q", "", "a in a stash, new in a stash, src/b in a stash"},
		{"echo 2 >a; git stash -q; rm -rf .git/objects/??", "", ""},
		{"rm .git/HEAD .git/index; mkfifo .git/HEAD .git/index; echo 2 >a", "a", ""},

		{"echo x >new.log; echo y >other.log; git add -f new.log; git commit -qm log", "new.log", ""},
		{"mv old.log moved.log; cp a copy.log", "moved.log", ""},
		{"mkdir out.log; mv long out.log; echo 21 >>out.log/long", "out.log/long", ""},
		{"mkdir out.log; rm long; echo built >out.log/long", "long", ""},
		{"mkdir out.log; cp long out.log; mv long src", "src/long", ""},
		{"git rm -q --cached old.log a", "old.log", ""},

		{"echo 2 >a; echo x >a.rc; echo x >z.rc", "a", "a.rc refused by git, z.rc refused by git"},
		{"echo 2 >a; mkdir .GIT; echo x >.GIT/x", "a", "_git/x refused by git"},
		{"echo 2 >a; echo clear >vault/new", "a", "vault/new under the git filter crypt, which muster does not run"},
		{"rm .gitattributes; echo clear >vault/old", ".gitattributes", "vault/old under the git filter crypt, which muster does not run"},
		{"echo clear >vault/new; git add vault; git stash -q", "", "vault/new in a stash, vault/new under the git filter crypt, which muster does not run"},
		{"mv vault/old vault/moved", "vault/moved", ""},
	} {
		tree, _ := s.begin("")
		sh(t, tree.Dir, c.script)
		change, left, err := tree.Capture(t.Context(), nil)
		noError(t, err)
		var changed, named []string
		if change.Tree != "" {
			for _, file := range must(tree.space.Stat(t.Context(), change))(t) {
				changed = append(changed, file.Path)
			}
		}
		for _, l := range left {
			named = append(named, l.Path+" "+l.Why)
			noError(t, os.WriteFile(filepath.Join(s.dir, "patch"), []byte(l.Patch), 0o600))
			if !strings.HasSuffix(l.Path, ".rc") {
				sh(t, s.repo, "git apply --check "+filepath.Join(s.dir, "patch"))
			}
		}
		if got, gotLeft := strings.Join(changed, " "), strings.Join(named, ", "); got != c.changed || gotLeft != c.left {
			t.Errorf("%s: got %q and %q, want %q and %q", c.script, got, gotLeft, c.changed, c.left)
		}
	}
}

func TestABranchBringsNothingFromAnotherRepository(t *testing.T) {
	s, other := newSite(t), newRepo(t)
	foreign := commit(t, other, "echo private >p")
	tree, _ := s.begin("")
	sh(t, tree.Dir, "echo "+other+"/.git/objects >>.git/objects/info/alternates; git branch theirs "+foreign)
	equal(t, s.changed(tree), "")
}

func TestALinkedWorktreeStartsNoProgramAndLeadsNowhereElse(t *testing.T) {
	s, outside := newSite(t), t.TempDir()
	sh(t, outside, "echo private >p; echo 'gitdir: /x/worktrees/w' >.git")
	for _, script := range []string{
		`git worktree add -q w; cd w; git init -q sub; cd sub; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m sub
			cd ..; git add sub 2>/dev/null; git commit -qm sub; git -C sub config core.fsmonitor 'touch ` + outside + `/ran'`,
		`git worktree add -q w; mkdir -p d/e d/out; mv w/.git d/out; ln -s d/e in; ln -s ` + outside + ` out
			echo /top/in/../out/.git >.git/worktrees/w/gitdir`,
		`git worktree add -q w; rm -r w; ln -s ` + outside + ` w`,
	} {
		tree, _ := s.begin("")
		sh(t, tree.Dir, script)
		_, left, err := tree.Capture(t.Context(), nil)
		noError(t, err)
		_, err = os.Stat(filepath.Join(outside, "ran"))
		if err == nil || slices.ContainsFunc(left, func(l Leftover) bool { return l.Path == "p" }) {
			t.Errorf("%s: %v, %+v", script, err, left)
		}
	}
}

func TestNewAttributesApplyToEveryFile(t *testing.T) {
	s := newSite(t)
	s.begin("")
	commit(t, s.repo, "echo '* text eol=crlf' >.gitattributes")
	tree, _ := s.begin("")
	equal(t, string(must(os.ReadFile(filepath.Join(tree.Dir, "src/b")))(t)), "two\r\n")
}

func TestWhatSetupBuiltIsDroppedAndItsDependenciesStay(t *testing.T) {
	s := newSite(t)
	tree, _ := s.begin("key")
	sh(t, tree.Dir, "mkdir -p dist node_modules/x tools; touch dist/b.js dist/all.js node_modules/x/b.js tools/lint src/b.o")
	noError(t, tree.Keep(t.Context(), "key"))
	noError(t, tree.DropBuilt(func(name string) bool { return name == "b" }))
	const rest = "a node_modules/x/b.js src/b tools/lint"
	equal(t, sh(t, tree.Dir, "find * -type f | sort"), rest)

	sh(t, tree.Dir, "mkdir dist; touch dist/b.js")
	tree, ready := s.begin("key")
	equal(t, ready, true)
	equal(t, sh(t, tree.Dir, "find * -type f | sort"), rest)
}
