package git

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// -rapid.seed=0 tries other cases.
func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30") }

// edit writes, links and removes random paths, which often collide.
func edit(t *rapid.T, dir string) {
	names := rapid.SampledFrom([]string{"a", "src", "b", "é ü", "-x", ":y", "*", "new\nline", `"q\`})
	for range rapid.IntRange(0, 8).Draw(t, "edits") {
		name := dir
		for _, part := range rapid.SliceOfN(names, 1, 3).Draw(t, "path") {
			if info, err := os.Lstat(name); err != nil || !info.IsDir() {
				noError(t, os.RemoveAll(name))
				noError(t, os.Mkdir(name, 0o777))
			}
			name = filepath.Join(name, part)
		}
		noError(t, os.RemoveAll(name))
		switch mode := rapid.SampledFrom([]fs.FileMode{0o644, 0o755, fs.ModeSymlink, 0}).Draw(t, "mode"); mode {
		case 0:
		case fs.ModeSymlink:
			noError(t, os.Symlink(names.Draw(t, "target"), name))
		default:
			noError(t, os.WriteFile(name, rapid.SliceOf(rapid.SampledFrom([]byte("ab \r\n\x00\xff"))).Draw(t, "content"), mode))
		}
	}
}

// files describes what git can hold of a folder.
func files(t tester, dir string) string {
	var all strings.Builder
	noError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			fmt.Fprintf(&all, "%q -> %q\n", name[len(dir):], must(os.Readlink(name))(t))
		case !entry.IsDir():
			fmt.Fprintf(&all, "%q %o %q\n", name[len(dir):], must(entry.Info())(t).Mode()&0o100, must(os.ReadFile(name))(t))
		}
		return err
	}))
	return all.String()
}

func TestCaptureAndRestoreRoundTrip(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	s := newSite(t)
	elsewhere, scratch := tempDir(t), tempDir(t)
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		if rapid.Bool().Draw(t, "the base moves") {
			edit(t, s.repo)
			commit(t, s.repo, ":")
		}
		base := must(s.clone.Fetch(ctx, Source{Repo: s.repo}))(t)
		space := must(Open(s.dir, base))(t)
		work := space.Worktree(TakeSurvey(filepath.Join(s.dir, "work")))
		must(work.Reset(ctx, base.Commit, ""))(t)
		equal(t, files(t, work.Dir), files(t, s.repo))
		equal(t, len(must(scan(work.Dir, nil))(t).since(work.inv.Stamps)), 0) // the quick scans missed nothing

		edit(t, work.Dir)
		want := files(t, work.Dir)
		change := capture(t, work)
		equal(t, change == Change{}, want == files(t, s.repo))
		if change == (Change{}) {
			return
		}
		var patch, bundle bytes.Buffer
		noError(t, space.Patch(ctx, change, &patch))
		noError(t, space.Bundle(ctx, change, &bundle))
		noError(t, os.WriteFile(filepath.Join(scratch, "patch"), patch.Bytes(), 0o600))
		noError(t, os.WriteFile(filepath.Join(scratch, "bundle"), bundle.Bytes(), 0o600))
		equal(t, sh(t, s.repo, "export GIT_INDEX_FILE="+scratch+"/index; git read-tree HEAD; git apply --cached "+scratch+"/patch; git write-tree"), change.Tree)

		other := must(Open(elsewhere, base))(t)
		restored := must(other.Restore(ctx, filepath.Join(scratch, "bundle"), change.Tree))(t)
		check := other.Worktree(TakeSurvey(filepath.Join(elsewhere, "check")))
		must(check.Reset(ctx, restored.Commit, ""))(t)
		equal(t, files(t, check.Dir), want)
	})
}

func TestThePatchAppliesWhereARenamedLinkMakesWayForAFolder(t *testing.T) {
	s := newSite(t)
	commit(t, s.repo, "ln -s a link")
	tree, _ := s.begin("")
	sh(t, tree.Dir, "mv link moved; mkdir link; echo x >link/c")
	change, patch := capture(t, tree), must(os.Create(filepath.Join(tempDir(t), "patch")))(t)
	defer patch.Close()
	noError(t, tree.space.Patch(t.Context(), change, patch))
	equal(t, sh(t, s.repo, "git apply --index "+patch.Name()+"; git write-tree"), change.Tree)
}
