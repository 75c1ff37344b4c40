package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A Workspace is one run's use of a folder of worktrees. It has a git directory
// of muster's own, which holds the run's change until the folder's next use.
type Workspace struct {
	dir, own string
	base     Base
	asOpened watched
	compared atomic.Pointer[comparison]

	mu       sync.Mutex
	disarmed []string // what a run had put in own
}

// Open starts a use of dir, which ends any earlier one.
func Open(dir string, base Base) (*Workspace, error) {
	w := &Workspace{dir: dir, own: filepath.Join(dir, "git"), base: base}
	err := os.RemoveAll(w.own)
	if err == nil {
		err = w.layOut()
	}
	if err == nil {
		w.asOpened, err = watch(context.Background(), w.own, "") // with no configuration, it starts no git
	}
	if err != nil {
		return nil, fmt.Errorf("prepare a git directory: %w", err)
	}
	return w, nil
}

func (w *Workspace) layOut() error {
	return writeRepository(w.own, map[string]string{"objects/info/alternates": w.base.objects + "\n", "shallow": w.base.shallow})
}

// Base returns the workspace's base, through which another workspace can read
// this one's commits too, until the folder's next use.
func (w *Workspace) Base() Base {
	base := w.base
	base.objects = filepath.Join(w.own, "objects")
	return base
}

// Objects returns the folders whose objects the workspace's worktrees borrow.
func (w *Workspace) Objects() []string {
	dirs := []string{filepath.Join(w.own, "objects")}
	for i := 0; i < len(dirs); i++ {
		lenders, _ := os.ReadFile(filepath.Join(dirs[i], "info", "alternates")) // a clone has none
		for dir := range strings.Lines(string(lenders)) {
			if dir = strings.TrimSuffix(dir, "\n"); !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	if w.base.lfs != nil || len(w.base.submodules) > 0 {
		// The last is the clone's, beside which are its LFS files.
		dirs = append(dirs, filepath.Join(filepath.Dir(dirs[len(dirs)-1]), "lfs"))
	}
	return dirs
}

func (w *Workspace) git() command { return inRepository(w.own) }

// Files returns the ids of a commit's files by their paths.
func (w *Workspace) Files(ctx context.Context, commit string) (map[string]string, error) {
	list, err := w.git().run(ctx, "ls-tree", "-r", "-z", commit)
	files := map[string]string{}
	for entry := range strings.SplitSeq(list, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if _, id, ok := strings.Cut(about, " blob "); ok {
			files[name] = id
		}
	}
	return files, err
}

// FilesAfter is Files, and quicker, given those of an earlier commit. That may be empty, or gone.
func (w *Workspace) FilesAfter(
	ctx context.Context, earlier string, known map[string]string, commit string,
) (map[string]string, error) {
	if earlier == "" {
		return w.Files(ctx, commit)
	}
	edits, err := w.between(ctx, earlier, commit)
	if err != nil {
		return w.Files(ctx, commit)
	}
	files := maps.Clone(known)
	for _, e := range edits {
		if files[e.Path] = e.New.ID; e.New.Mode == "" || e.New.Mode == submoduleMode {
			delete(files, e.Path)
		}
	}
	return files, nil
}

// Read returns the content of a file that Files listed.
func (w *Workspace) Read(ctx context.Context, id string) (string, error) {
	return w.git().run(ctx, "cat-file", "blob", id)
}

// ReadAll returns the contents of files by their ids. The caller has bounded their sizes.
func (w *Workspace) ReadAll(ctx context.Context, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var out strings.Builder
	git := w.git()
	git.stdin, git.stdout = strings.NewReader(strings.Join(ids, "\n")+"\n"), &out
	if _, err := git.run(ctx, "cat-file", "--batch=%(objectsize)"); err != nil {
		return nil, err
	}
	texts, rest := map[string]string{}, out.String()
	for _, id := range ids {
		var header string
		header, rest, _ = strings.Cut(rest, "\n")
		if size, err := strconv.Atoi(header); err == nil { // else it is missing, as a submodule's commit may be
			texts[id], rest = rest[:size], rest[size+1:]
		}
	}
	return texts, nil
}

// ReadSmall is ReadAll for the files of at most each bytes, until they would pass all together.
func (w *Workspace) ReadSmall(ctx context.Context, ids []string, each, all int64) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	git := w.git()
	git.stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
	sizes, err := git.run(ctx, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	var small []string
	for i, text := range strings.Split(sizes, "\n") {
		if size, err := strconv.ParseInt(text, 10, 64); err == nil && size <= min(each, all) {
			small, all = append(small, ids[i]), all-size
		}
	}
	return w.ReadAll(ctx, small)
}

// TopFile returns a plain file at the top of a commit or a tree, or nil if there is none.
func (w *Workspace) TopFile(ctx context.Context, tree, name string, limit int) ([]byte, error) {
	entry, err := w.git().run(ctx, "ls-tree", "--long", tree, "--", name)
	fields := strings.Fields(entry) // mode, type, id, size and name
	if err != nil || len(fields) < 5 || !strings.HasPrefix(fields[0], "100") {
		return nil, err
	}
	if size, _ := strconv.Atoi(fields[3]); size > limit {
		return nil, fmt.Errorf("%s has %d bytes, and the most that muster reads is %d", name, size, limit)
	}
	content := bytes.NewBuffer([]byte{}) // an empty file is not nil
	err = w.copyBlob(ctx, fields[2], content)
	return content.Bytes(), err
}

// TreeOf returns a commit's tree.
func (w *Workspace) TreeOf(ctx context.Context, commit string) (string, error) {
	return w.git().run(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// copyBlob writes a file's content.
func (w *Workspace) copyBlob(ctx context.Context, id string, out io.Writer) error {
	git := w.git()
	git.stdout = out
	_, err := git.run(ctx, "cat-file", "blob", id)
	return err
}

// addBlob stores a file's content, and returns its id.
func (w *Workspace) addBlob(ctx context.Context, content io.Reader) (string, error) {
	git := w.git()
	git.stdin = content
	return git.run(ctx, "hash-object", "-w", "--no-filters", "--stdin")
}
