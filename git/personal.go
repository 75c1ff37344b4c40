package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Errors of a Personal.
var (
	ErrUncommitted = errors.New("uncommitted work is in the way")
	ErrUnrelated   = errors.New("the commit that is checked out does not grow from the task's base")
)

// A Personal is a person's own checkout, in which they take a task's change over.
// Its Checkout is as it was when it was opened. None of its hooks run.
type Personal struct {
	Checkout
	env []string
}

// OpenPersonal opens the checkout around dir. It fails as Inspect does.
func OpenPersonal(ctx context.Context, dir string, env []string) (*Personal, error) {
	checkout, err := Inspect(ctx, dir, env)
	if err != nil {
		return nil, err
	}
	return &Personal{checkout, env}, nil
}

func (p *Personal) git() command { return command{dir: p.Root, env: asUser(p.env)} }

// find returns the commit that a name stands for, or "" if there is none.
func (p *Personal) find(ctx context.Context, name string) (string, error) {
	commit, err := p.git().run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if exitedWithOne(err) {
		return "", nil
	}
	return commit, err
}

// Obtain fetches a commit from origin, unless the checkout has it. It moves no ref.
func (p *Personal) Obtain(ctx context.Context, commit string) error {
	if !commitID.MatchString(commit) {
		return fmt.Errorf("%.80q is not the full id of a commit", commit)
	}
	if found, err := p.find(ctx, commit); err != nil || found != "" {
		return err
	}
	if p.Origin == "" {
		return fmt.Errorf("%s lacks commit %.10s, and has no origin to fetch it from", p.Root, commit)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, stallLimit, errSilent)
	defer cancel()
	git := p.git()
	git.settings = []string{"protocol.version=2"} // serves any commit by its id
	_, err := git.run(ctx, "fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "origin", commit)
	if err != nil {
		return fmt.Errorf("%s lacks commit %.10s, and cannot fetch it from origin: %w", p.Root, commit, err)
	}
	return nil
}

// Unbundle takes in the objects of a bundle. It moves no ref.
func (p *Personal) Unbundle(ctx context.Context, bundle io.Reader) error {
	git := p.git()
	git.stdin = bundle
	_, err := git.run(ctx, "bundle", "unbundle", "/dev/stdin")
	return err
}

// CommitPatch returns a commit on base of a patch, which must give that tree. It touches no file and no ref.
func (p *Personal) CommitPatch(ctx context.Context, base, tree string, patch io.Reader, message string) (string, error) {
	dir, err := os.MkdirTemp("", "muster-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	git := p.git()
	git.settings = []string{"core.splitIndex=false", "core.sparseCheckout=false", "apply.ignoreWhitespace=no"}
	git.env = append(git.env, "GIT_INDEX_FILE="+filepath.Join(dir, "index"),
		"GIT_AUTHOR_NAME="+authorName, "GIT_AUTHOR_EMAIL="+authorEmail,
		"GIT_COMMITTER_NAME="+authorName, "GIT_COMMITTER_EMAIL="+authorEmail)
	if _, err := git.run(ctx, "read-tree", "--end-of-options", base); err != nil {
		return "", err
	}
	apply := git
	apply.stdin = patch
	if _, err := apply.run(ctx, "apply", "--cached", "--whitespace=nowarn"); err != nil {
		return "", err
	}
	if made, err := git.run(ctx, "write-tree"); err != nil {
		return "", err
	} else if made != tree {
		return "", fmt.Errorf("the patch gives tree %.10s, not %.10s", made, tree)
	}
	return git.run(ctx, "commit-tree", "--no-gpg-sign", "-p", base, "-m", message, tree)
}

// Switch checks a commit out on a new branch, and returns that. It has the name, with a number if that
// is taken. The error is ErrUncommitted if a tracked file has changed, or another would be overwritten.
func (p *Personal) Switch(ctx context.Context, name, commit string) (string, error) {
	git := p.git()
	if changed, err := git.run(ctx, "status", "--porcelain", "--untracked-files=no"); err != nil {
		return "", err
	} else if changed != "" {
		first, _, _ := strings.Cut(changed, "\n")
		return "", fmt.Errorf("%w: %s has changes, as to %s", ErrUncommitted, p.Root, first[len("XY "):])
	}
	list, err := git.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
	if err != nil {
		return "", err
	}
	branches, branch := Branches{Heads: map[string]string{}}, name
	for taken := range strings.FieldsSeq(list) {
		branches.Heads[taken] = ""
	}
	for n := 2; !branches.Free(branch); n++ {
		branch = fmt.Sprint(name, "-", n)
	}
	// Half a switch would be worse than a late Ctrl-C.
	_, err = git.run(context.WithoutCancel(ctx), "switch", "--quiet", "--no-overwrite-ignore", "--create", branch, commit)
	if said(err, "would be overwritten") || said(err, "would be removed") || said(err, "would lose untracked") {
		return "", fmt.Errorf("%w: %w", ErrUncommitted, err)
	}
	return branch, err
}

// ForkPoint returns where the checked-out commit's own work begins. That is where it left the first
// of the branches that exists, unless known, which may be empty, is a later commit of its history.
// The error is ErrUnrelated if it grows from neither.
func (p *Personal) ForkPoint(ctx context.Context, known string, branches []string) (string, error) {
	var points []string
	for _, branch := range branches {
		tip, err := p.find(ctx, branch)
		if err != nil {
			return "", err
		} else if tip == "" {
			continue
		}
		if points, err = p.mergeBases(ctx, p.Commit, tip); err != nil {
			return "", err
		}
		break
	}
	if known != "" {
		if common, err := p.mergeBases(ctx, p.Commit, known); err != nil {
			return "", err
		} else if slices.Contains(common, known) {
			points = append(points, known)
		}
	}
	if len(points) == 0 {
		return "", ErrUnrelated
	}
	latest, err := p.mergeBases(ctx, append([]string{"--independent"}, points...)...)
	if err != nil {
		return "", err
	} else if slices.Contains(latest, known) { // as after a merge of the project's branch into a pull request's
		return known, nil
	}
	return latest[0], nil
}

func (p *Personal) mergeBases(ctx context.Context, args ...string) ([]string, error) {
	list, err := p.git().run(ctx, append([]string{"merge-base"}, args...)...)
	if exitedWithOne(err) {
		return nil, nil
	}
	return strings.Fields(list), err
}

// Pack writes the checked-out commit as a change on base, in the form that a worker stores. The tree
// is empty if nothing differs. It writes nothing to the checkout, and the commits between stay there.
func (p *Personal) Pack(ctx context.Context, base string, patch, bundle io.Writer) (tree string, _ []FileStat, _ error) {
	dir, err := os.MkdirTemp("", "muster-change-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(dir)
	space, err := p.workspace(ctx, dir, base)
	if err != nil {
		return "", nil, err
	}
	if tree, err = space.TreeOf(ctx, p.Commit); err != nil {
		return "", nil, err
	}
	change, err := space.Commit(ctx, tree)
	if err != nil || change.Tree == "" {
		return "", nil, err
	}
	files, err := space.Stat(ctx, change)
	return tree, files, errors.Join(err, space.Patch(ctx, change, patch), space.Bundle(ctx, change, bundle))
}

// workspace opens one in dir that borrows the checkout's objects.
func (p *Personal) workspace(ctx context.Context, dir, base string) (*Workspace, error) {
	common, err := p.git().run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	shallow, err := os.ReadFile(filepath.Join(common, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return Open(dir, Base{Commit: base, objects: filepath.Join(common, "objects"), shallow: string(shallow)})
}
