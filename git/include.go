package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// IncludeFile lists, as a .gitignore would, the ignored files of a person's checkout that each worktree needs.
const IncludeFile = ".worktreeinclude"

// Included are the files of a checkout that IncludeFile lists.
type Included struct {
	// Key differs after any of them has changed. It is empty if there are none.
	Key string

	checkout string
	names    []string
}

// FindIncluded returns the ignored files that the patterns list, if repo is a checkout
// on this machine. It writes nothing there. env is the user's environment.
func FindIncluded(ctx context.Context, repo, patterns string, env []string) (Included, error) {
	if patterns == "" || !filepath.IsAbs(repo) || !exists(filepath.Join(repo, ".git")) {
		return Included{}, nil
	}
	args := []string{"ls-files", "-z", "--others", "--ignored"}
	for line := range strings.SplitSeq(strings.TrimPrefix(patterns, "\uFEFF"), "\n") {
		if line = strings.TrimRight(line, " \r"); line != "" && line[0] != '#' {
			args = append(args, "--exclude="+line)
		}
	}
	git := command{env: asUser(env), dir: repo}
	listed, err := git.run(ctx, append(args, "--exclude=!.git")...) // it wants at least one pattern
	if err == nil && listed != "" {
		git.stdin = strings.NewReader("./" + strings.ReplaceAll(strings.TrimSuffix(listed, "\x00"), "\x00", "\x00./"))
		listed, err = git.run(ctx, "check-ignore", "-z", "--stdin")
	}
	if err != nil && !exitedWithOne(err) { // which means that none is ignored
		return Included{}, fmt.Errorf("list the files of %s: %w", IncludeFile, err)
	}
	found, sum := Included{checkout: repo}, sha256.New()
	for name := range strings.SplitSeq(listed, "\x00") {
		if info, err := os.Stat(filepath.Join(repo, name)); err == nil && info.Mode().IsRegular() {
			found.names = append(found.names, filepath.Clean(name))
			fmt.Fprintln(sum, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
			found.Key = fmt.Sprintf("%x", sum.Sum(nil)[:6])
		}
	}
	return found, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// Exclude keeps the files out of each change that is captured, even if the run adds them to git.
func (t *Worktree) Exclude(files Included) { t.local = files.names }

// Include copies the files to a worktree that Reset left without setup, but for
// those that its commit tracks. Keep then takes them as setup's.
func (t *Worktree) Include(files Included) error {
	if len(files.names) == 0 {
		return nil
	}
	root, err := os.OpenRoot(t.Dir) // which follows no link out of it
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range files.names {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		source := filepath.Join(files.checkout, name)
		info, errStat := os.Stat(source)
		content, errRead := os.ReadFile(source)
		err := errors.Join(errStat, errRead, root.MkdirAll(filepath.Dir(name), 0o777))
		if err == nil {
			err = root.WriteFile(name, content, info.Mode().Perm())
		}
		if err != nil {
			return fmt.Errorf("copy a file of %s: %w", IncludeFile, err)
		}
	}
	return nil
}
