package git

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// maxNesting is how deep submodules may lie in one another.
const maxNesting = 8

// A submodule is a commit of another repository, whose objects are in the clone too.
type submodule struct {
	path, commit string
	top          string // the path of the outermost submodule around it, or its own
	lfs          *lfsStore
}

// submoduleURLs returns the URLs in a commit's .gitmodules, by path.
func (c *Clone) submoduleURLs(ctx context.Context, commit string) (map[string]string, error) {
	entry, err := c.git(sealed).run(ctx, "ls-tree", commit, "--", ".gitmodules")
	if err != nil || !strings.HasPrefix(entry, "100") {
		return nil, err
	}
	text, err := c.git(sealed).run(ctx, "cat-file", "blob", commit+":.gitmodules")
	if err != nil {
		return nil, err
	}
	settings, err := parseConfig(ctx, text)
	if err != nil {
		return nil, fmt.Errorf("read .gitmodules: %w", err)
	}
	values, urls := map[string]string{}, map[string]string{}
	for _, s := range settings {
		values[s.name] = s.value
	}
	for name, value := range values {
		if module, ok := strings.CutSuffix(name, ".path"); ok && values[module+".update"] != "none" {
			urls[path.Clean(value)] = values[module+".url"]
		}
	}
	return urls, nil
}

// gitlinks lists the submodules that a commit's tree has.
func gitlinks(ctx context.Context, git command, commit string) (links []submodule, err error) {
	folders, err := git.run(ctx, "ls-tree", "-r", "-d", "-z", commit)
	for entry := range strings.SplitSeq(folders, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if _, id, ok := strings.Cut(about, " commit "); ok {
			links = append(links, submodule{path: name, top: name, commit: id})
		}
	}
	return links, err
}

// submoduleRepo returns where to fetch a submodule. A person's own checkout of
// it comes first, since it may have commits that they have not pushed.
func submoduleRepo(super, dir, address string) string {
	if _, err := os.Stat(filepath.Join(super, dir, ".git")); err == nil && filepath.IsAbs(super) {
		return filepath.Join(super, dir)
	}
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		r, _ := parseRemote(super) // it has been fetched
		if u, err := url.Parse(address); err == nil && u.User == nil && u.Scheme+"://"+u.Host == r.site {
			u.User = r.user
			return u.String()
		}
		return address
	}
	super = strings.TrimSuffix(super, "/") + "/"
	for step := range strings.SplitSeq(address, "/") {
		if step == ".." {
			super = super[:strings.LastIndexAny(strings.TrimSuffix(super, "/"), "/:")+1]
		} else if step != "." && step != "" {
			super += step + "/"
		}
	}
	return strings.TrimSuffix(super, "/")
}

// submodulesAt returns those of the base's submodules that a commit still has.
func (w *Workspace) submodulesAt(ctx context.Context, commit string) ([]submodule, error) {
	if len(w.base.submodules) == 0 || commit == w.base.Commit {
		return w.base.submodules, nil
	}
	links, err := gitlinks(ctx, w.git(), commit)
	return slices.DeleteFunc(slices.Clone(w.base.submodules), func(s submodule) bool {
		return !slices.ContainsFunc(links, func(link submodule) bool { return link.path == s.top })
	}), err
}

// moduleDir is the git directory that a run finds for the nth submodule.
func (t *Worktree) moduleDir(n int) string {
	return filepath.Join(t.Dir, ".git", "modules", strconv.Itoa(n))
}

func (t *Worktree) moduleIndex(n int) string { return t.index() + "." + strconv.Itoa(n) }

// populate checks the submodules out. Their files count as setup's.
func (t *Worktree) populate(ctx context.Context) error {
	top, err := filepath.EvalSymlinks(t.Dir)
	if err != nil {
		return err
	}
	for n, sub := range t.submodules {
		dir := filepath.Join(t.Dir, sub.path)
		if actual, err := filepath.EvalSymlinks(dir); err != nil || actual != filepath.Join(top, sub.path) {
			return fmt.Errorf("submodule %s is not a folder of the worktree", sub.path)
		}
		git := (&Worktree{Dir: dir, space: t.space}).rawGit(t.moduleIndex(n), nil)
		err := cmp.Or(os.RemoveAll(t.moduleIndex(n)), os.RemoveAll(t.moduleIndex(n)+".lock"))
		if err == nil {
			_, err = sub.lfs.filter(git).run(ctx, "read-tree", "--reset", "-u", sub.commit)
		}
		if err == nil {
			gitDir, _ := filepath.Rel(dir, t.moduleDir(n)) // a run sees the worktree at another path
			err = os.WriteFile(filepath.Join(dir, ".git"), []byte("gitdir: "+gitDir+"\n"), 0o666)
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", sub.path, err)
		}
	}
	return nil
}
