package git

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The most bytes of one file, and of all, in which an edited file is looked for.
const (
	maxMovedFile = 1 << 20
	maxMoved     = 16 << 20
)

// moved returns those of the ignored new files that are tracked ones in another place: with the
// same content, or with the same name and most of their lines. d has the rest of the change.
func (t *Worktree) moved(ctx context.Context, ignored []string, d delta, now stamps) ([]string, error) {
	// A file that has its new place in the change may have been copied by a build.
	placed := map[string]bool{}
	for _, name := range d.added {
		placed[path.Base(name)] = true
	}
	removed := slices.DeleteFunc(slices.Clone(d.removed), func(name string) bool { return placed[path.Base(name)] })
	sizes, names := map[int64]bool{}, map[string]bool{}
	for _, name := range removed {
		sizes[t.inv.Stamps.at(name).Size], names[path.Base(name)] = true, true
	}
	candidates := slices.DeleteFunc(slices.Clone(ignored), func(name string) bool {
		is := now.at(name)
		likely := sizes[is.Size] || names[path.Base(name)] && is.Size <= maxMovedFile
		return !is.is(unix.S_IFREG) || is.Size == 0 || !likely || dependencyFolder.MatchString(name)
	})
	if len(candidates) == 0 {
		return nil, nil
	}
	files, err := t.space.Files(ctx, t.inv.Commit)
	if err != nil {
		return nil, err
	}
	gone, namesakes := map[string]bool{}, map[string][]string{} // ids; and those by the file's name
	for _, name := range removed {
		if id := files[name]; id != "" {
			gone[id], namesakes[path.Base(name)] = true, append(namesakes[path.Base(name)], id)
		}
	}
	var quoted strings.Builder
	for _, name := range candidates {
		quoted.WriteString(quotePath(name) + "\n")
	}
	git := t.rawGit(t.index(), nil)
	git.stdin = strings.NewReader(quoted.String())
	ids, err := git.run(ctx, "hash-object", "--no-filters", "--stdin-paths")
	if err != nil {
		return nil, context.Cause(ctx) // an ignored file that cannot be read is no reason to lose the rest
	}
	var same []string
	for i, id := range strings.Split(ids, "\n") {
		if gone[id] {
			same = append(same, candidates[i])
		}
	}
	edited, err := t.movedAndEdited(ctx, without(candidates, same), namesakes)
	return append(same, edited...), err
}

// movedAndEdited returns the files that share most lines with one of the blobs that are listed for their name.
func (t *Worktree) movedAndEdited(ctx context.Context, names []string, blobs map[string][]string) ([]string, error) {
	var ids []string
	for _, name := range names {
		ids = append(ids, blobs[path.Base(name)]...)
	}
	old, err := t.space.ReadSmall(ctx, slices.Compact(slices.Sorted(slices.Values(ids))), maxMovedFile, maxMoved)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return slices.DeleteFunc(names, func(name string) bool {
		var text strings.Builder
		alike := func(id string) bool { return sharesMostLines(old[id], text.String()) }
		return copyPlain(&text, root, name, maxMovedFile) != nil || !slices.ContainsFunc(blobs[path.Base(name)], alike)
	}), nil
}

// sharesMostLines reports whether two thirds of the bytes of both texts are in lines that both have.
func sharesMostLines(a, b string) bool {
	left, shared := map[string]int{}, 0
	for line := range strings.Lines(a) {
		left[line]++
	}
	for line := range strings.Lines(b) {
		if left[line] > 0 {
			left[line]--
			shared += 2 * len(line)
		}
	}
	return 3*shared >= 2*(len(a)+len(b))
}
