package git

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func personal(t *testing.T, dir string) *Personal {
	t.Helper()
	return must(OpenPersonal(t.Context(), dir, userEnv))(t)
}

func TestAChangeGoesFromOneCheckoutToAnotherAndToAWorker(t *testing.T) {
	s, ctx, other := newSite(t), t.Context(), tempDir(t)
	sh(t, other, "git clone -q "+s.repo+" .")
	base := commit(t, s.repo, "echo later >c") // the other checkout lacks it
	fetched := must(s.clone.Fetch(ctx, Source{Repo: s.repo}))(t)
	commit(t, s.repo, `git switch -qc mine; printf 'x \r\n' >a; printf '\0\1' >binary; ln -s a link; git mv src/b src/d`)
	commit(t, s.repo, "echo kept >kept.log; git add -f kept.log; chmod +x c")

	var patch, bundle bytes.Buffer
	tree, files, err := personal(t, s.repo).Pack(ctx, base, &patch, &bundle)
	noError(t, err)
	equal(t, tree, sh(t, s.repo, "git rev-parse HEAD^{tree}"))
	equal(t, len(files), 6)
	file := filepath.Join(tempDir(t), "bundle")
	noError(t, os.WriteFile(file, bundle.Bytes(), 0o600))
	restored := must(must(Open(s.dir, fetched))(t).Restore(ctx, file, tree))(t)
	equal(t, restored.Tree, tree)

	sh(t, other, "git config apply.whitespace fix; git branch task-1; echo mine >unrelated")
	p := personal(t, other)
	noError(t, p.Obtain(ctx, base))
	made := must(p.CommitPatch(ctx, base, tree, &patch, "A change"))(t)
	const state = "git branch; git status --porcelain --ignored; cat a"
	for work, undo := range map[string]string{
		"echo edited >>.gitignore": "git checkout .gitignore", "echo mine >binary": "rm binary", "echo mine >kept.log": "rm kept.log",
	} {
		before := sh(t, other, work+"; "+state)
		if _, err := p.Switch(ctx, "task-1", made); !errors.Is(err, ErrUncommitted) {
			t.Fatalf("after %q: got %v", work, err)
		}
		equal(t, sh(t, other, state), before)
		sh(t, other, undo)
	}
	equal(t, must(p.Switch(ctx, "task-1", made))(t), "task-1-2")
	equal(t, sh(t, other, "git rev-parse HEAD^{tree} HEAD^; git status --porcelain"), tree+" "+base+" ?? unrelated")
}

func TestAPersonsWorkBeginsWhereItLeftTheProjectsBranch(t *testing.T) {
	repo := newRepo(t)
	first := sh(t, repo, "git rev-parse HEAD; git branch old")
	base := commit(t, repo, "echo 1 >c")
	later := commit(t, repo, "echo 2 >c")
	forkPoint := func(known string, branches ...string) (string, error) {
		return personal(t, repo).ForkPoint(t.Context(), known, branches)
	}
	commit(t, repo, "git switch -qc mine "+base+"; echo mine >d")
	equal(t, must(forkPoint(base, "gone", "main"))(t), base)
	equal(t, must(forkPoint(base, "old"))(t), base)
	equal(t, must(forkPoint(later, "old"))(t), first)
	if _, err := forkPoint(later, "gone"); !errors.Is(err, ErrUnrelated) {
		t.Errorf("got %v", err)
	}
	sh(t, repo, "git -c user.name=t -c user.email=t@example.com rebase -q main")
	equal(t, must(forkPoint(base, "gone", "main"))(t), later)

	sh(t, repo, "git switch -q main")
	tree, _, err := personal(t, repo).Pack(t.Context(), later, io.Discard, io.Discard)
	noError(t, err)
	equal(t, tree, "")
}
